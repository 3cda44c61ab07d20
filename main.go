// TokGauge chats with local language models and shows how fast they really run.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"fyne.io/fyne/v2"
	fyneapp "fyne.io/fyne/v2/app"
	"github.com/go-gl/glfw/v3.3/glfw"

	"tokgauge/app"
	"tokgauge/app/cli"
	"tokgauge/inference/llama"
	"tokgauge/inference/worker"
	_ "tokgauge/internal/locale"
	"tokgauge/ui"
)

func main() {
	if len(os.Args) == 2 && os.Args[1] == worker.Subcommand {
		serveWorker()
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	os.Exit(cli.Run(os.Args[1:], cli.Environment{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Interrupts: interrupts, OpenWindow: openWindow,
	}))
}

func serveWorker() {
	if err := worker.Serve(&llama.Engine{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func openWindow(a *app.App, interrupts <-chan os.Signal) error {
	if runtime.GOOS == "linux" && os.Getenv("DISPLAY") == "" {
		return errors.New("there is no display to open the window on; use the command line, which \"tokgauge --help\" describes")
	}
	// As in FyneApp.toml, which only the fyne tool reads.
	fyneapp.SetMetadata(fyne.AppMetadata{ID: "app.tokgauge", Name: "TokGauge", Migrations: map[string]bool{"fyneDo": true}})
	return ui.Run(fyneapp.New(), a, interrupts, func(limit time.Duration) { glfw.WaitEventsTimeout(limit.Seconds()) })
}
