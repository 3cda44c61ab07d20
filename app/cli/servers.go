package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"tokgauge/app/library"
	"tokgauge/app/store"
	"tokgauge/internal/units"
	"tokgauge/internal/wait"
)

const serverHelp = "a saved server's name, or an address; its key goes in " + library.KeyVariable

// serverJSON is a server in the output of "servers". Scripts rely on its field names.
type serverJSON struct {
	Name    string   `json:"name"`
	Address string   `json:"address"`
	Kind    string   `json:"kind"`
	HasKey  bool     `json:"has_key"`
	Models  []string `json:"models"`
}

func (s *session) serversCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "servers", Short: "List, add and remove other servers", Args: arguments(0, 0),
		Example: "  " + library.KeyVariable + "=secret tokgauge servers add gpu-box 192.168.1.20:8080\n  tokgauge chat openai:qwen3 --server gpu-box",
		RunE: s.withApp(func([]string) error {
			list, rows := []serverJSON{}, [][]string{{"NAME", "KIND", "ADDRESS", "MODELS"}}
			for _, server := range s.app.Library.Servers() {
				list = append(list, serverJSON{Name: server.Name, Address: server.Address, Kind: server.Kind(), HasKey: server.Key != "", Models: append([]string{}, server.Models...)})
				rows = append(rows, []string{server.Name, server.Kind(), server.Address, strings.Join(server.Models, ", ")})
			}
			return printList(s, list, rows, `No server is saved; "tokgauge servers add" saves one.`)
		}),
	}
	command.AddCommand(
		s.change("add NAME ADDRESS", "Save an Ollama or OpenAI-compatible server, with the key in "+library.KeyVariable, 2, func(args []string) (string, error) {
			var server store.Server
			key := cmp.Or(os.Getenv(library.KeyVariable), s.app.Library.SavedKey(args[0], args[1]))
			err := s.interruptible(func(ctx context.Context) (err error) {
				server, err = library.AskServer(ctx, args[0], args[1], key)
				return err
			})
			if err == nil {
				err = s.changeKeyring(func() error { return s.app.Library.SaveServer(server) })
			}
			return fmt.Sprintf("Saved %s (%s), with %s.", server.Name, server.Kind(), units.Plural(len(server.Models), "model")), err
		}),
		s.change("remove NAME", "Forget a server and its key", 1, func(args []string) (string, error) {
			return "The server and its key are forgotten.", s.changeKeyring(func() error { return s.app.Library.RemoveServer(args[0]) })
		}),
	)
	return command
}

// changeKeyring lets Ctrl+C end a change while the keyring asks for its password.
func (s *session) changeKeyring(change func() error) error {
	return s.interruptible(func(ctx context.Context) error {
		_, err := wait.For(ctx, func() (struct{}, error) { return struct{}{}, change() })
		return err
	})
}
