package ui

import (
	"cmp"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"

	"tokgauge/app/readout"
	"tokgauge/app/store"
	"tokgauge/internal/units"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
	"tokgauge/ui/internal/transcript"
)

const maxComposerLines = 8

// composer is where messages are written, with the context meter and notices.
type composer struct {
	chat    *chatScreen
	root    *fyne.Container
	entry   *kit.Entry
	lines   int
	button  *widget.Button
	context *kit.Figure

	problem               *kit.Text
	problemCard, editCard *fyne.Container
	// editing is the question being rewritten, and setAside the draft that it displaced.
	editing  *store.Message
	setAside string
}

func newComposer(c *chatScreen) *composer {
	m := &composer{chat: c, context: kit.NewFigure(kit.Inline, c.w.tips), problem: kit.NewParagraph(kit.Normal.In(look.Bad), "")}
	m.entry = kit.NewEntry("Message (Enter sends, Shift+Enter adds a line)", true)
	m.entry.OnEnter, m.entry.OnChanged = m.submit, m.fitLines
	m.fitLines("")
	m.button = &widget.Button{Text: "Send", Importance: widget.HighImportance, OnTapped: func() {
		if c.reply != nil {
			c.stop()
		} else {
			m.submit()
		}
		m.focus()
	}}

	m.problemCard = noticeCard(look.BadWash, m.problem, "Dismiss", func() { m.showNotice("") })
	m.editCard = noticeCard(look.Side, kit.NewLine(kit.Note, "Editing a message. The earlier version is kept."), "Cancel", m.endEdit)
	footer := kit.Pad(0, 8, kit.Spread(m.context, container.NewGridWrap(fyne.NewSize(72, 32), m.button)))
	// The entry's focus ring shares the caret's colour, so it is painted over.
	field := container.NewStack(container.NewThemeOverride(m.entry, look.BareEntry()), kit.Pad(-2, -2, kit.NewBox(kit.Fill{Border: look.Raised, Thickness: 5})))
	card := kit.Card(kit.Fill{Color: look.Raised, Border: look.Line, Radius: look.Radius + 2},
		container.New(layout.NewCustomPaddedLayout(6, 10, 6, 4), kit.Column(2, field, footer)))
	column := kit.Narrow(transcript.ColumnWidth+8, false, kit.Column(8, m.problemCard, m.editCard, card))
	m.root = container.New(layout.NewCustomPaddedLayout(4, 20, 20, 20), column)
	return m
}

func noticeCard(ground look.Role, text *kit.Text, action string, act func()) *fyne.Container {
	line := kit.Spread(kit.Narrow(transcript.ColumnWidth, true, text), kit.NewLink(kit.Action, action, act))
	card := kit.Card(kit.Fill{Color: ground, Radius: look.Radius}, container.New(layout.NewCustomPaddedLayout(6, 6, 14, 6), line))
	card.Hide()
	return card
}

// fitLines grows the field with its text, up to maxComposerLines.
func (m *composer) fitLines(text string) {
	const enoughBytes, entryInsets = 2000, 20
	lines := 1
	if width := m.entry.Size().Width - entryInsets; width > 0 {
		lines = min(len(kit.Body.Wrap(text[:min(len(text), enoughBytes)], width)), maxComposerLines)
	}
	if lines != m.lines {
		m.lines = lines
		m.entry.SetMinRowsVisible(lines)
	}
}

func (m *composer) focus() { m.chat.w.Canvas().Focus(m.entry) }

func (m *composer) setText(text string) { m.entry.SetTextAtEnd(text) }

// take ends any edit and returns the draft.
func (m *composer) take() string {
	m.endEdit()
	m.showNotice("")
	return m.entry.Text
}

func (m *composer) submit() {
	if strings.TrimSpace(m.entry.Text) == "" {
		return
	}
	parentID := m.chat.lastID()
	if m.editing != nil {
		parentID = m.editing.ParentID
	}
	if m.chat.send(parentID, m.entry.Text) {
		m.setText("")
		m.endEdit()
	}
}

func (m *composer) beginEdit(question store.Message) {
	if m.editing == nil {
		m.setAside = m.entry.Text
	}
	m.editing = &question
	m.setText(question.Text)
	m.setCard(m.editCard, true)
	m.focus()
}

func (m *composer) endEdit() {
	if m.editing != nil {
		m.editing = nil
		m.setText(m.setAside)
		m.setCard(m.editCard, false)
		m.focus()
	}
}

// showNotice shows a problem until it is dismissed. An empty text hides it.
func (m *composer) showNotice(text string) {
	m.problem.Set(transcript.Sentence(text))
	m.setCard(m.problemCard, text != "")
}

func (m *composer) setCard(card *fyne.Container, visible bool) {
	if card.Visible() != visible {
		kit.SetVisible(card, visible)
		m.chat.root.Refresh()
	}
}

func (m *composer) update(run readout.Run) {
	label := "Send"
	if m.chat.reply != nil {
		label = "Stop"
	}
	if m.button.Text != label {
		m.button.SetText(label)
	}

	meter := readout.Figure{Label: "Context", Value: "empty",
		Help: "The tokens that the model holds of this chat, out of the most that it can; when it fills, the oldest turns drop out."}
	size := cmp.Or(run.ContextTokens, m.chat.current.Options.Load.ContextTokens)
	switch used := run.ContextUsed(); {
	case used != nil && size > 0:
		meter.Value, meter.Share = units.Count(*used)+" / "+units.Count(size), new(float64(*used)/float64(size))
	case used != nil:
		meter.Value = units.Plural(*used, "token")
	case len(m.chat.thread) > 0:
		meter.Value = kit.NoValue
	}
	m.context.Set(meter)
}
