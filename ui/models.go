package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"

	"tokgauge/app/library"
	"tokgauge/ui/internal/kit"
)

// modelsScreen is the library: what is on this machine, what can be downloaded,
// and other servers, above the tasks that make models.
type modelsScreen struct {
	screen
	w        *window
	local    *localTab
	download *downloadTab
	servers  *serversTab
	tasks    *taskList
	tabs     map[*fyne.Container]*kit.Link
	// picking is set while the chat's picker has sent the user here.
	picking bool
}

func newModelsScreen(w *window) *modelsScreen {
	s := &modelsScreen{w: w, tabs: map[*fyne.Container]*kit.Link{}}
	s.local, s.download, s.servers, s.tasks = newLocalTab(w), newDownloadTab(w), newServersTab(w), newTaskList(w)
	bar, body := container.New(layout.NewCustomPaddedHBoxLayout(8)), container.NewStack()
	for i, tab := range []*fyne.Container{s.local.root, s.download.root, s.servers.root} {
		s.tabs[tab] = kit.NewButton([]string{"On this machine", "Download", "Other servers"}[i], func() { s.showTab(tab) })
		bar.Add(s.tabs[tab])
		body.Add(tab)
	}
	s.markTab(s.local.root)

	s.screen = screen{name: "Models", problem: w.newProblem(), entered: s.entered}
	top := kit.Column(12, kit.NewLine(kit.Title, "Models"), bar, s.problem.card, kit.Gap(0))
	s.root = kit.Pad(22, 28, kit.Between(top, body, s.tasks.root))
	return s
}

func (s *modelsScreen) showTab(tab *fyne.Container) {
	s.markTab(tab)
	s.problem.show("")
	s.w.show(&s.screen)
}

func (s *modelsScreen) markTab(shown *fyne.Container) {
	for tab, button := range s.tabs {
		kit.SetVisible(tab, tab == shown)
		button.SetChosen(tab == shown)
	}
}

func (s *modelsScreen) entered() {
	s.picking = false
	switch {
	case s.download.root.Visible():
		s.w.Canvas().Focus(s.download.query)
	case s.local.root.Visible():
		s.w.Canvas().Focus(s.local.filter)
	}
	s.w.models.rescan()
}

func (s *modelsScreen) refresh() {
	s.local.refresh()
	s.download.refresh()
	s.servers.refresh()
}

// tabOf puts a bar of controls over a table.
func tabOf(left fyne.CanvasObject, table *kit.Table, buttons ...fyne.CanvasObject) *fyne.Container {
	return kit.Between(kit.Column(8, toolbar(left, buttons...), kit.Gap(0)), table.Container, nil)
}

func command(label string, do func()) kit.Command {
	return kit.Command{Label: label, Do: func(fyne.CanvasObject) { do() }}
}

// pickForChat shows the tab that lists a model, to choose from for the open chat.
func (s *modelsScreen) pickForChat(listed library.Model) {
	if listed.Server() == "" {
		s.showTab(s.local.root)
	} else {
		s.showTab(s.servers.root)
	}
	s.picking = true
}

// chatWith picks a model in a new chat, unless the open one asked for it.
func (w *window) chatWith(ref string) {
	if !w.library.picking {
		w.chat.startNew()
	}
	w.chat.selectModel(ref)
}
