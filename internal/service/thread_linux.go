package service

/*
#include <stdint.h>
int pinfold_service_start_thread(uintptr_t work);
*/
import "C"

import (
	"fmt"
	"runtime/cgo"
	"syscall"

	"github.com/pinfold-dev/pinfold/internal/threads"
)

// inheritThread runs work on a new thread, made by the calling one.
//
// On Linux a seccomp filter, a Landlock domain and no_new_privs belong to a
// thread and pass to those that it makes. Go's own threads were made before
// the host entered its sandbox, so a plugin's commands must not start there.
func inheritThread(work func()) error {
	handle := cgo.NewHandle(work)
	if errno := C.pinfold_service_start_thread(C.uintptr_t(handle)); errno != 0 {
		handle.Delete()
		return fmt.Errorf("cannot start a thread for the plugin: %w", syscall.Errno(errno))
	}
	return nil
}

//export pinfold_go_thread
func pinfold_go_thread(work C.uintptr_t) {
	handle := cgo.Handle(work)
	defer handle.Delete()
	threads.Prepare()
	handle.Value().(func())()
}
