package cli

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"tokgauge/app/exchange"
	"tokgauge/app/findings"
	"tokgauge/app/library"
	"tokgauge/app/result"
)

// compareJSON is the output of "compare --json". Scripts rely on its field names.
type compareJSON struct {
	Machines []result.Machine `json:"machines"`
	Results  []pairingJSON    `json:"results"`
	Warnings []string         `json:"warnings"`
}

type pairingJSON struct {
	result.Result
	// Machine is an index into the machines.
	Machine  int    `json:"machine"`
	Hardware string `json:"hardware"`
	Source   string `json:"source"`
	// Base is the ID of the result that this one is set against; null for a base.
	Base        *string            `json:"base"`
	Difference  *result.Difference `json:"speed_difference"`
	LikeForLike *bool              `json:"like_for_like"`
	Unlike      []findings.Unlike  `json:"unlike"`
}

func (s *session) compareCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "compare FILE...",
		Short: "Set benchmark results side by side",
		Long: "Set results side by side, each against the most alike in the first file, and say what is\n" +
			"not like for like. FILE is TokGauge's JSON or CSV, llama-bench's JSON, JSONL or CSV, or a\nnumber from \"tokgauge results\".",
		Example: "  tokgauge compare laptop.json friends-4090.csv --out post.md --out chart.png",
		Args:    arguments(1, math.MaxInt),
	}
	var f sheetFlags
	f.add(command.Flags(), false)
	command.RunE = s.withApp(func(args []string) error {
		if _, err := f.prepare(s); err != nil {
			return err
		}
		var reports []result.Report
		for _, typed := range args {
			read, err := s.readReports(typed)
			if err != nil {
				return err
			}
			if slices.Contains(f.out, library.ExpandPath(typed)) {
				return fmt.Errorf("--out would replace %s, which is being compared; name another file", typed)
			}
			unseen := result.Unseen(read, reports)
			if reports = append(reports, unseen...); len(unseen) == 0 {
				s.notef("The results in %s are those of an earlier file, so they are shown once.", typed)
			}
		}
		sheet := findings.Compare(reports)
		return showSheet(s, f, reports, sheet, newCompareJSON(reports, sheet))
	})
	return command
}

// readReports takes a file, or else the number of a saved benchmark.
func (s *session) readReports(typed string) ([]result.Report, error) {
	path := library.ExpandPath(typed)
	_, missing := os.Stat(path)
	if _, notNumber := strconv.Atoi(typed); missing == nil || notNumber != nil {
		return exchange.Read(path)
	}
	report, err := s.savedReport(typed)
	return []result.Report{report}, err
}

func newCompareJSON(reports []result.Report, sheet findings.Sheet) compareJSON {
	output := compareJSON{Warnings: append([]string{}, sheet.Warnings...)}
	machineOf := map[string]int{}
	for i, report := range reports {
		output.Machines = append(output.Machines, report.Machine)
		for _, each := range report.Results {
			machineOf[each.ID] = i
		}
	}
	for _, p := range findings.Pair(reports) {
		row := pairingJSON{Result: p.Result, Machine: machineOf[p.ID], Hardware: p.Hardware(), Source: p.Report.Source, Unlike: append([]findings.Unlike{}, p.Unlike...)}
		if row.Samples, row.Pace = nil, nil; p.Base.ID != p.ID {
			row.Base, row.Difference, row.LikeForLike = &p.Base.ID, p.Against(p.Base.Result, result.Speed), new(len(p.Unlike) == 0)
		}
		output.Results = append(output.Results, row)
	}
	return output
}
