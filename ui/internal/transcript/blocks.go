package transcript

import (
	"cmp"
	"reflect"
	"strings"

	"fyne.io/fyne/v2"

	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
	"tokgauge/ui/internal/markdown"
)

const (
	listIndent  = 24
	quoteIndent = 14
)

// At whole sizes Fyne cuts a pixel off this font's descenders.
var codeFont = kit.Font{Size: look.Body - 0.5, Color: look.Text, Style: fyne.TextStyle{Monospace: true}}

// document lays out a Markdown text. While the text grows, the blocks that
// have not changed keep their layout.
type document struct {
	width  float32
	blocks []markdown.Block
	pages  []*page
}

func (d *document) layout(v *View, text string, width float32) *page {
	blocks := markdown.Parse(text)
	pages := make([]*page, len(blocks))
	whole := &page{}
	for i, block := range blocks {
		if width == d.width && i < len(d.blocks) && reflect.DeepEqual(block, d.blocks[i]) {
			pages[i] = d.pages[i]
		} else {
			pages[i] = v.layoutNested(block, width)
		}
		switch {
		case block.Marker != "" && i > 0 && blocks[i-1].Lists > 0:
			whole.stack(pages[i], 4, "\n")
		case block.Kind == markdown.Heading:
			whole.stack(pages[i], 16, "\n\n")
		default:
			whole.stack(pages[i], 10, "\n\n")
		}
	}
	d.width, d.blocks, d.pages = width, blocks, pages
	return whole
}

// layoutNested adds a block's list marker and quote bar.
func (v *View) layoutNested(block markdown.Block, width float32) *page {
	indent := min(float32(block.Lists*listIndent+block.Quotes*quoteIndent), width/2)
	p := &page{}
	before := ""
	if block.Marker != "" {
		marker := plainText(kit.Body.In(look.Muted), block.Marker, width)
		p.add(marker, indent-marker.width-7, 0, "")
		before = " "
	}
	p.add(v.layoutBlock(block, width-indent), indent, 0, before)
	if block.Quotes > 0 {
		p.boxes = append(p.boxes, box{kit.Area{Width: 3, Height: p.height}, kit.Fill{Color: look.Line}})
	}
	return p
}

func (v *View) layoutBlock(block markdown.Block, width float32) *page {
	switch block.Kind {
	case markdown.Heading:
		return v.layoutSpans(block.Spans, kit.Body.Bold().Sized(max(float32(23-3*block.Level), look.Body)), width)
	case markdown.Code:
		return v.layoutCode(block, width)
	case markdown.Table:
		return v.layoutTable(block.Rows, width)
	case markdown.Rule:
		return &page{height: 9, boxes: []box{{kit.Area{Y: 4, Width: width, Height: 1}, kit.Fill{Color: look.Line}}}}
	case markdown.Paragraph:
	}
	return v.layoutSpans(block.Spans, kit.Body, width)
}

func (v *View) layoutSpans(spans []markdown.Span, base kit.Font, width float32) *page {
	pieces := make([]piece, len(spans))
	for i, span := range spans {
		font := base
		font.Style.Bold, font.Style.Italic = base.Style.Bold || span.Bold, span.Italic
		if span.Code {
			font = codeFont.Sized(base.Size - 0.5)
		}
		if span.Link != "" {
			font.Color = look.Accent
		}
		pieces[i] = piece{text: span.Text, font: font, shaded: span.Code, struck: span.Strike, link: span.Link}
	}
	return flowText(pieces, width, lineHeightOf(base), v.actions.OpenLink)
}

func (v *View) layoutCode(block markdown.Block, width float32) *page {
	const inset = 14
	inner := caption(kit.Note, kit.Note.Fit(cmp.Or(block.Language, "text"), width/2), nil, "")
	copyLink := v.copyLink(block.Code)
	inner.add(copyLink, width-2*inset-copyLink.width, 0, "")
	inner.add(flowText(highlight(block.Language, block.Code), width-2*inset, lineHeightOf(codeFont)+1, nil), 0, captionHeight+6, "")
	inner.height += 4
	return framed(inner, width, inset, 8, kit.Fill{Color: look.Side, Border: look.Line, Radius: look.Radius})
}

func (v *View) layoutTable(rows [][]markdown.Cell, width float32) *page {
	const insetX, insetY = 10, 6
	widths := make([]float32, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], v.layoutSpans(cell.Spans, kit.Normal, width).width+2*insetX+2)
		}
	}
	tableWidth := shareOut(widths, width)

	p := &page{}
	for r, row := range rows {
		line := &page{}
		var x float32
		for i, cell := range row {
			content := v.layoutSpans(cell.Spans, kit.Normal, widths[i]-2*insetX)
			if len(content.runs) == 0 { // an empty cell still counts in a copy
				content.runs = []run{{selectable: true, font: kit.Normal, Area: kit.Area{Height: content.height}}}
			}
			line.add(content, x+insetX+(widths[i]-2*insetX-content.width)*cell.Align, insetY, strings.Repeat("\t", min(i, 1)))
			x += widths[i]
		}
		line.height += insetY
		divider := box{kit.Area{Width: tableWidth, Height: 1}, kit.Fill{Color: look.Line}}
		if r > 0 {
			line.boxes = append(line.boxes, divider)
		}
		p.stack(line, 0, "\n")
	}
	return framed(p, tableWidth, 0, 0, kit.Fill{Color: look.Side, Border: look.Line, Radius: look.Radius})
}

// shareOut narrows the widest columns until all fit, and returns their sum.
func shareOut(widths []float32, available float32) (total float32) {
	for limit := available; ; limit *= 0.95 {
		total = 0
		for i := range widths {
			widths[i] = min(widths[i], limit)
			total += widths[i]
		}
		if total <= available || limit < 1 {
			return total
		}
	}
}
