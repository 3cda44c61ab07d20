package kit

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
)

// wrapping sets objects side by side, and starts another line where the width ends.
type wrapping struct {
	gap float32
	// width is that of the last layout, as Fyne asks for a height without giving one. It is 0 before the first.
	width float32
}

// Wrapped puts objects side by side at their own sizes, on as many lines as that takes. Give it its width before asking for its height, as a Column does.
func Wrapped(gap float32, objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(&wrapping{gap: gap}, objects...)
}

func (w *wrapping) each(objects []fyne.CanvasObject, visit func(fyne.CanvasObject, Area)) {
	type placed struct {
		object fyne.CanvasObject
		area   Area
	}
	var x, y, lineHeight float32
	var line []placed
	endLine := func() {
		for _, each := range line {
			each.area.Y = y + (lineHeight-each.area.Height)/2
			visit(each.object, each.area)
		}
		x, y, lineHeight, line = 0, y+lineHeight+w.gap, 0, nil
	}
	for _, object := range objects {
		if !object.Visible() {
			continue
		}
		size := object.MinSize()
		if x > 0 && w.width > 0 && x+size.Width > w.width {
			endLine()
		}
		line = append(line, placed{object, Area{X: x, Width: size.Width, Height: size.Height}})
		x += size.Width + w.gap
		lineHeight = max(lineHeight, size.Height)
	}
	endLine()
}

func (w *wrapping) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	w.width = size.Width
	w.each(objects, func(object fyne.CanvasObject, area Area) { area.Place(object) })
}

func (w *wrapping) MinSize(objects []fyne.CanvasObject) (least fyne.Size) {
	w.each(objects, func(_ fyne.CanvasObject, area Area) { least = least.Max(fyne.NewSize(area.Width, area.Y+area.Height)) })
	return least
}
