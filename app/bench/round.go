package bench

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"tokgauge/app/readout"
	"tokgauge/app/result"
	"tokgauge/hw"
	"tokgauge/inference"
)

// reply is one measured request.
type reply struct {
	result.Sample
	run  readout.Run
	gaps []result.Millis
	// promptEstimated is set when the engine gave no time for the new tokens alone.
	promptEstimated bool
}

// runRound records nothing unless every request of the round ends well.
func (r *runner) runRound(e *entrant, at point, round int) error {
	stop := hw.WatchStrain(e.processes)
	replies, err := r.send(e, at)
	strain := stop()
	if err != nil {
		return err
	}
	t := e.tallyAt(at, r.shape)
	for _, each := range replies {
		each.Round = round
		if at.users > 1 { // both would be of a pass that is shared with others
			each.PromptSpeed, each.Utilization = nil, nil
		}
		t.replies = append(t.replies, each)
	}
	if !e.loaded.Remote {
		t.observeMachine(e, strain, r.Monitor.Sample())
	}
	return nil
}

func (r *runner) send(e *entrant, at point) ([]reply, error) {
	if at.users == 1 {
		one, err := e.ask(r.ctx, e.backend, e.prompter.request(r.shape, at.depth))
		return []reply{one}, err
	}
	users := make([][]inference.Request, at.users)
	for user := range users {
		for range requestsPerUser {
			users[user] = append(users[user], e.prompter.request(r.shape, 0))
		}
	}
	switch backend := e.backend.(type) {
	case inference.Batcher:
		return e.batch(r.ctx, backend, users)
	case inference.Connector:
		return e.inParallel(r.ctx, backend, users)
	}
	return nil, errors.New("its engine serves only one user at a time")
}

func (e *entrant) batch(ctx context.Context, engine inference.Batcher, users [][]inference.Request) (replies []reply, err error) {
	served, err := engine.Serve(ctx, users)
	for _, s := range served {
		w := e.newWatch()
		for _, at := range s.Tokens {
			w.Token(inference.Token{At: at})
		}
		one := w.finish(inference.Timing{PromptTokens: &s.PromptTokens, CachedTokens: new(0)}, true)
		one.Began = result.Millis(s.Began)
		replies = append(replies, one)
	}
	return replies, err
}

func (e *entrant) inParallel(ctx context.Context, server inference.Connector, users [][]inference.Request) ([]reply, error) {
	group, ctx := errgroup.WithContext(ctx)
	byUser, began := make([][]reply, len(users)), time.Now()
	for user, requests := range users {
		connection := server.Connect()
		group.Go(func() error {
			for _, request := range requests {
				offset := time.Since(began)
				one, err := e.ask(ctx, connection, request)
				if err != nil {
					return err
				}
				one.Began = result.Millis(offset)
				byUser[user] = append(byUser[user], one)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(byUser...), err
}

func (e *entrant) ask(ctx context.Context, backend inference.Backend, request inference.Request) (reply, error) {
	w, began := e.newWatch(), time.Now()
	timing, err := backend.Generate(ctx, request, w)
	if err != nil {
		return reply{}, err
	}
	if len(w.stamps) == 0 { // a reply that was only its end-of-reply token
		w.Token(inference.Token{Chunk: true, At: time.Since(began)})
	}
	return w.finish(timing, request.Uncached), nil
}

// watch is the chat's own meter, with the time stamps kept.
type watch struct {
	*readout.Meter
	stamps []time.Duration
}

func (e *entrant) newWatch() *watch {
	w := &watch{Meter: readout.NewMeter(e.setup.Model)}
	w.Loaded(e.loaded, e.memories)
	return w
}

// Token implements inference.Observer.
func (w *watch) Token(token inference.Token) {
	w.stamps = append(w.stamps, token.At)
	w.Meter.Token(token)
}

// finish works out the figures. allNew says that no cache can have had more of
// the prompt than the start of its template.
func (w *watch) finish(timing inference.Timing, allNew bool) reply {
	w.Finish(timing)
	run := w.Read().Run
	one := reply{run: run, Sample: result.Sample{
		CachedTokens: run.CachedTokens, OutputTokens: run.OutputTokens, Speed: run.Speed, PromptSpeed: run.PromptSpeed, Utilization: run.Utilization(),
		FirstToken: result.Millis(w.stamps[0]), Latency: result.Millis(w.stamps[len(w.stamps)-1]),
	}}
	if run.PromptTokens != nil {
		one.PromptTokens = result.Count(*run.PromptTokens)
	}
	if one.PromptSpeed == nil && allNew && one.PromptTokens > 0 {
		took := timing.PromptTime
		if took == 0 {
			took = w.stamps[0]
		}
		if took > 0 {
			one.PromptSpeed, one.promptEstimated = new(float64(one.PromptTokens)/took.Seconds()), true
		}
	}
	if run.Gaps != nil && !run.Chunked {
		for i, at := range w.stamps[1:] {
			one.gaps = append(one.gaps, result.Millis((at - w.stamps[i]).Round(10*time.Microsecond)))
		}
	}
	return one
}
