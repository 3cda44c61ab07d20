package ui

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"tokgauge/app/chat"
	"tokgauge/app/readout"
	"tokgauge/app/store"
	"tokgauge/internal/units"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
	"tokgauge/ui/internal/transcript"
)

// draftFile is an attachment of a draft.
type draftFile struct {
	store.Attachment
	// path is empty for one of a saved message.
	path  string
	state fileState
}

type fileState int

const (
	fileRead fileState = iota
	fileUnread
	fileReading
	fileRefused
)

func unreadFile(path string) *draftFile {
	return &draftFile{Attachment: store.Attachment{Name: filepath.Base(path)}, path: path, state: fileUnread}
}

// fileTray lists the draft's files above the message field, with what they and any long paste will cost.
type fileTray struct {
	composer   *composer
	root, rows *fyne.Container
	summary    *kit.Text
	// blind says that the model cannot take the images.
	blind *notice
	// refusals say why files were left out, since one was last added.
	refusals []string

	// asked is what preview is for. It is nil until that has been worked out.
	asked   previewKey
	preview *chat.Preview
	// sendsWhenReady is set by a Send that came before the files were read and checked.
	sendsWhenReady bool
}

// previewKey is all that a preview depends on, but for the few typed words.
type previewKey struct {
	modelLoad
	chatID, lastID int64
	system, pasted string
	files          [chat.MostAttachments]*draftFile
}

func newFileTray(m *composer) *fileTray {
	const mostHeight = 100 // three rows and a half, which shows that there are more
	t := &fileTray{composer: m, rows: kit.Column(0), summary: kit.NewParagraph(kit.Note, "")}
	t.blind = newNotice(m.chat, kit.Normal.In(look.Warn), look.WarnWash, "Remove images", func() {
		t.remove(func(file *draftFile) bool { return file.Image != nil })
	})
	scroll := container.NewVScroll(t.rows)
	list := container.New(kit.Custom{Arrange: scroll.Resize, Least: func() fyne.Size {
		return fyne.NewSize(0, min(t.rows.MinSize().Height, mostHeight))
	}}, scroll)
	t.root = kit.Card(kit.Fill{Color: look.Side, Radius: look.Radius}, kit.Pad(6, 14, kit.Column(2, list, t.summary)))
	t.root.Hide()
	return t
}

func (m *composer) chooseFile() { chooseFile(m.chat, nil, m.attachFile) }

func (m *composer) attachFile(path string) {
	switch {
	case slices.ContainsFunc(m.draft.files, func(file *draftFile) bool { return file.path == path }):
	case len(m.draft.files) >= chat.MostAttachments:
		m.chat.report(chat.ErrTooManyAttachments)
	default:
		m.chat.problem.show("")
		m.files.refusals = nil
		m.draft.files = append(m.draft.files, unreadFile(path))
		m.set(m.draft)
	}
	m.focus()
}

func (t *fileTray) remove(goes func(*draftFile) bool) {
	m := t.composer
	m.draft.files = slices.DeleteFunc(slices.Clone(m.draft.files), goes)
	m.set(m.draft)
	m.focus()
}

// readNext reads one file at a time, as a PDF or a photo takes much memory.
func (t *fileTray) readNext() {
	c, files := t.composer.chat, t.composer.draft.files
	at := slices.IndexFunc(files, func(file *draftFile) bool { return file.state == fileUnread || file.state == fileReading })
	if at < 0 || files[at].state == fileReading {
		return
	}
	file := files[at]
	file.state = fileReading
	c.inBackground(func(ctx context.Context) func() {
		content, err := c.chats.ReadAttachment(ctx, file.path)
		return func() {
			if err != nil {
				file.state, t.sendsWhenReady = fileRefused, false
				t.refuse(err)
			} else {
				file.Attachment, file.state = content, fileRead
			}
			t.update()
			t.show()
		}
	})
}

// refuse gives the first few causes in full, as all of a large drop's would fill the window.
func (t *fileTray) refuse(cause error) {
	const mostCauses = 3
	t.refusals = append(t.refusals, transcript.Sentence(cause.Error()))
	text := strings.Join(t.refusals[:min(len(t.refusals), mostCauses)], " ")
	if more := len(t.refusals) - mostCauses; more > 0 {
		text += " " + units.Plural(more, "other file") + " could not be attached either."
	}
	t.composer.chat.problem.show(text)
}

