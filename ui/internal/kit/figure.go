package kit

import (
	"fyne.io/fyne/v2"

	"tokgauge/app/readout"
	"tokgauge/ui/internal/look"
)

// Form is how a figure is laid out.
type Form int

// The forms of a figure.
const (
	// Stat has the label over a large value.
	Stat Form = iota
	// Row has the value to the right of the label, over a bar if it has a share.
	Row
	// Headline is a very large value with the label as its unit.
	Headline
	// Badge is the value alone, in a pill.
	Badge
	// Inline is a small label and value, and a bar behind them if it has a share.
	Inline
)

const barHeight = 7

// Figure shows a readout figure, and explains it on hover or click.
type Figure struct {
	Explained
	form         Form
	label, value string
	share        float32 // below 0 for no bar
	tint, wash   look.Role
	pen          Pen
}

// NewFigure returns an empty figure.
func NewFigure(form Form, tips *Tips) *Figure {
	f := &Figure{form: form, share: -1, tint: look.Accent}
	f.Extend(f, tips)
	return f
}

// Tint sets the colour of the bar or the badge's text, and the badge's ground.
func (f *Figure) Tint(tint, wash look.Role) {
	if tint != f.tint || wash != f.wash {
		f.tint, f.wash = tint, wash
		f.Refresh()
	}
}

// Set changes what is shown.
func (f *Figure) Set(figure readout.Figure) {
	share := float32(-1)
	if figure.Share != nil {
		share = float32(min(max(*figure.Share, 0), 1))
	}
	f.Help = figure.Help
	if figure.Label != f.label || figure.Value != f.value || share != f.share {
		f.label, f.value, f.share = figure.Label, figure.Value, share
		f.Refresh()
	}
}

// String returns the label and the value.
func (f *Figure) String() string { return f.label + " " + f.value }

// CreateRenderer implements fyne.Widget.
func (f *Figure) CreateRenderer() fyne.WidgetRenderer { return Render(f) }

// Least implements Drawer. It does not depend on the value, so that changing
// figures cause no new layout.
func (f *Figure) Least() fyne.Size {
	switch f.form {
	case Stat:
		return fyne.NewSize(0, 40)
	case Headline:
		return fyne.NewSize(0, 58)
	case Badge:
		return fyne.NewSize(76, 26)
	case Row:
		if f.share >= 0 {
			return fyne.NewSize(0, 30+barHeight)
		}
	case Inline:
	}
	return fyne.NewSize(0, 18)
}

// Draw implements Drawer.
func (f *Figure) Draw(size fyne.Size) []fyne.CanvasObject {
	f.pen.Begin()
	whole, strong := AreaOf(size), Normal.Bold()
	if f.value == readout.Unknown || f.value == NoValue {
		strong = Normal.In(look.Muted)
	}
	switch f.form {
	case Stat:
		f.pen.Text(Area{Height: 16}, Note, Note.Fit(f.label, size.Width))
		f.pen.Text(Area{Y: 16, Height: 24}, strong.Sized(16), strong.Sized(16).Fit(f.value, size.Width))
	case Row:
		valueWidth := f.pen.TextRight(Area{Width: size.Width, Height: 18}, strong, strong.Fit(f.value, size.Width*0.75))
		f.pen.Text(Area{Height: 18}, Normal, Normal.Fit(f.label, size.Width-valueWidth-8))
		f.drawBar(Area{Y: 24, Width: size.Width, Height: barHeight})
	case Headline:
		f.drawHeadline(size, strong)
	case Badge:
		font := strong.In(f.tint)
		f.pen.Box(whole, Fill{Color: f.wash, Radius: size.Height / 2})
		f.pen.Text(Area{X: (size.Width - font.Width(f.value)) / 2, Height: size.Height}, font, f.value)
	case Inline:
		text := Note.Fit(f.label+" "+f.value, size.Width)
		f.pen.Text(whole, Note, text)
		left := Note.Width(text) + 10
		f.drawBar(Area{X: left, Y: size.Height/2 - 2, Width: min(size.Width-left-10, 70), Height: 4})
	}
	return f.pen.Objects()
}

// NoValue stands for a figure that no reply has given yet.
const NoValue = "–"

func (f *Figure) drawHeadline(size fyne.Size, font Font) {
	const baseline = 48
	unit := Body.In(look.Muted)
	for font.Size = 48; font.Size > 20 && font.Width(f.value)+8+unit.Width(f.label) > size.Width; {
		font.Size -= 4
	}
	var x float32
	for i, part := range []Font{font, unit} {
		text := []string{f.value, f.label}[i]
		extent, ascent := fyne.CurrentApp().Driver().RenderedTextSize(text, part.Size, part.Style, nil)
		f.pen.Text(Area{X: x, Y: baseline - ascent, Height: extent.Height}, part, text)
		x += extent.Width + 8
	}
}

func (f *Figure) drawBar(area Area) {
	if f.share >= 0 && area.Width > area.Height {
		f.pen.bar(area, f.share, f.tint)
	}
}

// bar draws a track with a share of it filled.
func (p *Pen) bar(area Area, share float32, tint look.Role) {
	p.Box(area, Fill{Color: look.Line, Radius: area.Height / 2})
	if share > 0 {
		area.Width = max(area.Width*share, area.Height)
		p.Box(area, Fill{Color: tint, Radius: area.Height / 2})
	}
}

// FigureList is a column of Row figures whose number may change.
type FigureList struct {
	*fyne.Container
	tips *Tips
	tint look.Role
}

// NewFigureList returns an empty list whose bars have the given colour.
func NewFigureList(tips *Tips, tint look.Role) FigureList {
	return FigureList{Container: Column(4), tips: tips, tint: tint}
}

// Set changes what is shown.
func (l FigureList) Set(figures []readout.Figure) {
	for len(l.Objects) > len(figures) {
		l.Remove(l.Objects[len(l.Objects)-1])
	}
	for i, figure := range figures {
		if i == len(l.Objects) {
			row := NewFigure(Row, l.tips)
			row.tint = l.tint
			l.Add(row)
		}
		l.Objects[i].(*Figure).Set(figure)
	}
}
