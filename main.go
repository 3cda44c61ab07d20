// TokGauge chats with local language models and shows how fast they really run.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"tokgauge/app/cli"
	"tokgauge/inference/llama"
	"tokgauge/inference/worker"
	_ "tokgauge/internal/locale"
)

func main() {
	if len(os.Args) == 2 && os.Args[1] == worker.Subcommand {
		serveWorker()
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	os.Exit(cli.Run(os.Args[1:], cli.Environment{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Interrupts: interrupts,
	}))
}

func serveWorker() {
	if err := worker.Serve(&llama.Engine{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}
