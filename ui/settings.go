package ui

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"

	"tokgauge/app"
	"tokgauge/app/chat"
	"tokgauge/app/engines"
	"tokgauge/app/fit"
	"tokgauge/app/library"
	"tokgauge/app/readout"
	"tokgauge/app/store"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
)

// settingsRoute leads to the settings.
type settingsRoute struct{}

func (settingsRoute) title() string { return "Settings" }

// settingsDeps are the services that the settings screen calls, and the paths that it shows.
type settingsDeps struct {
	store    *store.Store
	engines  *engines.Registry
	fit      *fit.Service
	library  *library.Library
	chats    *chat.Service
	models   *modelList
	textSize *textSize
	// home is the data folder.
	home, logPath string
}

// settingsScreen holds the theme, the machine's description and the shortcuts.
type settingsScreen struct {
	screen
	settingsDeps
	machine *machineInfo
	// shortcuts are complete only once every screen is built.
	shortcuts func() []shortcut

	figures kit.FigureList
	measure *kit.Link
	tuning  *measuring
	engine  *engineSection
	keys    *fyne.Container
	// isStale is set if the machine was described while another screen showed.
	isStale bool
}

func newSettingsScreen(sh shell, deps settingsDeps, machine *machineInfo, shortcuts func() []shortcut) *settingsScreen {
	s := &settingsScreen{screen: newScreen(sh), settingsDeps: deps, machine: machine, shortcuts: shortcuts}
	s.figures = kit.NewFigureList(sh.tips(), look.Good)
	s.keys = kit.Wrapped(4)
	s.measure = kit.NewLink(kit.Action, "Measuring…", func() {
		s.measure.Set("Measuring…")
		machine.remeasure()
	})
	s.tuning = newMeasuring(&s.screen, "Tuning: timing random weights on each number of threads…", "Other programs should be idle meanwhile.")
	tune := func() { s.tuning.start(s.fit.Tune, machine.describe) }
	actions := container.NewHBox(kit.NewLink(kit.Action, "Tune the threads", tune), s.measure)
	s.engine = newEngineSection(s)

	section := func(title string, content ...fyne.CanvasObject) fyne.CanvasObject {
		card := kit.Card(kit.Fill{Color: look.Side, Radius: look.Radius}, kit.Pad(14, 16, kit.Column(10, content...)))
		return kit.Column(8, kit.NewLine(kit.Heading, title), card)
	}
	content := kit.Column(20,
		kit.NewLine(kit.Title, "Settings"), s.problem.card,
		section("THEME", s.themeChoice()),
		section("TEXT SIZE", s.textSizeChoice()),
		section("THIS MACHINE", s.figures.Container, s.tuning.card, container.NewBorder(nil, nil, nil, actions)),
		section("LLAMA.CPP", s.engine.root),
		section("MODELS", s.modelsFolderChoice(), s.hubTokenChoice()),
		section("DATA", kit.NewParagraph(kit.Normal, "Chats and settings are kept in "+s.home), s.logRow()),
		section("KEYBOARD", s.keys),
		kit.NewLine(kit.Note, "TokGauge "+app.Version()),
	)
	s.root = container.NewStack(container.NewVScroll(kit.Pad(22, 28, kit.Narrow(760, false, content))))
	machine.subscribe(s.showMachine)
	return s
}

func (s *settingsScreen) enter(settingsRoute) {
	s.engine.describe()
	if s.isStale {
		s.showMachine()
	}
	if len(s.keys.Objects) > 0 {
		return
	}
	for _, shortcut := range s.shortcuts() {
		name := container.NewGridWrap(fyne.NewSize(96, 22), kit.NewLine(kit.Normal.Bold(), shortcut.label))
		line := container.NewBorder(nil, nil, name, nil, kit.NewLine(kit.Normal.In(look.Muted), shortcut.does))
		s.keys.Objects = append(s.keys.Objects, container.NewGridWrap(fyne.NewSize(350, 22), line))
	}
	s.relayout()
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
			s.report(store.Theme.Set(s.store, choice.setting))
		})
		row.Add(buttons[choice.setting])
	}
	mark(store.Theme.Get(s.store))
	return row
}

func (s *settingsScreen) logRow() fyne.CanvasObject {
	about := kit.NewParagraph(kit.Normal, "The log has the engines' arguments, where each model was placed, and what failed. It holds no prompt or key.")
	return kit.Spread(kit.Middle(about), kit.NewLink(kit.Action, "Open the log", s.openLog))
}

func (s *settingsScreen) openLog() {
	path := "/" + strings.TrimPrefix(filepath.ToSlash(s.logPath), "/") // a drive's letter follows a slash too
	if err := fyne.CurrentApp().OpenURL(&url.URL{Scheme: "file", Path: path}); err != nil {
		s.report(fmt.Errorf("the log cannot be opened from here (%w); it is the file %s", err, s.logPath))
	}
}

func (s *settingsScreen) showMachine() {
	s.isStale = !s.isShowing(settingsRoute{}) // laying out its text would hold up the start
	if s.isStale {
		return
	}
	m := s.machine
	s.measure.Set("Measure the RAM again")
	s.figures.Set(slices.Concat(app.MachineFigures(m.hardware, m.kernels), []readout.Figure{m.threads}, app.DeviceFigures(m.devices)))
	if m.gpuFault != nil {
		s.problem.show(m.gpuFault.Error())
	}
	s.root.Refresh()
}
