package kit

import (
	"testing"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/test"
	"github.com/stretchr/testify/assert"

	"tokgauge/ui/internal/look"
)

func TestKernedWidthIsWithinAPixel(t *testing.T) {
	test.NewTempApp(t).Settings().SetTheme(look.Theme(look.Dark))
	for _, font := range []Font{Body, Body.Bold(), {Size: look.Body - 0.5, Style: fyne.TextStyle{Monospace: true}}} {
		for range textsBeforeKerning {
			font.KernedWidth("a")
		}
		for _, text := range []string{"AVATAR, To You, Wavy. P.T.O. ", "The office staff shuffles fifty files -> 12:30 (x != y) ", "مرحبا", "Где «Тула» — Größe, Τύπος "} {
			assert.InDelta(t, font.Width(text), font.KernedWidth(text), 1, text)
		}
		assert.NotEmpty(t, font.widths().kerning)
	}
}
