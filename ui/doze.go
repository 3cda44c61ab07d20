package ui

import (
	"time"

	"fyne.io/fyne/v2"
)

const (
	// dozeAfter lets frames and animations finish after input or a job.
	dozeAfter = time.Second
	// longestDoze is how long news from the background, such as an Ollama
	// server appearing, may have to wait. Input ends a doze at once.
	longestDoze = 500 * time.Millisecond
	// oneFrame lets Fyne draw whatever such news changed.
	oneFrame = 20 * time.Millisecond
)

// InputWaiter blocks the main thread until there is input, which it handles,
// or until the limit has passed.
type InputWaiter func(limit time.Duration)

// doze keeps an idle window asleep. Fyne polls for input 60 times a second,
// and those wake-ups alone cost over 1% of a core.
func (w *window) doze(waitForInput InputWaiter) {
	for w.ctx.Err() == nil {
		pause := dozeAfter
		fyne.DoAndWait(func() {
			if w.ctx.Err() != nil || w.jobs > 0 || time.Since(w.lastJobEnded) < dozeAfter {
				return
			}
			began := time.Now()
			if waitForInput(longestDoze); time.Since(began) >= longestDoze {
				pause = oneFrame
			}
		})
		time.Sleep(pause)
	}
}

// stayAwake keeps the window from dozing until release is called.
func (w *window) stayAwake() (release func()) {
	w.jobs++
	return func() { w.jobs, w.lastJobEnded = w.jobs-1, time.Now() }
}
