package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"tokgauge/app/engines"
	"tokgauge/app/library"
	"tokgauge/app/result"
	"tokgauge/assets"
	"tokgauge/inference"
	"tokgauge/inference/divergence"
	"tokgauge/inference/gguf"
)

const (
	// windowTokens is llama-perplexity's default.
	windowTokens = 512
	// maxWindows gives about 2,000 scored tokens, and a divergence to a few percent.
	maxWindows = 8
	// maxTextBytes fills that many windows in any language.
	maxTextBytes    = 64 << 10
	minWindowTokens = 16
)

// quality is one file's scores over the whole text.
type quality struct {
	divergence.Scores
	// reference is empty if only the perplexity means anything.
	reference string
	ownText   bool
	warnings  []string
}

func (q *quality) addTo(r *result.Result) {
	r.QualityTokens, r.QualityText = result.Count(len(q.Surprise)), "bundled text 1"
	if q.ownText {
		r.QualityText = "own text"
	}
	r.Perplexity, r.Warnings = new(math.Exp(stat.Mean(q.Surprise, nil))), append(r.Warnings, q.warnings...)
	if q.reference == "" {
		return
	}
	const z90 = 1.645 // standard errors to each side of a 90% interval
	mean, deviation := stat.MeanStdDev(q.Divergence, nil)
	margin := z90 * stat.StdErr(deviation, float64(len(q.Divergence)))
	same := len(slices.DeleteFunc(slices.Clone(q.SameTop), func(same bool) bool { return !same }))
	r.QualityReference, r.Divergence, r.Agreement = result.Text(q.reference), &mean, new(float64(same)/float64(len(q.SameTop)))
	r.SetInterval(result.Divergence, result.Interval{Low: max(mean-margin, 0), High: mean + margin})
}

func (r *runner) text() string {
	text := cmp.Or(r.plan.Text, assets.EvaluationText)
	return strings.ToValidUTF8(text[:min(len(text), maxTextBytes)], "")
}

// qualityEstimate is the time for one model, whose text is not yet counted.
func (r *runner) qualityEstimate() time.Duration {
	const bytesPerToken = 4.5
	if !r.plan.Quality {
		return 0
	}
	return r.windowEstimate() * time.Duration(min(max(int(float64(len(r.text()))/bytesPerToken/windowTokens), 1), maxWindows))
}

func (r *runner) windowEstimate() time.Duration { return r.slowest.reading(windowTokens) * 3 / 2 }

// scoring is one run over the text.
type scoring struct {
	path   string
	engine inference.EngineID
	// cacheType is empty for a reference, so that a smaller cache's loss counts too.
	cacheType string
}

// measureQuality scores each file against its reference on its own engine, one in memory at a time.
func (r *runner) measureQuality() {
	windows := map[scoring][]divergence.Window{} // with sketches, by the reference
	scores := map[scoring]divergence.Scores{}
	r.each(r.targets, func(t *target) error {
		if t.model.Path == "" || t.model.OnServer() {
			t.warn("Quality is unknown: it needs a model's whole output, which only a file on the bundled engine or on llama.cpp gives.")
			return nil
		}
		reference := r.referenceFor(t)
		base := scoring{path: reference.Path, engine: t.engine.ID}
		own := scoring{path: t.model.Path, engine: t.engine.ID, cacheType: r.plan.loadOptions(0).CacheType}
		files := []library.Model{reference, t.model}
		for i, run := range []scoring{base, own} {
			if _, done := scores[run]; done {
				continue
			}
			scored, sketched, err := r.score(files[i], run, windows[base])
			if err != nil {
				return err
			}
			scores[run], windows[base] = scored, sketched
		}
		t.quality = &quality{Scores: scores[own], ownText: r.plan.Text != ""}
		if t.setup.Options.ExtraArguments != "" {
			t.warn("The quality was measured without the extra arguments, which are the server's.")
		}
		t.quality.reference, t.quality.warnings = describeReference(t.model, reference, own == base)
		_ = r.publish() // the last save reports a lasting fault
		return nil
	})
}

