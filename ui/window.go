// Package ui is TokGauge's window. It pulls the state of running jobs at its
// own pace, and does nothing at all while idle but look for Ollama.
//
// A screen gets a shell and the services that it calls. It reaches another screen only by a
// route, and learns of changes from modelList, reportList and machineInfo. routeTable lists the screens.
package ui

import (
	"context"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"fyne.io/fyne/v2"

	"tokgauge/app"
	"tokgauge/app/job"
	"tokgauge/app/store"
	"tokgauge/assets"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
)

var (
	startSize    = fyne.NewSize(1280, 800)
	smallestSize = fyne.NewSize(640, 480)
	icon         = fyne.NewStaticResource("tokgauge.png", assets.Icon)
)

const (
	// gcPercent leaves more memory to the model. The heap is mostly fonts, which are quick to collect around.
	gcPercent = 25
	// dockingWidth is the least at which the sidebar has a column of its own.
	dockingWidth = 900
	// The sidebar's width in a window of dockingWidth, and in one of startSize or more.
	narrowSidebar, wideSidebar = 176, 208
)

// window is the shell around the screens. All its parts run on Fyne's main goroutine.
type window struct {
	fyne.Window
	// ctx ends when the window closes.
	ctx context.Context
	// jobs counts the background work whose results the window is waiting for.
	jobs         int
	lastJobEnded time.Time
	// budgets has the CPU budget that each followed job last asked for.
	budgets map[*job.Job]float64

	routes  []*routeEntry
	current *routeEntry // nil while the screens are being built
	// chat is the first screen, which also gets the keys that no other takes.
	chat *chatScreen

	models   *modelList
	machine  *machineInfo
	llamaCpp *installer
	tipLayer *kit.Tips
	textSize *textSize
	sidebar  *sidebar
	// side is whether the sidebar shows, and backdrop dims the screen while that floats.
	side     *sidePanel
	backdrop *kit.Backdrop
	frame    *fyne.Container
}

// LoadFonts has Fyne read the first screen's fonts, which Run would otherwise wait for. It needs
// Fyne's app, which nothing else may use meanwhile.
func LoadFonts() {
	kit.Normal.Height()
	kit.Title.Height()
}

// Run shows the window until it is closed or the program is interrupted.
func Run(fyneApp fyne.App, a *app.App, interrupts <-chan os.Signal, waitForInput InputWaiter) error {
	ctx, cancel := context.WithCancel(context.Background())
	w := newWindow(ctx, fyneApp, a)
	w.SetOnClosed(cancel)
	fyneApp.Lifecycle().SetOnStarted(func() {
		debug.SetGCPercent(gcPercent)
		w.watchEscape(fyneApp)
		w.start()
		go w.idleWait(waitForInput)
		go quitOn(interrupts, fyneApp)
	})
	fyneApp.Lifecycle().SetOnEnteredForeground(w.chat.list.searchChats) // the command line may have added some
	w.ShowAndRun()
	cancel() // on a signal, Fyne quits without closing the window
	w.saveSize(a.Store)
	return w.chat.saveDrafts(w.chat.draftsToStore())
}

func newWindow(ctx context.Context, fyneApp fyne.App, a *app.App) *window {
	fyneApp.SetIcon(icon)
	fyneApp.Settings().SetTheme(look.Theme(store.Theme.Get(a.Store)))
	textSize := newTextSize(a.Store, fyneApp)
	w := &window{Window: fyneApp.NewWindow("TokGauge"), ctx: ctx, budgets: map[*job.Job]float64{}, tipLayer: kit.NewTips(), textSize: textSize}
	w.side = newSidePanel(a.Store, store.SidebarHidden)
	w.backdrop = kit.NewBackdrop(look.Dim, w.toggleSidebar)
	w.models = newModelList(w, a.Library)
	w.machine = newMachineInfo(w, a, a.Monitor)
	w.llamaCpp = &installer{shell: w, service: a.Installer}
	w.llamaCpp.subscribe(w.models.rescan)
	w.routes = w.routeTable(a)
	w.current = w.routes[0]

	var homes []route
	var parts []fyne.CanvasObject // the sidebar comes after them, so that Tab starts in the screen
	for _, entry := range w.routes {
		entry.root().Hidden = entry != w.current
		parts = append(parts, entry.root())
		homes = append(homes, entry.home)
	}
	w.sidebar = newSidebar(w, homes, w.chat.list.root, w.machine, w.toggleSidebar)
	w.frame = &fyne.Container{
		Layout:  kit.Custom{Arrange: w.arrange, Least: func() fyne.Size { return smallestSize }},
		Objects: append(parts, w.sidebar.rail, w.backdrop, w.sidebar.root, w.tipLayer),
	}
	w.SetPadded(false)
	w.SetContent(w.frame)
	w.Resize(savedSize(a.Store))
	w.SetMaster()
	w.SetOnDropped(func(_ fyne.Position, files []fyne.URI) {
		for _, file := range files {
			w.drop(file.Path())
		}
	})
	w.addShortcuts()
	w.chat.restore()
	return w
}

