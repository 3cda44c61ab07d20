package ui

import (
	"os"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
	"tokgauge/ui/internal/transcript"
)

// ShowFailure says in a small window why TokGauge cannot start, until that is closed.
func ShowFailure(fyneApp fyne.App, cause error, interrupts <-chan os.Signal) {
	const width = 520
	fyneApp.SetIcon(icon)
	fyneApp.Settings().SetTheme(look.Theme(""))
	w := fyneApp.NewWindow("TokGauge cannot start")
	quit := kit.NewPrimary("Quit", look.Accent, w.Close)
	content := kit.Pad(18, 22, kit.Column(12,
		kit.NewLine(kit.Body.Bold().Sized(16), w.Title()),
		kit.NewParagraph(kit.Body, transcript.Sentence(cause.Error())),
		container.NewBorder(nil, nil, nil, container.NewGridWrap(fyne.NewSize(88, 34), quit))))
	content.Resize(fyne.NewSize(width, 0)) // its text must wrap before its height is known
	w.SetPadded(false)
	w.SetContent(content)
	w.Resize(fyne.NewSize(width, content.MinSize().Height))
	w.Canvas().SetOnTypedKey(func(event *fyne.KeyEvent) {
		if kit.IsEnter(event) || event.Name == fyne.KeyEscape {
			w.Close()
		}
	})
	fyneApp.Lifecycle().SetOnStarted(func() { go closeOn(interrupts, w) })
	w.ShowAndRun()
}

func closeOn(interrupts <-chan os.Signal, w fyne.Window) {
	<-interrupts
	fyne.Do(w.Close)
}
