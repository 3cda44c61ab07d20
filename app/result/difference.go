package result

import "golang.org/x/perf/benchmath"

// Certainty says whether a difference can be told from noise.
type Certainty string

// The certainties.
const (
	Clear       Certainty = "clear"
	WithinNoise Certainty = "within the noise"
	TooFewRuns  Certainty = "too few runs to tell"
)

// Difference is how one result's figure stands to another's.
type Difference struct {
	Ratio     float64   `json:"ratio"`
	Certainty Certainty `json:"certainty"`
}

const (
	// testableRounds are the fewest on each side for which the U test can reach its 5% level.
	testableRounds = 4
	// With comparableRounds, 1 in 10 pairs of ranges miss each other by chance, so they must do so by clearGap.
	comparableRounds = 3
	clearGap         = 1.1
)

// HasTooFewRounds reports whether the result says nothing of its own noise. llama-bench's rounds are unknown.
func (r Result) HasTooFewRounds() bool { return 0 < r.Repeats && r.Repeats < comparableRounds }

// Against compares a figure with the base's. It is nil if either is unknown.
func (r Result) Against(base Result, metric Metric) *Difference {
	ours, theirs := r.Value(metric), base.Value(metric)
	if ours == nil || theirs == nil || *theirs == 0 {
		return nil
	}
	difference := &Difference{Ratio: *ours / *theirs, Certainty: WithinNoise}
	a, b := r.byRound(metric), base.byRound(metric)
	if min(len(a), len(b)) >= testableRounds {
		if test := benchmath.AssumeNothing.Compare(sampleOf(a), sampleOf(b)); test.P <= test.Alpha {
			difference.Certainty = Clear
		}
		return difference
	}
	x, xKnown := r.usableInterval(metric)
	y, yKnown := base.usableInterval(metric)
	switch {
	case !xKnown || !yKnown:
		difference.Certainty = TooFewRuns
	case max(x.Low, y.Low) <= min(x.High, y.High):
	case r.Repeats+base.Repeats > 0 && max(x.Low, y.Low) < clearGap*min(x.High, y.High):
		difference.Certainty = TooFewRuns
	default:
		difference.Certainty = Clear
	}
	return difference
}

func (r Result) usableInterval(metric Metric) (Interval, bool) {
	interval, known := r.Intervals[metric]
	return interval, known && !r.HasTooFewRounds()
}
