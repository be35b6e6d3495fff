package faults

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/client"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

const (
	// patience fails a test that is stuck. A fixture that is left alone outlives it.
	patience = 20 * time.Second
	// allowance is the promised second past timeout and grace, and two for a busy machine.
	allowance = 3 * time.Second
	grace     = 200 * time.Millisecond
	nobody    = 65534
)

func TestMain(m *testing.M) {
	pidns.Main(m, func() error {
		if err := client.Prepare(); err != nil {
			return err
		}
		cc := cmp.Or(os.Getenv("CC"), "cc")
		return errors.Join(
			programs.Tool(nil, cc, "-Wall", "-o", "build/tests/breeder", "tests/faults/hosts/breeder.c"),
			programs.Tool(nil, cc, "-Wall", "-o", "build/tests/inherited", "tests/faults/hosts/inherited.c"),
			programs.Tool(nil, cc, "-Wall", "-pthread", "-o", "build/tests/traceme", "tests/faults/hosts/traceme.c"),
			programs.Tool(nil, cc, "-Wall", "-shared", "-fPIC", "-o", "build/tests/hide_resethand.so", "tests/faults/hosts/hide_resethand.c", "-ldl"))
	})
}

// isolated runs body in a process, a namespace and a folder of its own, beside
// a bystander.
func isolated(t *testing.T, body func(t *testing.T)) {
	group(t)
	pidns.Run(t, func(t *testing.T) {
		programs.Root() // found from the working directory, so before that changes
		dir, err := os.MkdirTemp("", "")
		require.NoError(t, err)
		require.NoError(t, os.Chmod(dir, 0o777))
		require.NoError(t, os.Chdir(dir))
		bystander, err := pidns.NewBystander()
		require.NoError(t, err)
		body(t)
		require.NoError(t, bystander.Dismiss())
	})
}

// subtest is isolated, under a name.
func subtest(t *testing.T, name string, body func(t *testing.T)) {
	t.Run(name, func(t *testing.T) { isolated(t, body) })
}

// group lets a test's subtests run beside those of other tests.
func group(t *testing.T) {
	if !pidns.Inside() {
		t.Parallel()
	}
}

func fixture(actions string) []string {
	return append([]string{pidns.Built("tests/fixture")}, strings.Fields(actions)...)
}

var transports = []string{"library", "stdio"}

// python is a host that uses the Python package over one of the transports.
func python(transport string, args ...string) *exec.Cmd {
	host := exec.Command(client.Python(), args...)
	host.Env = append(os.Environ(), "PINFOLD_TRANSPORT="+transport)
	host.Stdout, host.Stderr = os.Stdout, os.Stderr
	return host
}

func start(t *testing.T, spec core.Spec) *core.Job {
	t.Helper()
	if spec.Grace == nil {
		spec.Grace = new(grace)
	}
	job, err := core.Start(context.Background(), spec)
	require.NoError(t, err)
	return job
}

func wait(t *testing.T, job *core.Job, limit time.Duration) *core.Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	result, err := job.Wait(ctx)
	require.NoError(t, err, "no result within %v", limit)
	return result
}

// timeOut makes the job's deadline pass now, and requires its result in time.
func timeOut(t *testing.T, job *core.Job) *core.Result {
	t.Helper()
	require.NoError(t, job.SetTimeout(time.Millisecond))
	return wait(t, job, grace+allowance)
}

// stop ends the job and what it has kept, and requires that in time.
func stop(t *testing.T, job *core.Job) *core.Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), grace+allowance)
	defer cancel()
	result, err := job.Stop(ctx, core.StopOptions{})
	require.NoError(t, err)
	return result
}

// requireClean looks once: a result that says verified has left nothing.
func requireClean(t *testing.T, result *core.Result, outcome core.Outcome) {
	t.Helper()
	require.Empty(t, named("fixture"), "left running after %s, %s", result.Outcome, result.Cleanup)
	require.Equal(t, outcome, result.Outcome, "stderr: %s", result.Stderr)
	require.Equal(t, core.Verified, result.Cleanup)
}

// within polls for what has no event to wait on, such as a stranger's state.
func within(t *testing.T, limit time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) && !holds() {
			t.Fatalf("waited %v for %s; the processes are %v", limit, what, pidns.Table())
		}
	}
}

func awaitMarks(t *testing.T, file string, count int) {
	t.Helper()
	within(t, patience, file, func() bool { return len(read(file)) >= count })
}

func awaitState(t *testing.T, pid int, state string) {
	t.Helper()
	within(t, patience, "state "+state, func() bool { return look(pid).State == state })
}

func awaitReaped(t *testing.T, pid int) {
	t.Helper()
	awaitState(t, pid, "")
}

func awaitNone(t *testing.T, limit time.Duration, names ...string) {
	t.Helper()
	within(t, limit, "the end of "+strings.Join(names, ", "), func() bool { return len(named(names...)) == 0 })
}

func read(file string) string {
	text, _ := os.ReadFile(file)
	return string(text)
}

func touch(t *testing.T, file string) { require.NoError(t, os.WriteFile(file, nil, 0o644)) }

func look(pid int) pidns.Process {
	process, _ := pidns.Look(pid)
	return process
}

// named lists the living processes of the test's namespace that have one of the names.
func named(names ...string) []pidns.Process {
	return slices.DeleteFunc(pidns.Table(), func(p pidns.Process) bool {
		return p.State == "Z" || !slices.Contains(names, p.Name)
	})
}

// holders are the keeper and the guard above a living command.
func holders(t *testing.T, command int) (keeper, guard int) {
	t.Helper()
	keeper = look(command).Parent
	guard = look(keeper).Parent
	require.Equal(t, "pinfold-keeper pinfold-guard", look(keeper).Name+" "+look(guard).Name)
	return keeper, guard
}

// send signals a process of the test's namespace, and waits for a SIGSTOP to
// take effect. The process may have gone on to its end since it was seen.
func send(t *testing.T, sig unix.Signal, pid int) {
	t.Helper()
	require.True(t, pidns.Inside() && pid > 1)
	_ = unix.Kill(pid, sig)
	if sig == unix.SIGSTOP {
		within(t, patience, "the stop", func() bool { return strings.Contains("TZ", look(pid).State) })
	}
}
