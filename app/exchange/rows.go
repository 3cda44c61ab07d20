package exchange

import (
	"encoding/csv"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// row is one record of a file, by column name.
type row struct {
	// kind and number place it for a message: "line 7".
	kind   string
	number int
	cells  map[string]string
	// decimalComma is set for a file whose numbers are written 1.234,5.
	decimalComma bool
}

var (
	withPoint = regexp.MustCompile(`^-?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?([eE][-+]?\d+)?$`)
	withComma = regexp.MustCompile(`^-?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE][-+]?\d+)?$`)
	fromPoint = strings.NewReplacer(",", "")
	fromComma = strings.NewReplacer(".", "", ",", ".")
	grouping  = strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "", "'", "", "’", "")
)

// value reads a number, or nil from an empty cell.
func (r row) value(name string) (*float64, error) {
	text, form, marks := grouping.Replace(r.cells[name]), withPoint, fromPoint
	if r.decimalComma {
		form, marks = withComma, fromComma
	}
	if text == "" {
		return nil, nil
	}
	number, err := strconv.ParseFloat(marks.Replace(text), 64)
	if err != nil || !form.MatchString(text) || math.Abs(number) > mostFigure {
		return nil, damagedf("%s %d has %.30q for %s, which is not a number like the file's others", r.kind, r.number, r.cells[name], name)
	}
	return &number, nil
}

// plain is a cell's text, or its number as llama-bench would write it.
func (r row) plain(name string) string {
	if number, _ := r.value(name); number != nil {
		return strconv.FormatFloat(*number, 'f', -1, 64)
	}
	return r.cells[name]
}

// usesDecimalComma goes by the numbers that can be read in one way only. Failing
// any, semicolons between the columns are what a decimal comma brings about.
func usesDecimalComma(rows []row, separator rune) bool {
	votes := 0
	for _, r := range rows {
		for _, cell := range r.cells {
			cell = grouping.Replace(cell)
			switch comma, point := withComma.MatchString(cell), withPoint.MatchString(cell); {
			case comma && !point:
				votes++
			case point && !comma:
				votes--
			}
		}
	}
	return votes > 0 || votes == 0 && separator == ';'
}

var keyColumn = regexp.MustCompile(`(?im)^.*\b(avg[_ ]ts|format[_ ]version)\b.*$`)

func columnName(cell string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(cell)), " ", "_")
}

// readRows reads the table that starts at its header, below any title or log.
// It returns nil if there is no such header.
func readRows(text string) (rows []row, err error) {
	found := keyColumn.FindStringIndex(text)
	if found == nil {
		return nil, nil
	}
	heading, linesBefore := text[found[0]:found[1]], strings.Count(text[:found[0]], "\n")
	reader := csv.NewReader(strings.NewReader(text[found[0]:]))
	reader.Comma = slices.MaxFunc([]rune(",;\t|"), func(a, b rune) int { return strings.Count(heading, string(a)) - strings.Count(heading, string(b)) })
	reader.LazyQuotes, reader.FieldsPerRecord, reader.TrimLeadingSpace = true, -1, reader.Comma != '\t'
	if last := text[strings.LastIndex(text, "\n")+1:]; strings.HasPrefix(last, `"`) && strings.Count(last, `"`)%2 == 1 {
		return nil, damagedf("it is cut short in the middle of its last line")
	}
	var header []string
	for record, end := reader.Read(); end == nil; record, end = reader.Read() { // lazy quotes leave no error but the end
		line, _ := reader.FieldPos(0)
		filled := len(slices.DeleteFunc(slices.Clone(record), func(cell string) bool { return strings.TrimSpace(cell) == "" }))
		switch {
		case slices.ContainsFunc(record, func(cell string) bool { return columnName(cell) == "avg_ts" || columnName(cell) == "format_version" }):
			header = record // each appended run has its own
		case filled <= len(header)/5 && !startsLike(record, rows, header): // a log line, an empty row or a note
		case len(record) < lastFilled(header):
			return nil, damagedf("line %d has %d of its %d columns", linesBefore+line, len(record), len(header))
		case lastFilled(record) > len(header):
			return nil, damagedf("line %d has more columns than the header, as from decimal commas without quotes", linesBefore+line)
		default:
			r := row{kind: "line", number: linesBefore + line, cells: map[string]string{}}
			for i, cell := range record[:min(len(record), len(header))] {
				r.cells[columnName(header[i])] = strings.TrimSpace(cell)
			}
			rows = append(rows, r)
		}
	}
	decimalComma := usesDecimalComma(rows, reader.Comma)
	for i := range rows {
		rows[i].decimalComma = decimalComma
	}
	return rows, nil
}

// startsLike tells the stump of a row from a log line.
func startsLike(record []string, rows []row, header []string) bool {
	return len(rows) > 0 && record[0] != "" && record[0] == rows[0].cells[columnName(header[0])]
}

func lastFilled(record []string) int {
	for len(record) > 0 && strings.TrimSpace(record[len(record)-1]) == "" {
		record = record[:len(record)-1]
	}
	return len(record)
}
