//go:build cgo && !nowindow

package launch

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"time"

	"fyne.io/fyne/v2"
	fyneapp "fyne.io/fyne/v2/app"
	"github.com/go-gl/glfw/v3.3/glfw"

	"tokgauge/app"
	_ "tokgauge/internal/locale" // must be initialized before Fyne
	"tokgauge/ui"
)

func hasDisplay() bool { return runtime.GOOS != "linux" || os.Getenv("DISPLAY") != "" }

var theFyneApp = sync.OnceValue(newFyneApp)

func newFyneApp() fyne.App {
	// As in FyneApp.toml, which only the fyne tool reads.
	fyneapp.SetMetadata(fyne.AppMetadata{ID: "app.tokgauge", Name: "TokGauge", Migrations: map[string]bool{"fyneDo": true}})
	fyneApp := fyneapp.New()
	// Fyne 2.7 hands its last hook to a queue that it is closing, which now and then
	// panics or hangs at quit. The hook saves Fyne's preferences, and we keep none.
	if lifecycle, ok := fyneApp.Lifecycle().(interface{ SetOnStoppedHookExecuted(func()) }); ok {
		lifecycle.SetOnStoppedHookExecuted(nil)
	}
	return fyneApp
}

// desktopApp adds what the window needs of GLFW and Fyne does not offer.
type desktopApp struct{ fyne.App }

// WatchEscape calls pressed before Fyne handles the key.
func (desktopApp) WatchEscape(shown fyne.Window, pressed func()) {
	withContext, isGLFW := shown.(interface{ RunWithContext(func()) })
	if !isGLFW {
		return
	}
	withContext.RunWithContext(func() {
		var toFyne glfw.KeyCallback
		toFyne = glfw.GetCurrentContext().SetKeyCallback(func(view *glfw.Window, key glfw.Key, scancode int, action glfw.Action, modifiers glfw.ModifierKey) {
			if key == glfw.KeyEscape && action == glfw.Press {
				pressed()
			}
			toFyne(view, key, scancode, action, modifiers)
		})
	})
}

// prepareWindow loads the fonts and connects to the display side by side. Only the main thread may do the latter.
func prepareWindow() {
	if !hasDisplay() {
		return
	}
	theFyneApp()
	var loading sync.WaitGroup
	loading.Go(ui.LoadFonts)
	if runtime.GOOS == "linux" { // elsewhere it changes the working folder or the desktop's settings, which must wait for the app
		_ = glfw.Init() // Fyne does it again, and reports a failure
	}
	loading.Wait()
}

func openWindow(a *app.App, interrupts <-chan os.Signal) error {
	if !hasDisplay() {
		return errors.New("there is no display to open the window on; use the command line, which \"tokgauge --help\" describes")
	}
	return ui.Run(desktopApp{theFyneApp()}, a, interrupts, func(limit time.Duration) { glfw.WaitEventsTimeout(limit.Seconds()) })
}

func showFailure(cause error, interrupts <-chan os.Signal) {
	if hasDisplay() {
		ui.ShowFailure(theFyneApp(), cause, interrupts)
	}
}
