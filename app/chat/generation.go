package chat

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"tokgauge/app/fit"
	"tokgauge/app/job"
	"tokgauge/app/readout"
	"tokgauge/app/sched"
	"tokgauge/app/store"
	"tokgauge/hw"
	"tokgauge/inference"
)

const (
	// watchInterval paces machine samples and saves. Both take time from the
	// model's threads, and a kill loses at most this much of a reply.
	watchInterval = 500 * time.Millisecond
	// maxReplyRoom caps the tokens that dropping old turns frees for a reply.
	maxReplyRoom = 1024
	// Other chats' caches may take one part in spareShare of the free memory.
	spareShare = 4
)

// generation is the work of one reply.
type generation struct {
	service *Service
	model   string // its Ref
	meter   *readout.Meter
	options store.Options
	thread  []store.Message
	turns   []turn
	// warnings are of what the model could not take.
	warnings []string

	report     func(job.Progress)
	firstToken chan struct{}
	once       sync.Once
}

func (g *generation) run(ctx context.Context, report func(job.Progress)) error {
	g.report, g.firstToken = report, make(chan struct{})
	if err := g.prepare(ctx); err != nil {
		return cmp.Or(g.end(ctx, inference.Timing{}, err), g.save())
	}
	session, err := g.acquire(ctx)
	if err != nil {
		return cmp.Or(g.end(ctx, inference.Timing{}, err), g.save())
	}
	defer session.Release()
	loaded, attempt, err := g.load(ctx, session)
	if err != nil {
		return cmp.Or(g.end(ctx, inference.Timing{}, err), g.save())
	}
	stopWatching := g.watch(!loaded.Remote)
	stopInterference := hw.WatchInterference(readout.ProcessesOf(loaded))
	timing, err := g.generate(ctx, session, loaded.ContextTokens)
	interference := stopInterference()
	stopWatching()
	err = g.end(ctx, timing, err)
	g.meter.Limited(attempt.Replied(g.meter.Read().Run, interference))
	return cmp.Or(err, g.save())
}

// prepare fits the request to what the model can take.
func (g *generation) prepare(ctx context.Context) error {
	g.report(job.Progress{Stage: stageLoading})
	g.turns = turnsOf(g.thread[:len(g.thread)-1])
	err := g.prepareImages(ctx)
	isServed := inference.ParseRef(g.model).IsServed()
	if !isServed || g.options.Thinking != "" {
		profile := g.service.profile(ctx, g.model, inference.AnyEngine)
		// A server applies its model's sampling itself, and extra arguments may set llama-server's.
		if !isServed && g.options.Load.ExtraArguments == "" {
			g.options.Sampling = g.options.Sampling.Or(profile.Recommended)
		}
		var warning string
		g.options.Thinking, warning = nearestThinking(g.options.Thinking, profile.Thinking)
		if warning != "" {
			g.warnings = append(g.warnings, warning)
		}
	}
	g.meter.Asked(g.options.Thinking, len(g.question().images), g.warnings)
	return err
}

// question is the turn that is being answered.
func (g *generation) question() turn {
	if len(g.turns) == 0 {
		return turn{}
	}
	return g.turns[len(g.turns)-1]
}

// acquire waits for the model's turn on the engine that is chosen for it.
func (g *generation) acquire(ctx context.Context) (*sched.Session, error) {
	model, ref := g.model, inference.ParseRef(g.model)
	if choose := g.service.Choose; choose != nil && !ref.IsServed() {
		g.report(job.Progress{Stage: stageLoading})
		choice := choose(ctx, g.model, g.options.Load)
		g.meter.Chosen(choice.Reason)
		if choice.Missing != nil {
			return nil, choice.Missing
		}
		g.options.Load.Engine = choice.Engine.ID
		if g.service.EngineOf == nil || choice.Engine.ID != g.service.EngineOf(g.model).ID {
			ref.Engine = choice.Engine.ID
			model = ref.String()
		}
	}
	backend, err := g.service.backendOf(ctx, model)
	if err != nil {
		return nil, err
	}
	session, err := g.service.scheduler().Acquire(ctx, ref, backend, g.report)
	if err == nil {
		g.service.acquired.Store(&acquisition{asked: g.model, ref: ref})
	}
	return session, err
}

// end records how the reply ended, and returns its fault. Being stopped is none.
func (g *generation) end(ctx context.Context, timing inference.Timing, err error) error {
	switch {
	case err == nil:
		g.meter.Finish(timing)
	case ctx.Err() != nil:
		g.meter.Abort(nil)
		err = nil
	default:
		g.meter.Abort(err)
	}
	return err
}

func (g *generation) save() error {
	return g.service.Store.UpdateReply(g.thread[len(g.thread)-1].ID, g.meter.Read())
}

