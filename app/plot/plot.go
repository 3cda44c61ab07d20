// Package plot draws charts, for the window and for PNG files.
package plot

import (
	"image"
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"tokgauge/app/findings"
)

// Palette is a chart's colours. Series take theirs in turn.
type Palette struct {
	Ground, Text, Muted, Grid color.Color
	Series                    []color.Color
}

func (p Palette) of(series int) color.Color { return p.Series[series%len(p.Series)] }

const (
	inset     = 14
	barPitch  = 38
	barWidth  = 12
	plainSize = 260
)

// Height is what a chart needs, in points.
func Height(chart findings.Chart) float64 {
	if chart.Form == findings.Bars {
		return float64(2*inset + 30 + barPitch*len(chart.Series))
	}
	return plainSize
}

// Draw renders a chart on pixels, scale of them to a point.
func Draw(chart findings.Chart, palette Palette, size image.Point, scale float64) image.Image {
	canvas := newCanvas(float64(size.X)/scale, float64(size.Y)/scale, scale, palette)
	paint(chart, palette, draw.New(canvas))
	return canvas.Image()
}

func newCanvas(width, height, scale float64, palette Palette) *vgimg.Canvas {
	return vgimg.NewWith(vgimg.UseWH(vg.Length(width), vg.Length(height)),
		vgimg.UseDPI(int(math.Round(scale*float64(vg.Inch)))), vgimg.UseBackgroundColor(palette.Ground))
}

// style is plain text: a model's name is never read as LaTeX.
func style(size vg.Length, ink color.Color) text.Style {
	return text.Style{Color: ink, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: text.Plain{Fonts: font.DefaultCache}}
}

// fit shortens a line to a width.
func fit(s text.Style, line string, width vg.Length) string {
	runes := []rune(line)
	for len(runes) > 2 && s.Width(string(runes)) > width {
		runes = append(runes[:len(runes)-2], '…')
	}
	return string(runes)
}

func paint(chart findings.Chart, palette Palette, area draw.Canvas) {
	area = draw.Crop(area, inset, -inset, inset, -inset)
	title := style(13.5, palette.Text)
	title.YAlign = text.YTop
	area.FillText(title, vg.Point{X: area.Min.X, Y: area.Max.Y}, chart.Title)
	area = draw.Crop(area, 0, 0, 0, -26)
	if chart.Form == findings.Bars {
		paintBars(chart, palette, area)
	} else {
		paintPoints(chart, palette, area)
	}
}

// paintBars puts each name over its bar, where a long one has room.
func paintBars(chart findings.Chart, palette Palette, area draw.Canvas) {
	longest := math.SmallestNonzeroFloat64
	for _, series := range chart.Series {
		longest = max(longest, series.Points[0].High, series.Points[0].Y)
	}
	x := func(value float64) vg.Length { return area.X(value / longest) }
	name, value := style(12, palette.Muted), style(12, palette.Text)
	value.XAlign = text.XRight
	for i, series := range chart.Series {
		p, y := series.Points[0], area.Max.Y-vg.Length(i*barPitch)-27
		figure := p.Text + chart.Y
		area.FillText(value, vg.Point{X: area.Max.X, Y: y + barWidth}, figure)
		area.FillText(name, vg.Point{X: area.Min.X, Y: y + barWidth}, fit(name, series.Name, area.Size().X-value.Width(figure)-inset))
		area.StrokeLine2(draw.LineStyle{Color: palette.Grid, Width: barWidth}, x(0), y, x(longest), y)
		area.StrokeLine2(draw.LineStyle{Color: palette.of(series.Shade), Width: barWidth}, x(0), y, x(p.Y), y)
		if whisker := (draw.LineStyle{Color: palette.Text, Width: 1}); p.Low < p.High {
			area.StrokeLine2(whisker, x(p.Low), y, x(p.High), y)
			area.StrokeLine2(whisker, x(p.Low), y-3, x(p.Low), y+3)
			area.StrokeLine2(whisker, x(p.High), y-3, x(p.High), y+3)
		}
	}
}

