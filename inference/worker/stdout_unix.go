//go:build unix

package worker

import (
	"os"

	"golang.org/x/sys/unix"
)

// claimStdout takes standard output for the protocol, and sends whatever C
// code prints there to standard error instead.
func claimStdout() (*os.File, error) {
	private, err := unix.Dup(unix.Stdout)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(private), "events"), unix.Dup2(unix.Stderr, unix.Stdout)
}
