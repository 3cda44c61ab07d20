package ui

import (
	"context"
	"errors"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"

	"tokgauge/app/job"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
)

// measuring is a job that times the machine itself, with its progress card. It gives way to a reply.
type measuring struct {
	w           *window
	label, help string
	progress    *kit.Figure
	card        *fyne.Container
	running     *job.Job // nil if none runs
	// declined is set once the user has cancelled one or it has failed, so that none starts unasked again.
	declined bool
}

func (w *window) newMeasuring(label, help string) *measuring {
	m := &measuring{w: w, label: label, help: help, progress: kit.NewFigure(kit.Row, w.tips)}
	m.card = newProgressCard(m.progress, func() {
		m.declined = true
		m.stop()
	})
	return m
}

// newProgressCard starts hidden.
func newProgressCard(progress *kit.Figure, cancel func()) *fyne.Container {
	card := kit.Card(kit.Fill{Color: look.Raised, Radius: look.Radius},
		container.New(layout.NewCustomPaddedLayout(8, 8, 14, 6), kit.Spread(kit.Middle(progress), kit.NewLink(kit.Action, "Cancel", cancel))))
	card.Hide()
	return card
}

// start reports a fault on the screen that is current now, and calls then however the job ends.
func (m *measuring) start(begin func() *job.Job, then func()) {
	w, problem := m.w, m.w.current.problem
	if m.running != nil || w.report(w.inTheWay()) {
		return
	}
	w.fit.calibration.stop()
	running := begin()
	m.running = running
	problem.show("")
	kit.SetVisible(m.card, true)
	w.relayout()
	w.follow(running, func() float64 {
		figure := progressFigure("", running.Progress())
		figure.Label, figure.Help = m.label, m.help
		m.progress.Set(figure)
		return benchmarkBudget
	}, func(err error) {
		m.running = nil
		kit.SetVisible(m.card, false)
		if err != nil && !errors.Is(err, context.Canceled) {
			m.declined = true
			problem.show(err.Error())
		}
		w.chat.header.update(w.chat.lastRun()) // its model was unloaded
		then()
	})
}

func (m *measuring) stop() {
	if m.running != nil {
		m.running.Cancel()
	}
}

// inTheWay is the work whose figures a calibration or a benchmark would spoil, and that would spoil theirs.
func (w *window) inTheWay() error {
	switch {
	case w.benchmarks.running != nil:
		return errBenchmarkRunning
	case w.chat.reply != nil:
		return errors.New("a reply is still being written; stop it or wait for it")
	case w.settings.tuning.running != nil:
		return errors.New("the threads are being tuned; cancel that in Settings, or wait for it")
	}
	return nil
}
