// Package limits runs real hogs against each limit. Every one stops by itself.
package limits

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/installed"
	"github.com/pinfold-dev/pinfold/tests/internal/procs"
)

const mib int64 = 1 << 20

const prelude = `
import mmap, os, signal, subprocess, sys, threading, time
def take(mib): return bytearray(b"x") * (mib << 20)
def burn(seconds):
    while time.process_time() < seconds: pass
def forks(n, work):
    for _ in range(n):
        if os.fork() == 0:
            work(); os._exit(0)
def wait_all():
    try:
        while True: os.wait()
    except ChildProcessError: pass
def hold(mib, seconds):
    held = take(mib); time.sleep(seconds)
`

func python(t *testing.T, program string) []string {
	return []string{installed.Python(t), "-c", prelude + program}
}

// start gives a long grace, which a limit must not wait for.
func start(t *testing.T, spec core.Spec) (*core.Job, procs.Token) {
	t.Helper()
	token := procs.NewToken(t)
	spec.Env = map[string]*string{procs.Variable: new(token.String())}
	spec.Timeout, spec.Grace = new(30*time.Second), new(30*time.Second)
	job, err := core.Start(t.Context(), spec)
	require.NoError(t, err)
	return job, token
}

func ends(t *testing.T, want core.Outcome, spec core.Spec) *core.Result {
	t.Helper()
	job, token := start(t, spec)
	result, err := job.Wait(t.Context())
	require.NoError(t, err)
	require.Equal(t, want, result.Outcome, result.Render())
	require.Equal(t, core.Verified, result.Cleanup)
	token.RequireGone(t)
	return result
}

func TestMemoryPastTheLimit(t *testing.T) {
	for name, program := range map[string]string{
		"one hog":             `signal.signal(signal.SIGTERM, signal.SIG_IGN); hold(1000, 20)`,
		"a detached hog":      `os.fork() and time.sleep(20); os.setsid(); os.fork() and os._exit(0); hold(1000, 20)`,
		"a thread's child":    `threading.Thread(target=lambda: (forks(1, lambda: hold(1000, 20)), time.sleep(20))).start()`,
		"after a quiet while": `time.sleep(.2); hold(1000, 20)`,
		"many small ones":     `forks(8, lambda: hold(30, 20)); wait_all()`,
		"shared memory":       `m = mmap.mmap(-1, 1000 << 20); [m.write(bytes(1 << 20)) for _ in range(1000)]; time.sleep(20)`,
		"copies of shared pages": `
b = take(60)
def touch(): time.sleep(.2); b[::4096] = bytes(len(b) // 4096); time.sleep(20)
forks(3, touch); wait_all()`,
		"no first thread": `
import ctypes
threading.Thread(target=lambda: (time.sleep(.1), hold(1000, 20))).start(); ctypes.CDLL(None).pthread_exit(None)`,
	} {
		t.Run(name, func(t *testing.T) {
			result := ends(t, core.MemoryLimit, core.Spec{Argv: python(t, program), MaxMemoryBytes: new(150 * mib)})
			require.Equal(t, syscall.SIGKILL, result.Signal)
			require.Greater(t, result.Usage.PeakMemory, 150*mib)
			require.Less(t, result.Usage.PeakMemory, 900*mib)
			require.Contains(t, result.Render(), "memory")
		})
	}
}

func TestMemoryWithinTheLimit(t *testing.T) {
	file := filepath.Join(t.TempDir(), "sparse")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	require.NoError(t, os.Truncate(file, 300*mib))
	for name, program := range map[string]string{
		"shared pages":             `b = take(100); forks(8, lambda: hold(2, .3)); wait_all()`,
		"sharers that come and go": `b = take(100); [(forks(4, lambda: hold(2, .01)), wait_all()) for _ in range(10)]`,
		"a vfork that is slow to exec": `
os.mkfifo("gate"); subprocess.Popen("sleep .4; : >gate", shell=True); b = take(100)
os.posix_spawn("/bin/true", ["true"], {}, file_actions=[(os.POSIX_SPAWN_OPEN, 0, "gate", os.O_RDONLY, 0)]); wait_all()`,
		"one after another":       `[(forks(1, lambda: hold(100, .03)), wait_all()) for _ in range(4)]`,
		"untouched address space": `m = mmap.mmap(-1, 4 << 30, mmap.MAP_PRIVATE); time.sleep(.1)`,
		"a mapped file":           `f = open("` + file + `"); m = mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ); m[::4096]; time.sleep(.1)`,
	} {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, ends(t, core.Exited, core.Spec{Argv: python(t, program), Cwd: t.TempDir(), MaxMemoryBytes: new(150 * mib)}).Err())
		})
	}
}

func TestThePeakIsTheWholeJobs(t *testing.T) {
	const program = `
shared = take(40); full, filled = os.pipe(); go, release = os.pipe()
def child(): held = take(40); os.write(filled, b"x"); os.close(release); os.read(go, 1)
forks(4, child); [os.read(full, 1) for _ in range(4)]; time.sleep(1); os.close(release); wait_all()`
	peak := ends(t, core.Exited, core.Spec{Argv: python(t, program), MaxMemoryBytes: new(1000 * mib)}).Usage.PeakMemory
	require.InDelta(t, 210*mib, peak, float64(30*mib))
}

