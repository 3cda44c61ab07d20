package plot

import (
	"image"
	"image/color"
	"strings"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"tokgauge/app/findings"
)

func rgb(hex uint32) color.Color {
	return color.NRGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 0xff}
}

// The series' colours for each ground. They are Okabe and Ito's, which colour-blind people can tell apart.
var (
	OnLight = []color.Color{rgb(0x0072b2), rgb(0xd55e00), rgb(0x009e73), rgb(0xcc79a7), rgb(0xe69f00), rgb(0x56b4e9)}
	OnDark  = []color.Color{rgb(0x56b4e9), rgb(0xe69f00), rgb(0x009e73), rgb(0xcc79a7), rgb(0xf0e442), rgb(0xd55e00)}
)

// Page draws all of a sheet's charts on white, with the lines that say where
// they come from and the warnings, so that the picture can travel alone.
func Page(sheet findings.Sheet) image.Image {
	const width, scale, lineHeight, mostLines = 720, 2, 17, 60
	palette := Palette{Ground: color.White, Text: rgb(0x1a1f29), Muted: rgb(0x5b6575), Grid: rgb(0xd8dde6), Series: OnLight}
	title, note := style(17, palette.Text), style(11.5, palette.Muted)
	title.YAlign, note.YAlign = text.YTop, text.YTop
	head, foot := wrap(note, sheet.About, width-2*inset), wrap(note, sheet.Warnings, width-2*inset)
	head, foot = head[:min(len(head), mostLines)], foot[:min(len(foot), mostLines)]
	height := float64(3*inset + 16 + lineHeight*(len(head)+len(foot)))
	for _, chart := range sheet.Charts {
		height += Height(chart)
	}
	canvas := newCanvas(width, height, scale, palette)
	page := draw.New(canvas)
	write := func(s text.Style, step vg.Length, lines ...string) {
		for _, line := range lines {
			page.FillText(s, vg.Point{X: inset, Y: page.Max.Y}, fit(s, line, width-2*inset))
			page.Max.Y -= step
		}
	}
	page.Max.Y -= inset
	write(title, 28, sheet.Title)
	write(note, lineHeight, head...)
	for _, chart := range sheet.Charts {
		area := page
		area.Min.Y = page.Max.Y - vg.Length(Height(chart))
		paint(chart, palette, area)
		page.Max.Y = area.Min.Y
	}
	write(note, lineHeight, foot...)
	return canvas.Image()
}

func wrap(s text.Style, paragraphs []string, width vg.Length) (lines []string) {
	for _, paragraph := range paragraphs {
		line := ""
		for word := range strings.FieldsSeq(paragraph) {
			if line != "" && s.Width(line+" "+word) > width {
				lines, line = append(lines, line), ""
			}
			line = strings.TrimSpace(line + " " + word)
		}
		lines = append(lines, line)
	}
	return lines
}
