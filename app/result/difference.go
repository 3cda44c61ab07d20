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

// The fewest rounds on each side for which the U test can reach its 5% level,
// and for which ranges that do not touch mean anything: by chance, 1 in 10 do not.
const (
	testableRounds   = 4
	comparableRounds = 3
)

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
	case x.Low > y.High || y.Low > x.High:
		difference.Certainty = Clear
	}
	return difference
}

func (r Result) usableInterval(metric Metric) (Interval, bool) {
	interval, known := r.Intervals[metric]
	return interval, known && (r.Repeats == 0 || r.Repeats >= comparableRounds)
}
