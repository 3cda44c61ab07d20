package exchange

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"tokgauge/app/result"
)

var (
	// objectStart is at the start of a line, or straight after another object.
	objectStart = regexp.MustCompile(`(?m)^[ \t\[,]*(\{)\s*("|\z)`)
	resultKey   = regexp.MustCompile(`"(format_version|build_commit|avg_ts|model_filename|tokens_per_second)"`)
	listStart   = regexp.MustCompile(`(?m)^[ \t]*\[[ \t]*(\{|$)`)
	listEnd     = regexp.MustCompile(`(?m)^[ \t,]*\]`)
	// anyObjectStart also finds the objects inside others, and those in the middle of a log line.
	anyObjectStart = regexp.MustCompile(`\{\s*"(format_version|build_commit)"`)
)

// parseJSON picks the objects out one by one. That reads arrays, JSONL and
// files that runs were appended to alike, and passes over log lines, which
// llama-bench also writes between its objects. It returns nil if there are none.
func parseJSON(text string) (reports []result.Report, err error) {
	var tests []row
	var end int // of the last object
	for at := 0; ; {
		found := objectStart.FindStringSubmatchIndex(text[at:])
		if found == nil {
			break
		}
		at += found[2]
		var object map[string]json.RawMessage
		decoder := json.NewDecoder(strings.NewReader(text[at:]))
		if err := decoder.Decode(&object); err != nil {
			if startsResult(text[at:]) {
				return nil, explainJSON(text, at, err)
			}
			at++ // a log line that only looks like JSON
			continue
		}
		start := at
		at += int(decoder.InputOffset())
		switch {
		case object["format_version"] != nil || object["results"] != nil && object["machine"] != nil:
			report, err := decodeReport(text[start:at])
			if err != nil {
				return nil, err
			}
			reports, end = append(reports, report), at
		case object["avg_ts"] != nil || object["build_commit"] != nil:
			tests, end = append(tests, rowOf(object, len(tests)+1)), at
		}
	}
	imported, err := fromLlamaBench(tests)
	if reports = append(reports, imported...); err == nil && reports == nil && anyObjectStart.MatchString(text) {
		err = damagedf("other text stands on the line on which its JSON starts")
	}
	if len(reports) > 0 && listStart.MatchString(text[:end]) && !listEnd.MatchString(text[end:]) {
		reports[len(reports)-1].Unfinished = true // as when llama-bench is interrupted between two tests
	}
	return reports, err
}

// startsResult tells a broken object of ours or llama-bench's from a log line.
func startsResult(text string) bool {
	line, _, more := strings.Cut(text, "\n")
	return !more || strings.TrimSpace(line) == "{" || resultKey.MatchString(line)
}

func explainJSON(text string, start int, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return damagedf("line %d is not JSON (%v)", 1+strings.Count(text[:min(start+int(syntax.Offset), len(text))], "\n"), err)
	}
	return damagedf("it is cut short in the middle of its JSON")
}

func decodeReport(text string) (report result.Report, err error) {
	// The version is filled in even if a field fails, as a later format's may.
	var head struct {
		Version int `json:"format_version"`
	}
	_ = json.Unmarshal([]byte(text), &head)
	if err := checkVersion(head.Version); err != nil {
		return report, err
	}
	err = json.Unmarshal([]byte(text), &report)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return report, damagedf("its %s is a %s of the wrong kind", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], wrong.Value)
	} else if err != nil {
		return report, damagedf("%v", err)
	}
	return report, nil
}

func rowOf(object map[string]json.RawMessage, number int) row {
	r := row{kind: "test", number: number, cells: map[string]string{}}
	for name, raw := range object {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		r.cells[name] = text
	}
	return r
}
