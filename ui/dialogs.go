package ui

import (
	"cmp"
	"fmt"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/dialog"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/storage"
	"fyne.io/fyne/v2/widget"

	"tokgauge/app/chat"
	"tokgauge/app/store"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
	"tokgauge/ui/internal/transcript"
)

func (w *window) showMenu(below fyne.CanvasObject, items ...*fyne.MenuItem) {
	widget.ShowPopUpMenuAtRelativePosition(fyne.NewMenu("", items...), w.Canvas(), fyne.NewPos(0, below.Size().Height+4), below)
}

func (w *window) showFileDialog(chooser *dialog.FileDialog) {
	chooser.Show()
	chooser.Resize(w.Canvas().Size().Min(startSize).SubtractWidthHeight(120, 100))
}

func (w *window) chooseFolder(chosen func(path string)) {
	w.showFileDialog(dialog.NewFolderOpen(func(folder fyne.ListableURI, err error) {
		if !w.report(err) && folder != nil {
			chosen(folder.Path())
		}
	}, w))
}

// chooseFile offers every file if filter is nil.
func (w *window) chooseFile(filter storage.FileFilter, chosen func(path string)) {
	chooser := dialog.NewFileOpen(func(file fyne.URIReadCloser, err error) {
		if !w.report(err) && file != nil {
			_ = file.Close() // only its path is wanted
			chosen(file.URI().Path())
		}
	}, w)
	chooser.SetFilter(filter)
	w.showFileDialog(chooser)
}

func (w *window) chooseGGUF(chosen func(path string)) {
	w.chooseFile(storage.NewExtensionFileFilter([]string{".gguf"}), chosen)
}

func (w *window) saveFile(name string, content []byte) {
	chooser := dialog.NewFileSave(func(file fyne.URIWriteCloser, err error) {
		if err == nil && file != nil {
			_, err = file.Write(content)
			err = cmp.Or(err, file.Close())
		}
		if err != nil {
			w.report(fmt.Errorf("the file could not be written (%w); choose another folder", err))
		}
	}, w)
	chooser.SetFileName(name)
	w.showFileDialog(chooser)
}

func labelled(label string, entry fyne.CanvasObject) fyne.CanvasObject {
	return kit.Pad(3, 2, kit.Column(4, kit.NewLine(kit.Note, label), entry))
}

func (w *window) showModal(title string, width float32, content ...fyne.CanvasObject) *widget.PopUp {
	body := kit.Pad(14, 16, kit.Column(10, append([]fyne.CanvasObject{kit.NewLine(kit.Body.Bold().Sized(16), title)}, content...)...))
	body.Resize(fyne.NewSize(width, 0))
	popUp := widget.NewModalPopUp(body, w.Canvas())
	popUp.Resize(fyne.NewSize(width, 0))
	w.tips.Dismiss()
	popUp.Show()
	return popUp
}

// question is a modal card that stays open, with the reason, until its answer is accepted.
type question struct {
	title, accept string
	dangerous     bool
	width         float32
	content       fyne.CanvasObject
	// fields accept on Enter if they have one line. The first gets the focus.
	fields   []*kit.Entry
	onAccept func() error
	// prepare, if set, reads the fields and returns slow work for the background.
	// onAccept follows if that succeeds and the question was not cancelled meanwhile.
	prepare func() (work func() error)
	// then, if set, follows an accepted answer.
	then func()
}

func (w *window) ask(q question) {
	var popUp *widget.PopUp
	problem := kit.NewParagraph(kit.Note.In(look.Bad), "")
	var accept func()
	fill := look.Accent
	if q.dangerous {
		fill = look.Bad
	}
	confirm := kit.NewPrimary(q.accept, fill, func() { accept() })
	answered := func(err error) {
		if confirm.SetDisabled(false); err != nil {
			problem.Set(transcript.Sentence(err.Error()))
			return
		}
		if popUp.Hide(); q.then != nil {
			q.then()
		}
	}
	accept = func() {
		if q.prepare == nil {
			answered(q.onAccept())
		} else {
			confirm.SetDisabled(true)
			problem.Set("")
			work := q.prepare()
			w.inBackground(func() func() {
				err := work()
				return func() {
					if err != nil {
						answered(err)
					} else if popUp.Visible() {
						answered(q.onAccept())
					}
				}
			})
		}
	}
	cancel := kit.NewButton("Cancel", func() { popUp.Hide() })
	buttons := container.New(layout.NewCustomPaddedHBoxLayout(8), layout.NewSpacer(), cancel, container.NewGridWrap(fyne.NewSize(88, cancel.MinSize().Height), confirm))
	popUp = w.showModal(q.title, q.width, q.content, problem, buttons)

	for _, field := range q.fields {
		if !field.MultiLine {
			field.OnEnter = func() { confirm.Tapped(nil) }
		}
	}
	if len(q.fields) > 0 {
		w.Canvas().Focus(q.fields[0])
	} else {
		w.Canvas().Focus(cancel)
	}
}

func (w *window) renameChat(renamed store.Chat) {
	title := kit.NewEntry("Title", false)
	title.SetText(renamed.Title)
	w.ask(question{title: "Rename chat", accept: "Rename", width: 440, content: title, fields: []*kit.Entry{title}, onAccept: func() error {
		renamed.Title = cmp.Or(strings.Join(strings.Fields(title.Text), " "), renamed.Title)
		if renamed.ID == w.chat.current.ID {
			w.chat.current.Title = renamed.Title
		}
		defer w.sidebar.reload()
		return w.app.Store.UpdateChat(renamed)
	}})
	title.TypedShortcut(&fyne.ShortcutSelectAll{})
}

func (w *window) deleteChat(deleted store.Chat) {
	warning := kit.NewParagraph(kit.Body, fmt.Sprintf("“%s” and all its messages will be gone for good.", deleted.Title))
	w.ask(question{title: "Delete chat", accept: "Delete", dangerous: true, width: 440, content: warning, onAccept: func() error {
		if reply := w.chat.reply; reply != nil && reply.Chat.ID == deleted.ID {
			reply.Cancel()
		}
		if err := w.app.Store.DeleteChat(deleted.ID); err != nil {
			return err
		}
		w.sidebar.reload()
		if deleted.ID == w.chat.current.ID {
			w.chat.startNew()
		}
		delete(w.chat.drafts, deleted.ID)
		return nil
	}})
}

func (w *window) exportChat(exported store.Chat) {
	if thread, err := w.app.Store.Thread(exported.ID); !w.report(err) {
		w.saveFile(chat.FileName(exported), []byte(chat.Markdown(exported, thread)))
	}
}
