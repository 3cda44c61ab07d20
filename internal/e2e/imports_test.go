package e2e

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"tokgauge/internal/testkit"
)

// plumbing may be imported by any package.
const plumbing = "internal/wait internal/units internal/stats internal/web internal/fetch internal/textfile internal/atomicfile internal/locale internal/oserr internal/logging internal/marks internal/gpuname internal/devices"

// vocabulary is all of inference that runs nothing.
const vocabulary = "inference inference/gguf inference/gguf/synth inference/placement inference/divergence"

// allowed lists what each package may import of ours, besides plumbing. A new package needs a row.
var allowed = map[string]string{
	"tokgauge":        "internal/launch",
	"internal/launch": "app app/cli ui inference/llama inference/worker",

	"ui":            "app/activity app/serve ui/internal/* app app/bench app/buying app/chat app/engines app/exchange app/findings app/fit app/job app/library app/readout app/result app/sched app/store app/tune assets hw inference/builds " + vocabulary,
	"ui/internal/*": "ui/internal/* app/chat app/findings app/job app/plot app/readout app/store",
	"app/cli":       "app/activity app/serve app app/bench app/buying app/chat app/check app/engines app/exchange app/findings app/fit app/job app/library app/predict app/readout app/result app/store app/tune hw inference/builds " + vocabulary,

	"app":          "app/serve app/bench app/chat app/check app/engines app/fit app/job app/library app/readout app/sched app/store app/tune hw inference",
	"app/buying":   "app/exchange app/findings app/fit app/readout app/result inference",
	"app/check":    "app/chat app/engines app/fit app/job app/library app/readout app/sched app/store hw inference",
	"app/tune":     "app/engines app/job app/library app/readout app/sched app/store assets hw " + vocabulary,
	"app/chat":     "app/engines app/fit app/internal/attachment app/internal/tokencount app/job app/library app/readout app/sched app/store hw inference inference/gguf",
	"app/bench":    "app/engines app/fit app/job app/library app/readout app/result app/sched app/store assets hw " + vocabulary,
	"app/fit":      "app/engines app/findings app/internal/calibrate app/internal/diagnose app/internal/rated app/internal/trackrecord app/job app/library app/predict app/readout app/result app/sched app/store assets hw " + vocabulary,
	"app/library":  "app/engines app/internal/convert app/internal/hub app/job app/sched app/store " + vocabulary,
	"app/engines":  "app/result app/store inference/llamaserver inference/ollama inference/openai inference/worker app/job app/sched hw inference/builds " + vocabulary,
	"app/sched":    "app/job inference",
	"app/exchange": "app/findings app/plot app/result app/store inference/gguf",
	"app/plot":     "app/findings",
	"app/findings": "app/readout app/result assets",
	"app/store":    "app/activity app/predict app/readout app/result hw " + vocabulary,
	"app/readout":  "app/internal/reasoning hw " + vocabulary,
	"app/predict":  "inference inference/placement",
	"app/result":   "inference/gguf",
	"app/job":      "",

	"app/internal/calibrate":     "app/engines app/job app/predict app/readout hw " + vocabulary,
	"app/internal/convert":       "",
	"app/internal/diagnose":      "app/predict app/readout hw " + vocabulary,
	"app/internal/trackrecord":   "app/findings app/predict app/readout app/result app/store hw",
	"app/internal/rated":         "app/predict",
	"app/internal/rated/fitruns": "app/fit app/internal/rated app/predict assets " + vocabulary,
	"app/internal/hub":           "",
	"app/internal/reasoning":     "",
	"app/internal/attachment":    "app/store",
	"app/internal/tokencount":    "",

	"app/serve":               "app/activity app/chat app/engines app/fit app/internal/diagnose app/internal/trackrecord app/job app/library app/readout app/sched app/serve/internal/wire app/store hw " + vocabulary,
	"app/serve/internal/wire": "inference",
	"app/activity":            "app/findings app/readout",

	"inference/builds":      "inference inference/internal/*",
	"inference/llama":       "inference/internal/* " + vocabulary,
	"inference/worker":      "inference/internal/* " + vocabulary,
	"inference/ollama":      "inference/internal/* " + vocabulary,
	"inference/openai":      "inference/internal/* " + vocabulary,
	"inference/llamaserver": "inference/internal/* inference/openai internal/randommodel " + vocabulary,
	"inference/internal/*":  "inference inference/internal/*",
	"inference/placement":   "inference inference/gguf",
	"inference":             "inference/divergence inference/gguf",
	"inference/gguf/synth":  "inference/gguf",
	"inference/gguf":        "",
	"inference/divergence":  "",

	"internal/randommodel": "",

	"hw":     "",
	"assets": "",
}

func matchesAny(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// listed gives a field of "go list" for each of our packages.
func listed(t *testing.T, field string, env ...string) map[string][]string {
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "tokgauge/...")
	list.Env = append(list.Environ(), env...)
	packages := map[string][]string{}
	for line := range strings.Lines(testkit.Output(t, list)) {
		words := strings.Fields(line)
		packages[strings.TrimPrefix(words[0], "tokgauge/")] = words[1:]
	}
	return packages
}

func TestEveryImportIsOnTheAllowList(t *testing.T) {
	t.Parallel()
	for _, system := range []string{"linux", "darwin", "windows"} {
		for name, imports := range listed(t, "Imports", "GOOS="+system, "CGO_ENABLED=1") {
			if matchesAny("scripts internal/e2e internal/testkit internal/testkit/*", name) {
				continue
			}
			rule, hasRow := allowed[name]
			if !hasRow {
				rule, hasRow = allowed[path.Dir(name)+"/*"]
			}
			assert.True(t, hasRow || matchesAny(plumbing, name), "%s has no row", name)
			for _, each := range imports {
				if ours, isOurs := strings.CutPrefix(each, "tokgauge/"); isOurs {
					assert.True(t, matchesAny(rule+" "+plumbing, ours), "%s may not import %s", name, ours)
				}
			}
		}
	}
}

// So that no other package's tests wait minutes for the compiler.
func TestOnlyLaunchLinksLlamaCppAndOpenGL(t *testing.T) {
	t.Parallel()
	for pattern, linkers := range map[string]string{
		`llama\.cpp|backend/ggml`: "tokgauge internal/launch inference/llama",
		`go-gl/gl/`:               "tokgauge internal/launch",
		`fyne\.io`:                "tokgauge internal/launch ui ui/internal/*",
	} {
		packages := listed(t, "Deps")
		assert.Regexp(t, pattern, strings.Join(packages["tokgauge"], " "))
		for name, dependencies := range packages {
			if !matchesAny(linkers, name) {
				assert.NotRegexp(t, pattern, strings.Join(dependencies, " "), name)
			}
		}
	}
	tests := testkit.Output(t, exec.Command("go", "list", "-deps", "-test", "tokgauge/ui/...", "tokgauge/app/...", "tokgauge/hw/..."))
	assert.NotRegexp(t, `llama\.cpp|backend/ggml|go-gl/gl/`, tests)
}
