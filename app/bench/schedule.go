package bench

import (
	"cmp"
	"time"

	"tokgauge/app/job"
)

// shape is the length of every request of a benchmark, and how often it is repeated.
type shape struct{ prompt, output, repeats int }

// shapes run from llama-bench's usual lengths down to those for very slow models.
var shapes = []shape{{prompt: 512, output: 128}, {prompt: 256, output: 64}, {prompt: 128, output: 32}, {prompt: 64, output: 16}}

const (
	// budget is the time for one model; depths or users double it.
	budget = time.Minute
	// Five repeats are the fewest that give a 90% interval.
	fewestRepeats, wantedRepeats, mostRepeats = 3, 5, 9
	// requestsPerUser makes requests leave and join while others run.
	requestsPerUser = 2
)

// rates are a model's rough speeds in tok/s, from its warm-up.
type rates struct{ prompt, output float64 }

func (r rates) reading(tokens int) time.Duration { return seconds(float64(tokens) / r.prompt) }

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }

// round estimates one round at a point. Each further user in a batch is taken
// to cost a third of the first, and the cost of a token to double by 4,096 of depth.
func (r rates) round(s shape, at point) time.Duration {
	reading, writing := float64(s.prompt)/r.prompt, float64(s.output)/r.output
	if users := float64(at.users); users > 1 {
		return seconds(requestsPerUser * (users*reading + (users+2)/3*writing))
	}
	return seconds((reading + writing) * (1 + float64(at.depth)/4096))
}

// total estimates all the timing of one model.
func (r rates) total(s shape, phases []phase) (total time.Duration) {
	for _, ph := range phases {
		depth := 0
		for _, set := range ph.sets {
			total, depth = total+r.reading(set[0].depth-depth), set[0].depth
			for _, at := range set {
				total += time.Duration(s.repeats) * r.round(s, at)
			}
		}
	}
	return total
}

// fit picks the longest requests that the context holds and the budget allows
// for the slowest model, and then as many repeats as it allows.
func (p Plan) fit(slowest rates, contextTokens int) (s shape) {
	phases, allowed := p.phases(), budget
	if len(above(0, p.Depths))+len(above(1, p.Users)) > 0 {
		allowed *= 2
	}
	for _, candidate := range shapes {
		s = shape{cmp.Or(p.PromptTokens, candidate.prompt), cmp.Or(p.OutputTokens, candidate.output), cmp.Or(p.Repeats, wantedRepeats)}
		if slowest.total(s, phases) <= allowed && (contextTokens == 0 || s.prompt+s.output+contextSlack <= contextTokens) {
			break
		}
	}
	if p.Repeats == 0 {
		for s.repeats = mostRepeats; s.repeats > fewestRepeats && slowest.total(s, phases) > allowed; {
			s.repeats--
		}
	}
	return s
}

// schedule tells how far a benchmark is. Its estimates of the steps only weigh
// them; the time left goes by how long those that are done really took.
type schedule struct {
	report        func(job.Progress)
	planned, done time.Duration
	began         time.Time
	elapsed       time.Duration
}

func (s *schedule) start(planned time.Duration) { s.planned, s.began = planned, time.Now() }

func (s *schedule) announce(stage string) {
	const steps = 1000
	progress := job.Progress{Stage: stage}
	if s.planned > 0 {
		// Assuming some work done at the estimated pace keeps the first steps from swinging it.
		pace := float64(s.elapsed+budget/10) / float64(s.done+budget/10)
		progress.Done, progress.Total = int64(steps*min(s.done, s.planned)/s.planned), steps
		progress.Left = max(time.Duration(float64(s.planned-s.done)*pace), time.Second)
	}
	s.report(progress)
}

func (s *schedule) finish(estimate time.Duration) {
	s.done, s.elapsed = s.done+estimate, time.Since(s.began)
}
