package kit

import (
	"math"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"
)

type column struct{ gap float32 }

// Column stacks objects at full width. Unlike a VBox it gives each its width
// before asking for its height, which wrapping text needs.
func Column(gap float32, objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(column{gap}, objects...)
}

func (c column) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	var y float32
	for _, object := range objects {
		if object.Visible() {
			object.Resize(fyne.NewSize(size.Width, object.MinSize().Height))
			height := object.MinSize().Height
			Area{Y: y, Width: size.Width, Height: height}.Place(object)
			y += height + c.gap
		}
	}
}

func (c column) MinSize(objects []fyne.CanvasObject) (size fyne.Size) {
	for _, object := range objects {
		if object.Visible() {
			least := object.MinSize()
			size = fyne.NewSize(max(size.Width, least.Width), size.Height+least.Height+c.gap)
		}
	}
	return fyne.NewSize(size.Width, max(size.Height-c.gap, 0))
}

// Custom is a layout given by two functions.
type Custom struct {
	Arrange func(fyne.Size)
	Least   func() fyne.Size
}

// Layout implements fyne.Layout.
func (c Custom) Layout(_ []fyne.CanvasObject, size fyne.Size) { c.Arrange(size) }

// MinSize implements fyne.Layout.
func (c Custom) MinSize([]fyne.CanvasObject) fyne.Size { return c.Least() }

// Pad puts space above and below, and to both sides of, an object.
func Pad(vertical, horizontal float32, object fyne.CanvasObject) *fyne.Container {
	return container.New(layout.NewCustomPaddedLayout(vertical, vertical, horizontal, horizontal), object)
}

// Gap is empty space in a Column.
func Gap(height float32) fyne.CanvasObject {
	return container.New(Custom{Arrange: func(fyne.Size) {}, Least: func() fyne.Size { return fyne.NewSize(0, height) }})
}

// Spread puts left in the room that right, at its own size, leaves.
func Spread(left, right fyne.CanvasObject) *fyne.Container {
	return container.NewBorder(nil, nil, nil, container.NewCenter(right), left)
}

// Between gives middle the height that top and bottom leave; bottom may be nil.
// Unlike Fyne's border container, it has the Tab key go from top to bottom.
func Between(top, middle, bottom fyne.CanvasObject) *fyne.Container {
	objects := []fyne.CanvasObject{top, middle}
	if bottom != nil {
		objects = append(objects, bottom)
	}
	return container.New(layout.NewBorderLayout(top, bottom, nil, nil), objects...)
}

// Narrow centres an object, no wider than width, and in height too if middle is set.
func Narrow(width float32, middle bool, object fyne.CanvasObject) *fyne.Container {
	return container.New(Custom{Least: object.MinSize, Arrange: func(size fyne.Size) {
		area := Area{Width: min(width, size.Width), Height: size.Height}
		area.X = (size.Width - area.Width) / 2
		if middle {
			object.Resize(fyne.NewSize(area.Width, object.MinSize().Height))
			area.Height = object.MinSize().Height
			area.Y = max((size.Height-area.Height)/2, 0)
		}
		area.Place(object)
	}}, object)
}

// Middle centres an object in height, at the full width.
func Middle(object fyne.CanvasObject) *fyne.Container { return Narrow(math.MaxFloat32, true, object) }

// SetVisible shows or hides an object, with no repaint if nothing changes.
func SetVisible(object fyne.CanvasObject, visible bool) {
	switch {
	case visible == object.Visible():
	case visible:
		object.Show()
		object.Refresh()
		// Fyne knows no canvas for what it has never drawn, and would not repaint.
		for _, window := range fyne.CurrentApp().Driver().AllWindows() {
			window.Canvas().Refresh(object)
		}
	default:
		object.Hide()
	}
}

// Box is a filled rectangle that follows the theme.
type Box struct {
	widget.BaseWidget
	fill Fill
	pen  Pen
}

// NewBox returns a rectangle at least one unit high.
func NewBox(fill Fill) *Box {
	b := &Box{fill: fill}
	b.ExtendBaseWidget(b)
	return b
}

// Card puts a box behind an object.
func Card(fill Fill, object fyne.CanvasObject) *fyne.Container {
	return container.NewStack(NewBox(fill), object)
}

// CreateRenderer implements fyne.Widget.
func (b *Box) CreateRenderer() fyne.WidgetRenderer { return Render(b) }

// Least implements Drawer.
func (b *Box) Least() fyne.Size { return fyne.NewSize(1, 1) }

// Draw implements Drawer.
func (b *Box) Draw(size fyne.Size) []fyne.CanvasObject {
	b.pen.Begin()
	b.pen.Box(AreaOf(size), b.fill)
	return b.pen.Objects()
}
