// Package ui is TokGauge's window. It pulls the state of running jobs at its
// own pace, and does nothing at all while idle but look for Ollama.
package ui

import (
	"context"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"

	"tokgauge/app"
	"tokgauge/app/result"
	"tokgauge/app/store"
	"tokgauge/assets"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
)

var (
	startSize    = fyne.NewSize(1280, 800)
	smallestSize = fyne.NewSize(900, 600)
	icon         = fyne.NewStaticResource("tokgauge.png", assets.Icon)
)

// gcPercent leaves more memory to the model. The heap is mostly fonts, which are quick to collect around.
const gcPercent = 25

// window holds the parts of the window. They all run on Fyne's main goroutine.
type window struct {
	fyne.Window
	app *app.App
	// ctx ends when the window closes.
	ctx context.Context
	// jobs counts the background work whose results the window is waiting for.
	jobs         int
	lastJobEnded time.Time

	// spawn runs background work. Tests, whose driver has no main goroutine, run it in line.
	spawn func(work func())

	screens []*screen
	current *screen

	// reports are the saved benchmarks, as last read.
	reports []result.Report

	tips       *kit.Tips
	models     *available
	fit        *fitScreen
	library    *modelsScreen
	benchmarks *benchmarksScreen
	machines   *machinesScreen
	sidebar    *sidebar
	chat       *chatScreen
	panel      *readoutPanel
	settings   *settingsScreen
	frame      *fyne.Container
}

// screen is one of the pages that the sidebar leads to.
type screen struct {
	name    string
	root    *fyne.Container
	problem *notice
	// entered is called each time that the screen is shown.
	entered func()
}

// Run shows the window until it is closed or the program is interrupted.
func Run(fyneApp fyne.App, a *app.App, interrupts <-chan os.Signal, waitForInput InputWaiter) error {
	ctx, cancel := context.WithCancel(context.Background())
	w := newWindow(ctx, fyneApp, a)
	w.SetOnClosed(cancel)
	fyneApp.Lifecycle().SetOnStarted(func() {
		debug.SetGCPercent(gcPercent)
		w.chat.composer.focus()
		w.settings.describeMachine(a.Machine)
		w.models.rescan()
		w.models.watchOllama()
		go w.doze(waitForInput)
		go w.chat.keepSavingDrafts()
		go closeOn(interrupts, w)
	})
	fyneApp.Lifecycle().SetOnEnteredForeground(w.sidebar.searchChats) // the command line may have added some
	w.ShowAndRun()
	cancel() // on a signal, Fyne may quit without closing the window
	return w.chat.saveDrafts(w.chat.draftTexts())
}

func newWindow(ctx context.Context, fyneApp fyne.App, a *app.App) *window {
	fyneApp.SetIcon(icon)
	fyneApp.Settings().SetTheme(look.Theme(store.Theme.Get(a.Store)))
	w := &window{Window: fyneApp.NewWindow("TokGauge"), app: a, ctx: ctx, tips: kit.NewTips(), spawn: func(work func()) { go work() }}
	w.models = &available{w: w}
	w.panel = newReadoutPanel(w.tips)
	w.chat = newChatScreen(w)
	w.fit, w.library = newFitScreen(w), newModelsScreen(w)
	w.benchmarks, w.machines = newBenchmarksScreen(w), newMachinesScreen(w)
	w.settings = newSettingsScreen(w)
	w.screens, w.current = []*screen{&w.chat.screen, &w.fit.screen, &w.library.screen, &w.benchmarks.screen, &w.machines.screen, &w.settings.screen}, &w.chat.screen
	w.sidebar = newSidebar(w)

	var parts []fyne.CanvasObject // the sidebar comes after them, so that Tab starts in the screen
	for _, s := range w.screens {
		parts, s.root.Hidden = append(parts, s.root), s != w.current
	}
	w.frame = &fyne.Container{Layout: kit.Custom{Arrange: w.arrange, Least: func() fyne.Size { return smallestSize }}, Objects: append(parts, w.sidebar.root, w.panel.root, w.tips)}
	w.SetPadded(false)
	w.SetContent(w.frame)
	w.Resize(startSize)
	w.SetMaster()
	w.SetOnDropped(func(_ fyne.Position, files []fyne.URI) {
		for _, file := range files {
			w.openDropped(file.Path())
		}
	})
	w.addShortcuts()
	w.sidebar.reload()
	w.chat.loadDrafts()
	w.chat.startNew()
	w.library.refresh()
	w.benchmarks.planner.refresh()
	if rescue := a.Store.Rescue(); rescue != "" {
		w.chat.problem.show(rescue)
	}
	return w
}

// openDropped imports a result file, and takes anything else for a model or a folder of them.
func (w *window) openDropped(path string) {
	if slices.Contains([]string{".json", ".jsonl", ".csv", ".tsv"}, strings.ToLower(filepath.Ext(path))) {
		w.machines.importFile(path)
	} else {
		w.models.add(path)
	}
}

// arrange narrows the side columns as the window nears its smallest size.
func (w *window) arrange(size fyne.Size) {
	roominess := min(max((size.Width-smallestSize.Width)/(startSize.Width-smallestSize.Width), 0), 1)
	left, right := float32(int(176+32*roominess)), float32(int(272+36*roominess))
	kit.Area{Width: left, Height: size.Height}.Place(w.sidebar.root)
	kit.Area{X: left, Width: size.Width - left - right, Height: size.Height}.Place(w.chat.root)
	kit.Area{X: size.Width - right, Width: right, Height: size.Height}.Place(w.panel.root)
	if w.current != &w.chat.screen { // the others wait until they are shown, which makes the start quicker
		kit.Area{X: left, Width: size.Width - left, Height: size.Height}.Place(w.current.root)
	}
	kit.AreaOf(size).Place(w.tips)
}

func (w *window) showChat() { w.show(&w.chat.screen) }

func (w *window) show(shown *screen) {
	w.current = shown
	w.tips.Dismiss()
	w.arrange(w.frame.Size())
	for _, s := range w.screens {
		kit.SetVisible(s.root, s == shown)
	}
	kit.SetVisible(w.panel.root, shown == &w.chat.screen)
	w.sidebar.markScreen()
	w.Canvas().Unfocus()
	shown.entered()
}

// relayout follows a change in which parts of a screen there are. A hidden
// screen is laid out when it is shown.
func (w *window) relayout() { w.current.root.Refresh() }

// report shows an error on the current screen, and says whether there was one.
func (w *window) report(err error) (failed bool) {
	if err != nil {
		w.current.problem.show(err.Error())
	}
	return err != nil
}

// inBackground keeps slow work off the main goroutine. The function that work
// returns is then run on it.
func (w *window) inBackground(work func() (then func())) {
	release := w.stayAwake()
	w.spawn(func() {
		if then := work(); w.ctx.Err() == nil {
			fyne.Do(func() {
				release()
				then()
			})
		}
	})
}
