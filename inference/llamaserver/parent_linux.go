package llamaserver

import "syscall"

// endWithParent has the kernel end the server even when TokGauge is killed.
func endWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true} // its own group, away from Ctrl+C
}
