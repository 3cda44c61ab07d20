package ui

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/test"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tokgauge/app"
	"tokgauge/app/job"
	"tokgauge/app/library"
	"tokgauge/app/readout"
	"tokgauge/app/store"
	"tokgauge/inference"
	"tokgauge/internal/testkit"
	"tokgauge/ui/internal/kit"
)

// openWindow uses Fyne's test driver, which hides threading faults: whatever
// runs in the background is tested in the real window, in internal/e2e.
func openWindow(t testing.TB) *window {
	t.Setenv("TOKGAUGE_HOME", testkit.EmptyHome(t))
	return reopenWindow(t)
}

func reopenWindow(t testing.TB) *window {
	a, err := app.Open()
	require.NoError(t, err)
	t.Cleanup(func() { _ = a.Close() })
	a.Fit.Kernels = func() inference.Kernels { return inference.Kernels{Name: "test", Tuned: true} } // a test binary is no worker
	a.Fit.Devices = nil
	w := newWindow(t.Context(), test.NewTempApp(t), a)
	w.spawn = func(work func()) { work() }
	w.fit.calibration.declined = true
	return w
}

func TestWithNoModelTheStarterIsOfferedAndTheDraftIsKept(t *testing.T) {
	w := openWindow(t)
	composer := w.chat.composer
	assert.True(t, w.chat.welcome.offer.Visible())
	test.Type(composer.entry, "one")
	composer.entry.KeyDown(&fyne.KeyEvent{Name: desktop.KeyShiftLeft})
	composer.entry.TypedKey(&fyne.KeyEvent{Name: fyne.KeyReturn})
	composer.entry.KeyUp(&fyne.KeyEvent{Name: desktop.KeyShiftLeft})
	assert.False(t, w.chat.problem.card.Visible(), "Shift+Enter does not send")

	composer.entry.TypedKey(&fyne.KeyEvent{Name: fyne.KeyReturn})
	assert.Contains(t, w.chat.problem.text.String(), "no model")
	assert.Equal(t, "one\n", composer.entry.Text)
}

func TestOpeningAFileSelectsItOrSaysWhyNot(t *testing.T) {
	w := openWindow(t)
	notes := filepath.Join(t.TempDir(), "notes.txt")
	require.NoError(t, os.WriteFile(notes, []byte("text"), 0o600))
	w.models.add(notes)
	assert.Equal(t, "The file notes.txt is not a GGUF model; pick a .gguf file.", w.chat.problem.text.String())

	w.models.add(testkit.SmallGGUF(t, filepath.Join(t.TempDir(), "tiny.gguf"), "llama"))
	assert.Equal(t, "tiny · F16 · 33.0 kB", w.chat.header.picker.String())
	assert.False(t, w.chat.problem.card.Visible())
	assert.True(t, w.chat.welcome.ready.Visible())
}

func TestALongPasteIsAttachedAndDraftsOutlastTheWindow(t *testing.T) {
	w := openWindow(t)
	long := strings.Repeat("a line of a log\n", 1000)
	fyne.CurrentApp().Clipboard().SetContent(long)
	test.Type(w.chat.composer.entry, "Explain")
	w.chat.composer.entry.TypedShortcut(&fyne.ShortcutPaste{Clipboard: fyne.CurrentApp().Clipboard()})
	want := draft{typed: "Explain", attached: long}
	assert.Equal(t, want, w.chat.composer.draft)
	assert.Contains(t, w.chat.composer.attachment.text.String(), "16.0 kB")

	require.NoError(t, w.chat.saveDrafts(w.chat.draftTexts()))
	assert.Equal(t, want, reopenWindow(t).chat.composer.draft)
}

func TestLookingAtAnotherChatKeepsEditsAndOptions(t *testing.T) {
	w := openWindow(t)
	saved, err := w.app.Store.Append(store.Chat{Title: "saved"}, 0, store.Message{Role: "user", Text: "asked"})
	require.NoError(t, err)
	c := w.chat
	c.current.Options.System = "Be brief."
	c.open(saved)
	test.Type(c.composer.entry, "draft")
	c.withLast(false, c.composer.beginEdit)
	test.Type(c.composer.entry, " again")

	c.startNew()
	assert.Equal(t, "Be brief.", c.current.Options.System)
	assert.Empty(t, c.composer.entry.Text)
	c.open(saved)
	assert.Equal(t, "asked again", c.composer.entry.Text)
	w.escape()
	assert.Equal(t, draft{typed: "draft"}, c.composer.draft)
}

func TestModelsAreGroupedFilteredAndABadOneIsExplained(t *testing.T) {
	w, folder := openWindow(t), t.TempDir()
	for _, name := range []string{"a-F16.gguf", "a-Q8_0.gguf"} {
		testkit.SmallGGUF(t, filepath.Join(folder, name), "llama")
	}
	testkit.Put(t, filepath.Join(folder, "b.gguf"), []byte("<html>"))
	w.models.add(folder)
	lines := w.library.local.table.Lines
	assert.Equal(t, []string{"a", "b"}, []string{lines[0].Title, lines[3].Title})
	assert.Equal(t, []string{"F16", "33.0 kB", "0.02M", "512", folder}, lines[2].Cells)
	assert.Contains(t, lines[5].Note, "web page")

	test.Type(w.library.local.filter, "Q8_0 A-")
	lines = w.library.local.table.Lines
	require.Len(t, lines, 2)
	lines[1].Commands[1].Do(nil)
	assert.Equal(t, filepath.Join(folder, "a-Q8_0.gguf"), w.chat.current.Model)
	assert.Same(t, &w.chat.screen, w.current)
}

func TestProgressGivesSpeedAndTimeLeft(t *testing.T) {
	figure := progressFigure("m", job.Progress{Stage: "Downloading", Done: 1e9, Total: 5e9, InBytes: true, Rate: 50e6})
	assert.Equal(t, "1.0 GB of 5.0 GB · 50.0 MB/s · ≈1m20s left", figure.Value)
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

func TestTheKeyboardReachesWhatIsScrolledOutOfView(t *testing.T) {
	w := openWindow(t)
	w.Resize(smallestSize)
	w.show(&w.fit.screen)
	w.Canvas().FocusNext()
	assert.Same(t, w.fit.machinePicker, w.Canvas().Focused())
	for range 40 {
		w.Canvas().FocusNext()
	}
	tile := w.Canvas().Focused().(*kit.Link)
	top := func() float32 { return fyne.CurrentApp().Driver().AbsolutePositionForObject(tile).Y }
	revealed := top()
	assert.Less(t, revealed+tile.Size().Height, smallestSize.Height)
	tile.TypedKey(&fyne.KeyEvent{Name: fyne.KeyPageUp})
	assert.Greater(t, top(), revealed+100)
}
