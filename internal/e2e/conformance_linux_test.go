package e2e

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tokgauge/app/readout"
	"tokgauge/inference/gguf"
	"tokgauge/internal/testkit"
)

// conformant is the starter on one engine, with what sets that engine apart.
type conformant struct {
	env []string
	// model is its name and any flags that reach it.
	model []string
	// isLocal engines get this machine's gauges, and loads ones tell a load's time.
	isLocal, loads bool
	// countsCache is set if it always says how much of a prompt it reused.
	countsCache bool
}

// conformanceContext is short, so that it fills quickly.
const conformanceContext = "256"

// briefQuestion gets one sentence, in which no token is so near a tie that rounding could change it.
const briefQuestion = "Name the capital of France."

var conformants = map[string]func(t *testing.T, file string) conformant{
	"bundled": func(_ *testing.T, file string) conformant {
		return conformant{model: []string{"bundled:" + file, "--ctx", conformanceContext}, isLocal: true, loads: true, countsCache: true}
	},
	"llama.cpp": func(t *testing.T, file string) conformant {
		return conformant{env: []string{llamaServerOnPath(t)}, model: []string{"llama-server:" + file, "--ctx", conformanceContext}, isLocal: true, loads: true, countsCache: true}
	},
	"Ollama": func(t *testing.T, file string) conformant {
		host := startOllama(t, map[string]string{"starter": file})
		return conformant{env: []string{host}, model: []string{"ollama:starter", "--ctx", conformanceContext}, isLocal: true, loads: true}
	},
	"the user's llama-server": func(t *testing.T, file string) conformant {
		address := startLlamaServer(t, file, "--ctx-size", conformanceContext)
		return conformant{env: []string{"TOKGAUGE_API_KEY=" + serverKey}, model: []string{"openai:remote", "--server", address}, isLocal: true, countsCache: true}
	},
	"OpenAI-style": func(t *testing.T, file string) conformant {
		return disguisedServer(t, file, conformanceContext)
	},
}

func disguisedServer(t *testing.T, file, context string) conformant {
	address := disguise(t, startLlamaServer(t, file, "--ctx-size", context))
	return conformant{env: []string{"TOKGAUGE_API_KEY=" + serverKey}, model: []string{"openai:remote", "--server", address}, countsCache: true}
}

func llamaServerOnPath(tb testing.TB) string { return "PATH=" + filepath.Dir(testkit.LlamaServer(tb)) }

func (c conformant) chat(args ...string) []string {
	return slices.Concat([]string{"chat"}, c.model, args)
}

// TestEveryEngineConforms holds each engine to the same behaviour, through the program.
func TestEveryEngineConforms(t *testing.T) {
	t.Parallel()
	for name, start := range conformants {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			engine := start(t, smallStarter(t))
			for _, check := range []struct {
				name string
				run  func(*testing.T, *user, conformant)
			}{
				{"answers with every figure", answersWithEveryFigure}, // first, as it loads the model
				{"repeats a reply by its seed, up to the limit", repeatsBySeed},
				{"ends before a stop string", endsBeforeAStopString},
				{"reuses earlier turns, and drops them when full", reusesAndDropsTurns},
				{"refuses a question longer than the context", refusesALongQuestion},
				{"keeps a stopped reply", keepsAStoppedReply},
			} {
				t.Run(check.name, func(t *testing.T) { check.run(t, newUser(t).with(engine.env...), engine) })
			}
		})
	}
}

func answersWithEveryFigure(t *testing.T, u *user, engine conformant) {
	reply := u.json(engine.chat(briefQuestion, "--temperature", "0", "--repeat-penalty", "1", "--max-tokens", "60")...)
	assert.Contains(t, reply["text"], "Paris")
	assert.Equal(t, []any{"complete", "", 36.0}, []any{reply["status"], reply["reasoning"], reply["prompt_tokens"]})
	for _, figure := range []string{"ttft_ms", "tokens_per_second", "prompt_tokens_per_second", "words_per_second", "token_gap_p99_ms"} {
		assert.Positive(t, reply.number(figure), figure)
		assert.NotContains(t, reply["estimated"], figure)
	}
	assert.Equal(t, engine.loads, reply["load_ms"] != nil)
	_, thread := u.saved()
	assert.Equal(t, reply["text"], thread[1].Text)
	if !engine.isLocal {
		assertNoLocalGauges(t, reply)
		return
	}
	header, err := gguf.Read(smallStarter(t))
	require.NoError(t, err)
	assert.InEpsilon(t, header.Footprint.ActiveBytes, reply.number("bytes_per_token"), 0.02, "with a little cache")
	ram := reply.item("memories", 0)
	assert.Equal(t, []any{"RAM", 1.0}, []any{ram["name"], ram["share"]})
	used := reply.number("bytes_per_token") * reply.number("forward_passes_per_second")
	assert.InEpsilon(t, used/(ram.number("peak_bandwidth_gbps")*1e9), reply.number("bandwidth_utilization"), 1e-6)
	assert.Positive(t, reply.number("memory_used_bytes"))
}