// points adapts a series to the plotters.
type points []findings.Point

func (p points) Len() int                         { return len(p) }
func (p points) XY(i int) (x, y float64)          { return p[i].X, p[i].Y }
func (p points) YError(i int) (low, high float64) { return p[i].Y - p[i].Low, p[i].High - p[i].Y }

func paintPoints(chart findings.Chart, palette Palette, area draw.Canvas) {
	p := plot.New()
	p.BackgroundColor = nil
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, palette.Grid
	p.Add(grid)
	var marks plot.ConstantTicks
	for i, series := range chart.Series {
		line, dots, err := plotter.NewLinePoints(points(series.Points))
		whiskers, badInterval := plotter.NewYErrorBars(points(series.Points))
		if err != nil || badInterval != nil { // only for a figure that is not finite
			continue
		}
		line.Color, line.Width, whiskers.Color = palette.of(i), 2, palette.of(i)
		dots.GlyphStyle = draw.GlyphStyle{Color: palette.of(i), Radius: 4, Shape: draw.CircleGlyph{}}
		p.Add(line, whiskers, dots)
		for _, point := range series.Points {
			marks = append(marks, plot.Tick{Value: point.X, Label: strconv.FormatFloat(point.X, 'f', -1, 64)})
		}
	}
	for axis, title := range map[*plot.Axis]string{&p.X: chart.X, &p.Y: chart.Y} {
		axis.Label.Text, axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Label.Padding = title, palette.Grid, palette.Grid, 3, 4
		for _, label := range []*text.Style{&axis.Label.TextStyle, &axis.Tick.Label} {
			label.Color, label.Font = palette.Muted, style(11, nil).Font
		}
		axis.Min, axis.Max, axis.Tick.Marker = 0, 1.05*max(axis.Max, 1e-6), plot.TickerFunc(roundTicks)
	}
	if chart.Form == findings.Lines && len(chart.Series[0].Points) <= 5 {
		p.X.Tick.Marker = marks
	}
	p.Draw(paintLegend(chart, palette, area))
}

// roundTicks step by 1, 2 or 5 times a power of ten. The library's own often mark only the two ends.
func roundTicks(_, top float64) (ticks []plot.Tick) {
	const mostSteps = 6
	step := math.Pow(10, math.Floor(math.Log10(top/mostSteps)))
	for _, factor := range []float64{2, 2.5, 2} {
		if top/step > mostSteps {
			step *= factor
		}
	}
	for value := 0.0; value <= top; value += step {
		ticks = append(ticks, plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'f', max(-int(math.Floor(math.Log10(step)+1e-9)), 0), 64)})
	}
	return ticks
}

// paintLegend runs along the top, where it covers no point, and returns the area that is left.
func paintLegend(chart findings.Chart, palette Palette, area draw.Canvas) draw.Canvas {
	const lineHeight, dotWidth = 17, 13
	name := style(12, palette.Text)
	name.YAlign = text.YCenter
	at := vg.Point{X: area.Min.X, Y: area.Max.Y - 5}
	for i, series := range chart.Series {
		label := fit(name, series.Name, area.Size().X-dotWidth)
		if at.X > area.Min.X && at.X+dotWidth+name.Width(label) > area.Max.X {
			at = vg.Point{X: area.Min.X, Y: at.Y - lineHeight}
		}
		if at.Y < area.Center().Y {
			break
		}
		area.DrawGlyph(draw.GlyphStyle{Color: palette.of(i), Radius: 4, Shape: draw.CircleGlyph{}}, at.Add(vg.Point{X: 4}))
		area.FillText(name, at.Add(vg.Point{X: dotWidth}), label)
		at.X += dotWidth + name.Width(label) + inset
	}
	return draw.Crop(area, 0, 0, 0, at.Y-lineHeight-area.Max.Y)
}
