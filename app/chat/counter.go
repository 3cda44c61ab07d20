package chat

import (
	"os"
	"time"

	"tokgauge/app/internal/tokencount"
	"tokgauge/inference"
	"tokgauge/inference/gguf"
)

// fileCounter counts tokens by the vocabulary of a file as it was when last changed.
type fileCounter struct {
	tokencount.Counter
	path    string
	changed time.Time
}

// counterFor has only a file's vocabulary. It keeps the last, as a draft is counted again at each change to it.
func (s *Service) counterFor(model string) tokencount.Counter {
	ref := inference.ParseRef(model)
	if ref.IsServed() {
		return tokencount.Counter{}
	}
	file, err := os.Stat(ref.Model)
	if err != nil { // loading says what is wrong
		return tokencount.Counter{}
	}
	if last := s.counter.Load(); last != nil && last.path == ref.Model && last.changed.Equal(file.ModTime()) {
		return last.Counter
	}
	facts := gguf.ReadChatFacts(ref.Model, true)
	counter := tokencount.New(facts.Vocabulary, facts.ByteLevel)
	if len(facts.Vocabulary) > 0 { // a file that could not be read is tried again
		s.counter.Store(&fileCounter{Counter: counter, path: ref.Model, changed: file.ModTime()})
	}
	return counter
}
