package worker

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"tokgauge/internal/testkit"
)

func TestTheArchitecturesAreThoseOfTheBundledSource(t *testing.T) {
	source := testkit.Content(t, testkit.ModuleDir(t, "github.com/ollama/ollama")+"/llama/llama.cpp/src/llama-arch.cpp")
	var known []string
	for _, match := range regexp.MustCompile(`\{ LLM_ARCH_\w+, +"([^"(]+)"`).FindAllSubmatch(source, -1) {
		known = append(known, string(match[1]))
	}
	assert.ElementsMatch(t, known, architectures)
}
