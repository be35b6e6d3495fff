package hostcheck

import (
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file has what exec passes on, and a thread can read only of itself. A
// seccomp filter may answer a rare call by killing the host, so under one the
// keyrings and the memory policy are left out. Such filters mostly forbid changing them too.

func (d *threadDir) appendOwnRights(facts []byte, filtered bool) []byte {
	facts = appendNumbers(facts, prctl(unix.PR_GET_SECUREBITS, 0), prctl(unix.PR_GET_MDWE, 0))
	if filtered {
		return facts
	}
	return appendNumbers(facts, d.sessionKeyring(), keyctl(unix.KEYCTL_SET_REQKEY_KEYRING, unix.KEY_REQKEY_DEFL_NO_CHANGE))
}

func appendOwnPlacement(facts []byte, filtered bool) []byte {
	const query = 0xffffffff
	personality, _, _ := unix.RawSyscall(unix.SYS_PERSONALITY, query, 0, 0)
	var timestamps int32
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_GET_TSC, uintptr(unsafe.Pointer(&timestamps)), 0)
	var coreCookie uint64
	_, _, _ = unix.RawSyscall6(unix.SYS_PRCTL, unix.PR_SCHED_CORE, unix.PR_SCHED_CORE_GET, 0, unix.PR_SCHED_CORE_SCOPE_THREAD, uintptr(unsafe.Pointer(&coreCookie)), 0)
	facts = appendNumbers(facts, uint64(personality), uint64(timestamps), coreCookie,
		prctl(unix.PR_GET_TIMERSLACK, 0), prctl(unix.PR_MCE_KILL_GET, 0), prctl(unix.PR_GET_MEMORY_MERGE, 0),
		prctl(unix.PR_GET_IO_FLUSHER, 0), prctl(unix.PR_GET_SPECULATION_CTRL, unix.PR_SPEC_L1D_FLUSH), prctl(unix.PR_SVE_GET_VL, 0))
	if filtered {
		return facts
	}
	const mostNodes = 1024
	var policy int32
	var nodes [mostNodes / 64]uint64
	_, _, _ = unix.RawSyscall6(unix.SYS_GET_MEMPOLICY, uintptr(unsafe.Pointer(&policy)), uintptr(unsafe.Pointer(&nodes)), mostNodes, 0, 0, 0)
	return appendNumbers(appendNumbers(facts, uint64(policy)), nodes[:]...)
}

// sessionKeyring names the thread's session keyring. To ask for that of a thread
// which has none would tie it to its present user's, even after a setuid. So it
// first searches for the user's, which is what such a thread falls back on.
func (d *threadDir) sessionKeyring() uint64 {
	if !d.hasSessionKeyring {
		users := keyctl(unix.KEYCTL_GET_KEYRING_ID, unix.KEY_SPEC_USER_SESSION_KEYRING)
		kind, name := []byte("keyring\x00"), []byte("_uid_ses."+strconv.Itoa(unix.Getuid())+"\x00")
		// Not unix.RequestKey, which can't leave out the call to a helper program.
		found, _, _ := unix.RawSyscall6(unix.SYS_REQUEST_KEY, uintptr(unsafe.Pointer(&kind[0])), uintptr(unsafe.Pointer(&name[0])), 0, 0, 0, 0)
		if int64(users) < 0 || uint64(found) == users {
			return users
		}
		d.hasSessionKeyring = true
	}
	return keyctl(unix.KEYCTL_GET_KEYRING_ID, unix.KEY_SPEC_SESSION_KEYRING)
}

// prctl and keyctl give -1 for what this kernel lacks.
func prctl(option, argument uintptr) uint64 {
	value, _, _ := unix.RawSyscall6(unix.SYS_PRCTL, option, argument, 0, 0, 0, 0)
	return uint64(value)
}

func keyctl(operation uintptr, argument int) uint64 {
	value, _, _ := unix.RawSyscall(unix.SYS_KEYCTL, operation, uintptr(argument), 0)
	return uint64(value)
}
