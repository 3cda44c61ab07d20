package e2e

import (
	"io"
	"maps"
	"os"
	"testing"

	"github.com/ollama/ollama/fs/ggml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tokgauge/internal/testkit"
)

// These templates open a thought, or close an empty one, as Qwen's do.
const (
	thinkingTemplate = `{%- for message in messages %}<|im_start|>{{ message.role }}
{% if message.reasoning_content %}{{ '<think>\n' + message.reasoning_content + '\n</think>\n\n' }}{% endif %}{{ message.content }}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% if enable_thinking is defined and not enable_thinking %}{{ '<think>\n\n</think>\n\n' }}{% else %}{{ '<think>\n' }}{% endif %}
{%- endif %}`
	thinkingModelfile = `FROM %s
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
<think>
{{ if not .Think }}
</think>

{{ end }}"""
`
)

// withHeader is a copy of a model with some of its header's entries set.
func withHeader(tb testing.TB, source, name string, entries ggml.KV) string {
	return kept(tb, name, func(path string) {
		file, err := os.Open(source)
		require.NoError(tb, err)
		defer file.Close()
		decoded, err := ggml.Decode(file, -1)
		require.NoError(tb, err)
		header := decoded.KV()
		delete(header, "general.parameter_count")
		maps.Copy(header, entries)
		tensors := decoded.Tensors()
		for _, tensor := range tensors.Items() {
			tensor.WriterTo = section{io.NewSectionReader(file, int64(tensors.Offset+tensor.Offset), int64(tensor.Size()))}
		}
		testkit.WriteGGUF(tb, path, header, tensors.Items()...)
	})
}

type section struct{ io.Reader }

func (s section) WriteTo(out io.Writer) (int64, error) { return io.Copy(out, s.Reader) }

// thinkingStarter was never taught to end a thought, so all that it writes within one is reasoning.
func thinkingStarter(tb testing.TB) string {
	return withHeader(tb, smallStarter(tb), "thinking-starter-Q8_0.gguf", ggml.KV{"tokenizer.chat_template": thinkingTemplate})
}

// thinkingEngines give Ollama the template of a Modelfile, as it does not read the file's.
func thinkingEngines(modelfile string) map[string]func(*testing.T, string) conformant {
	engines := maps.Clone(conformants)
	delete(engines, "the user's llama-server") // the other two ways to that server cover it
	engines["Ollama"] = func(t *testing.T, file string) conformant {
		host := startOllamaWith(t, installed(t, "ollama"), modelfile, map[string]string{"thinker": file})
		return conformant{env: []string{host}, model: []string{"ollama:thinker", "--ctx", conformanceContext}}
	}
	return engines
}

func TestThinkingIsSwitchedAndTimedOnEveryEngine(t *testing.T) {
	t.Parallel()
	for name, start := range thinkingEngines(thinkingModelfile) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			engine := start(t, thinkingStarter(t))
			u := newUser(t).with(engine.env...)
			ask := func(thinking string) fields {
				return u.json(engine.chat(capitalQuestion, "--think", thinking, "--temperature", "0", "--max-tokens", "5")...)
			}
			on, off := ask("on"), ask("off")
			assert.NotEmpty(t, on["reasoning"])
			assert.Empty(t, on["text"])
			assert.NotNil(t, on["thinking_ms"])
			assert.Empty(t, off["reasoning"])
			assert.NotEmpty(t, off["text"])
			assert.Nil(t, off["thinking_ms"])
		})
	}
}
