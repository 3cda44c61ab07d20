package ui

import (
	"errors"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"

	"tokgauge/app/exchange"
	"tokgauge/app/findings"
	"tokgauge/app/result"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
	"tokgauge/ui/internal/sheet"
)

var (
	reportFields    = []kit.Field{{Title: " ", Width: 34}, {Title: "MACHINE", Width: 170}, {Title: "BENCHMARK", Width: 370}, {Title: "DATE", Width: 140}, {Title: "FROM"}}
	errStillRunning = errors.New("this benchmark is still running; cancel it or wait for it")
)

// machinesScreen lists all saved benchmarks, and compares the chosen ones.
type machinesScreen struct {
	screen
	w           *window
	list        *kit.Table
	outcome     *notice
	actions     *fyne.Container
	hint, title *kit.Text
	sheet       *sheet.View
	// chosen are report IDs, the base first. Until the user has picked, they follow the latest.
	chosen []int64
	picked bool
}

func newMachinesScreen(w *window) *machinesScreen {
	s := &machinesScreen{w: w, list: kit.NewTable(w.tips), sheet: sheet.New(w.tips), hint: kit.NewParagraph(kit.Normal.In(look.Muted), "")}
	s.title = kit.NewLine(kit.Body.Bold().Sized(16), "")
	s.screen = screen{name: "Machines", problem: w.newProblem(), entered: w.reloadReports}
	s.outcome = w.newNotice(kit.Normal, look.GoodWash, "Dismiss", func() { s.outcome.show("") })

	var measure *kit.Link
	measure = newPicker("Benchmark", func() {
		w.showMenu(measure,
			fyne.NewMenuItem("This machine…", func() { w.benchmarks.prepare(speedKind) }),
			fyne.NewMenuItem("Its CPU against its GPU…", func() { w.benchmarks.prepare(devicesKind) }),
			fyne.NewMenuItem("A remote server…", s.benchmarkServer))
	})
	s.actions = container.New(layout.NewCustomPaddedHBoxLayout(8), kit.NewButton("Feel the difference", func() { w.showReplay(s.compared()) }),
		w.newExportPicker(func() ([]result.Report, findings.Sheet) { return s.compared(), s.sheet.Shown }))
	bar := toolbar(container.New(layout.NewCustomPaddedHBoxLayout(8), kit.NewButton("Import a file…", func() { w.chooseFile(nil, s.importFile) }), measure), s.actions)
	list := container.New(kit.Custom{Arrange: s.arrangeList, Least: s.listSize}, s.list.Container)
	top := kit.Column(12, kit.NewLine(kit.Title, "Machines"), bar, s.problem.card, s.outcome.card, list, kit.NewBox(kit.Fill{Color: look.Line}))
	s.root = kit.Between(container.New(layout.NewCustomPaddedLayout(22, 0, 28, 28), top),
		container.NewVScroll(kit.Pad(12, 28, kit.Column(12, s.hint, s.title, s.sheet.Container))), nil)
	return s
}

func (s *machinesScreen) arrangeList(size fyne.Size) {
	before := len(s.fields())
	if s.list.Resize(size); len(s.fields()) != before {
		s.list.Set(s.fields(), s.list.Lines)
	}
}

// fields leave out the date and the origin where the links need their room.
func (s *machinesScreen) fields() []kit.Field {
	const roomy = 880
	switch {
	case len(s.w.reports) == 0:
		return nil
	case s.list.Size().Width < roomy:
		return reportFields[:3]
	}
	return reportFields
}

// listSize leaves most of the screen to the comparison. Half a row shows that there are more.
func (s *machinesScreen) listSize() fyne.Size {
	const rowPitch = 32
	if len(s.w.reports) == 0 {
		return fyne.Size{}
	}
	return fyne.NewSize(0, rowPitch*min(float32(len(s.w.reports)+1), max(float32(int(s.root.Size().Height/4/rowPitch)), 3)+0.5))
}

func (s *machinesScreen) compared() (reports []result.Report) {
	for _, id := range s.chosen {
		if at := slices.IndexFunc(s.w.reports, func(r result.Report) bool { return r.ID == id }); at >= 0 {
			reports = append(reports, s.w.reports[at])
		}
	}
	return reports
}

