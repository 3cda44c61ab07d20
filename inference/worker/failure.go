package worker

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
)

// logTail keeps the end of the engine's log, for error messages.
type logTail struct {
	mu   sync.Mutex
	text []byte
	// guessedTokenizer outlasts the tail, as the engine says so early in a long log.
	guessedTokenizer bool
}

func (t *logTail) Write(p []byte) (int, error) {
	const limit = 32 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.guessedTokenizer = t.guessedTokenizer || bytes.Contains(t.text, []byte("pre-tokenizer type, using"))
	t.text = t.text[max(len(t.text)-limit, 0):]
	return len(p), nil
}

// warnings are what the log shows to be wrong with a model that did load.
func (t *logTail) warnings() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.guessedTokenizer {
		return nil
	}
	return []string{"The bundled engine does not know how this model splits text, so replies may be poor; a recent Ollama may run it better."}
}

func (t *logTail) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = nil
}

func (t *logTail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

// failure is a command that the engine refused or died of.
type failure struct {
	log      string
	reported string           // what the engine said, if it lived
	exit     *os.ProcessState // how it ended, if it died
}

var (
	unknownArchitecture = regexp.MustCompile(`unknown model architecture: '([^']*)'`)
	outOfMemory         = regexp.MustCompile(`failed to allocate|unable to allocate|insufficient memory|bad_alloc|[Cc]annot allocate memory|out of memory`)
	loggedCause         = regexp.MustCompile(`(?m)(?:error loading model|failed to initialize the context|failed to quantize|what\(\)): +(.+)$|(GGML_ASSERT.+)$`)
)

func (f *failure) Error() string {
	if match := loggedCause.FindStringSubmatch(f.log); match != nil {
		return strings.TrimSpace(match[1] + match[2])
	}
	return cmp.Or(f.reported, f.exit.String())
}

// explain turns an engine failure into one sentence with the cause and what
// to do. doing completes "while …". Other errors pass through.
func explain(err error, doing string) error {
	f, ok := errors.AsType[*failure](err)
	if !ok {
		return err
	}
	if match := unknownArchitecture.FindStringSubmatch(f.log); match != nil {
		return fmt.Errorf("the bundled engine does not know this model's architecture %q; run the model through a recent Ollama instead", match[1])
	}
	switch {
	case outOfMemory.MatchString(f.log):
		return fmt.Errorf("the engine ran out of memory while %s; close other programs, lower the context size or pick a smaller model", doing)
	case f.exit == nil:
		return fmt.Errorf("the engine failed while %s (%w); the file may be damaged or too new, so download it again or run it through Ollama", doing, f)
	case strings.Contains(f.exit.String(), "killed"):
		return fmt.Errorf("the engine was killed while %s, which usually means too little memory; close other programs or pick a smaller model, then retry", doing)
	}
	return fmt.Errorf("the engine crashed while %s (%w); retry, or pick another model", doing, f)
}
