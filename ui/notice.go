package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"

	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
	"tokgauge/ui/internal/transcript"
)

// notice is a sentence on a card with one action, hidden while it has no text.
type notice struct {
	w    *window
	card *fyne.Container
	text *kit.Text
}

func (w *window) newNotice(font kit.Font, ground look.Role, action string, act func()) *notice {
	n := &notice{w: w, text: kit.NewParagraph(font, "")}
	line := kit.Spread(kit.Middle(n.text), kit.NewLink(kit.Action, action, act))
	n.card = kit.Card(kit.Fill{Color: ground, Radius: look.Radius}, container.New(layout.NewCustomPaddedLayout(6, 6, 14, 6), line))
	n.card.Hide()
	return n
}

// newProblem returns a notice for errors, which stays until it is dismissed.
func (w *window) newProblem() (n *notice) {
	n = w.newNotice(kit.Normal.In(look.Bad), look.BadWash, "Dismiss", func() { n.show("") })
	return n
}

func (n *notice) show(text string) {
	if text = transcript.Sentence(text); text != n.text.String() {
		n.text.Set(text)
		kit.SetVisible(n.card, text != "")
		n.w.relayout()
	}
}
