package e2e

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tokgauge/app/readout"
	"tokgauge/internal/testkit"
)

// rounds is how many measurements stand behind each median.
const rounds = 9

// report gives the median of the values, with the lowest and the highest.
func report(b *testing.B, unit string, values []float64) {
	slices.Sort(values)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(values[len(values)/2], unit)
	b.ReportMetric(values[0], unit+"-min")
	b.ReportMetric(values[len(values)-1], unit+"-max")
}

// interleave reports ours over theirs, round by round after a warm-up, and
// swaps which goes first so that drift favours neither.
func interleave(b *testing.B, ours, theirs func() float64) {
	ours()
	theirs()
	var ratios, speeds []float64
	for round := range rounds {
		var our, their float64
		if round%2 == 0 {
			our, their = ours(), theirs()
		} else {
			their, our = theirs(), ours()
		}
		ratios, speeds = append(ratios, our/their), append(speeds, our)
	}
	report(b, "ratio", ratios)
	slices.Sort(speeds)
	b.ReportMetric(speeds[rounds/2], "tok/s")
}

// BenchmarkAccuracy compares our tok/s with the rate at which a server sent.
// Target: within 2%.
func BenchmarkAccuracy(b *testing.B) {
	for _, speed := range []int{20, 100, 500} {
		b.Run(fmt.Sprint(speed), func(b *testing.B) {
			sent := make(chan float64, 1)
			server := testkit.StartOllama(b, func(s testkit.Stream) {
				tokens := 2*speed + 1
				time.Sleep(300 * time.Millisecond) // the prompt, which must not count
				first := time.Now()
				for i := range tokens {
					time.Sleep(time.Until(first.Add(time.Duration(i) * time.Second / time.Duration(speed))))
					s.Say("word ")
				}
				sent <- float64(tokens-1) / time.Since(first).Seconds()
				s.Done(fmt.Sprintf(`"done_reason":"length","eval_count":%d`, tokens))
			})
			u := newUser(b).with("OLLAMA_HOST=" + server.URL)
			var deviations []float64
			for range rounds {
				measured := u.json("chat", testkit.ScriptedModel, "Hi").number("tokens_per_second")
				deviations = append(deviations, 100*math.Abs(measured/<-sent-1))
			}
			report(b, "%error", deviations)
		})
	}
}

// generate is the speed of a reply of exactly that many tokens, on the command line.
func (u *user) generate(model string, tokens int) float64 {
	reply := u.json("chat", model, storyRequest, "--no-save", "--temperature", "0", "--max-tokens", strconv.Itoa(tokens),
		"--repeat-penalty", "1.1", "--threads", strconv.Itoa(bundled().Threads), "--ctx", "4096")
	require.EqualValues(u.tb, tokens, reply["output_tokens"])
	return reply.number("tokens_per_second")
}

// BenchmarkStop times a stop in the middle of a long prompt, until the engine
// has wound down and answered another command. Target: under 200 ms.
func BenchmarkStop(b *testing.B) {
	needKernels(b)
	for name, file := range map[string]func() string{
		"starter-F16": func() string { return starter(b) },
		"1B-Q8_0":     func() string { return quantized(b, oneBillion(b), "Q8_0") },
	} {
		b.Run(name, func(b *testing.B) {
			backend := loadBundled(b, file())
			var waits []float64
			for round := range rounds {
				ctx, cancel := context.WithTimeout(b.Context(), time.Second+time.Duration(round)*137*time.Millisecond)
				_, err := backend.Generate(ctx, asking(strings.Repeat(strconv.Itoa(round), 3900), 1), readout.NewMeter(""))
				cancel()
				require.ErrorIs(b, err, context.DeadlineExceeded)
				_, err = backend.Tokenize(b.Context(), "a")
				require.NoError(b, err)
				stoppedAt, _ := ctx.Deadline()
				waits = append(waits, float64(time.Since(stoppedAt).Microseconds())/1000)
			}
			report(b, "ms", waits)
		})
	}
}

// BenchmarkListing times "tokgauge models" over 500 files, each with the
// starter's header and a hole for its weights. Target: under 2 s once seen.
func BenchmarkListing(b *testing.B) {
	model, folder, u := testkit.Content(b, starter(b)), b.TempDir(), newUser(b)
	for i := range 500 {
		path := testkit.Put(b, fmt.Sprintf("%s/%d/model%d-F16.gguf", folder, i/10, i), model[:2<<20])
		require.NoError(b, os.Truncate(path, int64(len(model))))
	}
	list := func() float64 {
		began := time.Now()
		models := u.list("models", "--dir", folder)
		require.Len(b, models, 500)
		require.Nil(b, models[499]["problem"])
		return time.Since(began).Seconds()
	}
	b.ReportMetric(list(), "s-first")
	var waits []float64
	for range rounds {
		waits = append(waits, list())
	}
	report(b, "s", waits)
}