func TestCPUTimeIsTheWholeJobs(t *testing.T) {
	const limit = 300 * time.Millisecond
	for name, program := range map[string]string{
		"one loop":             `burn(10)`,
		"side by side":         `forks(4, lambda: (burn(.1), time.sleep(20))); wait_all()`,
		"ended children":       `[(forks(1, lambda: burn(.002)), wait_all()) for _ in range(2000)]`,
		"ended orphans":        `[(forks(1, lambda: forks(1, lambda: burn(.02))), wait_all(), time.sleep(.02)) for _ in range(300)]`,
		"children never known": `signal.signal(signal.SIGCHLD, signal.SIG_IGN); [(forks(1, lambda: burn(.1)), wait_all()) for _ in range(50)]`,
	} {
		t.Run(name, func(t *testing.T) {
			result := ends(t, core.CPULimit, core.Spec{Argv: python(t, program), MaxCPUTime: new(limit)})
			require.Greater(t, result.Usage.User+result.Usage.System, limit-20*time.Millisecond)
			require.Less(t, result.Usage.User+result.Usage.System, 4*limit)
		})
	}
	t.Run("neither sleep nor a double count", func(t *testing.T) {
		program := `[(forks(1, lambda: burn(.1)), wait_all()) for _ in range(5)]; time.sleep(.4)`
		ends(t, core.Exited, core.Spec{Argv: python(t, program), MaxCPUTime: new(850 * time.Millisecond)})
	})
}

func TestProcessesAliveAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		command string
		want    core.Outcome
	}{
		"one too many":      {`sleep 20 & sleep 20 & sleep 20 & wait`, core.ProcessLimit},
		"orphans":           {`(setsid sleep 20 &); (setsid sleep 20 &); sleep 20; true`, core.ProcessLimit},
		"a tree that grows": {`grow() { if (($1)); then grow $(($1 - 1)) & grow $(($1 - 1)) & wait; else sleep 20; fi; }; grow 6`, core.ProcessLimit},
		"just enough":       {`sleep .2 & sleep .2 & wait`, core.Exited},
		"one after another": {`for i in {1..300}; do /bin/true | /bin/true; done`, core.Exited},
	} {
		t.Run(name, func(t *testing.T) { ends(t, c.want, core.Spec{Command: c.command, MaxProcesses: new(int64(3))}) })
	}
	t.Run("neither threads nor zombies", func(t *testing.T) {
		const program = `
for _ in range(5):
    pid = os.fork() or os._exit(0); os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    threading.Thread(target=time.sleep, args=(.1,)).start()`
		ends(t, core.Exited, core.Spec{Argv: python(t, program), MaxProcesses: new(int64(2))})
	})
}

func TestAFileStopsAtTheLimit(t *testing.T) {
	for name, c := range map[string]struct {
		command string
		want    core.Outcome
	}{
		"the command":          {`exec head -c 9000 /dev/zero >big`, core.FileLimit},
		"a shell's child":      {`head -c 9000 /dev/zero >big && echo written`, core.FileLimit},
		"deaf to the signal":   {installed.Python(t) + ` -c 'with open("big", "wb") as f: f.write(bytes(9000))'`, core.FileLimit},
		"a command that copes": {`head -c 9000 /dev/zero >big; true`, core.Exited},
		"another failure":      {`head -c 5000 /dev/zero >big; exit 1`, core.Exited},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			ends(t, c.want, core.Spec{Command: c.command, Cwd: dir, MaxFileBytes: new(int64(5000))})
			file, err := os.Stat(filepath.Join(dir, "big"))
			require.NoError(t, err)
			require.EqualValues(t, 5000, file.Size())
		})
	}
	ends(t, core.Exited, core.Spec{Command: "exit 153"})
}

func TestLimitsHoldForKeptProcesses(t *testing.T) {
	program := `os.fork() and os._exit(0); signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1]); print("ready", flush=True); signal.sigtimedwait([signal.SIGUSR1], 20); hold(1000, 20)`
	job, token := start(t, core.Spec{Argv: python(t, program), OnLeftovers: core.Keep, MaxMemoryBytes: new(100 * mib)})
	result, err := job.Wait(t.Context())
	require.NoError(t, err)
	require.Equal(t, core.Kept, result.Cleanup)
	_, err = job.WaitFor(t.Context(), "ready", 0)
	require.NoError(t, err)

	require.NoError(t, job.Signal(syscall.SIGUSR1))
	<-job.Gone()
	token.RequireGone(t)
	progress, err := job.Progress(t.Context(), core.ProgressOptions{})
	require.NoError(t, err)
	require.Equal(t, core.MemoryLimit, progress.Result.Outcome)
}

func TestALimitCutsTheGraceShortAndKeepsTheFirstCause(t *testing.T) {
	program := `signal.signal(signal.SIGTERM, lambda *_: hold(1000, 20)); print("ready", flush=True); time.sleep(20)`
	job, token := start(t, core.Spec{Argv: python(t, program), MaxMemoryBytes: new(100 * mib)})
	_, err := job.WaitFor(t.Context(), "ready", 0)
	require.NoError(t, err)
	result, err := job.Stop(t.Context(), core.StopOptions{})
	require.NoError(t, err)
	require.Equal(t, core.Canceled, result.Outcome)
	require.Equal(t, syscall.SIGKILL, result.Signal)
	require.Less(t, result.Usage.PeakMemory, 900*mib)
	token.RequireGone(t)
}
