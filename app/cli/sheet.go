package cli

import (
	"errors"

	"github.com/spf13/pflag"

	"tokgauge/app/exchange"
	"tokgauge/app/findings"
	"tokgauge/app/library"
	"tokgauge/app/result"
)

// sheetFlags are those of every command that shows results.
type sheetFlags struct {
	out     []string
	explain bool

	use    string
	target result.Use
}

func (f *sheetFlags) add(flags *pflag.FlagSet, withAdvice bool) {
	flags.StringArrayVar(&f.out, "out", nil, "also write a file: a result file (.json), .csv, .md or .png; may be given several times")
	flags.BoolVar(&f.explain, "explain", false, "say what each column means")
	if withAdvice {
		f.addUse(flags)
	}
}

func (f *sheetFlags) addUse(flags *pflag.FlagSet) {
	flags.StringVar(&f.use, "use", "", "what to advise for: "+result.UseNames()+" (default: chat, or the window's choice)")
	flags.Float64Var(&f.target.Speed, "target-speed", 0, "the tok/s that you want, instead of the use's own")
	flags.DurationVar(&f.target.FirstToken, "target-ttft", 0, "the longest wait for the first token, such as 2s")
}

// prepare finds what is wrong with the flags before any work is done.
func (f *sheetFlags) prepare(s *session) (result.Use, error) {
	for i, path := range f.out {
		f.out[i] = library.ExpandPath(path)
		if err := exchange.CheckTarget(f.out[i]); err != nil {
			return result.Use{}, err
		}
	}
	use, err := s.app.Store.FindUse(f.use)
	if f.target.Speed != 0 {
		use.Speed = f.target.Speed
	}
	if f.target.FirstToken != 0 {
		use.FirstToken = f.target.FirstToken
	}
	if err == nil {
		err = use.Validate()
	}
	return use, err
}

// showSheet prints the sheet or its JSON, and writes the files that were asked for.
func showSheet[T any](s *session, f sheetFlags, reports []result.Report, sheet findings.Sheet, asJSON T) (err error) {
	if s.json {
		err = printJSON(s.Stdout, asJSON)
	} else {
		s.printSheet(sheet, f.explain)
	}
	for _, path := range f.out {
		err = errors.Join(err, exchange.Write(path, reports, sheet))
	}
	return err
}

func (s *session) printSheet(sheet findings.Sheet, explain bool) {
	lines := func(prefix string, texts ...string) {
		for _, text := range texts {
			write(s.Stdout, prefix+oneCell.Replace(text)+"\n")
		}
	}
	lines("", sheet.Title)
	lines("", sheet.About...)
	for _, table := range sheet.Tables {
		lines("\n", table.Title)
		printTable(s.Stdout, append([][]string{table.Head()}, table.Rows...))
		if table.Note != "" {
			lines("", table.Note)
		}
		for _, column := range table.Columns {
			if explain {
				lines("  ", column.Title+": "+column.Help)
			}
		}
	}
	if len(sheet.Warnings) > 0 {
		lines("", "")
		lines("Warning: ", sheet.Warnings...)
	}
	if sheet.Advice != nil {
		lines("\n", sheet.Advice.Sentence())
	}
}
