package kit

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/widget"

	"tokgauge/ui/internal/look"
)

// Tips is a layer over the whole window that shows one explanation. It is not
// one of Fyne's overlays, which would take the pointer from what lies below.
type Tips struct {
	widget.BaseWidget
	text   string
	anchor Area
	pen    Pen
}

// NewTips returns an empty layer.
func NewTips() *Tips {
	t := &Tips{}
	t.ExtendBaseWidget(t)
	return t
}

// Explain shows text next to an area of owner.
func (t *Tips) Explain(text string, owner fyne.CanvasObject, area Area) {
	driver := fyne.CurrentApp().Driver()
	origin := driver.AbsolutePositionForObject(owner).Subtract(driver.AbsolutePositionForObject(t))
	area.X, area.Y = area.X+origin.X, area.Y+origin.Y
	if text != t.text || area != t.anchor {
		t.text, t.anchor = text, area
		t.Refresh()
	}
}

// Dismiss hides the explanation.
func (t *Tips) Dismiss() {
	if t.text != "" {
		t.text = ""
		t.Refresh()
	}
}

// String returns the explanation on show.
func (t *Tips) String() string { return t.text }

// CreateRenderer implements fyne.Widget.
func (t *Tips) CreateRenderer() fyne.WidgetRenderer { return Render(t) }

// Least implements Drawer.
func (t *Tips) Least() fyne.Size { return fyne.Size{} }

// Draw implements Drawer.
func (t *Tips) Draw(size fyne.Size) []fyne.CanvasObject {
	const widest, inset, margin = 280, 10, 6
	t.pen.Begin()
	if t.text == "" {
		return nil
	}
	font := Note.In(look.Text)
	lines := font.Wrap(t.text, widest)
	box := Area{Height: float32(len(lines))*font.Height() + 2*inset}
	for _, line := range lines {
		box.Width = max(box.Width, font.Width(line)+2*inset)
	}
	box.X, box.Y = min(t.anchor.X, size.Width-box.Width-margin), t.anchor.Y+t.anchor.Height+margin
	if box.Y+box.Height > size.Height {
		box.Y = t.anchor.Y - box.Height - margin
	}
	t.pen.Box(box, Fill{Color: look.Canvas, Border: look.Muted, Radius: look.Radius})
	for i, line := range lines {
		t.pen.Text(Area{X: box.X + inset, Y: box.Y + inset + float32(i)*font.Height(), Height: font.Height()}, font, line)
	}
	return t.pen.Objects()
}

// Explained is the base of a widget that explains itself on hover or click.
type Explained struct {
	widget.BaseWidget
	Help  string
	tips  *Tips
	owner fyne.Widget
}

// Extend takes the place of ExtendBaseWidget.
func (e *Explained) Extend(owner fyne.Widget, tips *Tips) {
	e.owner, e.tips = owner, tips
	e.ExtendBaseWidget(owner)
}

// Tapped implements fyne.Tappable.
func (e *Explained) Tapped(*fyne.PointEvent) { e.tips.Explain(e.Help, e.owner, AreaOf(e.Size())) }

// MouseIn implements desktop.Hoverable.
func (e *Explained) MouseIn(*desktop.MouseEvent) { e.Tapped(nil) }

// MouseMoved implements desktop.Hoverable.
func (e *Explained) MouseMoved(*desktop.MouseEvent) {}

// MouseOut implements desktop.Hoverable.
func (e *Explained) MouseOut() { e.tips.Dismiss() }
