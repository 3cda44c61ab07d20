package chat

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"tokgauge/app/fit"
	"tokgauge/app/readout"
	"tokgauge/app/store"
	"tokgauge/inference"
	"tokgauge/internal/units"
)

// Preview is what a question is expected to cost. Its counts are estimates.
type Preview struct {
	// Tokens are those of the question with its texts, and FileTokens those of each attachment: 0 for an image.
	Tokens     int
	FileTokens []int
	// Wait is the time to the first token, with the model loaded and any images left out; nil if unknown.
	Wait *time.Duration
	// ContextTokens is 0 if unknown.
	ContextTokens int
	// Problem is why the model cannot take the images, or nil.
	Problem error

	images, systemTokens int
	// leastTokens is what the system prompt and the question hardly fall below.
	leastTokens int
	// imageTime is for each image; 0 if unknown.
	imageTime time.Duration
	// projectorBytes must be downloaded first.
	projectorBytes int64
	preflight      fit.PreflightResult
}

// Preview loads no model, but may take seconds. depth is the tokens that the chat has so far.
func (s *Service) Preview(ctx context.Context, chat store.Chat, depth int, question store.Message) Preview {
	counter := s.counterFor(chat.Model)
	p := Preview{
		Tokens: counter.Count(withDocuments(question.Text, question.Attachments)),
		images: len(imagesIn(question.Attachments)), systemTokens: counter.Count(chat.Options.System),
	}
	p.leastTokens = counter.AtLeast(p.systemTokens + p.Tokens)
	for _, file := range question.Attachments {
		p.FileTokens = append(p.FileTokens, counter.Count(file.Text))
	}
	load := chat.Options.Load
	if p.images > 0 {
		projector, err := s.findProjector(ctx, chat.Model, load)
		p.Problem, load.Projector = err, projector.Path
		if projector.Path == "" {
			p.projectorBytes = projector.SizeBytes
		}
	}
	p.preflight = s.Fit.Preflight(ctx, chat.Model, load)
	p.ContextTokens = s.contextFor(chat.Model, p.preflight)
	unread := p.Tokens
	if depth == 0 {
		unread += p.systemTokens
	}
	runs, _ := s.Store.RecentRuns(s.nameOf(chat.Model)) // without them less is known
	p.Wait = waitByRuns(runs, unread)
	if predicted := p.preflight.FirstToken(depth, unread); predicted != nil {
		p.Wait = &predicted.Value
	}
	p.imageTime = imageTimeIn(runs)
	return p
}

// waitByRuns goes by the longest prompt that the model has read lately, as a short one says least about its pace.
func waitByRuns(runs []readout.Run, tokens int) (wait *time.Duration) {
	longest := 0
	for _, run := range runs {
		if run.PromptSpeed == nil || run.PromptTokens == nil || run.CachedTokens == nil {
			continue
		}
		if read := *run.PromptTokens - *run.CachedTokens; read > longest {
			longest = read
			wait = new(time.Duration(float64(tokens) / *run.PromptSpeed * float64(time.Second)))
		}
	}
	return wait
}

// imageTimeIn is what an image last took, or 0.
func imageTimeIn(runs []readout.Run) time.Duration {
	for _, run := range runs {
		if run.ImageTime != nil && run.Images > 0 {
			return *run.ImageTime / time.Duration(run.Images)
		}
	}
	return 0
}

// TooLong reports whether the question is expected not to fit the context.
func (p Preview) TooLong() bool {
	return p.ContextTokens > 0 && p.systemTokens+p.Tokens >= p.ContextTokens
}

// SurelyTooLong reports whether that holds whatever the estimate's error.
func (p Preview) SurelyTooLong() bool { return p.TooLong() && p.leastTokens >= p.ContextTokens }

// LargerContext is one that holds the question, or else why there is none. overflow, if any, is how an engine refused it.
func (p Preview) LargerContext(overflow *inference.OverflowError) (int, error) {
	refused := cmp.Or(overflow, &inference.OverflowError{})
	return p.preflight.ContextFor(max(p.systemTokens+p.Tokens, refused.PromptTokens, refused.ContextTokens))
}

// Summary is such as "≈3,200 tokens · first token in ≈12 s".
func (p Preview) Summary() string {
	var parts []string
	if p.Tokens > 0 {
		parts = append(parts, readout.EstimateMark+units.Plural(p.Tokens, "token"))
	}
	if p.images > 0 {
		parts = append(parts, units.Plural(p.images, "image"))
	}
	switch {
	case p.images > 0 && (p.imageTime == 0 || p.Wait == nil):
		parts = append(parts, "the wait for an image is unknown until this model has been timed on one")
	case p.Wait == nil:
		parts = append(parts, "the wait is unknown until this model has been timed")
	default:
		parts = append(parts, "first token in "+readout.EstimateMark+units.RoughWait(*p.Wait+time.Duration(p.images)*p.imageTime))
	}
	if p.projectorBytes > 0 {
		parts = append(parts, fmt.Sprintf("the model's projector (%s) is downloaded first", units.Size(p.projectorBytes)))
	}
	return strings.Join(parts, " · ")
}

// checkLength refuses, before the model loads, a question that is sure not to fit. The engine judges a close case.
func (g *generation) checkLength(contextTokens int) error {
	text := g.options.System + g.question().question
	if contextTokens == 0 || len(text) < contextTokens { // a token has at least a byte
		return nil
	}
	counter := g.service.counterFor(g.model)
	tokens := counter.Count(text)
	if counter.AtLeast(tokens) < contextTokens {
		return nil
	}
	return &inference.OverflowError{PromptTokens: tokens, ContextTokens: contextTokens, Estimated: true}
}
