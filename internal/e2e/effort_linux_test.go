package e2e

import (
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/ollama/ollama/fs/ggml"
	"github.com/stretchr/testify/assert"

	"tokgauge/internal/testkit"
	"tokgauge/internal/testkit/models"
)

// harmonyModelfile has the tags by which Ollama knows gpt-oss's format.
const harmonyModelfile = `FROM %s
TEMPLATE """<|start|>system<|message|>Reasoning: {{ .ThinkLevel }}<|end|>
{{- range .Messages }}<|start|>{{ .Role }}<|message|>{{ .Content }}<|end|>{{ end }}<|start|>assistant"""
`

// letterTokenizer is a byte-level BPE in which each ASCII character of a prompt is a token. Its other
// tokens each begin an answer in gpt-oss's format, and lie on both sides, so that one of them wins a tie.
func letterTokenizer(size int) ggml.KV {
	const normal, control, firstLetter = 1, 3, 512
	tokens, kinds := make([]string, size), slices.Repeat([]int32{normal}, size)
	for id := range tokens {
		tokens[id] = "<|channel|>final<|message|>" + strconv.Itoa(id)
	}
	letters := []string{"<|endoftext|>", "Ġ", "Ċ", "~~"}
	for letter := '!'; letter <= '~'; letter++ {
		letters = append(letters, string(letter))
	}
	copy(tokens[firstLetter:], letters)
	kinds[firstLetter] = control
	return ggml.KV{
		"tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "gpt-4o", "tokenizer.ggml.tokens": tokens, "tokenizer.ggml.token_type": kinds,
		"tokenizer.ggml.merges": []string{"~ ~"}, "tokenizer.ggml.bos_token_id": uint32(firstLetter), "tokenizer.ggml.eos_token_id": uint32(firstLetter),
	}
}

// spellingGPTOSS has gpt-oss's published template, so its prompt is as much longer as the name of its effort is. Its weights are zeros.
func spellingGPTOSS(tb testing.TB) string {
	header := letterTokenizer(models.NarrowVocabulary)
	header["tokenizer.chat_template"] = string(testkit.Content(tb, filepath.Join(root, "build/tools/jinja2/trl/chat_templates/gptoss.jinja")))
	return models.NarrowGPTOSS().WriteWith(tb, header)
}

func TestAnEffortReachesThePromptOnEveryEngine(t *testing.T) {
	t.Parallel()
	const context = "1024"
	engines := thinkingEngines(harmonyModelfile)
	engines["OpenAI-style"] = func(t *testing.T, file string) conformant { return disguisedServer(t, file, context) }
	for name, start := range engines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			engine := start(t, spellingGPTOSS(t))
			u := newUser(t).with(engine.env...)
			promptTokens := func(effort string) float64 {
				return u.json(engine.chat("Hi", "--think", effort, "--ctx", context, "--temperature", "0", "--max-tokens", "1")...).number("prompt_tokens")
			}
			low := promptTokens("low")
			for _, effort := range []string{"medium", "high"} {
				assert.EqualValues(t, len(effort)-len("low"), promptTokens(effort)-low, effort)
			}
		})
	}
}
