package seatbelt

import (
	"os"
	"runtime"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// enter lets Landlock play a Seatbelt that enforces only some of the profile.
func enter(t *testing.T, plan Plan, files, network uint64, granted string) error {
	abi, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if int(abi) < 4 {
		require.Empty(t, os.Getenv("CI"), "no Landlock with rules for TCP")
		t.Skip("no Landlock with rules for TCP")
	}
	grant, err := os.Open(granted)
	require.NoError(t, err)
	defer grant.Close()
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // and so the confined thread ends with this goroutine
		result <- plan.Enter(func() error {
			if files|network == 0 {
				return nil
			}
			handled := unix.LandlockRulesetAttr{Handled_access_fs: files, Handled_access_net: network}
			rules, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
			defer unix.Close(int(rules))
			beneath := unix.LandlockPathBeneathAttr{Allowed_access: files, Parent_fd: int32(grant.Fd())}
			_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, rules, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&beneath)), 0, 0, 0)
			_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
			if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rules, 0, 0); errno != 0 {
				return errno
			}
			return nil
		})
	}()
	return <-result
}

func TestOnlyASandboxThatHoldsPassesTheTrial(t *testing.T) {
	const files, network = unix.LANDLOCK_ACCESS_FS_MAKE_REG, unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	plan := Plan{Closed: t.TempDir(), Open: t.TempDir()}
	require.NoError(t, enter(t, plan, files, network, plan.Open))
	require.ErrorContains(t, enter(t, plan, 0, 0, plan.Open), "a write that must fail worked")
	require.ErrorContains(t, enter(t, plan, files, 0, plan.Open), "a connection that must fail worked")
	require.ErrorContains(t, enter(t, plan, files, network, t.TempDir()), "a write that must work")

	plan.Network = true
	require.NoError(t, enter(t, plan, files, 0, plan.Open))
	plan.Closed += "/gone"
	require.ErrorContains(t, enter(t, plan, files, 0, plan.Open), "must be refused gave", "no proof of a refusal")
}
