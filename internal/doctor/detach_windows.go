package doctor

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached puts a child out of reach of its parent's console.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
