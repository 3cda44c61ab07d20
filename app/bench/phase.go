package bench

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"tokgauge/hw"
	"tokgauge/inference"
	"tokgauge/internal/units"
)

// runPhase interleaves the models that fit in memory together.
func (r *runner) runPhase(ph phase) {
	for groups := r.groups(ph.load); len(groups) > 0 && r.ctx.Err() == nil; groups = groups[1:] {
		group := groups[0]
		r.each(group, func(e *entrant) error { return r.warmUp(e, ph.load) })
		if r.stayLoaded(group, ph.load) {
			if len(group) < len(r.entrants) {
				r.each(group, func(e *entrant) error {
					e.warn("The models could not be loaded side by side, so they ran one after the other, and a change in the machine's load may favour one.")
					return nil
				})
			}
			r.settle(group)
			for _, set := range ph.sets {
				r.measure(group, set)
			}
		} else {
			groups = slices.Insert(groups, 1, slices.Collect(slices.Chunk(group, 1))...)
		}
		for _, e := range group {
			_ = e.backend.Unload() // a server that has gone holds no memory
		}
	}
}

// each runs a step for the entrants that are still in the benchmark.
func (r *runner) each(group []*entrant, step func(*entrant) error) {
	for _, e := range group {
		if e.failure == nil && r.ctx.Err() == nil {
			e.fail(step(e))
		}
	}
}

// groups start with the largest model, whose speed sets the lengths for all.
func (r *runner) groups(options inference.LoadOptions) (groups [][]*entrant) {
	free := r.Bundled.FreeMemory()
	fits := func(group []*entrant, e *entrant) bool {
		need := e.memoryNeed(options)
		for _, member := range group {
			need += member.memoryNeed(options)
		}
		return need <= free && !slices.ContainsFunc(group, e.excludes)
	}
	largestFirst := slices.SortedStableFunc(slices.Values(r.entrants), func(a, b *entrant) int { return cmp.Compare(b.setup.SizeBytes, a.setup.SizeBytes) })
	r.each(largestFirst, func(e *entrant) error {
		if at := slices.IndexFunc(groups, func(group []*entrant) bool { return fits(group, e) }); at >= 0 {
			groups[at] = append(groups[at], e)
		} else {
			groups = append(groups, []*entrant{e})
		}
		return nil
	})
	return groups
}

// stayLoaded is false if Ollama had to drop one model of the group for another.
func (r *runner) stayLoaded(group []*entrant, options inference.LoadOptions) bool {
	all := true
	r.each(group, func(e *entrant) (err error) {
		if all && len(group) > 1 {
			all, err = e.load(r, options)
		}
		return err
	})
	return all
}

// warmUp loads a model and sends two requests that do not count. They show how
// its prompts tokenize, and roughly how fast it is.
func (r *runner) warmUp(e *entrant, options inference.LoadOptions) error {
	const shortWords, longWords, outputTokens = 8, 40, 12
	r.schedule.announce("Loading " + e.name())
	options.CPUOnly = e.cpuOnly
	outlook := r.Fit.Foresee(r.ctx, e.model.Ref, options)
	if _, err := e.load(r, options); err != nil {
		return err
	}
	e.attempt = outlook.Begin(e.loaded, e.memories)
	e.identify(r) // llama-server tells only once it runs
	r.schedule.announce("Warming up " + e.name())
	short, err := e.ask(r.ctx, e.backend, e.prompter.requestOf(0, shortWords, outputTokens))
	if err != nil {
		return err
	}
	long, err := e.ask(r.ctx, e.backend, e.prompter.requestOf(0, longWords, outputTokens))
	if err != nil {
		return err
	}
	e.prompter.calibrate(shortWords, int(short.PromptTokens), longWords, int(long.PromptTokens))
	firstToken := max(time.Duration(long.FirstToken), time.Millisecond)
	e.rates.prompt = float64(cmp.Or(long.PromptTokens, longWords)) / firstToken.Seconds()
	e.rates.output = *cmp.Or(long.Speed, short.Speed, &e.rates.prompt)
	return nil
}

// settle fixes the lengths and the repeats, the first time that a model is warm.
func (r *runner) settle(group []*entrant) {
	if r.shape != (shape{}) {
		return
	}
	var contextTokens int
	r.each(group, func(e *entrant) error {
		if r.slowest == (rates{}) || e.rates.round(shapes[0], baseline) > r.slowest.round(shapes[0], baseline) {
			r.slowest = e.rates
		}
		if own := e.loaded.ContextTokens; own > 0 {
			contextTokens = min(cmp.Or(contextTokens, own), own)
		}
		return nil
	})
	if r.slowest != (rates{}) {
		r.shape = r.plan.fit(r.slowest, contextTokens)
		r.schedule.start(time.Duration(len(r.entrants)) * (r.slowest.total(r.shape, r.plan.phases()) + r.qualityEstimate()))
	}
}

// measure runs all the rounds of a set. The order turns with each round, so
// that a drift in the machine's speed favours no model.
func (r *runner) measure(group []*entrant, set []point) {
	depth := set[0].depth
	var ready []*entrant
	r.each(group, func(e *entrant) error {
		need, have := depth+r.shape.prompt+r.shape.output, e.loaded.ContextTokens
		switch {
		case have == 0 || need <= have:
			ready = append(ready, e)
			return r.fillCache(e, depth)
		case depth == 0:
			return fmt.Errorf("the prompt and the reply have %s tokens but the context holds %s; shorten them, or raise the context size", units.Count(need), units.Count(have))
		}
		e.warn(fmt.Sprintf("The depth of %s tokens was left out, as the context holds %s.", units.Count(depth), units.Count(have)))
		return nil
	})
	for round := 0; round < r.shape.repeats && len(ready) > 0; round++ {
		for _, at := range turned(set, round) {
			r.each(turned(ready, round), func(e *entrant) error {
				r.schedule.announce(fmt.Sprintf("Round %d of %d%s", round+1, r.shape.repeats, at.label()))
				defer r.schedule.finish(r.slowest.round(r.shape, at))
				err := r.runRound(e, at, round)
				_ = r.publish() // the last save reports a lasting fault
				return err
			})
		}
	}
	for _, e := range ready {
		for _, t := range e.tallies {
			if slices.Contains(set, t.at) {
				strain := t.strain
				strain.Add(hw.Strain{Throttled: t.gpuThrottled})
				e.attempt.Benchmarked(t.result(), strain)
			}
		}
	}
}

func turned[T any](list []T, by int) []T {
	return slices.Concat(list[by%len(list):], list[:by%len(list)])
}

func (at point) label() string {
	switch {
	case at.depth > 0:
		return " at a depth of " + units.Count(at.depth)
	case at.users > 1:
		return " with " + units.Plural(at.users, "user")
	}
	return ""
}

// fillCache has the model read the earlier chat of a depth, as it would have in past turns.
func (r *runner) fillCache(e *entrant, depth int) error {
	if depth == 0 {
		return nil
	}
	r.schedule.announce(fmt.Sprintf("Reading %s of earlier chat", units.Plural(depth, "token")))
	var before int
	for _, t := range e.tallies {
		before = max(before, t.at.depth)
	}
	defer r.schedule.finish(r.slowest.reading(depth - before))
	_, err := e.ask(r.ctx, e.backend, e.prompter.request(shape{output: 2}, depth))
	return err
}
