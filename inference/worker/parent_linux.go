package worker

import "syscall"

// wakeWithoutParent lets even a suspended worker see its input end, and so exit.
// Unlike a kill, the signal is harmless when only the starting thread has ended.
func wakeWithoutParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGCONT}
}
