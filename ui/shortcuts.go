package ui

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"

	"tokgauge/app/store"
	"tokgauge/ui/internal/kit"
)

// shortcut is a key that works wherever the focus is, outside dialogs.
type shortcut struct {
	keys, does string
	key        fyne.KeyName
	modifier   fyne.KeyModifier
	act        func()
}

func (w *window) shortcuts() []shortcut {
	const ctrl, shift, alt = fyne.KeyModifierShortcutDefault, fyne.KeyModifierShift, fyne.KeyModifierAlt
	c := w.chat
	onSaved := func(act func(store.Chat)) func() {
		return func() {
			if c.current.ID != 0 {
				act(c.current)
			}
		}
	}
	inChat := func(act func()) func() {
		return func() {
			w.showChat()
			act()
		}
	}
	copyText := func(reply store.Message) { fyne.CurrentApp().Clipboard().SetContent(reply.Text) }
	return []shortcut{
		{"Esc", "Cancel an edit or search, or stop", fyne.KeyEscape, 0, w.escape},
		{"Ctrl+N", "New chat", fyne.KeyN, ctrl, c.startNew},
		{"Ctrl+R", "Retry the last reply", fyne.KeyR, ctrl, inChat(func() { c.withLast(true, c.retry) })},
		{"Ctrl+Shift+R", "Retry with another model", fyne.KeyR, ctrl | shift, inChat(c.retryLastWith)},
		{"Ctrl+E", "Edit the last message", fyne.KeyE, ctrl, inChat(func() { c.withLast(false, c.composer.beginEdit) })},
		{"Ctrl+Shift+C", "Copy the last reply", fyne.KeyC, ctrl | shift, func() { c.withLast(true, copyText) }},
		{"Ctrl+T", "Unfold reasoning and figures", fyne.KeyT, ctrl, inChat(c.transcript.UnfoldLast)},
		{"Ctrl+J", "Next version of the last reply", fyne.KeyJ, ctrl, inChat(c.transcript.ShowNextVersion)},
		{"Ctrl+M", "Choose a model", fyne.KeyM, ctrl, inChat(c.header.showPicker)},
		{"Ctrl+O", "Open a GGUF file", fyne.KeyO, ctrl, w.models.chooseFile},
		{"Ctrl+U", "Unload the model", fyne.KeyU, ctrl, c.unload},
		{"Ctrl+P", "System prompt and options", fyne.KeyP, ctrl, inChat(c.editOptions)},
		{"Ctrl+F", "Search chats", fyne.KeyF, ctrl, func() { w.Canvas().Focus(w.sidebar.search) }},
		{"Alt+Up", "Previous chat", fyne.KeyUp, alt, func() { w.sidebar.step(-1) }},
		{"Alt+Down", "Next chat", fyne.KeyDown, alt, func() { w.sidebar.step(1) }},
		{"Page Up", "Scroll up", fyne.KeyPageUp, 0, func() { w.scrollPages(-1) }},
		{"Page Down", "Scroll down", fyne.KeyPageDown, 0, func() { w.scrollPages(1) }},
		{"F2", "Rename the chat", fyne.KeyF2, 0, onSaved(w.renameChat)},
		{"Ctrl+S", "Export the chat as Markdown", fyne.KeyS, ctrl, onSaved(w.exportChat)},
		{"Ctrl+Shift+D", "Delete the chat", fyne.KeyD, ctrl | shift, onSaved(w.deleteChat)},
		{"Ctrl+I", "What fits", fyne.KeyI, ctrl, func() { w.show(&w.fit.screen) }},
		{"Ctrl+L", "Models", fyne.KeyL, ctrl, func() { w.show(&w.library.screen) }},
		{"Ctrl+B", "Benchmarks", fyne.KeyB, ctrl, func() { w.show(&w.benchmarks.screen) }},
		{"Ctrl+Shift+B", "Machines", fyne.KeyB, ctrl | shift, func() { w.show(&w.machines.screen) }},
		{"Ctrl+,", "Settings", fyne.KeyComma, ctrl, func() { w.show(&w.settings.screen) }},
		{"Ctrl+Q", "Quit", fyne.KeyQ, ctrl, w.Close},
	}
}

func (w *window) addShortcuts() {
	plainKeys := map[fyne.KeyName]func(){}
	for _, s := range w.shortcuts() {
		act := func() {
			if w.Canvas().Overlays().Top() == nil || slices.Contains([]fyne.KeyName{fyne.KeyEscape, fyne.KeyPageUp, fyne.KeyPageDown}, s.key) {
				s.act()
			}
		}
		if s.modifier == 0 {
			plainKeys[s.key] = act
		} else {
			w.Canvas().AddShortcut(&desktop.CustomShortcut{KeyName: s.key, Modifier: s.modifier}, func(fyne.Shortcut) { act() })
		}
	}
	w.Canvas().SetOnTypedKey(func(event *fyne.KeyEvent) {
		if act := plainKeys[event.Name]; act != nil {
			act()
		}
	})
	// Typing or pasting with the focus on no text field goes into the message.
	toComposer := func(deliver func()) {
		if w.Canvas().Overlays().Top() == nil && w.chat.root.Visible() {
			w.chat.composer.focus()
			deliver()
		}
	}
	w.Canvas().SetOnTypedRune(func(r rune) { toComposer(func() { w.chat.composer.entry.TypedRune(r) }) })
	w.Canvas().AddShortcut(&fyne.ShortcutPaste{}, func(paste fyne.Shortcut) {
		toComposer(func() { w.chat.composer.entry.TypedShortcut(paste) })
	})
}

func (w *window) scrollPages(pages float32) {
	switch top := w.Canvas().Overlays().Top(); {
	case top != nil:
		kit.ScrollPages(top, pages)
	case w.current == &w.chat.screen:
		w.chat.transcript.ScrollPages(pages)
	default:
		kit.ScrollPages(w.current.root, pages)
	}
}

func (w *window) escape() {
	switch top := w.Canvas().Overlays().Top(); {
	case top != nil:
		top.Hide()
	case w.current != &w.chat.screen:
		w.showChat()
	case w.chat.composer.draft.editing != nil:
		w.chat.composer.endEdit()
	case w.sidebar.search.Text != "" || w.Canvas().Focused() == w.sidebar.search:
		w.sidebar.search.SetText("")
		w.showChat()
	default:
		w.chat.stop()
		w.chat.problem.show("")
	}
}
