// Package cli is the command line. It measures through the same code as the window.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tokgauge/app"
)

// Exit statuses.
const (
	exitFailure     = 1
	exitInterrupted = 130 // as shells report Ctrl+C
)

// Environment is what the command line runs in.
type Environment struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Interrupts delivers Ctrl+C and requests to terminate.
	Interrupts <-chan os.Signal
	// PrepareWindow, if set, does the part of opening the window that needs no app, while that opens.
	PrepareWindow func()
	// OpenWindow shows the window until it is closed.
	OpenWindow func(*app.App, <-chan os.Signal) error
	// ShowFailure, if set, tells someone who has no terminal why the window does not open.
	ShowFailure func(error, <-chan os.Signal)
}

// session is one run of a command.
type session struct {
	Environment
	app  *app.App
	json bool
	// output is Stdout.
	output *checkedWriter
	// terminated is set by a signal that, unlike Ctrl+C, ends a conversation too.
	terminated bool
	// toldOfDamage is what has been printed of the store's Rescue.
	toldOfDamage string
}

// Run executes the arguments that follow the program's name, and returns the
// exit status.
func Run(args []string, env Environment) int {
	output := &checkedWriter{to: env.Stdout}
	env.Stdout = output
	s := &session{Environment: env, output: output}
	root := &cobra.Command{
		Use:           "tokgauge",
		Short:         "Chat with local language models and see how fast they really run",
		Long:          "Chat with local language models and see how fast they really run.\nWith no command, TokGauge opens its window.",
		Example:       "  tokgauge pull\n  tokgauge chat SmolLM2-135M-Instruct \"Why is the sky blue?\"\n  tokgauge fit\n  source <(tokgauge completion bash)",
		SilenceErrors: true, SilenceUsage: true, DisableSuggestions: true,
		Version: app.Version(),
		RunE:    s.openWindow,
	}
	root.PersistentFlags().BoolVar(&s.json, "json", false, "print one JSON value on standard output")
	root.AddCommand(s.chatCommand(), s.pullCommand(), s.modelsCommand(), s.quantizeCommand(), s.serversCommand(),
		s.fitCommand(), s.hardwareCommand(), s.calibrateCommand(), s.tuneCommand(), s.predictionsCommand(), s.catalogueCommand(), s.benchCommand(), s.compareCommand(), s.resultsCommand(), s.hwCommand(),
		s.enginesCommand(), s.checkCommand(), s.serveCommand(), s.requestsCommand())
	root.AddCommand(s.presetsCommand(), s.defaultsCommand())
	addCompletions(root)
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if invalid, _, found := strings.Cut(err.Error(), ": strconv."); found {
			return fmt.Errorf("%s; write plain digits, such as 4096, or true or false for a switch", invalid)
		}
		return err
	})
	root.SetArgs(args)
	root.SetOut(env.Stdout)
	root.SetErr(env.Stderr)

	err := root.Execute()
	if output.failure != nil && !errors.Is(err, output.failure) {
		err = errors.Join(output.failure, err)
	}
	switch {
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	case err != nil:
		s.notef("tokgauge: %s", strings.Join(strings.Fields(withRemedy(err)), " "))
		return exitFailure
	}
	return 0
}

func (s *session) openWindow(*cobra.Command, []string) error {
	opened := make(chan error)
	go func() { opened <- s.openApp() }()
	if s.PrepareWindow != nil {
		s.PrepareWindow()
	}
	err := <-opened
	if err == nil {
		return s.runAndClose(func() error { return s.OpenWindow(s.app, s.Interrupts) })
	}
	if s.ShowFailure != nil && !isTerminal(s.Stderr) {
		s.ShowFailure(err, s.Interrupts)
	}
	return err
}

// withApp opens the app only for a command that runs, not for help or mistakes.
func (s *session) withApp(run func(args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		if err := s.openApp(); err != nil {
			return err
		}
		return s.runAndClose(func() error { return run(args) })
	}
}

func (s *session) openApp() (err error) {
	s.app, err = app.Open()
	return err
}

func (s *session) runAndClose(run func() error) error {
	s.warnOfDamage()
	err := run()
	s.warnOfDamage()
	return errors.Join(err, s.app.Close())
}

// warnOfDamage prints what the store has found since the last call.
func (s *session) warnOfDamage() {
	rescue := s.app.Store.Rescue()
	if news := strings.TrimPrefix(rescue, s.toldOfDamage); news != "" {
		s.notef("Warning: %s", strings.TrimSpace(news))
	}
	s.toldOfDamage = rescue
}

// arguments checks their number, and shows the command's form if it is wrong.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments; use \"%s\", with quotes around any that hold spaces", command.UseLine())
		}
		return nil
	}
}

// refuseZero keeps a 0 that was typed from being taken for the default.
func refuseZero(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		if given := flags.Lookup(name); given.Changed && strings.Trim(given.Value.String(), "[]") == "0" {
			return fmt.Errorf("--%s is 0; give a positive number, or leave it out", name)
		}
	}
	return nil
}