func (t *fileTray) isReading() bool {
	return slices.ContainsFunc(t.composer.draft.files, func(file *draftFile) bool { return file.state != fileRead })
}

// update reads any new file, and previews the draft again if that is out of date.
func (t *fileTray) update() {
	c, d := t.composer.chat, &t.composer.draft
	d.files = slices.DeleteFunc(d.files, func(file *draftFile) bool { return file.state == fileRefused })
	t.readNext()
	var key previewKey
	isReady := !t.isReading() && c.current.Model != ""
	if isReady && (len(d.files) > 0 || d.attached != "") {
		key = previewKey{modelLoad: c.loadWarning.wanted(), chatID: c.current.ID, lastID: c.lastID(), system: c.current.Options.System, pasted: d.attached}
		copy(key.files[:], d.files)
	}
	if key == t.asked {
		return
	}
	t.asked, t.preview = key, nil
	t.show()
	if key == (previewKey{}) {
		return
	}
	current, question, depth := c.current, d.message(), 0
	if used := c.lastRun().ContextUsed(); used != nil {
		depth = *used
	}
	c.inBackground(func(ctx context.Context) func() {
		preview := c.chats.Preview(ctx, current, depth, question)
		return func() {
			if key == t.asked {
				t.setPreview(preview)
			}
		}
	})
}

func (t *fileTray) setPreview(preview chat.Preview) {
	sends := t.sendsWhenReady
	t.preview, t.sendsWhenReady = &preview, false
	t.show()
	if sends {
		t.composer.submit()
	}
}

// holdsBack reports whether the draft cannot be sent, or not yet.
func (t *fileTray) holdsBack() bool {
	hasModel := t.composer.chat.current.Model != ""
	switch {
	case len(t.composer.draft.files) == 0 && t.composer.draft.attached == "" || !hasModel:
		return false
	case t.preview == nil:
		t.sendsWhenReady = true
		t.show()
		return true
	case t.preview.Problem != nil:
		t.asked = previewKey{} // the user may have put it right
		t.update()
		return true
	}
	t.composer.tooLong.expect(t.preview) // it may have been dismissed
	return t.preview.SurelyTooLong() || t.preview.TooLong() && t.composer.tooLong.canRaise()
}

func (t *fileTray) show() {
	m := t.composer
	hadFiles := len(t.rows.Objects) > 0
	t.rows.Objects = nil
	for i, file := range m.draft.files {
		remove := kit.NewLink(kit.Action, "Remove", func() { t.remove(func(other *draftFile) bool { return other == file }) })
		t.rows.Add(kit.Spread(kit.Middle(kit.NewLine(kit.Note.In(look.Text), t.describe(i, file))), remove))
	}
	var summary, problem string
	switch {
	case t.sendsWhenReady:
		summary = "The message will be sent as soon as it has been checked…"
	case t.preview != nil && t.preview.Problem != nil:
		problem = t.preview.Problem.Error()
	case t.preview != nil:
		summary = transcript.Sentence("In all: " + t.preview.Summary())
	case t.asked != previewKey{}:
		summary = "Working out the tokens and the wait…"
	}
	isChanged := summary != t.summary.String() || len(m.draft.files) > 0 || hadFiles
	t.summary.Set(summary)
	kit.SetVisible(t.summary, summary != "")
	t.blind.show(problem)
	m.tooLong.expect(t.preview)
	if isChanged {
		kit.SetVisible(t.root, len(m.draft.files) > 0 || summary != "")
		m.chat.relayout()
	}
}

func (t *fileTray) describe(index int, file *draftFile) string {
	switch {
	case file.state != fileRead:
		return file.Name + " · reading…"
	case file.Image != nil || t.preview == nil:
		return file.Name + " · " + file.Extent()
	}
	return fmt.Sprintf("%s · %s · %s%s", file.Name, file.Extent(), readout.EstimateMark, units.Plural(t.preview.FileTokens[index], "token"))
}
