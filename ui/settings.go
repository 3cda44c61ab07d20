package ui

import (
	"errors"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"tokgauge/app"
	"tokgauge/app/store"
	"tokgauge/hw"
	"tokgauge/inference"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
)

// settingsScreen holds the theme, the machine's description and the shortcuts.
type settingsScreen struct {
	w       *window
	root    *container.Scroll
	machine kit.FigureList
	measure *kit.Link
}

func newSettingsScreen(w *window) *settingsScreen {
	s := &settingsScreen{w: w, machine: kit.NewFigureList(w.tips, look.Good)}
	s.measure = kit.NewLink(kit.Action, "", func() {
		if w.chat.reply != nil {
			s.measure.Set("Measure again once the reply has ended")
			return
		}
		s.describeMachine(w.app.Remeasure)
	})

	keys := container.NewGridWithColumns(2)
	for _, shortcut := range w.shortcuts() {
		name := container.NewGridWrap(fyne.NewSize(96, 22), kit.NewLine(kit.Normal.Bold(), shortcut.keys))
		keys.Add(container.NewBorder(nil, nil, name, nil, kit.NewLine(kit.Normal.In(look.Muted), shortcut.does)))
	}
	section := func(title string, content ...fyne.CanvasObject) fyne.CanvasObject {
		card := kit.Card(kit.Fill{Color: look.Side, Radius: look.Radius}, kit.Pad(14, 16, kit.Column(10, content...)))
		return kit.Column(8, kit.NewLine(kit.Heading, title), card)
	}
	content := kit.Column(20,
		kit.NewLine(kit.Body.Bold().Sized(22), "Settings"),
		section("THEME", s.themeChoice()),
		section("THIS MACHINE", s.machine.Container, container.NewBorder(nil, nil, nil, s.measure)),
		section("DATA", kit.NewParagraph(kit.Normal, "Chats and models stay on this machine, in "+w.app.Home)),
		section("KEYBOARD", keys),
	)
	s.root = container.NewVScroll(kit.Pad(22, 28, kit.Narrow(760, false, content)))
	return s
}

func (s *settingsScreen) themeChoice() fyne.CanvasObject {
	const system = "Same as the system"
	settings := map[string]string{system: "", "Light": look.Light, "Dark": look.Dark}
	choice := &widget.RadioGroup{Options: []string{system, "Light", "Dark"}, Selected: system, Horizontal: true, Required: true}
	for label, setting := range settings {
		if setting == store.Theme.Get(s.w.app.Store) {
			choice.Selected = label
		}
	}
	choice.OnChanged = func(label string) {
		fyne.CurrentApp().Settings().SetTheme(look.Theme(settings[label]))
		s.w.report(store.Theme.Set(s.w.app.Store, settings[label]))
	}
	return choice
}

// describeMachine fills in the machine everywhere in the window. describe may
// measure it, which takes a second.
func (s *settingsScreen) describeMachine(describe func() hw.Machine) {
	w := s.w
	s.measure.Set("Measuring…")
	w.inBackground(func() func() {
		kernels, err := w.app.Kernels(w.ctx)
		machine := describe()
		sample := w.app.Monitor.Sample()
		return func() {
			s.measure.Set("Measure the RAM again")
			s.machine.Set(app.MachineFigures(machine, kernels))
			w.sidebar.showMachine(machine)
			w.panel.setMachine(sample)
			if !w.report(err) && !kernels.Tuned {
				w.chat.composer.showProblem(errors.New(inference.UntunedWarning))
			}
		}
	})
}
