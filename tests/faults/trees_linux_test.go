package faults

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// trees are the shapes that are hardest to hold. Each marks "ready" as often as it says.
var trees = []struct {
	name, actions string
	marks         int
}{
	{"every-way-to-detach", "group [ deaf mark=ready hang ] session [ deaf mark=ready hang ] daemon [ deaf mark=ready hang ]", 3},
	{"forking-thread", "session [ deaf thread [ deaf thread [ deaf mark=ready hang ] hang ] hang ]", 1},
	{"chain", "deep=8 [ deaf mark=ready hang ]", 8},
	{"pid-hopper", "session [ hop=ready ]", 1},
}

// holdsEveryTree ends each tree in each way, under whatever kernel the test has.
func holdsEveryTree(t *testing.T) {
	endings := map[core.Outcome]func(*core.Job){
		core.TimedOut: func(job *core.Job) { require.NoError(t, job.SetTimeout(time.Millisecond)) },
		core.Exited:   func(*core.Job) { touch(t, "go") },
		core.Lost:     func(job *core.Job) { send(t, unix.SIGKILL, look(job.PID()).Parent) },
	}
	for _, tree := range trees {
		for outcome, end := range endings {
			t.Log(tree.name, outcome)
			require.NoError(t, os.Chdir(t.TempDir()))
			job := start(t, core.Spec{Argv: fixture("lock=alive " + tree.actions + " await=go"), Grace: new(20 * time.Millisecond)})
			awaitMarks(t, "ready", tree.marks)
			end(job)
			result := wait(t, job, grace+allowance)
			require.True(t, unlocked("alive"), "a process of the job still lives, after %s", result.Cleanup)
			requireClean(t, result, outcome)
		}
	}
}

// unlocked sees a process that is too quick for a search of /proc.
func unlocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
}

// asksPolitely requires one SIGTERM for each process, however it can be reached.
func asksPolitely(t *testing.T) {
	require.NoError(t, os.Chdir(t.TempDir()))
	const member = "[ trap=asked mark=ready hang ]"
	job := start(t, core.Spec{Argv: fixture("child " + member + " thread " + member + " session " + member + " daemon " + member + " hang"), Grace: new(patience)})
	awaitMarks(t, "ready", 4)
	requireClean(t, timeOut(t, job), core.TimedOut)
	require.Equal(t, strings.Repeat("terminated\n", 4), read("asked"))
}

func servesATerminal(t *testing.T) {
	for range 10 {
		require.Len(t, run(t, core.Spec{Command: "printf %030000d 7", Pty: &core.Terminal{}}).Stdout.String(), 30000)
	}
	typed := []byte(strings.Repeat("x", 6000) + "\n")
	result := run(t, core.Spec{Command: "head -n 1 | wc -c", Pty: &core.Terminal{}, Input: typed, Timeout: new(patience)})
	require.Contains(t, result.Stdout.String(), "6001")
}

func TestPidHopperAndForkingThread(t *testing.T) { isolated(t, holdsEveryTree) }

func TestKernelWithoutPidfd(t *testing.T) {
	isolated(t, func(t *testing.T) {
		removePidfd(t)
		holdsEveryTree(t)
		asksPolitely(t)
		core.CloseIdleKeepers()
		within(t, patience, "the guards to be reaped", func() bool { return len(pidns.Table()) == 1 })
	})
}

// Pidfds came in several kernels, and a container may refuse any of their calls.
func TestKernelWithPartOfPidfd(t *testing.T) {
	group(t)
	for name, refused := range map[string]refusal{
		"no-open":   {call: unix.SYS_PIDFD_OPEN, errno: unix.EPERM},
		"no-signal": {call: unix.SYS_PIDFD_SEND_SIGNAL, errno: unix.EPERM},
		"no-wait":   {unix.SYS_WAITID, unix.EINVAL, unix.BPF_JEQ, unix.P_PIDFD},
	} {
		subtest(t, name, func(t *testing.T) {
			refuse(t, unix.SECCOMP_FILTER_FLAG_TSYNC, refused)
			asksPolitely(t)
		})
	}
}

