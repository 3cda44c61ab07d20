package ui

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tokgauge/app/bench"
	"tokgauge/app/store"
	"tokgauge/internal/testkit"
)

const fixtures = "../app/exchange/testdata/"

func TestDroppedResultFilesAreImportedOnceAndCompared(t *testing.T) {
	w := openWindow(t)
	s := w.machines
	for _, name := range []string{"format-1.json", "llama-bench.csv", "llama-bench.json"} {
		w.openDropped(fixtures + name)
	}
	assert.Same(t, &s.screen, w.current)
	assert.Contains(t, s.outcome.text.String(), "Nothing was added")
	require.Len(t, s.list.Lines, 2)
	assert.Equal(t, []string{"B", "A"}, []string{s.list.Lines[0].Cells[0], s.list.Lines[1].Cells[0]})
	assert.Contains(t, strings.Join(s.sheet.Shown.Warnings, " "), "Not like for like")

	s.list.Lines[1].Commands[0].Do(nil)
	assert.Equal(t, []string{"A", ""}, []string{s.list.Lines[0].Cells[0], s.list.Lines[1].Cells[0]})
	assert.Len(t, s.sheet.Shown.Tables[0].Rows, 4)

	w.openDropped("missing.json")
	assert.Contains(t, s.problem.text.String(), "cannot be opened")
	assert.Len(t, s.list.Lines, 2)
}

func TestTheAdviceFollowsTheChosenUse(t *testing.T) {
	w := openWindow(t)
	w.openDropped(fixtures + "format-1.json")
	require.NoError(t, store.Use.Set(w.app.Store, "coding"))
	w.benchmarks.show(w.reports[0])
	assert.Contains(t, w.benchmarks.sheet.Shown.Advice.Verdict, "For coding")
}

func TestEachKindOfBenchmarkMakesItsPlan(t *testing.T) {
	w := openWindow(t)
	w.show(&w.benchmarks.screen)
	w.benchmarks.start()
	assert.Contains(t, w.benchmarks.problem.text.String(), "No model is chosen")

	planOf := func(kind *benchmarkKind) bench.Plan {
		w.benchmarks.prepare(kind, "ollama:a")
		w.benchmarks.planner.toggle("ollama:b")
		plan, err := w.benchmarks.planner.plan()
		require.NoError(t, err)
		require.Len(t, plan.Models, 2)
		return plan
	}
	assert.Len(t, planOf(ladderKind).Quants, 3)
	assert.True(t, planOf(ladderKind).Quality)
	assert.Equal(t, []int{1024, 2048, 4096}, planOf(depthKind).Depths)
	assert.Equal(t, []int{1, 2, 4, 8}, planOf(loadKind).Users)
	assert.Equal(t, bench.DeviceBoth, planOf(devicesKind).Device)

	file := testkit.SmallGGUF(t, filepath.Join(t.TempDir(), "m.gguf"), "llama")
	w.benchmarks.prepare(ladderKind, "llama-server:"+file)
	plan, err := w.benchmarks.planner.plan()
	require.NoError(t, err)
	assert.Equal(t, []string{file, "llama-server"}, []string{plan.Models[0].Path, plan.Models[0].Engine()})
}

func TestListsReadAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string][]int{
		"1024,4096": {1024, 4096}, "1,024, 4,096": {1024, 4096}, " 1.024; 4.096 ": {1024, 4096}, "8,192": {8192}, "256,512": {256, 512}, "1,2,4": {1, 2, 4},
	} {
		counts, err := parseCounts("Depths", typed)
		require.NoError(t, err)
		assert.Equal(t, want, counts, typed)
	}
	_, err := parseCounts("Users", "1, many")
	assert.ErrorContains(t, err, `"many" is not a number`)
}
