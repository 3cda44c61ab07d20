package llamaserver

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/cpu"

	"tokgauge/inference"
	"tokgauge/internal/testkit"
	"tokgauge/internal/units"
)

// copiedKernels are those that make built, in a folder that LD_PRELOAD could not name. change may damage them.
func copiedKernels(t *testing.T, change func([]byte) []byte) *Kernels {
	if !cpu.X86.HasAVX2 {
		t.Skip("our kernels need AVX2")
	}
	t.Setenv("TOKGAUGE_KERNELS", "../../bin/kernels")
	kernels := FindKernels(t.TempDir(), func() int64 { return units.GiB })
	if kernels == nil {
		testkit.Missing(t, "the kernels for llama.cpp, which make builds")
		return nil
	}
	copied := filepath.Join(t.TempDir(), "my programs", filepath.Base(kernels.library))
	require.NoError(t, os.Mkdir(filepath.Dir(copied), 0o700))
	require.NoError(t, os.WriteFile(copied, change(testkit.Content(t, kernels.library)), 0o600))
	kernels.library = copied
	return kernels
}

// wrapped is a script that runs a command, notes its start, and becomes the real server.
func wrapped(t *testing.T, command string) (script string, starts func() int) {
	script = filepath.Join(t.TempDir(), "llama-server")
	require.NoError(t, os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\n%s\necho >>\"$0.starts\"\nexec '%s' \"$@\"\n", command, testkit.LlamaServer(t)), 0o700))
	return script, func() int { return len(testkit.Content(t, script+".starts")) }
}

func proofModelFile(t *testing.T) string {
	model := filepath.Join(t.TempDir(), "proof.gguf")
	require.NoError(t, proofQwen().write(model))
	return model
}

func TestTheKernelsAreProvenOnceInABuild(t *testing.T) {
	kernels := copiedKernels(t, bytes.Clone)
	server, starts := wrapped(t, "")
	verdict, err := kernels.Verdict(t.Context(), server)
	require.NoError(t, err)
	require.Empty(t, verdict.Fault)
	for _, trial := range []*Trial{verdict.InPanels, verdict.InRows} {
		assert.Less(t, trial.Divergence, mostDivergence/3, "rounding must stay well within the limit")
		assert.Greater(t, trial.Divergence, 1e-5, "other kernels round otherwise, so these did not run")
	}
	t.Logf("in panels %+v, in rows %+v", verdict.InPanels, verdict.InRows)

	clear(kernels.verdicts)
	before := starts()
	again, err := kernels.Verdict(t.Context(), server)
	require.NoError(t, err)
	assert.Equal(t, verdict, again)
	assert.Equal(t, before, starts(), "the verdict is kept on the disk")
	assert.Regexp(t, "libggml-cpu.*libllama", fmt.Sprint(verdict.Files))

	file := kernels.verdictFile(server)
	require.NoError(t, os.WriteFile(kernels.library, []byte("newer"), 0o600))
	assert.NotEqual(t, file, kernels.verdictFile(server), "other kernels need their own")
	require.NoError(t, os.Chtimes(server, time.Time{}, time.Now().Add(time.Hour)))
	assert.False(t, verdict.holds(), "so does an updated build")
}

