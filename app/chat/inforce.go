package chat

import (
	"context"

	"tokgauge/app/fit"
	"tokgauge/inference"
	"tokgauge/inference/gguf"
)

// InForce is what holds for a model where a chat's options leave it open.
type InForce struct {
	inference.Profile
	// ContextTokens is 0 if only the model's server knows.
	ContextTokens int
}

// InForce loads no model, but may take seconds.
func (s *Service) InForce(ctx context.Context, model string, load inference.LoadOptions) InForce {
	preflight := s.Fit.Preflight(ctx, model, load)
	return InForce{Profile: s.profile(ctx, model, preflight.Choice.Engine.ID), ContextTokens: s.contextFor(model, preflight)}
}

// profile takes the engine that a file will run on.
func (s *Service) profile(ctx context.Context, model string, engine inference.EngineID) inference.Profile {
	ref := inference.ParseRef(model)
	if !ref.IsServed() {
		facts := gguf.ReadChatFacts(ref.Model, false)
		return inference.Profile{Recommended: recommendedIn(facts), Usual: inference.UsualSampling(engine), Thinking: inference.ThinkingOf(facts.Template)}
	}
	backend, _ := s.backendOf(ctx, model) // nil once ctx has ended
	if profiler, tells := backend.(inference.Profiler); tells {
		return profiler.Profile(ctx)
	}
	return inference.Profile{Thinking: inference.AllThinking()}
}

// recommendedIn passes over a value that a user could not set.
func recommendedIn(facts gguf.ChatFacts) inference.Sampling {
	value := func(name string, low, high float64) *float64 {
		number, stated := facts.Sampling[name]
		if !stated || within(name, &number, low, high) != nil {
			return nil
		}
		return &number
	}
	sampling := inference.Sampling{
		Temperature: value("temp", 0, highestTemperature), TopP: value("top_p", 0, 1), MinP: value("min_p", 0, 1),
		RepeatPenalty: value("penalty_repeat", lowestPenalty, highestPenalty),
	}
	if topK := value("top_k", -1, highestTopK); topK != nil {
		sampling.TopK = new(max(int(*topK), 0)) // both mean all
	}
	return sampling
}

// chosenContext is one that TokGauge chose for a model, with the options that left it open.
type chosenContext struct {
	model  string
	load   inference.LoadOptions
	tokens int
}

// contextFor keeps a loaded model's context, which would otherwise follow the free memory and reload it.
func (s *Service) contextFor(model string, preflight fit.PreflightResult) int {
	last := s.chosenContext.Load()
	if last != nil && last.model == model && last.load == withoutEngine(preflight.Options) && s.LoadedModel() == model {
		return last.tokens
	}
	return preflight.ChatContext()
}

// withoutEngine makes options compare equal before and after the engine is chosen.
func withoutEngine(load inference.LoadOptions) inference.LoadOptions {
	load.Engine, load.NoDrafts = inference.AnyEngine, false
	return load
}
