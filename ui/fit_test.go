package ui

import (
	"fmt"
	"path/filepath"
	"testing"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/test"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tokgauge/app/readout"
	"tokgauge/internal/testkit"
	"tokgauge/ui/internal/kit"
)

// answer fills a dialog's first fields, and presses Enter in the last of them.
func answer(w *window, texts ...string) {
	for i, text := range texts {
		if i > 0 {
			w.Canvas().FocusNext()
		}
		test.Type(w.Canvas().Focused(), text)
	}
	w.Canvas().Focused().TypedKey(&fyne.KeyEvent{Name: fyne.KeyReturn})
}

func dialogText(w *window) (text string) {
	for _, object := range test.LaidOutObjects(w.Canvas().Overlays().Top()) {
		if words, ok := object.(*kit.Text); ok {
			text += fmt.Sprintln(words)
		}
	}
	return text
}

func TestTheGridFollowsTheMachineThatIsTypedOrImported(t *testing.T) {
	w := openWindow(t)
	s := w.fit
	w.show(&s.screen)
	assert.Len(t, s.tiles.rows, 13)
	assert.Contains(t, s.basis.String(), "not calibrated")

	s.askForHardware()
	answer(w, "12")
	assert.Contains(t, dialogText(w), "The bandwidth is missing")
	w.escape()
	s.askForHardware()
	answer(w, "12", "360")
	assert.Equal(t, "Best for chat: Qwen3 14B at Q4_K_M", s.grid.Advice.Verdict)
	assert.False(t, s.footerLinks.Visible())

	test.Tap(s.tiles.rows[12].tiles[0])
	assert.Regexp(t, `(?s)Llama 3.3 70B at Q4_K_M.*Longest context.*only a smaller model`, dialogText(w))
	w.escape()

	s.importResults(fixtures + "llama-bench.json")
	assert.Contains(t, s.basis.String(), "2 results of llama.cpp")
}

func TestACheckedModelGetsARowAndItsDetail(t *testing.T) {
	w := openWindow(t)
	w.show(&w.fit.screen)
	w.fit.askForModel()
	answer(w, testkit.SmallGGUF(t, filepath.Join(t.TempDir(), "odd.gguf"), "future9"))
	require.Len(t, w.fit.tiles.rows, 14)
	assert.Equal(t, "odd", w.fit.tiles.rows[0].name.String())
	assert.Contains(t, dialogText(w), "no attention heads")
}

func TestAModelThatDoesNotFitCanBeLoadedAnyway(t *testing.T) {
	w := openWindow(t)
	w.app.Fit.Bundled.FreeMemory = func() int64 { return 1e6 }
	w.models.add(testkit.SmallGGUF(t, filepath.Join(t.TempDir(), "tiny.gguf"), "llama"))
	warning := w.chat.forewarning
	require.Contains(t, warning.refusing.text.String(), "does not fit")
	for _, object := range test.LaidOutObjects(warning.refusing.card) {
		if link, ok := object.(*kit.Link); ok {
			test.Tap(link)
		}
	}
	assert.True(t, w.chat.current.Options.Load.Force)
	assert.False(t, warning.refusing.card.Visible())
}

func TestTheCardNamesTheLimit(t *testing.T) {
	w := openWindow(t)
	w.panel.show(readout.Run{Speed: new(4.0), Limit: &readout.Limit{Cause: "swapping", Evidence: "Seen.", Remedy: "Do this."}})
	assert.Equal(t, []string{"Why is it slow? Swapping", "Seen. Do this."}, []string{w.panel.cardTitle.String(), w.panel.card.String()})
}
