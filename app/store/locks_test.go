package store

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tokgauge/internal/testkit"
)

// A file dialog reads each file that it lists, which drops the process's locks on it.
func TestWritesSurviveAFileDialogAndASecondProgram(t *testing.T) {
	const pathVariable, themeVariable = "TEST_DATABASE", "TEST_THEME"
	if path := os.Getenv(pathVariable); path != "" {
		require.Equal(t, os.Getenv(themeVariable), Theme.Get(openAt(t, path)))
		return
	}
	path := newPath(t)
	s := openAt(t, path)
	for _, theme := range []string{"light", "dark", "light"} {
		require.NoError(t, Theme.Set(s, theme))
		second := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
		second.Env = append(os.Environ(), pathVariable+"="+path, themeVariable+"="+theme)
		output, err := second.CombinedOutput()
		require.NoError(t, err, "%s", output)

		files, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		for _, file := range files {
			testkit.Content(t, filepath.Join(filepath.Dir(path), file.Name()))
		}
	}
}