// start begins the work that waits for the event loop.
func (w *window) start() {
	w.chat.composer.focus()
	w.machine.describe()
	w.models.rescan()
	go w.models.watchOllama(w.ctx)
	go w.chat.keepSavingDrafts(w.ctx)
	go w.chat.keepReportingDamage(w.ctx)
}

// openDropped imports a result file, and takes anything else for a model or a folder of them.
func (w *window) openDropped(path string) {
	if mayHoldResults(path) {
		w.navigate(machinesRoute{importPath: path})
	} else {
		w.models.add(path)
	}
}

func savedSize(db *store.Store) fyne.Size {
	const largest = 16_384 // what OpenGL commonly allows
	saved := store.WindowSize.Get(db)
	if saved == (store.Size{}) {
		return startSize
	}
	return fyne.NewSize(saved.Width, saved.Height).Max(smallestSize).Min(fyne.NewSquareSize(largest))
}

func (w *window) saveSize(db *store.Store) {
	if size := w.frame.Size(); size != savedSize(db) {
		_ = store.WindowSize.Set(db, store.Size{Width: size.Width, Height: size.Height}) // not worth failing for at exit
	}
}

// arrange leaves the hidden screens until they are shown, which makes the start quicker.
func (w *window) arrange(size fyne.Size) {
	w.side.setCramped(size.Width < dockingWidth)
	w.sidebar.setShort(size.Height < tallSidebar)
	width := sideWidth(narrowSidebar, wideSidebar, size.Width, dockingWidth, startSize.Width)
	if w.side.floating || w.sidebar.isShort {
		width = twoColumnSidebar
	}
	left := float32(railWidth)
	if w.side.isDocked() {
		left = width
	}
	kit.Area{Width: railWidth, Height: size.Height}.Place(w.sidebar.rail)
	kit.Area{Width: width, Height: size.Height}.Place(w.sidebar.root)
	kit.Area{X: left, Width: size.Width - left, Height: size.Height}.Place(w.current.root())
	kit.AreaOf(size).Place(w.backdrop)
	kit.AreaOf(size).Place(w.tipLayer)
	kit.SetVisible(w.sidebar.rail, !w.side.shows())
	kit.SetVisible(w.sidebar.root, w.side.shows())
	kit.SetVisible(w.backdrop, w.side.floating)
}

func (w *window) toggleSidebar() {
	w.report(w.side.toggle())
	w.arrange(w.frame.Size())
	w.Canvas().Unfocus() // it may be on what is now hidden
}

func (w *window) searchChats() {
	if !w.side.shows() {
		w.toggleSidebar()
	}
	focus(w, w.chat.list.search)
}

func (w *window) navigate(to route) {
	w.current = w.routes[slices.IndexFunc(w.routes, func(entry *routeEntry) bool { return entry.serves(to) })]
	w.tipLayer.Dismiss()
	w.side.floating = false
	w.arrange(w.frame.Size())
	for _, entry := range w.routes {
		kit.SetVisible(entry.root(), entry == w.current)
	}
	w.sidebar.markScreen()
	w.Canvas().Unfocus()
	w.current.enter(to)
}

func (w *window) isShowing(r route) bool { return w.current.serves(r) }

func (w *window) relayout() {
	if w.current != nil {
		w.current.root().Refresh()
	}
}

func (w *window) report(err error) (failed bool) {
	if err != nil {
		w.current.screen.base().problem.show(err.Error())
	}
	return err != nil
}

func (w *window) inBackground(work func(context.Context) (then func())) {
	release := w.stayAwake()
	go func() {
		then := work(w.ctx)
		if w.ctx.Err() != nil {
			return
		}
		fyne.Do(func() {
			release()
			then()
		})
	}()
}

func (w *window) installer() *installer { return w.llamaCpp }

func (w *window) tips() *kit.Tips { return w.tipLayer }

func (w *window) parent() fyne.Window { return w.Window }
