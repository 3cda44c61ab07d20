package ui

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/test"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tokgauge/app"
	"tokgauge/app/library"
	"tokgauge/app/readout"
	"tokgauge/internal/testkit"
	"tokgauge/ui/internal/kit"
)

// openWindow uses Fyne's test driver, which hides threading faults: whatever
// runs in the background is tested in the real window, in internal/e2e.
func openWindow(t *testing.T) *window {
	t.Setenv("TOKGAUGE_HOME", t.TempDir())
	a, err := app.Open()
	require.NoError(t, err)
	t.Cleanup(func() { _ = a.Close() })
	return newWindow(t.Context(), test.NewTempApp(t), a)
}

func TestWithNoModelTheStarterIsOfferedAndTheDraftIsKept(t *testing.T) {
	w := openWindow(t)
	composer := w.chat.composer
	assert.True(t, w.chat.welcome.offer.Visible())
	test.Type(composer.entry, "one")
	composer.entry.KeyDown(&fyne.KeyEvent{Name: desktop.KeyShiftLeft})
	composer.entry.TypedKey(&fyne.KeyEvent{Name: fyne.KeyReturn})
	composer.entry.KeyUp(&fyne.KeyEvent{Name: desktop.KeyShiftLeft})
	assert.False(t, composer.problemCard.Visible(), "Shift+Enter does not send")

	composer.entry.TypedKey(&fyne.KeyEvent{Name: fyne.KeyReturn})
	assert.Contains(t, composer.problem.String(), "no model")
	assert.Equal(t, "one\n", composer.entry.Text)
}

func TestOpeningAFileSelectsItOrSaysWhyNot(t *testing.T) {
	w := openWindow(t)
	notes := filepath.Join(t.TempDir(), "notes.txt")
	require.NoError(t, os.WriteFile(notes, []byte("text"), 0o600))
	w.models.addFile(notes)
	assert.Equal(t, "The file notes.txt is not a GGUF model; pick a .gguf file.", w.chat.composer.problem.String())

	w.models.addFile(testkit.SmallGGUF(t, filepath.Join(t.TempDir(), "tiny.gguf"), "llama"))
	assert.Equal(t, "tiny · F16 · 33.0 kB", w.chat.header.picker.String())
	assert.False(t, w.chat.composer.problemCard.Visible())
	assert.True(t, w.chat.welcome.ready.Visible())
}

func TestACloudModelIsNeverPickedUnasked(t *testing.T) {
	w := openWindow(t)
	w.models.setOllama([]library.Model{{Ref: "ollama:far", Cloud: true}, {Ref: "ollama:near"}}, true)
	assert.Equal(t, "ollama:near", w.chat.current.Model)
}

func TestEveryFigureInThePanelExplainsItself(t *testing.T) {
	w := openWindow(t)
	w.panel.show(readout.Run{FirstToken: new(80 * time.Millisecond), Speed: new(53.84), BytesPerToken: new(int64(4.68e9)),
		Memories: []readout.Memory{{Name: "RAM", Share: 1, Peak: new(360e9)}}})
	var shown []string
	for _, object := range test.LaidOutObjects(w.panel.root) {
		if figure, ok := object.(*kit.Figure); ok {
			figure.MouseIn(nil)
			assert.Greater(t, len(w.tips.String()), 40, figure.String())
			figure.MouseOut()
			shown = append(shown, figure.String())
		}
	}
	assert.Subset(t, shown, []string{"tok/s 53.8", " Fluid", "First token 80 ms", "Prompt unknown", "Bandwidth used 252 of 360 GB/s"})
}

func TestNumbersReadAsPeopleTypeThem(t *testing.T) {
	for _, typed := range []string{"8192", " 8,192 ", "8.192", "8 192"} {
		number, err := parseNumber[int](typed)
		require.NoError(t, err)
		assert.Equal(t, 8192, *number)
	}
	fraction, err := parseNumber[float64]("0,700")
	require.NoError(t, err)
	assert.InDelta(t, 0.7, *fraction, 1e-9)
	for _, typed := range []string{"1.5", "many", "NaN"} {
		_, err := parseNumber[int](typed)
		assert.ErrorContains(t, err, fmt.Sprintf("%q is not a", typed))
	}
}

func TestFramesSlowDownWhenTheyCostTooMuch(t *testing.T) {
	assert.Equal(t, fastestFrame, (&pacer{frameCost: time.Millisecond}).interval(sharedBudget))
	costly := &pacer{frameCost: 40 * time.Millisecond}
	assert.Greater(t, costly.interval(sharedBudget), 500*time.Millisecond)
	assert.Equal(t, 80*time.Millisecond, costly.interval(spareBudget))
}
