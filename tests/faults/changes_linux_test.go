package faults

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// probe prints all that a command inherits.
const probe = `cd /proc/self
grep -E '^(Umask|Uid|Gid|Groups|Cap|NoNewPrivs|Seccomp|Cpus_allowed:)' status
grep -E '^(THP|Specul)' status
cat limits cgroup oom_score_adj timerslack_ns personality coredump_filter; readlink ns/mnt ns/net ns/uts ns/ipc; nice; ls /
"$TMPDIR/build/tests/inherited"
mkdir "$TMPDIR/probe-$$" && echo may make directories`

// A change is what a Go host does to itself, or to the calling thread alone.
// hosts/changing.py has one of the same name.
type change struct {
	// needs skips the test or prepares for it.
	needs func(*testing.T)
	apply func(*testing.T) error
}

func prctl(option int, value uintptr) func(*testing.T) error {
	return func(*testing.T) error { return unix.Prctl(option, value, 0, 0, 0) }
}

func unshare(flags int) func(*testing.T) error {
	return func(*testing.T) error { return unix.Unshare(flags) }
}

func setLimit(resource int, soft, hard uint64) func(*testing.T) error {
	return func(*testing.T) error { return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: soft, Max: hard}) }
}

func writeTo(path, text string) func(*testing.T) error {
	return func(*testing.T) error { return os.WriteFile(path, []byte(text), 0) }
}

func systemCall(number, first, second uintptr) func(*testing.T) error {
	return func(*testing.T) error {
		if _, _, errno := unix.RawSyscall6(number, first, second, 0, 0, 0, 0); errno != 0 {
			return errno
		}
		return nil
	}
}

func needsCall(number, first, second uintptr) func(*testing.T) {
	return func(t *testing.T) {
		if err := systemCall(number, first, second)(t); err != nil {
			t.Skip("this kernel lacks it: ", err)
		}
	}
}

func needsKeyrings(t *testing.T) {
	if mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); mode != 0 {
		t.Skip("a known limit: under a seccomp filter the keyrings are not compared")
	}
	if _, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_USER_KEYRING, false); err != nil {
		t.Skip("this kernel has no keyrings")
	}
}

func joinKeyring(t *testing.T) {
	needsKeyrings(t)
	runtime.LockOSThread()
	require.NoError(t, systemCall(unix.SYS_KEYCTL, unix.KEYCTL_JOIN_SESSION_KEYRING, 0)(t))
}

const secbitNoRoot, addrNoRandomize = 1, 0x40000

var changes = map[string]change{
	"setuid":          {pidns.NeedsRoot, func(*testing.T) error { return syscall.Setuid(nobody) }},
	"setgid":          {pidns.NeedsRoot, func(*testing.T) error { return syscall.Setgid(nobody) }},
	"groups":          {pidns.NeedsRoot, func(*testing.T) error { return syscall.Setgroups([]int{4242}) }},
	"capabilities":    {nil, prctl(unix.PR_CAPBSET_DROP, unix.CAP_SYS_TIME)},
	"securebits":      {nil, prctl(unix.PR_SET_SECUREBITS, secbitNoRoot)},
	"no_new_privs":    {nil, prctl(unix.PR_SET_NO_NEW_PRIVS, 1)},
	"seccomp":         {nil, func(t *testing.T) error { refuse(t, 0, refuseMkdir...); return nil }},
	"landlock":        {needsLandlock, enterLandlock},
	"unshare-mount":   {nil, unshare(unix.CLONE_NEWNS)},
	"unshare-network": {nil, unshare(unix.CLONE_NEWNET)},
	"unshare-uts-ipc": {nil, unshare(unix.CLONE_NEWUTS | unix.CLONE_NEWIPC)},
	"chroot":          {makeRoot, func(*testing.T) error { return errors.Join(unix.Chroot("root"), os.Chdir("/")) }},
	"rlimit":          {nil, setLimit(unix.RLIMIT_CPU, 1000, 2000)},
	"rlimit-files":    {nil, setLimit(unix.RLIMIT_NOFILE, 200, 400)},
	"nice":            {nil, func(*testing.T) error { return unix.Setpriority(unix.PRIO_PROCESS, 0, 19) }},
	"affinity":        {needsTwoCPUs, pinToOneCPU},
	"umask":           {nil, func(*testing.T) error { unix.Umask(0o057); return nil }},
	"cgroup":          {makeCgroup, writeTo("cgroup/cgroup.procs", "0")},
	"oom_score_adj":   {nil, writeTo("/proc/self/oom_score_adj", "777")},
	"coredump_filter": {nil, writeTo("/proc/self/coredump_filter", "1")},
	"huge-pages":      {nil, prctl(unix.PR_SET_THP_DISABLE, 1)},
	"timer-slack":     {nil, prctl(unix.PR_SET_TIMERSLACK, 77_000)},
	"mdwe":            {needsCall(unix.SYS_PRCTL, unix.PR_GET_MDWE, 0), prctl(unix.PR_SET_MDWE, unix.PR_MDWE_REFUSE_EXEC_GAIN)},
	"personality":     {nil, systemCall(unix.SYS_PERSONALITY, addrNoRandomize, 0)},
	"keyring":         {needsKeyrings, systemCall(unix.SYS_KEYCTL, unix.KEYCTL_JOIN_SESSION_KEYRING, 0)},
	"second-keyring":  {joinKeyring, systemCall(unix.SYS_KEYCTL, unix.KEYCTL_JOIN_SESSION_KEYRING, 0)},
}