func (g *generation) load(ctx context.Context, session *sched.Session) (inference.Loaded, *fit.Attempt, error) {
	g.report(job.Progress{Stage: stageMeasuring})
	machine := g.service.Machine()

	const steps = 100
	g.report(job.Progress{Stage: stageLoading})
	options := g.options.Load
	options.NoDrafts = g.options.NoSpeculation && (inference.ParseRef(g.model).IsServed() || options.Draft != "" || options.PredictionLayer)
	preflight := g.service.Fit.Preflight(ctx, g.model, options)
	contextTokens := options.ContextTokens
	if !inference.ParseRef(g.model).IsServed() {
		contextTokens = g.service.contextFor(g.model, preflight)
		g.service.chosenContext.Store(&chosenContext{model: g.model, load: withoutEngine(options), tokens: contextTokens})
		options.ContextTokens = cmp.Or(options.ContextTokens, contextTokens)
	}
	if err := g.checkLength(contextTokens); err != nil {
		return inference.Loaded{}, nil, err
	}
	options.SavesPrompts = true
	loaded, err := session.Load(ctx, options, func(share float64) {
		g.report(job.Progress{Stage: stageLoading, Done: int64(share * steps), Total: steps})
	})
	if err != nil {
		return loaded, nil, err
	}
	loaded = preflight.WithRemedy(loaded)
	memories := readout.MemoriesOf(loaded, machine, g.service.Monitor)
	g.meter.Loaded(loaded, memories)
	g.meter.Settings(inForce(options, loaded))
	return loaded, preflight.Begin(loaded, memories), nil
}

// inForce adds to the options what the engine settled itself.
func inForce(options inference.LoadOptions, loaded inference.Loaded) inference.LoadOptions {
	if loaded.InForce != nil {
		return *loaded.InForce
	}
	options.ContextTokens = cmp.Or(loaded.ContextTokens, options.ContextTokens)
	options.Threads = cmp.Or(loaded.Threads, options.Threads)
	if plan := loaded.Plan; plan != nil {
		options.CacheType = cmp.Or(plan.CacheType, options.CacheType)
		options.GPULayers, options.CPUExperts = plan.GPULayers, plan.CPUExperts
	}
	return options
}

// generate drops the oldest turns until the prompt leaves room for a reply.
func (g *generation) generate(ctx context.Context, session *sched.Session, contextTokens int) (inference.Timing, error) {
	g.report(job.Progress{Stage: stageReading})
	turns := g.turns
	dropped := min(droppedBefore(g.thread, g.meter.Read().Run), len(turns)-1)
	for {
		request := inference.Request{
			Sampling: g.options.Sampling, Thinking: g.options.Thinking,
			Speculate: !g.options.NoSpeculation, SpareBytes: hw.FreeMemory() / spareShare,
		}
		request.Messages, request.Images = messagesOf(g.options.System, turns[dropped:])
		canDrop := dropped < len(turns)-1
		if canDrop {
			request.ReplyRoom = min(contextTokens/4, cmp.Or(g.options.Sampling.MaxTokens, maxReplyRoom), maxReplyRoom)
		}
		g.meter.Dropped(dropped)
		timing, err := session.Generate(ctx, g.continuing(request), g)
		if _, overflow := errors.AsType[*inference.OverflowError](err); !overflow {
			return withoutImageTime(timing, request), err
		}
		if !canDrop {
			g.meter.Dropped(0) // the question alone is too long, so later turns start afresh
			return timing, err
		}
		dropped += turnsToDrop(turns[dropped:])
	}
}

// Prompt implements inference.Observer.
func (g *generation) Prompt(state inference.Prompt) {
	g.meter.Prompt(state)
	g.report(job.Progress{Stage: stageReading, Done: int64(state.Read - state.Cached), Total: int64(state.Tokens - state.Cached)})
}

// Token implements inference.Observer.
func (g *generation) Token(token inference.Token) {
	g.meter.Token(token)
	g.once.Do(func() {
		g.report(job.Progress{Stage: StageWriting})
		close(g.firstToken)
	})
}

// watch saves the reply, and samples the machine if the model runs on it, from
// the first token until stop is called.
func (g *generation) watch(local bool) (stop func()) {
	ended := make(chan struct{})
	sample := func() {
		if local {
			g.meter.Sample(g.service.Monitor.Sample())
		}
	}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer sample()
		select {
		case <-g.firstToken:
		case <-ended:
			return
		}
		ticker := time.NewTicker(watchInterval)
		defer ticker.Stop()
		for {
			sample()
			_ = g.save() // the final save reports a lasting fault
			select {
			case <-ticker.C:
			case <-ended:
				return
			}
		}
	})
	return func() {
		close(ended)
		watcher.Wait()
	}
}
