package llama

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sys/cpu"

	"tokgauge/internal/testkit"
)

// builtKernels is the library that make built.
func builtKernels(tb testing.TB) string {
	if !cpu.X86.HasAVX2 {
		tb.Skip("our kernels need AVX2")
	}
	folder, _ := filepath.Abs("../../bin/kernels")
	built, _ := filepath.Glob(filepath.Join(folder, "libggml-cpu-*.so"))
	if len(built) == 0 {
		testkit.Missing(tb, "the tuned kernels, which make builds")
	}
	return built[0]
}

// linkedTo compiles a program that uses the library. arguments are its sources and flags.
func linkedTo(tb testing.TB, library string, arguments ...string) *exec.Cmd {
	ggml := filepath.Join(testkit.ModuleDir(tb, "github.com/ollama/ollama"), "ml/backend/ggml/ggml")
	folder, program := filepath.Dir(library), filepath.Join(tb.TempDir(), "program")
	testkit.Output(tb, exec.Command(testkit.Tool(tb, "c++"), slices.Concat(arguments, []string{
		"-std=c++17", "-O1", "-o", program, "-I" + ggml + "/include", "-I" + ggml + "/src", "-I" + ggml + "/src/ggml-cpu",
		library, "-L" + folder, "-lggml-base", "-Wl,-rpath," + folder,
	})...))
	return exec.Command(program)
}

// fromSourceWithAVX2 gives the arguments that compile the kernels into a program, in the place of the library's.
func fromSourceWithAVX2() []string {
	sources, _ := filepath.Glob("x86/*.cpp")
	return append(sources, "-mavx2", "-mfma", "-mf16c")
}

// The kernels as make built them, and on a wider processor their AVX2 form too.
func TestOurKernelsAgreeWithExactSums(t *testing.T) {
	library := builtKernels(t)
	variants := map[string][]string{"as built": nil}
	if !strings.Contains(library, "haswell") {
		variants["AVX2"] = fromSourceWithAVX2()
	}
	for name, more := range variants {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assertAgrees(t, linkedTo(t, library, append(more, "x86/testdata/check.cpp")...))
		})
	}
}

// Bochs runs the very libraries that a package has for AVX-512, with and without VNNI.
func TestOtherProcessorsKernelsAgreeWithExactSums(t *testing.T) {
	if os.Getenv("TEST_KERNELS") == "" {
		t.Skip("make test-kernels runs this")
	}
	for variant, processor := range map[string]string{"skylakex": "corei7_skylake_x", "icelake": "corei7_icelake_u"} {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			library, _ := filepath.Abs("../../build/all-kernels/libggml-cpu-" + variant + ".so")
			check := linkedTo(t, library, "x86/testdata/check.cpp")
			assertAgrees(t, exec.Command("../../scripts/bochs.sh", processor, check.Path))
		})
	}
	t.Run("alderlake", func(t *testing.T) {
		assertAgrees(t, linkedTo(t, builtKernels(t), append(fromSourceWithAVX2(), "-includex86/testdata/avx_vnni.h", "x86/testdata/check.cpp")...))
	})
}

func assertAgrees(t *testing.T, check *exec.Cmd) {
	output, err := check.CombinedOutput()
	assert.NoError(t, err)
	assert.Empty(t, regexp.MustCompile("WRONG.*").FindAllString(string(output), -1))
	assert.Contains(t, string(output), "ok attention, sinks")
	t.Logf("%d cases agree", strings.Count("\n"+string(output), "\nok "))
}

// BenchmarkKernels prints each kernel's speed on one thread, beside that of the bundled ggml's own.
func BenchmarkKernels(b *testing.B) {
	program := linkedTo(b, builtKernels(b), "x86/testdata/speed.cpp")
	program.Stdout = os.Stdout
	assert.NoError(b, program.Run())
}
