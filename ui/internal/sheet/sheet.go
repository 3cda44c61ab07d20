// Package sheet shows benchmark findings: advice, tables, charts and warnings.
package sheet

import (
	"fmt"
	"reflect"
	"strings"
	"unicode"
	"unicode/utf8"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"

	"tokgauge/app/findings"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
)

// mostWarnings is as many as anybody reads; an export has them all.
const mostWarnings = 30

// View is a column that grows with its sheet.
type View struct {
	*fyne.Container
	// Shown is the sheet on show.
	Shown findings.Sheet
	tips  *kit.Tips
}

// New returns an empty view.
func New(tips *kit.Tips) *View { return &View{Container: kit.Column(14), tips: tips} }

// Set changes what is shown. The zero sheet shows nothing.
func (v *View) Set(s findings.Sheet) {
	if reflect.DeepEqual(s, v.Shown) {
		return
	}
	v.Shown, v.Objects = s, nil
	add := func(object fyne.CanvasObject) { v.Objects = append(v.Objects, object) }
	if s.Advice != nil {
		add(AdviceCard(*s.Advice, kit.Gap(0)))
	}
	for _, table := range s.Tables {
		part := kit.Column(6, kit.NewLine(kit.Heading, strings.ToUpper(table.Title)), newGrid(table, v.tips))
		if len(table.Rows) > mostRows {
			table.Note += fmt.Sprintf(" These are the first %d rows; an export has them all.", mostRows)
		}
		if table.Note != "" {
			part.Add(kit.NewParagraph(kit.Note, strings.TrimSpace(table.Note)))
		}
		add(part)
	}
	if len(s.Warnings) > 0 {
		warnings := s.Warnings
		if len(warnings) > mostWarnings {
			warnings = append(warnings[:mostWarnings:mostWarnings], "An export has the other warnings.")
		}
		add(paragraphs(kit.Note.In(look.Warn), warnings))
	}
	if len(s.Charts) > 0 {
		add(newCharts(s.Charts))
	}
	add(paragraphs(kit.Note, s.About))
	v.Refresh()
}

func paragraphs(font kit.Font, texts []string) fyne.CanvasObject {
	column := kit.Column(3)
	for _, text := range texts {
		column.Objects = append(column.Objects, kit.NewParagraph(font, text))
	}
	return column
}

// AdviceCard has an action at its right.
func AdviceCard(advice findings.Advice, action fyne.CanvasObject) fyne.CanvasObject {
	ground := look.WarnWash
	if advice.Meets {
		ground = look.GoodWash
	}
	first, length := utf8.DecodeRuneInString(advice.Reason)
	text := kit.Column(4, kit.NewParagraph(kit.Body.Bold().Sized(16), advice.Verdict), kit.NewParagraph(kit.Normal, string(unicode.ToUpper(first))+advice.Reason[length:]+"."))
	return kit.Card(kit.Fill{Color: ground, Radius: look.Radius}, kit.Pad(12, 16, kit.Spread(text, container.New(layout.NewCustomPaddedLayout(0, 0, 12, 0), action))))
}
