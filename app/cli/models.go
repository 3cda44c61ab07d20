package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"tokgauge/app/library"
	"tokgauge/internal/units"
)

// modelJSON is a model in the output of "models --json" and "pull --json".
// Scripts rely on its field names.
type modelJSON struct {
	Name      string  `json:"name"`
	Path      *string `json:"path"`
	Quant     *string `json:"quant"`
	SizeBytes *int64  `json:"size_bytes"`
	Problem   *string `json:"problem"`
}

func newModelJSON(model library.Model) modelJSON {
	out := modelJSON{Name: model.Name(), Quant: orNull(model.Quant), Problem: orNull(model.Problem)}
	if !model.OnOllama() {
		out.Path = &model.Ref
	}
	if model.SizeBytes > 0 && !model.Cloud {
		out.SizeBytes = &model.SizeBytes
	}
	return out
}

func (s *session) modelsCommand() *cobra.Command {
	command := &cobra.Command{Use: "models", Short: "List the library's models and Ollama's", Args: arguments(0, 0)}
	folders := command.Flags().StringArray("dir", nil, "also list the GGUF files in this folder")
	command.RunE = s.withApp(func([]string) error {
		for i, folder := range *folders {
			(*folders)[i] = library.ExpandPath(folder)
			if _, err := os.ReadDir((*folders)[i]); err != nil {
				return fmt.Errorf("the folder %s cannot be listed; check the path and its permissions", folder)
			}
		}
		onOllama, err := s.app.Library.OllamaModels(context.Background())
		if err != nil && !s.json {
			s.notef("Ollama is not running; its models are listed here when it is.")
		}
		return s.printModels(append(s.app.Library.Files(*folders...), onOllama...))
	})
	return command
}

func (s *session) printModels(models []library.Model) error {
	list, rows := []modelJSON{}, [][]string{{"NAME", "QUANT", "SIZE", "WHERE"}}
	for _, model := range models {
		size, where := "", model.Ref
		if model.SizeBytes > 0 {
			size = units.Size(model.SizeBytes)
		}
		if model.Cloud {
			size, where = "", "Ollama cloud: prompts leave this machine"
		} else if model.OnOllama() {
			where = "Ollama"
		}
		list, rows = append(list, newModelJSON(model)), append(rows, []string{model.Name(), model.Quant, size, cmp.Or(model.Problem, where)})
	}
	switch {
	case s.json:
		return printJSON(s.Stdout, list)
	case len(models) == 0:
		s.notef("There are no models yet; \"tokgauge pull\" downloads a small one.")
	default:
		printTable(s.Stdout, rows)
	}
	return nil
}

func (s *session) pullCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pull [OWNER/REPO]",
		Short: "Download the starter model, " + library.StarterRepo,
		Args:  arguments(0, 1),
		RunE: s.withApp(func(args []string) error {
			pull := s.app.Library.Pull(append(args, library.StarterRepo)[0])
			line := progressLine{out: s.Stderr, announce: true}
			err := s.follow(pull, func() { line.show(pull.Progress()) })
			line.clear()
			if err != nil {
				return err
			}
			model := s.app.Library.Starter()
			if s.json {
				return printJSON(s.Stdout, newModelJSON(model))
			}
			s.notef("%s is ready; try: tokgauge chat %s \"Why is the sky blue?\"", model.Label(), library.StarterName)
			write(s.Stdout, model.Ref+"\n")
			return nil
		}),
	}
}