var refuseMkdir = []refusal{{call: unix.SYS_MKDIRAT, errno: unix.EPERM}}

func needsLandlock(t *testing.T) {
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno != 0 {
		t.Skip("this kernel has no Landlock")
	}
}

func enterLandlock(t *testing.T) error {
	handled := uint64(unix.LANDLOCK_ACCESS_FS_MAKE_DIR)
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	require.Zero(t, errno)
	_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)
	require.Zero(t, errno)
	return nil
}

func needsTwoCPUs(t *testing.T) {
	if runtime.NumCPU() < 2 {
		t.Skip("needs two processors")
	}
}

func pinToOneCPU(t *testing.T) error {
	var allowed unix.CPUSet
	require.NoError(t, unix.SchedGetaffinity(0, &allowed))
	for cpu := 0; allowed.Count() > 1; cpu++ {
		allowed.Clear(cpu)
	}
	return unix.SchedSetaffinity(0, &allowed)
}

// makeRoot makes "root", which is the whole file system under another mount.
// Only the test's namespace has it, and nothing is ever removed from it.
func makeRoot(t *testing.T) {
	require.NoError(t, os.Mkdir("root", 0o755))
	require.NoError(t, unix.Mount("/", "root", "", unix.MS_BIND|unix.MS_REC, ""))
	// There alone, the probe finds the temporary folder closed.
	require.NoError(t, unix.Mount("", "root"+os.TempDir(), "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, ""))
}

// makeCgroup makes "cgroup", a new group below the test's own, and so under the same limits.
func makeCgroup(t *testing.T) {
	pidns.NeedsRoot(t)
	require.NoError(t, os.Mkdir("own", 0o755))
	// In a new cgroup namespace, the root of a mount is the group that we are in.
	mount := exec.Command("mount", "-t", "cgroup2", "none", "own")
	mount.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWCGROUP}
	name := fmt.Sprint("own/pinfold-test-", ownUser())
	if err := errors.Join(mount.Run(), os.Mkdir(name, 0o755)); err != nil {
		t.Skip("cannot make a cgroup: ", err)
	}
	require.NoError(t, os.Symlink(name, "cgroup"))
	t.Cleanup(func() {
		core.CloseIdleKeepers()
		require.NoError(t, os.WriteFile("own/cgroup.procs", []byte("0"), 0))
		within(t, patience, "the cgroup to empty", func() bool { return unix.Rmdir(name) == nil })
	})
}

func hostScript(name string) string {
	return programs.Path("tests/faults/hosts", name)
}

// A pool must be no way out of a sandbox that the host has entered since.
func TestHostChangesAfterItsFirstCall(t *testing.T) {
	group(t)
	for name, change := range changes {
		prepare := func(t *testing.T) {
			if change.needs != nil {
				change.needs(t)
			}
		}
		subtest(t, name+"-go", func(t *testing.T) {
			prepare(t)
			requireChangeReachesCommands(t, change.apply)
		})
		for _, transport := range transports {
			subtest(t, name+"-"+transport, func(t *testing.T) {
				prepare(t)
				host := python(transport, hostScript("changing.py"), name, probe)
				// The checkout may be out of another user's reach.
				host.Env = append(host.Env, "PINFOLD_KEEPER="+pidns.Built("pinfold"))
				require.NoError(t, host.Run())
			})
		}
	}
}

func requireChangeReachesCommands(t *testing.T, apply func(*testing.T) error) {
	runtime.LockOSThread()
	earlier := start(t, core.Spec{Argv: fixture("hang")})
	before := run(t, core.Spec{Command: probe}).Stdout.String()
	require.NoError(t, apply(t))
	expected, _ := exec.Command("/bin/sh", "-c", probe).Output()
	require.NotEqual(t, before, string(expected), "the probe doesn't see the change")
	for range 2 {
		require.Equal(t, string(expected), run(t, core.Spec{Command: probe}).Stdout.String())
	}
	requireClean(t, stop(t, earlier), core.Canceled)
}

// Asking the kernel for a thread's session keyring gives it its user's for good.
func TestHostKeepsNoKeyringOfItsFormerUser(t *testing.T) {
	isolated(t, func(t *testing.T) {
		pidns.NeedsRoot(t)
		needsKeyrings(t)
		runtime.LockOSThread()
		sessionKeyring := func() string {
			host := exec.Command(pidns.Built("tests/inherited"))
			host.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
			printed, err := host.Output()
			require.NoError(t, err)
			return string(printed)
		}
		before := sessionKeyring()
		run(t, core.Spec{Argv: fixture("")})
		require.Equal(t, before, sessionKeyring())
	})
}

// Each thread's commands get that thread's sandbox, whichever ran last.
func TestHostThreadsInDifferentSandboxes(t *testing.T) {
	group(t)
	refusing := func(call uint32) func(*testing.T) error {
		return func(t *testing.T) error { refuse(t, 0, refusal{call: call, errno: unix.EPERM}); return nil }
	}
	dropAfterLeaving := func(namespaces int) func(*testing.T) error {
		return func(*testing.T) error {
			return errors.Join(unix.Unshare(namespaces), unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &new([2]unix.CapUserData)[0]),
				unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		}
	}
	for name, sandboxes := range map[string][2]func(*testing.T) error{
		"namespace-left-before-the-drop": {dropAfterLeaving(0), dropAfterLeaving(unix.CLONE_NEWUTS)},
		"none-and-landlock":              {func(*testing.T) error { return nil }, enterLandlock},
		"landlock-and-none":              {enterLandlock, func(*testing.T) error { return nil }},
		"as-many-seccomp-filters":        {refusing(unix.SYS_GETPRIORITY), refusing(unix.SYS_MKDIRAT)},
	} {
		subtest(t, name, func(t *testing.T) {
			if name == "landlock-and-none" {
				t.Skip("a known limit: the second thread's command gets the first thread's Landlock")
			}
			needsLandlock(t)
			// The second thread comes after the first has pooled a keeper.
			for _, enter := range sandboxes {
				done := make(chan [2]string)
				go func() {
					defer close(done)
					runtime.LockOSThread() // for good: the thread ends with the goroutine
					_ = enter(t)
					expected, _ := exec.Command("/bin/sh", "-c", probe).Output()
					done <- [2]string{string(expected), run(t, core.Spec{Command: probe}).Stdout.String()}
				}()
				printed := <-done
				require.NotEmpty(t, printed[0])
				require.Equal(t, printed[0], printed[1])
			}
		})
	}
}
