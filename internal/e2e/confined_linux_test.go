package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"tokgauge/internal/testkit"
)

// sharedFolder is a temporary folder that any user may write to.
func sharedFolder(tb testing.TB) string {
	folder, err := os.MkdirTemp("", "tokgauge shared")
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(folder) })
	require.NoError(tb, os.Chmod(folder, 0o777))
	return folder
}

// mounts is a view of the file system that only a test's own commands have.
type mounts struct {
	tb    testing.TB
	pid   int
	enter []string
}

// confined is an ordinary user, even when root runs the tests, with mounts of their own.
func confined(tb testing.TB) (*user, *mounts) {
	unshare, isRoot := testkit.Tool(tb, "unshare"), os.Getuid() == 0
	flags := "-rm"
	if isRoot {
		flags = "-m"
	}
	keeper := exec.Command(unshare, flags, "sh", "-c", "echo ready; exec sleep 3600")
	output, err := keeper.StdoutPipe()
	require.NoError(tb, err)
	background(tb, keeper)
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		tb.Skip("this system allows no mount namespace")
	}
	m := &mounts{tb: tb, pid: keeper.Process.Pid, enter: []string{testkit.Tool(tb, "nsenter"), "-m", "-t", strconv.Itoa(keeper.Process.Pid)}}
	u := newUser(tb)
	u.home = sharedFolder(tb)
	u.with(testkit.HomeVariables(u.home)...)
	if isRoot {
		u.through = slices.Concat(m.enter, []string{testkit.Tool(tb, "setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"})
	} else {
		m.enter = append(m.enter, "-U", "--preserve-credentials")
		u.through = slices.Concat(m.enter, []string{unshare, "--map-user=65534", "--map-group=65534"})
	}
	return u, m
}

func (m *mounts) mount(args ...string) {
	testkit.Output(m.tb, exec.Command(m.enter[0], append(append(m.enter[1:len(m.enter):len(m.enter)], "mount"), args...)...))
}

// outside is the name by which the test itself reaches a path.
func (m *mounts) outside(path string) string { return fmt.Sprintf("/proc/%d/root%s", m.pid, path) }

// publish copies a file to where any user can read it.
func publish(tb testing.TB, source, target string) string {
	require.NoError(tb, os.WriteFile(target, testkit.Content(tb, source), 0o644))
	return target
}
