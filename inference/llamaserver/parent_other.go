//go:build !linux

package llamaserver

import "syscall"

// endWithParent can do nothing here: the server outlives a TokGauge that is killed.
func endWithParent() *syscall.SysProcAttr { return nil }
