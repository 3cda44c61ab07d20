package cli

import (
	"cmp"
	"math"

	"github.com/spf13/cobra"

	"tokgauge/app/library"
)

func (s *session) quantizeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "quantize MODEL QUANT...",
		Short:   "Make other quantizations of an F16 or BF16 file",
		Long:    "Make other quantizations of an F16 or BF16 file, and print their paths. The types are\n" + library.QuantNames() + ".",
		Example: "  tokgauge quantize SmolLM2-135M-Instruct Q8_0 Q4_K_M",
		Args:    arguments(2, math.MaxInt),
	}
	folder := command.Flags().String("out", "", "the folder to write to (default: TokGauge's own)")
	command.RunE = s.withApp(func(args []string) error {
		quants, unknownType := library.ParseQuants(args[1:])
		source, err := s.app.Library.Resolve(args[0], "")
		if err := cmp.Or(err, unknownType, source.CanQuantize()); err != nil {
			return err
		}
		if warning := source.RequantizeWarning(); warning != "" {
			s.notef("Warning: %s", warning)
		}
		if *folder != "" {
			*folder = library.ExpandPath(*folder)
		}
		task := s.app.Library.Quantize(source, quants, *folder)
		err = s.finish(task.Job)
		if s.json && err == nil {
			return printJSON(s.Stdout, newModelsJSON(task.Made()))
		} else if !s.json {
			for _, model := range task.Made() {
				write(s.Stdout, model.Path+"\n")
			}
		}
		return err
	})
	return command
}
