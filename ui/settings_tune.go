package ui

import (
	"context"
	"errors"

	"tokgauge/ui/internal/kit"
)

func (s *settingsScreen) tune() {
	w := s.w
	if s.tuning != nil || w.report(w.inTheWay()) {
		return
	}
	running := w.app.Fit.Tune()
	s.tuning = running
	s.problem.show("")
	kit.SetVisible(s.progressCard, true)
	w.relayout()
	w.follow(running, func() float64 {
		figure := progressFigure("", running.Progress())
		figure.Label, figure.Help = "Tuning: timing random weights on each number of threads…", "Other programs should be idle meanwhile."
		s.progress.Set(figure)
		return benchmarkBudget
	}, func(err error) {
		s.tuning = nil
		kit.SetVisible(s.progressCard, false)
		if err != nil && !errors.Is(err, context.Canceled) {
			s.problem.show(err.Error())
		}
		w.chat.header.update(w.chat.lastRun()) // its model was unloaded
		s.describeMachine(w.app.Machine)
	})
}

func (s *settingsScreen) stopTuning() {
	if s.tuning != nil {
		s.tuning.Cancel()
	}
}
