package transcript

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/driver/desktop"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tokgauge/app/job"
	"tokgauge/app/readout"
	"tokgauge/app/store"
	"tokgauge/ui/internal/kit"
)

func numbered(format string, count int) string {
	var text strings.Builder
	for number := range count {
		fmt.Fprintf(&text, format, number)
	}
	return text.String()
}

func bytesAllocated(work func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func TestALongTextAllocatesInProportion(t *testing.T) {
	const bytes, mostPerByte = 20_000, 1200 // under the race detector, pools drop what they hold
	v := show(t)
	for name, text := range map[string]string{
		"short lines": numbered("%d\n", bytes/5),
		"blank lines": "```\na" + strings.Repeat("\n", bytes) + "z",
		"one line":    numbered("word%d ", bytes/9),
		"styles":      numbered("plain %[1]d **bold %[1]d** ", bytes/25),
		"open links":  strings.Repeat("[a](", bytes/4),
	} {
		open := func(text string) {
			v.SetThread(nil, true)
			v.SetThread([]store.Message{reply(1, text)}, true)
		}
		open(text[:bytes/10]) // loads the fonts
		assert.Less(t, bytesAllocated(func() { open(text) })/bytes, float64(mostPerByte), name)
	}
}

func TestALongPasteOpensScrollsAndCopiesWhole(t *testing.T) {
	paste := numbered("line %d\tof a log\n\n", 1000) + "end"
	v := show(t, store.Message{ID: 1, Text: paste})
	v.Tapped(new(pointAt(t, v, "Show all", 4)))
	v.TypedKey(&fyne.KeyEvent{Name: fyne.KeyEnd})
	assert.Less(t, len(v.pen.Objects()), 60)

	v.MouseDown(&desktop.MouseEvent{Button: desktop.MouseButtonPrimary, PointEvent: pointAt(t, v, "line 999", 0)})
	v.Dragged(&fyne.DragEvent{PointEvent: pointAt(t, v, "end", 100)})
	assert.Equal(t, "line 999\tof a log\n\nend", v.selectedText())
	v.TypedShortcut(&fyne.ShortcutSelectAll{})
	assert.Equal(t, paste, v.selectedText())
}

func TestAHeapOfAccentsIsNotDrawnAsOneLine(t *testing.T) {
	v := show(t, reply(1, "a"+strings.Repeat("\u0301", 3*kit.MaxLineBytes)))
	for _, r := range v.rows[0].page.allRuns() {
		assert.Less(t, len(r.text), 3*kit.MaxLineBytes)
	}
}

func TestHighlightingKeepsAllOfCodeThatItGivesUpOn(t *testing.T) {
	for _, code := range []string{strings.Repeat("/* a\n", 1000), "x := 1\r// \xff\ny := 2 // end"} {
		var shown strings.Builder
		for _, p := range highlight("go", code) {
			shown.WriteString(p.text)
		}
		assert.Equal(t, code, shown.String())
	}
}

var wideTable = numbered("|Column%d", 20) + "\n" + strings.Repeat("|-", 20) + "\n" + numbered("|value%d", 20) + "\n"

func TestAWideTableScrollsSideways(t *testing.T) {
	for name, scroll := range map[string]func(v *View){
		"wheel": func(v *View) {
			v.Scrolled(&fyne.ScrollEvent{PointEvent: pointAt(t, v, "value0", 0), Scrolled: fyne.NewDelta(-5000, 0)})
		},
		"keys": func(v *View) {
			for range 30 {
				v.TypedKey(&fyne.KeyEvent{Name: fyne.KeyRight})
			}
		},
		"bar": func(v *View) {
			v.eachPane(0, v.Size().Height, func(table placed) {
				_, thumb := table.bar(v.Size().Height)
				v.MouseDown(&desktop.MouseEvent{Button: desktop.MouseButtonPrimary, PointEvent: fyne.PointEvent{Position: fyne.NewPos(thumb.X+1, thumb.Y+1)}})
			})
			v.Dragged(&fyne.DragEvent{Dragged: fyne.NewDelta(400, 0)})
		},
	} {
		v := show(t, reply(1, wideTable))
		require.NotNil(t, drawn(v, "Column0"), name)
		assert.Nil(t, drawn(v, "value19"), name)
		scroll(v)
		assert.NotNil(t, drawn(v, "value19"), name)
		assert.Nil(t, drawn(v, "value0"), name)
	}
}

func TestAScrolledTableStaysInTheColumnAndInPlaceAsItGrows(t *testing.T) {
	v := show(t, reply(1, wideTable))
	left, width := column(v.Size())
	for range 40 {
		v.scrollSideways(0, v.Size().Height, 7)
		for _, object := range v.pen.Objects() {
			if text, is := object.(*canvas.Text); is && strings.ContainsAny(text.Text, "0123456789lu") {
				assert.GreaterOrEqual(t, text.Position().X, left, text.Text)
				assert.LessOrEqual(t, text.Position().X+text.MinSize().Width, left+width+1, text.Text)
			}
		}
	}
	before := drawn(v, "value5").Position()
	v.Stream(1, readout.Reading{Text: wideTable + "|more"}, job.Progress{})
	assert.Equal(t, before, drawn(v, "value5").Position())

	v.TypedShortcut(&fyne.ShortcutSelectAll{})
	assert.Contains(t, v.selectedText(), strings.TrimSpace(numbered("value%d\t", 20)))
}
