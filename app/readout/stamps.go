package readout

import (
	"math"
	"slices"
	"sort"
	"strings"
	"time"
	"unicode"
)

const (
	liveWindow  = time.Second
	curvePoints = 60
)

// stamps are the times of a reply's tokens or chunks since the request.
type stamps []time.Duration

// span is the time from first to last.
func (s stamps) span() time.Duration {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1] - s[0]
}

// rate is count over span, or nil where that would be no honest number.
func rate(count float64, span time.Duration) *float64 {
	if count <= 0 || span <= 0 {
		return nil
	}
	return new(count / span.Seconds())
}

// speedAt is the rate over the last liveWindow up to stamp i, reaching further
// back when tokens come slower than that. waited is the silence since stamp i:
// once it exceeds the usual gap, the speed falls with it.
func (s stamps) speedAt(i int, waited time.Duration) *float64 {
	if i < 1 {
		return nil
	}
	first := sort.Search(i-1, func(j int) bool { return s[i]-s[j] <= liveWindow })
	count, span := i-first, s[i]-s[first]
	overdue := max(waited-span/time.Duration(count), 0)
	return rate(float64(count), span+overdue)
}

// curve samples speedAt at even times, with tokensPerStamp tokens to a stamp.
func (s stamps) curve(tokensPerStamp float64) []float32 {
	var speeds []float32
	points := min(len(s)-1, curvePoints)
	for point := 1; point <= points; point++ {
		at := s[0] + s.span()*time.Duration(point)/time.Duration(points)
		i := max(sort.Search(len(s), func(j int) bool { return s[j] > at })-1, 1)
		if speed := s.speedAt(i, at-s[i]); speed != nil {
			speeds = append(speeds, float32(math.Round(*speed*tokensPerStamp*100)/100))
		}
	}
	return speeds
}

func (s stamps) gaps() *Gaps {
	if len(s) < 2 {
		return nil
	}
	gaps := make([]time.Duration, len(s)-1)
	for i := range gaps {
		gaps[i] = s[i+1] - s[i]
	}
	slices.Sort(gaps)
	nearestRank := func(percent int) time.Duration { return gaps[(len(gaps)*percent+99)/100-1] }
	return &Gaps{P50: nearestRank(50), P95: nearestRank(95), P99: nearestRank(99), Longest: nearestRank(100)}
}

// countWords counts runs of text that hold a letter or digit. Chinese and
// Japanese have no spaces, so there each character counts as a word.
func countWords(text string) (words int) {
	for field := range strings.FieldsSeq(text) {
		inWord := false
		for _, r := range field {
			switch {
			case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
				words, inWord = words+1, false
			case !inWord && (unicode.IsLetter(r) || unicode.IsDigit(r)):
				words, inWord = words+1, true
			}
		}
	}
	return words
}
