// Package launch starts the program as the command line, the window or the
// engine's worker. It alone links llama.cpp and OpenGL, which build tags leave out.
package launch

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"tokgauge/app/cli"
	"tokgauge/inference/worker"
)

// Run takes the arguments after the program's name, and returns the exit status.
func Run(args []string) int {
	if len(args) == 1 && args[0] == worker.Subcommand {
		return runWorker()
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	return cli.Run(args, cli.Environment{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Interrupts: interrupts, PrepareWindow: prepareWindow, OpenWindow: openWindow, ShowFailure: showFailure,
	})
}

func runWorker() int {
	sharpenClock()
	if err := serveEngine(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}
