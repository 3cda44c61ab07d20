package transcript

import (
	"strings"

	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
)

// page is laid-out content, as plain values that cost nothing to keep.
type page struct {
	width, height float32
	boxes         []box
	runs          []run
	spots         []spot
}

type box struct {
	kit.Area
	fill kit.Fill
}

// run is a piece of one line in one font.
type run struct {
	kit.Area
	text string
	font kit.Font
	// before is what a copy puts between the previous run and this one.
	before     string
	selectable bool
	// onHover runs show only while the pointer is over their message.
	onHover bool
}

// spot is an area that answers the pointer.
type spot struct {
	kit.Area
	tap  func() // may be nil
	help string // may be empty
}

// add copies another page in at an offset. before goes in front of its first
// selectable run.
func (p *page) add(other *page, x, y float32, before string) {
	shift := func(a *kit.Area) { a.X, a.Y = a.X+x, a.Y+y }
	for _, b := range other.boxes {
		shift(&b.Area)
		p.boxes = append(p.boxes, b)
	}
	for _, r := range other.runs {
		shift(&r.Area)
		if r.selectable {
			r.before, before = before+r.before, ""
		}
		p.runs = append(p.runs, r)
	}
	for _, s := range other.spots {
		shift(&s.Area)
		p.spots = append(p.spots, s)
	}
	p.width, p.height = max(p.width, x+other.width), max(p.height, y+other.height)
}

// stack adds another page below this one.
func (p *page) stack(other *page, gap float32, before string) {
	if p.height == 0 {
		gap, before = 0, ""
	}
	p.add(other, 0, p.height+gap, before)
}

// framed puts a page in a box of the given width.
func framed(inner *page, width, insetX, insetY float32, fill kit.Fill) *page {
	p := &page{width: width, height: inner.height + 2*insetY}
	p.boxes = []box{{kit.Area{Width: width, Height: p.height}, fill}}
	p.add(inner, insetX, insetY, "")
	return p
}

const captionHeight = 22

// caption is one line of the transcript's own text, which is not selectable.
func caption(font kit.Font, text string, tap func(), help string) *page {
	area := kit.Area{Width: font.Width(text), Height: captionHeight}
	p := &page{width: area.Width, height: area.Height, runs: []run{{Area: area, text: text, font: font}}}
	if tap != nil || help != "" {
		p.spots = []spot{{Area: kit.Area{X: -4, Width: area.Width + 8, Height: area.Height}, tap: tap, help: help}}
	}
	return p
}

// beside puts pages next to each other.
func beside(gap float32, pages ...*page) *page {
	line := &page{}
	for _, p := range pages {
		x := line.width
		if x > 0 {
			x += gap
		}
		if p.width > 0 {
			line.add(p, x, 0, "")
		}
	}
	return line
}

// piece is text to be flowed.
type piece struct {
	text           string
	font           kit.Font
	shaded, struck bool
	link           string
}

// flow breaks pieces into lines.
type flow struct {
	page
	limit, lineHeight float32
	x, y              float32
	before            string // for the next run
	open              func(link string)
}

// flowText lays pieces out in lines no wider than limit.
func flowText(pieces []piece, limit, lineHeight float32, open func(link string)) *page {
	f := &flow{limit: max(limit, 1), lineHeight: lineHeight, open: open}
	for _, p := range pieces {
		for i, line := range strings.Split(p.text, "\n") {
			if i > 0 {
				f.breakLine()
				f.before += "\n"
			}
			for j, part := range strings.Split(line, "\t") {
				if j > 0 {
					f.tab(p)
				}
				f.words(p, part)
			}
		}
	}
	f.height = f.y + lineHeight
	return &f.page
}

func plainText(font kit.Font, text string, limit float32) *page {
	return flowText([]piece{{text: text, font: font}}, limit, lineHeightOf(font), nil)
}

func lineHeightOf(font kit.Font) float32 { return float32(int(font.Size*1.55 + 0.5)) }

func (f *flow) breakLine() { f.x, f.y = 0, f.y+f.lineHeight }

func (f *flow) tab(p piece) {
	stop := 4 * p.font.Width(" ")
	if f.x+stop > f.limit {
		f.breakLine()
	}
	f.emit(p, "\t", stop*float32(int(f.x/stop+1.01))-f.x)
}

func (f *flow) words(p piece, text string) {
	var pending strings.Builder
	var pendingWidth float32
	flush := func() {
		if pending.Len() > 0 {
			f.emit(p, pending.String(), p.font.Width(pending.String()))
		}
		pending.Reset()
		pendingWidth = 0
	}
	for word := range p.font.Words(text, f.limit) {
		if used := f.x + pendingWidth; used > 0 && used+p.font.Width(strings.TrimRight(word, " ")) > f.limit {
			flush()
			f.breakLine()
		}
		pending.WriteString(word)
		pendingWidth += p.font.Width(word)
	}
	flush()
}

func (f *flow) emit(p piece, text string, width float32) {
	var padding float32
	if p.shaded {
		padding = 3
	}
	area := kit.Area{X: f.x + padding, Y: f.y, Width: width, Height: f.lineHeight}
	f.runs = append(f.runs, run{Area: area, text: text, font: p.font, before: f.before, selectable: true})
	if p.shaded {
		f.boxes = append(f.boxes, box{kit.Area{X: f.x, Y: area.Y + 2, Width: width + 2*padding, Height: area.Height - 4}, kit.Fill{Color: look.Raised, Radius: 4}})
	}
	if p.struck {
		f.boxes = append(f.boxes, box{kit.Area{X: area.X, Y: area.Y + area.Height/2 + 1, Width: width, Height: 1}, kit.Fill{Color: p.font.Color}})
	}
	if open := f.open; p.link != "" {
		f.spots = append(f.spots, spot{Area: area, tap: func() { open(p.link) }, help: p.link})
	}
	f.x, f.before = f.x+width+2*padding, ""
	f.width = max(f.width, min(f.x, f.limit))
}
