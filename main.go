// TokGauge chats with local language models and shows how fast they really run.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"tokgauge/app/cli"
	"tokgauge/inference/worker"
)

func main() {
	if len(os.Args) == 2 && os.Args[1] == worker.Subcommand {
		if err := serveEngine(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	os.Exit(cli.Run(os.Args[1:], cli.Environment{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Interrupts: interrupts, OpenWindow: openWindow, ShowFailure: showFailure,
	}))
}
