package ui

import (
	"cmp"
	"context"

	"fyne.io/fyne/v2"

	"tokgauge/app/chat"
	"tokgauge/ui/internal/kit"
)

// thinkingSwitch shows below the message field for a model whose thinking can be set.
type thinkingSwitch struct {
	chat *chatScreen
	link *kit.Link
	// inForce is for asked. It is zero until that has been looked up.
	asked   modelLoad
	inForce chat.InForce
}

func newThinkingSwitch(c *chatScreen) *thinkingSwitch {
	s := &thinkingSwitch{chat: c}
	s.link = kit.NewLink(kit.Action, "", s.showMenu)
	s.link.Hide()
	return s
}

// update looks again if the model or its options have changed.
func (s *thinkingSwitch) update() {
	c := s.chat
	if wanted := c.loadWarning.wanted(); wanted != s.asked && c.models.scanned() {
		s.lookUp(wanted)
	}
	label := "Thinking: " + cmp.Or(string(c.current.Options.Thinking), "auto")
	isShown := len(s.inForce.Thinking) > 0
	if isShown != s.link.Visible() || isShown && label != s.link.String() {
		s.link.Set(label)
		kit.SetVisible(s.link, isShown)
		c.composer.root.Refresh()
	}
}

func (s *thinkingSwitch) lookUp(wanted modelLoad) {
	c := s.chat
	s.asked, s.inForce = wanted, chat.InForce{}
	if wanted.model == "" {
		return
	}
	c.inBackground(func(ctx context.Context) func() {
		inForce := c.chats.InForce(ctx, wanted.model, wanted.options)
		return func() {
			if wanted == s.asked {
				s.inForce = inForce
				s.update()
			}
		}
	})
}

func (s *thinkingSwitch) showMenu() {
	c := s.chat
	options := c.current.Options
	var items []*fyne.MenuItem
	for _, each := range thinkingChoices(&options.Thinking, s.inForce.Thinking) {
		items = append(items, &fyne.MenuItem{Label: each.label, Checked: each.chosen, Action: func() {
			each.choose()
			c.report(c.setOptions(c.current.Model, options, c.hasDefaults()))
			c.composer.focus()
		}})
	}
	showMenu(c, s.link, items...)
}