func TestKernelsThatFailTheirProofStayOut(t *testing.T) {
	float := func(value float32) []byte { return binary.LittleEndian.AppendUint32(nil, math.Float32bits(value)) }
	for name, c := range map[string]struct {
		change         func([]byte) []byte
		command, fault string
	}{
		// Inputs are rounded to 8 bits. With this the largest of them no longer fit.
		"wrong sums":  {change: func(library []byte) []byte { return bytes.ReplaceAll(library, float(127), float(200)) }, fault: "it computed wrongly with them"},
		"a crash":     {change: bytes.Clone, command: `[ -z "$TOKGAUGE_PANELS" ] || kill -SEGV $$`, fault: "it failed with them: signal: segmentation fault"},
		"no library":  {change: func([]byte) []byte { return []byte("text") }, fault: "they could not attach to it"},
		"no baseline": {change: bytes.Clone, command: "echo 'error: too old'; exit 1", fault: "it could not run the model that proves them: too old"},
	} {
		t.Run(name, func(t *testing.T) {
			kernels := copiedKernels(t, c.change)
			// The real library speeds the baseline up, and comes after the one on trial.
			server, _ := wrapped(t, c.command+"\n"+`[ -n "$TOKGAUGE_PANELS" ] || export LD_PRELOAD=`+FindKernels("", nil).library)
			added := kernels.For(t.Context(), server, proofModelFile(t), inference.LoadOptions{}, false)
			assert.Empty(t, added.Environment)
			assert.Nil(t, added.Kernels)
			require.Len(t, added.Warnings, 1)
			assert.Contains(t, added.Warnings[0], "llama.cpp runs without TokGauge's kernels, as "+c.fault)
			kept, _ := os.ReadDir(kernels.folder)
			assert.Equal(t, name != "no baseline", len(kept) == 1, "only a fault of the kernels is kept")
		})
	}
}

func TestAStoppedProofLeavesNoVerdict(t *testing.T) {
	kernels := copiedKernels(t, bytes.Clone)
	server, _ := wrapped(t, "exec sleep 60")
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := kernels.Verdict(ctx, server)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Empty(t, kernels.verdicts)
	assert.NoFileExists(t, kernels.verdictFile(server))
}

func TestWeightsGoIntoPanelsOnlyOnTheCPUAloneAndWhereThatGains(t *testing.T) {
	kernels, model := copiedKernels(t, bytes.Clone), proofModelFile(t)
	faster, same := &Trial{PromptGain: 1.5, ReplyGain: 1.1}, &Trial{PromptGain: 1.02, ReplyGain: 0.99}
	const panels, rows, plain = "TOKGAUGE_PANELS=1", "TOKGAUGE_PANELS=0", ""
	for name, c := range map[string]struct {
		inPanels, inRows *Trial
		options          inference.LoadOptions
		besideGPU        bool
		freeBytes        int64
		want, warning    string
	}{
		"on the CPU":           {inPanels: faster, inRows: same, freeBytes: units.GiB, want: panels},
		"beside a GPU":         {inPanels: faster, inRows: faster, freeBytes: units.GiB, besideGPU: true, want: rows},
		"no gain beside a GPU": {inPanels: faster, inRows: same, freeBytes: units.GiB, besideGPU: true, want: plain},
		"too little RAM":       {inPanels: faster, inRows: faster, freeBytes: 8 * units.MiB, want: rows},
		"mapped by the user":   {inPanels: faster, inRows: faster, freeBytes: units.GiB, options: inference.LoadOptions{ExtraArguments: "-lm mmap"}, want: rows},
		"no gain":              {inPanels: same, inRows: faster, freeBytes: units.GiB, warning: "gained nothing in it (0.99 times its speed in a reply, and 1.02 in a prompt)"},
		"slower replies":       {inPanels: &Trial{PromptGain: 3, ReplyGain: 0.8}, inRows: faster, freeBytes: units.GiB, warning: "gained nothing"},
	} {
		kernels.freeMemory = func() int64 { return c.freeBytes }
		kernels.verdicts[kernels.verdictFile(model)] = Verdict{InPanels: c.inPanels, InRows: c.inRows, Files: identify([]string{model})}
		added := kernels.For(t.Context(), model, model, c.options, c.besideGPU)
		environment := strings.Join(added.Environment, " ")
		assert.Equal(t, c.want, regexp.MustCompile(`TOKGAUGE_PANELS=.`).FindString(environment), name)
		assert.Equal(t, c.want == panels, strings.Contains(environment, "LLAMA_ARG_MMAP=0"), name)
		assert.Equal(t, c.want != plain, added.Kernels != nil, name)
		assert.Contains(t, strings.Join(added.Warnings, ""), c.warning, name)
	}
}

func TestThreadsSpinBrieflyUnlessTheUserSaysHowTheyWait(t *testing.T) {
	for _, c := range []struct{ count, policy string }{{"", ""}, {"infinite", ""}, {"", "active"}} {
		t.Setenv("GOMP_SPINCOUNT", c.count)
		t.Setenv("OMP_WAIT_POLICY", c.policy)
		assert.Equal(t, c.count+c.policy == "", strings.Contains(fmt.Sprint(preloading("kernels.so", inRows)), "GOMP_SPINCOUNT"), c)
	}
}