func repeatsBySeed(t *testing.T, u *user, engine conformant) {
	story := func(seed string) fields {
		return u.json(engine.chat(storyRequest, "--temperature", "1.5", "--seed", seed, "--max-tokens", "8", "--no-save")...)
	}
	other, first := story("2"), story("1") // a server then has the same in its cache for each of the two
	assert.Equal(t, []any{"length", 8.0}, []any{first["status"], first["output_tokens"]})
	assert.Equal(t, first["text"], story("1")["text"])
	assert.NotEqual(t, first["text"], other["text"])
	_, thread := u.saved()
	assert.Empty(t, thread)
}

func endsBeforeAStopString(t *testing.T, u *user, engine conformant) {
	reply := u.json(engine.chat(capitalQuestion, "--temperature", "0", "--repeat-penalty", "1", "--stop", "never said", "--stop", "l of Fr")...)
	assert.Equal(t, []any{"complete", "The capita"}, []any{reply["status"], reply["text"]})
}

func reusesAndDropsTurns(t *testing.T, u *user, engine conformant) {
	long := "Here is a number: " + strings.Repeat("7", 90) + "\n"
	got := u.run(briefQuestion+"\nName the capital of Italy.\n"+long+long, engine.chat("-i", "--temperature", "0", "--repeat-penalty", "1", "--max-tokens", "10")...)
	require.Zero(t, got.status, got.stderr)
	_, thread := u.saved()
	require.Len(t, thread, 8)
	first, second, last := thread[1].Run, thread[3].Run, thread[7].Run
	assert.Contains(t, thread[3].Text, "Rome")
	assert.Nil(t, second.LoadTime, "the model stays loaded")
	if engine.countsCache || second.CachedTokens != nil {
		assert.Equal(t, *first.ContextUsed()-1, *second.CachedTokens, "all but the last token, which was never fed back")
	} else {
		assert.Nil(t, second.PromptSpeed, "it is unknown how much was read")
	}
	assert.Contains(t, got.stderr, "The chat outgrew the context")
	assert.Positive(t, last.DroppedTurns)
	assert.LessOrEqual(t, *last.PromptTokens, 256-10)
	assert.NotEmpty(t, thread[7].Text)
}

func refusesALongQuestion(t *testing.T, u *user, engine conformant) {
	got := u.run(strings.Repeat("7", 600), engine.chat()...)
	assert.Equal(t, 1, got.status)
	remedy := "shorten the message"
	if !engine.loads {
		remedy = "send less, as the context is set on the model's server"
	}
	assert.Regexp(t, `context (holds|of) 256.*; `+remedy, got.stderr)
}

func keepsAStoppedReply(t *testing.T, u *user, engine conformant) {
	command := u.command(engine.chat(storyRequest, "--temperature", "0", "--repeat-penalty", "1")...)
	pipe, err := command.StdoutPipe()
	require.NoError(t, err)
	background(t, command)
	stdout := bufio.NewReader(pipe)
	_, err = stdout.Peek(1) // the context is so short that the reply may end within a second
	require.NoError(t, err)
	require.NoError(t, command.Process.Signal(os.Interrupt))
	printed, err := io.ReadAll(stdout)
	require.NoError(t, err)
	_ = command.Wait()
	assert.Equal(t, 130, command.ProcessState.ExitCode())
	_, thread := u.saved()
	assert.Equal(t, []any{readout.Stopped, strings.TrimSpace(string(printed))}, []any{thread[1].Run.Status, strings.TrimSpace(thread[1].Text)})
	u.awaitNoProcess()
}