// latestPair is the latest benchmark of this machine, with the latest of any other.
func (s *machinesScreen) latestPair() (ids []int64) {
	reports := s.w.reports
	if len(reports) == 0 {
		return nil
	}
	own := reports[max(slices.IndexFunc(reports, func(r result.Report) bool { return !r.Imported && r.Machine.CPU != "" }), 0)]
	if at := slices.IndexFunc(reports, func(r result.Report) bool {
		return r.ID != own.ID && (r.Imported || findings.Hardware(r) != findings.Hardware(own))
	}); at >= 0 {
		return []int64{own.ID, reports[at].ID}
	}
	return []int64{own.ID}
}

func (s *machinesScreen) choose(ids []int64) {
	s.chosen, s.picked = ids, true
	s.refresh()
}

func (s *machinesScreen) compareFrom(base result.Report) {
	s.choose(append([]int64{base.ID}, s.without(base.ID)...))
	s.w.show(&s.screen)
}

func (s *machinesScreen) without(id int64) []int64 {
	return slices.DeleteFunc(slices.Clone(s.chosen), func(other int64) bool { return other == id })
}

func (s *machinesScreen) refresh() {
	if !s.picked {
		s.chosen = s.latestPair()
	}
	compared := s.compared()
	var lines []kit.Line
	for _, report := range s.w.reports {
		lines = append(lines, s.lineOf(report, slices.IndexFunc(compared, func(r result.Report) bool { return r.ID == report.ID })))
	}
	var comparison findings.Sheet
	var hint string
	switch {
	case len(lines) == 0:
		hint = "Nothing to compare yet. Benchmark this machine, then import a result file from somebody else's TokGauge, or the JSON, JSONL or CSV of llama-bench."
	case len(compared) == 0:
		hint = "Choose Compare beside the benchmarks that you want side by side."
	case len(compared) == 1:
		hint = "Choose Compare beside another benchmark, or import one, to set it against this."
		fallthrough
	default:
		comparison = findings.Compare(compared)
	}
	s.list.Set(s.fields(), lines)
	s.hint.Set(hint)
	s.title.Set(comparison.Title)
	s.sheet.Set(comparison)
	kit.SetVisible(s.hint, hint != "")
	kit.SetVisible(s.actions, len(compared) > 0)
	s.w.relayout()
}

// lineOf takes the report's place in the comparison, below 0 if it has none.
func (s *machinesScreen) lineOf(report result.Report, place int) kit.Line {
	w, letter := s.w, ""
	toggle := command("Compare", func() { s.choose(append(s.chosen, report.ID)) })
	if place >= 0 {
		letter, toggle = findings.Letter(place), command("Leave out", func() { s.choose(s.without(report.ID)) })
	}
	return kit.Line{
		Cells: []string{letter, findings.Hardware(report), findings.Title(report), findings.Date(report), findings.Origin(report)}, Tint: look.Accent,
		Commands: []kit.Command{toggle, {Label: "More", Do: func(link fyne.CanvasObject) {
			w.showMenu(link,
				fyne.NewMenuItem("Show it alone", func() {
					w.benchmarks.show(report)
					w.show(&w.benchmarks.screen)
				}),
				fyne.NewMenuItem("Compare the others with this one", func() { s.compareFrom(report) }),
				fyne.NewMenuItem("Name the machine…", func() { w.nameMachine(report) }),
				fyne.NewMenuItem("Delete…", func() { w.deleteReport(report) }))
		}}},
	}
}

func (s *machinesScreen) benchmarkServer() {
	if models := s.w.models.servers; len(models) > 0 {
		s.w.benchmarks.prepare(speedKind, models[0].Ref)
	} else {
		s.w.library.showTab(s.w.library.servers.root)
	}
}

// importFile adds what it imports to the comparison.
func (s *machinesScreen) importFile(path string) {
	s.w.inBackground(func() func() {
		added, done, err := exchange.Import(s.w.app.Store, path)
		return func() {
			if !s.picked && len(added) > 0 {
				s.chosen, s.picked = s.chosen[:min(len(s.chosen), 1)], true
			}
			for _, report := range added {
				s.chosen = append(s.chosen, report.ID)
			}
			s.problem.show("")
			s.outcome.show(done)
			s.w.show(&s.screen)
			s.w.report(err)
		}
	})
}
