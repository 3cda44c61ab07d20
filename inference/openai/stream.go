package openai

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"time"

	"tokgauge/inference"
	"tokgauge/internal/web"
)

var errCutOff = errors.New("the connection to the server ended in the middle of the reply; check that it is still running, then retry")

// frame is one server-sent event. Any part may be absent or null.
type frame struct {
	Error   *json.RawMessage
	Choices []struct {
		Delta struct {
			Content          string
			ReasoningContent string `json:"reasoning_content"`
			Reasoning        string
		}
		FinishReason string `json:"finish_reason"`
	}
	Usage *struct {
		Prompt     *int `json:"prompt_tokens"`
		Completion *int `json:"completion_tokens"`
		Details    struct {
			Cached *int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
	// Timings are llama-server's. Its prompt count leaves cached tokens out.
	Timings *struct {
		Cached      *int    `json:"cache_n"`
		Prompt      int     `json:"prompt_n"`
		PromptMS    float64 `json:"prompt_ms"`
		Predicted   *int    `json:"predicted_n"`
		PredictedMS float64 `json:"predicted_ms"`
	}
}

// stream turns a response into stamped chunks.
type stream struct {
	server   *Server
	observer inference.Observer
	began    time.Time

	chunks       int
	finishReason string
	finishedAt   time.Duration
	timing       inference.Timing
}

func (s *stream) read(body io.Reader) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, web.MaxLineBytes)
	for lines.Scan() {
		at := time.Since(s.began)
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimSpace(value); {
		case string(field) == "error":
			return s.server.reported(value)
		case bytes.HasPrefix(line, []byte(`{"error"`)):
			return s.server.reported(line)
		case string(field) != "data" || len(value) == 0: // comments and event names
		case string(value) == "[DONE]":
			return s.end()
		default:
			if err := s.receive(value, at); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return web.ErrLongLine
	}
	return s.end()
}

func (s *stream) receive(data []byte, at time.Duration) error {
	var f frame
	if json.Unmarshal(data, &f) != nil {
		return errCutOff
	}
	if f.Error != nil {
		return s.server.reported(*f.Error)
	}
	emit := func(text string, reasoning bool) {
		if text != "" {
			s.chunks++
			s.observer.Token(inference.Token{Piece: []byte(text), Reasoning: reasoning, Chunk: true, At: at})
		}
	}
	for _, choice := range f.Choices {
		emit(cmp.Or(choice.Delta.ReasoningContent, choice.Delta.Reasoning), true) // vLLM sends both
		emit(choice.Delta.Content, false)
		if choice.FinishReason != "" {
			s.finishReason, s.finishedAt = choice.FinishReason, at
		}
	}
	t := &s.timing
	if usage := f.Usage; usage != nil {
		t.PromptTokens, t.OutputTokens = cmp.Or(counted(usage.Prompt), t.PromptTokens), cmp.Or(counted(usage.Completion), t.OutputTokens)
		t.CachedTokens = cmp.Or(usage.Details.Cached, t.CachedTokens)
	}
	if timings := f.Timings; timings != nil {
		if timings.Cached != nil {
			t.PromptTokens, t.CachedTokens = new(*timings.Cached+timings.Prompt), timings.Cached
		}
		t.OutputTokens = cmp.Or(t.OutputTokens, counted(timings.Predicted))
		t.PromptTime = time.Duration(timings.PromptMS * float64(time.Millisecond))
		t.OutputTime = time.Duration(timings.PredictedMS * float64(time.Millisecond))
	}
	return nil
}

// counted treats the zero that some servers send for "not counted" as unknown.
func counted(count *int) *int {
	if count == nil || *count <= 0 {
		return nil
	}
	return count
}

func (s *stream) end() error {
	if s.finishReason == "" {
		return errCutOff
	}
	s.timing.Truncated = s.finishReason == "length"
	// The count includes the end-of-reply token, which the finishing frame stands for.
	if count := s.timing.OutputTokens; !s.timing.Truncated && s.chunks > 0 && count != nil && *count > s.chunks {
		s.observer.Token(inference.Token{Chunk: true, At: s.finishedAt})
	}
	return nil
}
