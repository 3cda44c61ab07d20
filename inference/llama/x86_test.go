package llama

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sys/cpu"

	"tokgauge/internal/testkit"
)

// The kernels as make built them, and on a wider processor their AVX2 form too.
func TestOurKernelsAgreeWithExactSums(t *testing.T) {
	if !cpu.X86.HasAVX2 {
		t.Skip("our kernels need AVX2")
	}
	folder, _ := filepath.Abs("../../bin/kernels")
	built, _ := filepath.Glob(filepath.Join(folder, "libggml-cpu-*.so"))
	if len(built) == 0 {
		testkit.Missing(t, "the tuned kernels, which make builds")
	}
	variants := map[string][]string{"as built": nil}
	if !strings.Contains(built[0], "haswell") {
		sources, _ := filepath.Glob("x86/*.cpp")
		variants["AVX2"] = append(sources, "-mavx2", "-mfma", "-mf16c")
	}
	ggml := filepath.Join(testkit.ModuleDir(t, "github.com/ollama/ollama"), "ml/backend/ggml/ggml")
	for name, more := range variants {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := filepath.Join(t.TempDir(), "check")
			testkit.Output(t, exec.Command(testkit.Tool(t, "c++"), slices.Concat(more, []string{
				"-std=c++17", "-O1", "-o", program, "x86/testdata/check.cpp", "-I" + ggml + "/include", "-I" + ggml + "/src", "-I" + ggml + "/src/ggml-cpu",
				built[0], "-L" + folder, "-lggml-base", "-Wl,-rpath," + folder,
			})...))
			output, err := exec.Command(program).CombinedOutput()
			assert.NoError(t, err)
			assert.NotContains(t, string(output), "WRONG")
			assert.Contains(t, string(output), "ok attention, sinks")
		})
	}
}
