//go:build unix

package doctor

import "syscall"

// detached puts a child out of reach of its parent's group and session.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