func TestTheProofHasEveryTypeThatTheKernelsTake(t *testing.T) {
	taken := []string{"F16", "BF16"}
	for _, match := range regexp.MustCompile(`case GGML_TYPE_(\w+):`).FindAllSubmatch(testkit.Content(t, "../llama/x86/formats.h"), -1) {
		taken = append(taken, string(match[1]))
	}
	assert.ElementsMatch(t, taken, kernelTypes)
	assert.GreaterOrEqual(t, proofQwen().matrices, len(kernelTypes))
}

func TestWeightsInPanelsAreHeldOnce(t *testing.T) {
	kernels, model := copiedKernels(t, bytes.Clone), proofModelFile(t)
	server, err := startProofServer(t.Context(), testkit.LlamaServer(t), model, Additions{Environment: preloading(kernels.library, inPanels), Arguments: []string{"-lv", "4"}})
	require.NoError(t, err)
	defer server.process.Kill()
	assert.NotContains(t, string(testkit.Content(t, fmt.Sprintf("/proc/%d/maps", server.process.PID()))), model)
	var held float64
	for _, match := range regexp.MustCompile(`model buffer size = +([\d.]+) MiB`).FindAllStringSubmatch(server.log.String(), -1) {
		var size float64
		_, _ = fmt.Sscan(match[1], &size) // the pattern admits numbers only
		held += size * units.MiB
	}
	assert.Contains(t, server.log.String(), "CPU_PANELS model buffer")
	assert.InEpsilon(t, stateOf(model).Bytes, held, 0.015, "the output layer is the embedding table")
}

// Mesa's software device reads the experts for the prompt, and the kernels read them for the reply.
func TestVulkanReadsExpertsInRAMThatTheKernelsUseToo(t *testing.T) {
	if os.Getenv("TEST_VULKAN") == "" {
		t.Skip("make test-vulkan runs it, as compiling the shaders is slow")
	}
	t.Setenv("GGML_VK_VISIBLE_DEVICES", "0")
	t.Setenv("GGML_SCHED_DEBUG", "2")
	kernels, model := copiedKernels(t, bytes.Clone), filepath.Join(t.TempDir(), "experts.gguf")
	require.NoError(t, proofGPTOSS().write(model))
	run := func(environment []string) (probabilities [][]float64, backEnds map[string]int) {
		// Only the last token goes through the last layer's experts, and the CPU would take so small a batch.
		onGPU := []string{"--device", "Vulkan0", "--n-gpu-layers", "99", "--n-cpu-moe", "1", "--flash-attn", "off", "--no-warmup", "--verbose"}
		server, err := startProofServer(t.Context(), testkit.LlamaServer(t), model, Additions{Environment: environment, Arguments: onGPU})
		require.NoError(t, err)
		defer server.process.Kill()
		server.log.Reset()
		probabilities, err = server.probabilities(t.Context())
		require.NoError(t, err)
		backEnds = map[string]int{}
		for _, match := range regexp.MustCompile(`\(MUL_MAT_ID\).*?\[ *(\w+)`).FindAllStringSubmatch(server.log.String(), -1) {
			backEnds[match[1]]++
		}
		return probabilities, backEnds
	}
	plain, plainBackEnds := run(nil)
	ours, ourBackEnds := run(preloading(kernels.library, inRows))
	t.Log(ourBackEnds, meanDivergence(plain, ours))
	assert.Len(t, ourBackEnds, 2, "the GPU and the CPU both multiply by experts")
	assert.Equal(t, plainBackEnds, ourBackEnds)
	assert.Zero(t, meanDivergence(plain[:1], ours[:1]), "the prompt is the GPU's alone")
	assert.Less(t, meanDivergence(plain, ours), mostDivergence/3)
	assert.Positive(t, meanDivergence(plain, ours), "other kernels round otherwise, so these did not run")
}
