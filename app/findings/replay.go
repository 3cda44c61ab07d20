package findings

import (
	"regexp"
	"sort"
	"strings"
	"sync"
	"time"

	"tokgauge/app/result"
	"tokgauge/assets"
)

// pieces cuts the bundled text's first paragraph about as a tokenizer would.
// It takes 20 s at 8 tok/s.
var pieces = sync.OnceValue(func() []string {
	paragraph, _, _ := strings.Cut(assets.EvaluationText, "\n")
	return regexp.MustCompile(`\s*(\pL{1,7}|\S)`).FindAllString(paragraph, -1)
})

// Replay streams a sample text at a result's pace. Results hold no text of their own.
type Replay struct{ due []time.Duration }

// NewReplay waits as long for the first token as the result did, and then
// repeats its recorded gaps, or goes at an even pace if it has none. It is nil
// for a result without a speed.
func NewReplay(r result.Result) *Replay {
	if r.Speed == nil || *r.Speed <= 0 {
		return nil
	}
	var at time.Duration
	if r.FirstToken != nil {
		at = result.FromMillis(*r.FirstToken)
	}
	gaps := r.Pace
	if len(gaps) == 0 {
		gaps = []result.Millis{result.Millis(result.FromMillis(1000 / *r.Speed))}
	}
	replay := &Replay{}
	for i := range pieces() {
		replay.due = append(replay.due, at)
		at += time.Duration(gaps[i%len(gaps)])
	}
	return replay
}

// Length is the time until the last token.
func (r *Replay) Length() time.Duration { return r.due[len(r.due)-1] }

// At returns the text and the number of its tokens at a time since the request.
func (r *Replay) At(elapsed time.Duration) (text string, tokens int) {
	tokens = sort.Search(len(r.due), func(i int) bool { return r.due[i] > elapsed })
	return strings.Join(pieces()[:tokens], ""), tokens
}
