//go:build !unix

package worker

import "os"

// claimStdout shares standard output with C code, which logs to standard error.
func claimStdout() (*os.File, error) { return os.Stdout, nil }