// referenceFor is a ladder's original, or else the largest file of the same shape in the benchmark.
func (r *runner) referenceFor(t *target) library.Model {
	if t.original.Path != "" {
		return t.original
	}
	var alike []library.Model
	for _, other := range r.targets {
		if m := other.model; !m.OnServer() && m.Architecture == t.model.Architecture && m.Parameters == t.model.Parameters {
			alike = append(alike, m)
		}
	}
	return slices.MaxFunc(alike, func(a, b library.Model) int { return cmp.Compare(a.SizeBytes, b.SizeBytes) })
}

func describeReference(model, reference library.Model, isItself bool) (name string, warnings []string) {
	quantized := !gguf.IsUnquantized(reference.Quant)
	switch {
	case quantized && isItself:
		return "", []string{"Its quality loss is unknown, as there is no F16 or BF16 file in the benchmark to measure it from; a ladder of quantizations brings one in."}
	case quantized:
		warnings = append(warnings, "The reference is itself quantized, so the loss from the original model is larger than shown.")
	}
	if !strings.EqualFold(model.Family(), reference.Family()) {
		warnings = append(warnings, "The reference has the same shape but another name; if it is another model, the divergence is not a loss from quantizing.")
	}
	return result.ModelName(reference.Name()), warnings
}

// score runs a file over the windows. Without any it is a reference: it cuts
// the text itself, and returns the windows with its sketches.
func (r *runner) score(file library.Model, run scoring, windows []divergence.Window) (divergence.Scores, []divergence.Window, error) {
	stage := "Measuring the quality of " + file.Name()
	r.schedule.announce(stage)
	options := r.plan.loadOptions(windowTokens)
	options.Engine, options.CacheType = run.engine, run.cacheType
	options.Draft, options.PredictionLayer = "", false // guessing changes no odds
	windowDone := func() {
		r.schedule.finish(r.windowEstimate())
		r.schedule.announce(stage)
	}
	if run.engine != inference.LlamaCpp {
		return r.scoreInSession(file.On(run.engine), options, windows, windowDone)
	}
	reported := 0
	return r.Library.ScoreOnLlamaCpp(r.ctx, file, engines.Scoring{
		Text: r.text(), WindowTokens: windowTokens, MaxWindows: maxWindows, Reference: windows, Options: options,
		Progress: func(done int) {
			for ; reported < min(done, maxWindows); reported++ {
				windowDone()
			}
		},
	})
}

func (r *runner) scoreInSession(file library.Model, options inference.LoadOptions, windows []divergence.Window, windowDone func()) (all divergence.Scores, _ []divergence.Window, _ error) {
	session, err := r.open(file)
	if err != nil {
		return all, nil, err
	}
	defer session.Release()
	scorer, able := session.Backend().(inference.Scorer)
	if !able {
		return all, nil, fmt.Errorf("the engine of %s does not give a model's whole output", file.Name())
	}
	loaded, err := session.Load(r.ctx, options, func(float64) {})
	if err != nil {
		return all, nil, err
	}
	if windows == nil {
		split, err := scorer.SplitWindows(r.ctx, r.text(), loaded.ContextTokens)
		if err != nil {
			return all, nil, err
		}
		if len(split) == 0 || len(split[0]) < minWindowTokens {
			return all, nil, fmt.Errorf("the text has under %d tokens; give a longer one", minWindowTokens)
		}
		for _, tokens := range split[:min(len(split), maxWindows)] {
			windows = append(windows, divergence.Window{Tokens: tokens})
		}
	}
	for i, window := range windows {
		scores, err := scorer.Score(r.ctx, window)
		if err != nil {
			return all, nil, err
		}
		if window.Reference == nil {
			windows[i].Reference = scores.Sketches
		}
		all.Append(*scores)
		windowDone()
	}
	return all, windows, nil
}
