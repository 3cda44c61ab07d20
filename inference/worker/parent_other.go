//go:build !linux

package worker

import "syscall"

func wakeWithoutParent() *syscall.SysProcAttr { return nil }
