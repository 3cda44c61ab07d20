package result

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func withSpeeds(speeds ...float64) (r Result) {
	for round, speed := range speeds {
		r.Samples = append(r.Samples, Sample{Round: round, Speed: &speed})
	}
	r.Summarize()
	return r
}

func TestAnOutlierMovesNeitherTheMedianNorItsInterval(t *testing.T) {
	r := withSpeeds(50, 3, 51, 49, 52, 48, 53, 47, 54)
	assert.InDelta(t, 50, *r.Speed, 0)
	assert.Subset(t, []float64{47, 48, 52, 53}, []float64{r.Intervals[Speed].Low, r.Intervals[Speed].High})
	assert.Equal(t, Interval{Low: 3, High: 51}, withSpeeds(50, 3, 51).Intervals[Speed])
	assert.NotContains(t, withSpeeds(50).Intervals, Speed)
}

func TestPerUserSpeedAndTotalThroughputStayApart(t *testing.T) {
	const second = Millis(time.Second)
	var r Result
	for _, began := range []Millis{0, 0, 2 * second, 2 * second} {
		r.Samples = append(r.Samples, Sample{Began: began, FirstToken: second, Latency: 2 * second, OutputTokens: 51, Speed: new(50.0)})
	}
	r.Samples[3].FirstToken, r.Samples[3].Latency = 3*second, 4*second
	r.Summarize()
	assert.Equal(t, []float64{50, 4 * 51.0 / 6, 1000, 3000, 2000, 4000}, []float64{*r.Speed, *r.Throughput, *r.FirstToken, *r.FirstTokenP99, *r.Latency, *r.LatencyP99})
	assert.Equal(t, []Count{4, 1}, []Count{r.Requests, r.Repeats})
}

func TestNoiseIsNotCalledADifference(t *testing.T) {
	base := withSpeeds(40, 44, 48, 52, 56)
	assert.Equal(t, WithinNoise, withSpeeds(43, 47, 51, 55, 59).Against(base, Speed).Certainty)
	assert.Equal(t, &Difference{Ratio: 1.5, Certainty: Clear}, withSpeeds(70, 71, 72, 73, 74).Against(base, Speed))
	assert.Equal(t, Clear, withSpeeds(70, 71, 72).Against(base, Speed).Certainty)
	assert.Equal(t, WithinNoise, withSpeeds(55, 71, 72).Against(base, Speed).Certainty)
	assert.Equal(t, TooFewRuns, withSpeeds(70, 71).Against(base, Speed).Certainty)
	assert.Equal(t, TooFewRuns, withSpeeds(57, 58, 59).Against(base, Speed).Certainty)
	assert.Nil(t, Result{}.Against(base, Speed))
}

func TestWhatIsUnknownIsNull(t *testing.T) {
	text, err := json.Marshal(Result{})
	require.NoError(t, err)
	for _, name := range []string{"quant", "size_bytes", "threads", "prompt_tokens", "tokens_per_second", "ttft_ms", "kl_divergence"} {
		assert.Contains(t, string(text), `"`+name+`":null`)
	}
}

func TestAModelsNameLosesItsPathHostAndOwner(t *testing.T) {
	for _, given := range []string{"/home/ann/m-Q4_0.gguf", `C:\Users\ann\m-Q4_0-00001-of-00002.GGUF`, "box.lan:5000/ann/m-Q4_0", "/srv/ann/m-Q4_0/"} {
		assert.Equal(t, "m-Q4_0", ModelName(given))
	}
}
