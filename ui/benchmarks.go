package ui

import (
	"context"
	"errors"
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"tokgauge/app/bench"
	"tokgauge/app/findings"
	"tokgauge/app/result"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
	"tokgauge/ui/internal/sheet"
)

const (
	// benchmarkBudget keeps the window's frames out of the figures.
	benchmarkBudget = 0.01
	// interimInterval spaces the redrawing of a running benchmark's results.
	interimInterval = 15 * time.Second
	// mostListed is how many saved benchmarks the menu has; Machines has them all.
	mostListed = 15
)

var errBenchmarkRunning = errors.New("a benchmark is running, and this would spoil its figures; wait for it, or cancel it under Benchmarks")

// benchmarksScreen runs benchmarks and shows one at a time.
type benchmarksScreen struct {
	screen
	w        *window
	planner  *planner
	progress *kit.Figure
	// progressCard shows while one runs, and results once there is one to show.
	progressCard, results *fyne.Container
	empty                 *kit.Text
	picker, usePicker     *kit.Link
	sheet                 *sheet.View

	running *bench.Benchmark // nil if none
	shown   result.Report    // zero if none
}

func newBenchmarksScreen(w *window) *benchmarksScreen {
	s := &benchmarksScreen{w: w, progress: kit.NewFigure(kit.Row, w.tips), sheet: sheet.New(w.tips)}
	s.screen = screen{name: "Benchmarks", problem: w.newProblem(), entered: func() {
		w.models.rescan()
		w.reloadReports()
	}}
	s.planner = newPlanner(w, s.start)
	s.progressCard = newProgressCard(s.progress, func() {
		if s.running != nil {
			s.running.Cancel()
		}
	})

	s.picker, s.usePicker = newPicker("", s.showSaved), newPicker("", func() { w.showUses(s.usePicker, func() { s.show(s.shown) }) })
	s.picker.Shrinks = true
	export := w.newExportPicker(func() ([]result.Report, findings.Sheet) { return []result.Report{s.shown}, s.sheet.Shown })
	s.results = kit.Column(14, kit.NewBox(kit.Fill{Color: look.Line}), toolbar(s.picker, s.usePicker, export), s.sheet.Container)
	s.results.Hide()
	s.empty = kit.NewParagraph(kit.Normal.In(look.Muted), "Results appear here and are saved. For the truest figures, close other programs and plug a laptop in.")
	s.root = container.NewStack(container.NewVScroll(kit.Pad(22, 28, kit.Column(12,
		kit.NewLine(kit.Title, "Benchmarks"), s.planner.root, s.problem.card, s.progressCard, s.empty, s.results))))
	return s
}

// prepare opens the screen with a kind of benchmark chosen.
func (s *benchmarksScreen) prepare(kind *benchmarkKind, refs ...string) {
	s.planner.choose(kind, refs)
	s.w.show(&s.screen)
}

func (s *benchmarksScreen) start() {
	plan, err := s.planner.plan()
	if err == nil && s.running == nil {
		err = s.w.inTheWay()
	}
	var running *bench.Benchmark
	if err == nil {
		running, err = s.w.app.Bench.Start(plan)
	}
	if s.w.report(err) {
		return
	}
	s.problem.show("")
	s.w.fit.calibration.stop()
	s.setRunning(running)
	s.w.follow(running.Job, s.frames(running), func(err error) {
		s.setRunning(nil)
		if report := running.Report(); report != nil {
			s.show(*report)
		}
		if err != nil && !errors.Is(err, context.Canceled) {
			s.problem.show(err.Error())
		}
		s.w.models.rescan()
		s.w.reloadReports()
	})
}

func (s *benchmarksScreen) setRunning(running *bench.Benchmark) {
	s.running = running
	kit.SetVisible(s.progressCard, running != nil)
	s.w.relayout()
}

func (s *benchmarksScreen) frames(running *bench.Benchmark) func() float64 {
	var drawnAt time.Time
	return func() float64 {
		figure := progressFigure("", running.Progress())
		figure.Help = "Cancelling keeps the rounds that are done."
		s.progress.Set(figure)
		if report := running.Report(); report != nil && time.Since(drawnAt) > interimInterval && (drawnAt.IsZero() || s.shown.ID == report.ID) {
			drawnAt = time.Now()
			s.show(*report)
		}
		return benchmarkBudget
	}
}

func (s *benchmarksScreen) isRunning(report result.Report) bool {
	return s.running != nil && s.running.Report() != nil && s.running.Report().ID == report.ID
}

func (s *benchmarksScreen) show(report result.Report) {
	s.shown = report
	have := len(report.Results) > 0
	kit.SetVisible(s.results, have)
	kit.SetVisible(s.empty, !have)
	if have {
		use, _ := s.w.app.Store.FindUse("") // a stored name is a known one
		s.picker.Set(reportLabel(report))
		s.usePicker.Set("For: " + capitalized(use.Name))
		running := s.isRunning(report)
		report.Unfinished = report.Unfinished && !running
		described := findings.Describe(report, use)
		if running {
			described.Advice = nil
		}
		s.sheet.Set(described)
	}
	s.w.relayout()
}

// reportsChanged keeps the report on show if it is still saved, or else takes the latest of this machine.
func (s *benchmarksScreen) reportsChanged() {
	reports := s.w.reports
	at := slices.IndexFunc(reports, func(r result.Report) bool { return r.ID == s.shown.ID })
	if at < 0 {
		at = slices.IndexFunc(reports, func(r result.Report) bool { return !r.Imported })
	}
	switch {
	case at >= 0:
		s.show(reports[at])
	case s.shown.ID != 0: // or it is one that could not be saved
		s.show(result.Report{})
	}
}

func reportLabel(report result.Report) string {
	return findings.Title(report) + " · " + findings.Hardware(report) + " · " + findings.Date(report)
}

func (s *benchmarksScreen) showSaved() {
	var items []*fyne.MenuItem
	for _, report := range s.w.reports[:min(len(s.w.reports), mostListed)] {
		items = append(items, &fyne.MenuItem{Label: menuLabel(reportLabel(report)), Checked: report.ID == s.shown.ID, Action: func() { s.show(report) }})
	}
	shown := s.shown
	s.w.showMenu(s.picker, append(items, fyne.NewMenuItemSeparator(),
		fyne.NewMenuItem("Compare with others…", func() { s.w.machines.compareFrom(shown) }),
		fyne.NewMenuItem("Delete this one…", func() { s.w.deleteReport(shown) }))...)
}
