package divergence

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func score(t *testing.T, reference, other []float32) Scores {
	window := Window{Tokens: []int32{0, 0, 1}}
	var own, scores Scores
	require.NoError(t, own.Add(window, reference))
	assert.LessOrEqual(t, len(own.Sketches[0].Tokens), 1025)
	window.Reference = own.Sketches
	require.NoError(t, scores.Add(window, other))
	return scores
}

func TestAWorkedExample(t *testing.T) {
	ln := func(p float64) float32 { return float32(math.Log(p)) }
	scores := score(t, []float32{ln(0.75), ln(0.25)}, []float32{ln(0.4) + 9, ln(0.6) + 9})
	assert.InDelta(t, 0.75*math.Log(0.75/0.4)+0.25*math.Log(0.25/0.6), scores.Divergence[0], 1e-5)
	assert.InDelta(t, -math.Log(0.6), scores.Surprise[0], 1e-5)
	assert.Equal(t, []bool{false}, scores.SameTop)
}

func TestTheSketchGivesTheExactMeanEvenWithAHeavyTail(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var exact, estimated float64
	for range 100 {
		reference, other := make([]float32, 30_000), make([]float32, 30_000)
		for i := range reference {
			reference[i] = float32(2 * random.NormFloat64())
			other[i] = reference[i] + float32(0.3*random.NormFloat64())
		}
		p, q := newDistribution(reference), newDistribution(other)
		for i := range int32(len(reference)) {
			exact += math.Exp(float64(p.logProb(i))) * float64(p.logProb(i)-q.logProb(i))
		}
		estimated += score(t, reference, other).Divergence[0]
		assert.Zero(t, score(t, reference, reference).Divergence[0])
	}
	assert.InEpsilon(t, exact, estimated, 0.02)
}

func TestBrokenOutputIsAnErrorAndNoFigure(t *testing.T) {
	window := Window{Tokens: []int32{0, 0, 1}}
	assert.ErrorContains(t, new(Scores).Add(window, []float32{1, float32(math.NaN())}), "not a number")
	window.Reference = []Sketch{{Vocabulary: 3}}
	assert.ErrorContains(t, new(Scores).Add(window, []float32{1, 2}), "vocabulary")
}
