package e2e

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"tokgauge/internal/testkit"
)

func TestImportsRunOneWay(t *testing.T) {
	const native = `llama\.cpp|backend/ggml|go-gl/gl`
	dependencies := func(pattern string) string {
		return testkit.Output(t, exec.Command("go", "list", "-deps", "-test", pattern))
	}
	assert.Regexp(t, native, dependencies("tokgauge"), "the pattern must match what it forbids")
	for pattern, forbidden := range map[string]string{
		"tokgauge/ui/...":        native + `|tokgauge/app/cli`,
		"tokgauge/app/...":       native + `|tokgauge/ui|fyne`,
		"tokgauge/hw/...":        native + `|tokgauge/(ui|app|inference)|fyne`,
		"tokgauge/inference/...": `tokgauge/(ui|app|hw)|fyne`,
	} {
		assert.NotRegexp(t, forbidden, dependencies(pattern), pattern)
	}
}
