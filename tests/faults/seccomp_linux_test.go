package faults

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// refusal makes a system call fail. If test is set, it does so only when the
// first argument passes that comparison with operand.
type refusal struct {
	call    uint32
	errno   unix.Errno
	test    uint16
	operand uint32
}

// refuse installs a seccomp filter: on every thread with SECCOMP_FILTER_FLAG_TSYNC.
func refuse(t *testing.T, flags uintptr, refusals ...refusal) {
	const (
		load, jump, give      = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_K, unix.BPF_RET | unix.BPF_K
		callAt, firstArgument = 0, 16
	)
	var filter []unix.SockFilter
	for _, r := range refusals {
		if r.test == 0 {
			r.test = unix.BPF_JGE // which every argument passes with zero
		}
		filter = append(filter,
			unix.SockFilter{Code: load, K: callAt},
			unix.SockFilter{Code: jump | unix.BPF_JEQ, K: r.call, Jf: 3},
			unix.SockFilter{Code: load, K: firstArgument},
			unix.SockFilter{Code: jump | r.test, K: r.operand, Jf: 1},
			unix.SockFilter{Code: give, K: unix.SECCOMP_RET_ERRNO | uint32(r.errno)})
	}
	filter = append(filter, unix.SockFilter{Code: give, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	require.Zero(t, errno)
}

// removePidfd makes this process and its descendants see Linux before 5.1.
func removePidfd(t *testing.T) {
	refuse(t, unix.SECCOMP_FILTER_FLAG_TSYNC,
		refusal{call: unix.SYS_PIDFD_OPEN, errno: unix.ENOSYS},
		refusal{call: unix.SYS_PIDFD_SEND_SIGNAL, errno: unix.ENOSYS},
		refusal{unix.SYS_CLONE, unix.EINVAL, unix.BPF_JSET, unix.CLONE_PIDFD},
		refusal{unix.SYS_WAITID, unix.EINVAL, unix.BPF_JEQ, unix.P_PIDFD})
	_, err := unix.PidfdOpen(1, 0)
	require.ErrorIs(t, err, unix.ENOSYS)
}

// onBothKernels runs body as this kernel is, and again without pidfd.
func onBothKernels(t *testing.T, body func(t *testing.T)) {
	group(t)
	subtest(t, "native", body)
	subtest(t, "no-pidfd", func(t *testing.T) {
		removePidfd(t)
		body(t)
	})
}
