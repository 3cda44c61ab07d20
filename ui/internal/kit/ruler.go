package kit

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// MaxLineBytes bounds a line of characters that take no room, such as accents.
const MaxLineBytes = 2000

// Ruler gives the width of text on one line.
type Ruler func(text string) float32

// characterWidths spare shaping, which takes about 100 µs for each new text.
type characterWidths struct {
	font   Font
	ascii  [utf8.RuneSelf]float32 // 0 until measured
	others map[rune]float32
	// kerning is what each pair of characters takes beyond its two widths.
	kerning map[[2]rune]float32
	// shapedTexts counts those that KernedWidth has measured whole.
	shapedTexts int
}

// textsBeforeKerning are measured whole, as Fyne must do to draw them anyway. Measuring each pair pays only over more text.
const textsBeforeKerning = 200

// widthsByFont ignores colours. Only the main goroutine lays out text.
var widthsByFont = map[Font]*characterWidths{}

func (f Font) widths() *characterWidths {
	f.Color = ""
	if widthsByFont[f] == nil {
		widthsByFont[f] = &characterWidths{font: f, others: map[rune]float32{}, kerning: map[[2]rune]float32{}}
	}
	return widthsByFont[f]
}

// RoughRuler adds up the widths of single characters. It leaves out
// kerning, and overstates the scripts whose letters join.
func (f Font) RoughRuler() Ruler { return f.widths().sum }

// KernedWidth is Width to within a pixel, and far quicker for much text that needs no shaping.
func (f Font) KernedWidth(text string) float32 {
	c := f.widths()
	if NeedsShaping(text) || c.shapedTexts < textsBeforeKerning {
		c.shapedTexts++
		return f.Width(text)
	}
	total := c.sum(text)
	var previous rune
	for i, character := range text {
		if i > 0 && max(previous, character) < firstEastAsian {
			total += c.kerningOf([2]rune{previous, character})
		}
		previous = character
	}
	return total
}

// firstEastAsian is where the characters begin that are set without kerning.
const firstEastAsian = 0x3000

// standalone are the characters that keep their shapes beside any other.
var standalone = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0000, Hi: 0x02FF, Stride: 1}, // Latin
	{Lo: 0x0370, Hi: 0x052F, Stride: 1}, // Greek and Cyrillic
	{Lo: 0x1E00, Hi: 0x1FFF, Stride: 1}, // Latin and Greek with accents
	{Lo: 0x2010, Hi: 0x2027, Stride: 1}, // dashes, quotes and bullets
	{Lo: 0x3000, Hi: 0x9FFF, Stride: 1}, // Chinese and Japanese
	{Lo: 0xAC00, Hi: 0xD7A3, Stride: 1}, // Korean
	{Lo: 0xFF01, Hi: 0xFF60, Stride: 1}, // full-width forms
}}

// NeedsShaping reports whether a text has characters that may join, as Arabic letters and emoji do.
func NeedsShaping(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf && !unicode.Is(standalone, r) })
}

func (c *characterWidths) kerningOf(pair [2]rune) float32 {
	kerning, known := c.kerning[pair]
	if !known {
		kerning = c.font.Width(string(pair[:])) - c.of(pair[0]) - c.of(pair[1])
		c.kerning[pair] = kerning
	}
	return kerning
}

func (c *characterWidths) sum(text string) (total float32) {
	for _, character := range text {
		total += c.of(character)
	}
	return total
}

func (c *characterWidths) of(character rune) float32 {
	if character >= ' ' && character < utf8.RuneSelf {
		if c.ascii[character] == 0 {
			c.ascii[character] = c.font.Width(string(character))
		}
		return c.ascii[character]
	}
	width, known := c.others[character]
	if !known {
		if !unicode.In(character, unicode.Mn, unicode.Cf) { // alone, an accent is drawn on a stand-in
			width = c.font.Width(string(character))
		}
		c.others[character] = width
	}
	return width
}

// Cut splits off as many whole characters as fit the width, at least one.
func (r Ruler) Cut(text string, width float32) (head, rest string) {
	most := min(len(text), MaxLineBytes)
	for most < min(len(text), MaxLineBytes+utf8.UTFMax) && !utf8.RuneStart(text[most]) {
		most++
	}
	end := 0
	for used, state := float32(0), -1; end < most; {
		cluster, _, _, next := uniseg.FirstGraphemeClusterInString(text[end:most], state)
		used += r(cluster)
		if used > width && end > 0 {
			break
		}
		end += len(cluster)
		state = next
	}
	return text[:end], text[end:]
}

// Words yields the pieces between which a line may break, each with the spaces
// that follow it. None is wider than the width, or longer than a line can be.
func (r Ruler) Words(line string, width float32) iter.Seq[string] {
	const longestWord = 200 // bytes; measuring a longer one whole would be slow
	return func(yield func(string) bool) {
		for state := -1; line != ""; {
			var word string
			word, line, _, state = uniseg.FirstLineSegmentInString(line, state)
			for word != "" && (len(word) > longestWord || r(strings.TrimRight(word, " ")) > width) {
				var head string
				head, word = r.Cut(word, width)
				if !yield(head) {
					return
				}
			}
			if word != "" && !yield(word) {
				return
			}
		}
	}
}
