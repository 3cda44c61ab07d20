package llama

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tokgauge/internal/testkit"
)

var (
	structPattern = regexp.MustCompile(`(?s)struct (\w+) \{(.*?)\};`)
	fieldPattern  = regexp.MustCompile(`\(\*(\w+)\)|(\w+)(?:\[\d+\])?;`)
	enumPattern   = regexp.MustCompile(`enum (\w+) \{(.*?)\}`)
	valuePattern  = regexp.MustCompile(`(\w+) =`)
)

// printLayout is C that prints every size, offset and constant in abi_types.h.
func printLayout(t *testing.T) string {
	header, err := os.ReadFile("abi_types.h")
	require.NoError(t, err)
	var code strings.Builder
	show := func(expression string) { fmt.Fprintf(&code, "printf(\"%s = %%ld\\n\", (long)%[1]s);\n", expression) }
	for _, declaration := range structPattern.FindAllStringSubmatch(string(header), -1) {
		show("sizeof(struct " + declaration[1] + ")")
		for _, field := range fieldPattern.FindAllStringSubmatch(declaration[2], -1) {
			show(fmt.Sprintf("offsetof(struct %s, %s)", declaration[1], field[1]+field[2]))
			show(fmt.Sprintf("sizeof(((struct %s *)0)->%s)", declaration[1], field[1]+field[2]))
		}
	}
	for _, enum := range enumPattern.FindAllStringSubmatch(string(header), -1) {
		show("sizeof(enum " + enum[1] + ")")
		for _, value := range valuePattern.FindAllStringSubmatch(enum[2], -1) {
			show(value[1])
		}
	}
	return "#include <stdio.h>\nint main(void) {\n" + code.String() + "}\n"
}

func TestOurHeadersMatchTheRealOnes(t *testing.T) {
	module := testkit.ModuleDir(t, "github.com/ollama/ollama")
	layoutWith := func(types string) string {
		program := filepath.Join(t.TempDir(), "layout")
		compile := exec.Command(testkit.Tool(t, "cc"), "-x", "c", "-", "-o", program, "-I.",
			"-I"+filepath.Join(module, "llama/llama.cpp/include"), "-I"+filepath.Join(module, "ml/backend/ggml/ggml/include"))
		// After the real header, a prototype of ours that differs does not compile.
		compile.Stdin = strings.NewReader(fmt.Sprintf("#include %q\n#include \"abi_functions.h\"\n%s", types, printLayout(t)))
		testkit.Output(t, compile)
		return testkit.Output(t, exec.Command(program))
	}
	theirs := layoutWith("llama.h")
	require.Contains(t, theirs, "offsetof(struct llama_context_params, abort_callback)")
	require.Equal(t, theirs, layoutWith("abi_types.h"))
}
