package chat

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ollama/ollama/fs/ggml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tokgauge/internal/testkit"
)

func TestTokensAreCountedByTheVocabularyThatTheFileHasNow(t *testing.T) {
	s, folder := NewService(Deps{}), t.TempDir()
	for _, c := range []struct {
		file, token string
		changed     int64
		want        int
	}{{"a.gguf", "ab", 1, 3}, {"b.gguf", "ababa", 1, 2}, {"b.gguf", "ababab", 2, 1}, {"c.gguf", "x", 2, 6}} {
		path := filepath.Join(folder, c.file)
		testkit.WriteGGUF(t, path, ggml.KV{"general.architecture": "llama", "tokenizer.ggml.tokens": []string{c.token}})
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(c.changed, 0)))
		assert.Equal(t, c.want, s.counterFor(path).Count("ababab"), c)
	}
}