// Docker's default filter refuses these, and an older one all that it doesn't know.
func TestUnderDockersFilter(t *testing.T) {
	isolated(t, func(t *testing.T) {
		refusals := []refusal{{call: unix.SYS_CLONE3, errno: unix.ENOSYS}}
		for _, call := range []uint32{unix.SYS_CLOSE_RANGE, unix.SYS_KEYCTL, unix.SYS_REQUEST_KEY, unix.SYS_GET_MEMPOLICY, unix.SYS_UNSHARE, unix.SYS_SETNS} {
			refusals = append(refusals, refusal{call: call, errno: unix.EPERM})
		}
		refuse(t, unix.SECCOMP_FILTER_FLAG_TSYNC, refusals...)
		// The guard and the keeper must then close for themselves what the host leaves open.
		_, err := unix.FcntlInt(0, unix.F_DUPFD, 40)
		require.NoError(t, err)
		require.NotContains(t, strings.Fields(run(t, core.Spec{Command: "ls /proc/self/fd /proc/$PPID/fd"}).Stdout.String()), "40")
		asksPolitely(t)
		servesATerminal(t)
	})
}

func TestKernelWithoutSubreaper(t *testing.T) {
	isolated(t, func(t *testing.T) {
		refuse(t, unix.SECCOMP_FILTER_FLAG_TSYNC, refusal{unix.SYS_PRCTL, unix.EINVAL, unix.BPF_JEQ, unix.PR_SET_CHILD_SUBREAPER})
		requireUnsupported(t, "subreaper")
	})
}

func requireUnsupported(t *testing.T, cause string) {
	_, err := core.Run(t.Context(), core.Spec{Argv: fixture("mark=started")})
	require.ErrorIs(t, err, core.ErrUnsupported)
	require.ErrorContains(t, err, cause)
	require.NoFileExists(t, "started")
	found, err := core.Probe(t.Context())
	require.NoError(t, err)
	require.Equal(t, "none unsupported", found.Mechanism+" "+found.Containment)
}

// gVisor has no list of children, no pidfd and a /proc of its own making.
func TestGVisor(t *testing.T) {
	if pidns.Inside() {
		programs.Root() // found from the working directory, so before that changes
		holdsEveryTree(t)
		asksPolitely(t)
		servesATerminal(t)
		return
	}
	// Not beside the others: gVisor is slow, and starved it can't catch the hopper within the kill's budget.
	pidns.NeedsRoot(t)
	home, _ := os.UserHomeDir()
	tools := os.Getenv("PINFOLD_TOOLS")
	if tools == "" {
		tools = filepath.Join(home, ".cache", "pinfold-tools")
	}
	runsc, err := exec.LookPath(filepath.Join(tools, "gvisor", "runsc"))
	if err != nil {
		programs.Missing(t, errors.New("needs runsc, which .ci/setup/faults.sh builds"))
	}
	// The sandbox's /tmp is its own, so the test binary is run from the checkout.
	binary := pidns.Built(fmt.Sprint("tests/faults-", os.Getpid()))
	copyProgram(t, "/proc/self/exe", binary, 0o755)
	defer os.Remove(binary)
	sandbox := exec.Command(runsc, "--network=none", "--ignore-cgroups", "--root="+t.TempDir(), "do",
		"env", pidns.Sandboxed, binary, "-test.v", "-test.timeout=2m", "-test.run=^TestGVisor$")
	output, err := sandbox.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: TestGVisor")
}

func copyProgram(t *testing.T, from, to string, mode os.FileMode) {
	content, err := os.ReadFile(from)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(to, content, 0o700))
	require.NoError(t, os.Chmod(to, mode))
}
