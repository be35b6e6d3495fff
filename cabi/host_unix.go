//go:build unix

package main

// #include "host_unix.h"
import "C"

import (
	"syscall"

	"github.com/pinfold-dev/pinfold/internal/forks"
	"github.com/pinfold-dev/pinfold/internal/threads"
)

// The Go runtime raises the limit on open files and catches SIGPIPE, both of
// which the host and its own children would see.
func init() {
	// Through syscall, which then also stops resetting the limit in children.
	limit := C.pinfold_glue_open_files()
	_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: uint64(limit.rlim_cur), Max: uint64(limit.rlim_max)}) // lowering can't fail
	// Safe for us, since no write of pinfold's raises it.
	C.pinfold_glue_restore_sigpipe()

	threads.Prepare = func() { C.pinfold_glue_shield_thread() }
	go threads.Settle() // beside the rest of the load, so that the first session need not wait
	forks.Hold = func() { C.pinfold_glue_hold_forks() }
	forks.Allow = func() { C.pinfold_glue_allow_forks() }
	forks.Mark = func(fd int, open bool) {
		if open {
			C.pinfold_glue_mark(C.int(fd), 1)
		} else {
			C.pinfold_glue_mark(C.int(fd), 0)
		}
	}
}
