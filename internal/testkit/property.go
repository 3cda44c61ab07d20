package testkit

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// CheckSeeded tries a property on the same cases in every run, unless -rapid.seed picks others.
func CheckSeeded(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // it takes any number
	}
	rapid.Check(t, property)
}

// DrawText joins some of the words.
func DrawText(t *rapid.T, words []string) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 1, 60).Draw(t, "words"), "")
}

// DrawChunks cuts a text anywhere, inside characters too.
func DrawChunks(t *rapid.T, text string) (chunks []string) {
	for text != "" {
		length := rapid.IntRange(1, len(text)).Draw(t, "length")
		chunks, text = append(chunks, text[:length]), text[length:]
	}
	return chunks
}
