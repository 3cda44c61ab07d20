package ui

import (
	"tokgauge/app/fit"
	"tokgauge/inference"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
)

// forewarning says, above the message field, that the chat's model will not fit or will crawl.
type forewarning struct {
	chat           *chatScreen
	slow, refusing *notice
	// about is what the latest look was for.
	about loading
}

type loading struct {
	model   string
	options inference.LoadOptions
}

func newForewarning(c *chatScreen) *forewarning {
	f, font := &forewarning{chat: c}, kit.Normal.In(look.Warn)
	f.slow = c.w.newNotice(font, look.WarnWash, "What fits", func() { c.w.show(&c.w.fit.screen) })
	f.refusing = c.w.newNotice(font, look.WarnWash, "Load anyway", func() {
		c.current.Options.Load.Force = true
		c.save()
	})
	return f
}

// update looks again if the model or its options have changed.
func (f *forewarning) update() {
	if now := (loading{f.chat.current.Model, f.chat.current.Options.Load}); now != f.about {
		f.look()
	}
}

func (f *forewarning) look() {
	w, about := f.chat.w, loading{f.chat.current.Model, f.chat.current.Options.Load}
	if w.models.shown == 0 { // the window is still starting
		return
	}
	f.about = about
	f.show(fit.Outlook{})
	w.inBackground(func() func() {
		outlook := w.app.Fit.Foresee(w.ctx, about.model, about.options)
		return func() {
			if about == f.about {
				f.show(outlook)
			}
		}
	})
}

func (f *forewarning) show(outlook fit.Outlook) {
	shown, hidden := f.slow, f.refusing
	if outlook.Refused {
		shown, hidden = hidden, shown
	}
	hidden.show("")
	shown.show(outlook.Warning)
}
