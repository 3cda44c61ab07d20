package ui

import (
	"cmp"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"

	"tokgauge/app"
	"tokgauge/app/readout"
	"tokgauge/app/store"
	"tokgauge/hw"
	"tokgauge/inference"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
)

// settingsScreen holds the theme, the machine's description and the shortcuts.
type settingsScreen struct {
	screen
	w       *window
	machine kit.FigureList
	measure *kit.Link
	// devices are the bundled engine's GPUs.
	devices []inference.Device

	tuning *measuring
}

func newSettingsScreen(w *window) *settingsScreen {
	s := &settingsScreen{w: w, machine: kit.NewFigureList(w.tips, look.Good)}
	s.screen = screen{name: "Settings", problem: w.newProblem(), entered: func() {}}
	s.measure = kit.NewLink(kit.Action, "", func() {
		if !w.report(w.inTheWay()) {
			w.fit.calibration.stop()
			s.describeMachine(w.app.Remeasure)
		}
	})

	s.tuning = w.newMeasuring("Tuning: timing random weights on each number of threads…", "Other programs should be idle meanwhile.")
	tune := func() { s.tuning.start(w.app.Fit.Tune, func() { s.describeMachine(w.app.Machine) }) }
	actions := container.NewHBox(kit.NewLink(kit.Action, "Tune the threads", tune), s.measure)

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
		kit.NewLine(kit.Title, "Settings"), s.problem.card,
		section("THEME", s.themeChoice()),
		section("THIS MACHINE", s.machine.Container, s.tuning.card, container.NewBorder(nil, nil, nil, actions)),
		section("MODELS", s.hubTokenChoice(), s.llamaServerChoice()),
		section("DATA", kit.NewParagraph(kit.Normal, "Chats and downloaded models are kept in "+w.app.Home)),
		section("KEYBOARD", keys),
		kit.NewLine(kit.Note, "TokGauge "+app.Version()),
	)
	s.root = container.NewStack(container.NewVScroll(kit.Pad(22, 28, kit.Narrow(760, false, content))))
	return s
}

func (s *settingsScreen) themeChoice() fyne.CanvasObject {
	buttons := map[string]*kit.Link{}
	mark := func(chosen string) {
		for _, button := range buttons {
			button.SetChosen(button == cmp.Or(buttons[chosen], buttons[""]))
		}
	}
	row := container.New(layout.NewCustomPaddedHBoxLayout(8))
	for _, choice := range []struct{ label, setting string }{{"Same as the system", ""}, {"Light", look.Light}, {"Dark", look.Dark}} {
		buttons[choice.setting] = kit.NewButton(choice.label, func() {
			mark(choice.setting)
			fyne.CurrentApp().Settings().SetTheme(look.Theme(choice.setting))
			s.w.report(store.Theme.Set(s.w.app.Store, choice.setting))
		})
		row.Add(buttons[choice.setting])
	}
	mark(store.Theme.Get(s.w.app.Store))
	return row
}

// textSetting is a sentence on a setting, beside a link that asks for its new value.
type textSetting struct {
	title, placeholder string
	secret             bool
	stored             store.Setting[string]
	save               func(typed string) error
	describe           func() string
}

func (s *settingsScreen) textChoice(setting textSetting) fyne.CanvasObject {
	status := kit.NewParagraph(kit.Normal, setting.describe())
	return kit.Spread(kit.Middle(status), kit.NewLink(kit.Action, "Change…", func() {
		field := kit.NewEntry(setting.placeholder, false)
		field.Password = setting.secret
		field.SetTextAtEnd(setting.stored.Get(s.w.app.Store))
		s.w.ask(question{title: setting.title, accept: "Save", width: 480, content: field, fields: []*kit.Entry{field},
			onAccept: func() error { return setting.save(strings.TrimSpace(field.Text)) },
			then:     func() { status.Set(setting.describe()) }})
	}))
}

func (s *settingsScreen) hubTokenChoice() fyne.CanvasObject {
	db := s.w.app.Store
	return s.textChoice(textSetting{
		title: "Hugging Face token", placeholder: "hf_… (stored unencrypted in your data folder)", secret: true, stored: store.HubToken,
		save: func(typed string) error { return store.HubToken.Set(db, typed) },
		describe: func() string {
			if store.HubToken.Get(db) != "" {
				return "A Hugging Face token is saved for gated repositories."
			}
			return "Gated repositories need a Hugging Face token: one saved here, in HF_TOKEN, or by Hugging Face's own tools."
		},
	})
}

func (s *settingsScreen) llamaServerChoice() fyne.CanvasObject {
	a := s.w.app
	return s.textChoice(textSetting{
		title: "The path of llama-server", placeholder: "Empty for the one on the PATH", stored: store.LlamaServer,
		save: func(typed string) error {
			defer a.Chat.Forget()
			return a.Library.SetLlamaServer(typed)
		},
		describe: func() string {
			return "Models that are too new for the bundled engine run on your llama-server: " + cmp.Or(a.Library.LlamaServer(), "there is none on the PATH") + "."
		},
	})
}

// describeMachine fills in the machine everywhere in the window. describe may
// measure it, which takes a second.
func (s *settingsScreen) describeMachine(describe func() hw.Machine) {
	w := s.w
	s.measure.Set("Measuring…")
	w.inBackground(func() func() {
		kernels, err := w.app.Kernels(w.ctx)
		machine := describe()
		devices, gpuFault := w.app.Devices()
		sample := w.app.Monitor.Sample()
		return func() {
			s.measure.Set("Measure the RAM again")
			s.devices = devices
			s.machine.Set(slices.Concat(app.MachineFigures(machine, kernels), []readout.Figure{w.app.ThreadsFigure()}, app.DeviceFigures(devices)))
			if gpuFault != nil {
				s.problem.show(gpuFault.Error())
			}
			s.root.Refresh()
			w.sidebar.showMachine(machine)
			w.panel.setMachine(sample)
			if !w.report(err) && !kernels.Tuned {
				w.chat.problem.show(inference.UntunedWarning)
			}
		}
	})
}
