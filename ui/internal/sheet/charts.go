package sheet

import (
	"image"
	"image/color"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"

	"tokgauge/app/findings"
	"tokgauge/app/plot"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
)

// newChart is drawn anew only for another size or theme.
func newChart(chart findings.Chart) fyne.CanvasObject {
	const corner = 3 // leaves the card's round corners in view
	raster := &canvas.Raster{ScaleMode: canvas.ImageScalePixels}
	var drawn image.Image
	var drawnFor image.Point
	var drawnOn color.Color
	raster.Generator = func(width, height int) image.Image {
		palette := plot.Palette{Ground: look.Color(look.Side), Text: look.Color(look.Text), Muted: look.Color(look.Muted), Grid: look.Color(look.Line), Series: plot.OnLight}
		if gray, _ := color.GrayModel.Convert(palette.Ground).(color.Gray); gray.Y < 128 {
			palette.Series = plot.OnDark
		}
		if size := image.Pt(max(width, 1), max(height, 1)); size != drawnFor || palette.Ground != drawnOn {
			drawn, drawnFor, drawnOn = plot.Draw(chart, palette, size, float64(size.X)/float64(max(raster.Size().Width, 1))), size, palette.Ground
		}
		return drawn
	}
	return kit.Card(kit.Fill{Color: look.Side, Radius: look.Radius}, kit.Pad(corner, corner, raster))
}

// newCharts sets them two abreast where there is room.
func newCharts(charts []findings.Chart) fyne.CanvasObject {
	const gap, narrowest = 12, 400
	var height float32
	group := &fyne.Container{}
	arrange := func(size fyne.Size) {
		abreast := 1
		if size.Width >= 2*narrowest+gap {
			abreast = 2
		}
		area, next := kit.Area{Width: float32(int((size.Width+gap)/float32(abreast) - gap))}, 0
		for row := range slices.Chunk(charts, abreast) {
			area.X, area.Height = 0, float32(max(plot.Height(row[0]), plot.Height(row[len(row)-1])))
			for range row {
				area.Place(group.Objects[next])
				area.X, next = area.X+area.Width+gap, next+1
			}
			area.Y += area.Height + gap
		}
		height = area.Y - gap
	}
	for _, chart := range charts {
		group.Objects = append(group.Objects, newChart(chart))
	}
	group.Layout = kit.Custom{Arrange: arrange, Least: func() fyne.Size { return fyne.NewSize(0, height) }}
	return group
}
