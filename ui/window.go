// Package ui is TokGauge's window. It pulls the state of running jobs at its
// own pace, and does nothing at all while idle but look for Ollama.
package ui

import (
	"context"
	"os"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"tokgauge/app"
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

// window holds the parts of the window. They all run on Fyne's main goroutine.
type window struct {
	fyne.Window
	app *app.App
	// ctx ends when the window closes.
	ctx context.Context
	// jobs counts the background work whose results the window is waiting for.
	jobs         int
	lastJobEnded time.Time

	tips     *kit.Tips
	models   *modelList
	sidebar  *sidebar
	chat     *chatScreen
	panel    *readoutPanel
	settings *settingsScreen
	frame    *fyne.Container
}

// Run shows the window until it is closed or the program is interrupted.
func Run(fyneApp fyne.App, a *app.App, interrupts <-chan os.Signal, waitForInput InputWaiter) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	w := newWindow(ctx, fyneApp, a)
	w.SetOnClosed(cancel)
	fyneApp.Lifecycle().SetOnStarted(func() {
		w.chat.composer.focus()
		w.settings.describeMachine(a.Machine)
		w.models.watchOllama()
		go w.doze(waitForInput)
		go func() {
			<-interrupts
			fyne.Do(w.Close)
		}()
	})
	w.ShowAndRun()
}

func newWindow(ctx context.Context, fyneApp fyne.App, a *app.App) *window {
	fyneApp.SetIcon(icon)
	fyneApp.Settings().SetTheme(look.Theme(store.Theme.Get(a.Store)))
	w := &window{Window: fyneApp.NewWindow("TokGauge"), app: a, ctx: ctx, tips: kit.NewTips()}
	w.models = newModelList(w)
	w.panel = newReadoutPanel(w.tips)
	w.chat = newChatScreen(w)
	w.sidebar = newSidebar(w)
	w.settings = newSettingsScreen(w)

	w.frame = container.New(kit.Custom{Arrange: w.arrange, Least: func() fyne.Size { return smallestSize }},
		w.sidebar.root, w.chat.root, w.panel.root, w.settings.root, w.tips)
	w.SetPadded(false)
	w.SetContent(w.frame)
	w.Resize(startSize)
	w.SetMaster()
	w.SetOnDropped(func(_ fyne.Position, files []fyne.URI) {
		for _, file := range files {
			w.models.addFile(file.Path())
		}
	})
	w.addShortcuts()
	w.sidebar.reload()
	w.chat.startNew()
	return w
}

// arrange narrows the side columns as the window nears its smallest size.
func (w *window) arrange(size fyne.Size) {
	roominess := min(max((size.Width-smallestSize.Width)/(startSize.Width-smallestSize.Width), 0), 1)
	left, right := float32(int(176+32*roominess)), float32(int(272+36*roominess))
	kit.Area{Width: left, Height: size.Height}.Place(w.sidebar.root)
	kit.Area{X: left, Width: size.Width - left - right, Height: size.Height}.Place(w.chat.root)
	kit.Area{X: size.Width - right, Width: right, Height: size.Height}.Place(w.panel.root)
	kit.Area{X: left, Width: size.Width - left, Height: size.Height}.Place(w.settings.root)
	kit.AreaOf(size).Place(w.tips)
}

func (w *window) showChat() { w.showScreen(false) }

func (w *window) showSettings() { w.showScreen(true) }

func (w *window) showScreen(settings bool) {
	w.tips.Dismiss()
	kit.SetVisible(w.chat.root, !settings)
	kit.SetVisible(w.panel.root, !settings)
	kit.SetVisible(w.settings.root, settings)
	w.sidebar.markScreen(settings)
	if settings {
		w.Canvas().Unfocus()
	} else {
		w.chat.composer.focus()
	}
}

// report shows an error above the composer, and says whether there was one.
func (w *window) report(err error) (failed bool) {
	if err != nil {
		w.showChat()
		w.chat.composer.showNotice(err.Error())
	}
	return err != nil
}

// inBackground keeps slow work off the main goroutine. The function that work
// returns is then run on it.
func (w *window) inBackground(work func() (then func())) {
	release := w.stayAwake()
	go func() {
		if then := work(); w.ctx.Err() == nil {
			fyne.Do(func() {
				release()
				then()
			})
		}
	}()
}
