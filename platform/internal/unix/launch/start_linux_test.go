package launch

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// output runs cmd with a pipe as its descriptors 1 and 2.
func output(t *testing.T, cmd Command) string {
	t.Helper()
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	if cmd.Files == nil {
		cmd.Files = []int{0, 0, 0}
	}
	cmd.Files[1], cmd.Files[2] = int(w.Fd()), int(w.Fd())
	pid, err := Start(&cmd)
	w.Close()
	require.NoError(t, err)
	defer reap(pid)
	text, err := io.ReadAll(r)
	require.NoError(t, err)
	return strings.TrimSpace(string(text))
}

func shell(script string) Command {
	return Command{Program: "/bin/sh", Argv: []string{"sh", "-c", script}, Env: []string{"PATH=/usr/bin:/bin"}}
}

func open(t *testing.T, path string, flags int) int {
	t.Helper()
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0o600)
	require.NoError(t, err)
	t.Cleanup(func() { unix.Close(fd) })
	return fd
}

func TestStartGivesArgumentsEnvironmentAndDirectory(t *testing.T) {
	dir := t.TempDir()
	cmd := shell(`echo "$0|$1|$X|$(pwd -P)"`)
	cmd.Argv, cmd.Env, cmd.Dir = append(cmd.Argv, "\xe9", ""), []string{"X=a b"}, new(open(t, dir, unix.O_PATH))
	require.Equal(t, "\xe9||a b|"+dir, output(t, cmd))
}

func TestStartNamesTheStepThatFailedAndLeavesNoChild(t *testing.T) {
	null := open(t, os.DevNull, unix.O_RDWR)
	for want, cmd := range map[Error]Command{
		{StepExec, unix.ENOENT}:            {Program: "/no/such/program", System: System{Pidfd: new(int)}},
		{StepExec, unix.EINVAL}:            {Program: "/bin/true", Argv: []string{"cut\x00short"}},
		{StepDirectory, unix.ENOTDIR}:      {Program: "/bin/true", Dir: &null},
		{StepFiles, unix.EBADF}:            {Program: "/bin/true", Files: []int{1 << 20}},
		{"take the terminal", unix.ENOTTY}: {Program: "/bin/true", Files: []int{null}, Session: true, Terminal: true},
	} {
		_, err := Start(&cmd)
		require.Equal(t, &want, err)
		_, err = unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil)
		require.ErrorIs(t, err, unix.ECHILD)
	}
}

func TestStartPlacesDescriptorsWhateverTheirNumbers(t *testing.T) {
	dir, names := t.TempDir(), map[int]string{}
	var ours []int
	for i := range 12 {
		fd := open(t, filepath.Join(dir, strconv.Itoa(i)), unix.O_CREAT)
		ours, names[fd] = append(ours, fd), strconv.Itoa(i)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 8 {
		cmd, want := shell(`cd /proc/$$/fd; for n in $(seq 3 40); do [ -f $n ] && echo $n $(readlink $n); done`), ""
		cmd.Files = make([]int, 3, 30)
		for target := 3; target < cap(cmd.Files); target++ {
			fd := []int{Closed, ours[random.IntN(len(ours))], target}[random.IntN(3)]
			if names[fd] == "" {
				fd = Closed
			} else {
				want += fmt.Sprintln(target, filepath.Join(dir, names[fd]))
			}
			cmd.Files = append(cmd.Files, fd)
		}
		require.Equal(t, strings.TrimSpace(want), output(t, cmd))
	}
}

func TestStartResetsSignalsOnlyInTheChild(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	signal.Ignore(unix.SIGUSR1)
	defer signal.Reset(unix.SIGUSR1)
	var blocked, before, after unix.Sigset_t
	blocked.Val[0] = 1 << (unix.SIGUSR2 - 1)
	require.NoError(t, unix.PthreadSigmask(unix.SIG_SETMASK, &blocked, &before))
	var ends []string
	for _, name := range []string{"USR1", "USR2"} {
		cmd := Command{Program: "/bin/bash", Argv: []string{"bash", "-c", "kill -" + name + " $$; echo survived"}}
		ends = append(ends, output(t, cmd))
	}
	require.NoError(t, unix.PthreadSigmask(unix.SIG_SETMASK, &before, &after))
	require.Equal(t, []string{"", ""}, ends)
	require.Equal(t, blocked, after)
}

func TestStartDropsASignalThatCameBeforeTheSession(t *testing.T) {
	cmd := shell("echo ran")
	cmd.Session, cmd.Confine = true, func(s *Script) {
		s.Call("signal", unix.SYS_KILL, s.Call("ask", unix.SYS_GETPID), s.Int(int(unix.SIGINT)))
	}
	if missing := unix.CloseRange(math.MaxInt32, math.MaxInt32, 0); missing != nil {
		_, err := Start(&cmd)
		require.ErrorIs(t, err, missing, "a confined command must not keep our descriptors")
		return
	}
	require.Equal(t, "ran", output(t, cmd))
}

func TestStartGivesASessionItsTerminal(t *testing.T) {
	master := open(t, "/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY)
	require.NoError(t, unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	require.NoError(t, err)
	cmd := shell("(: </dev/tty) 2>/dev/null && echo has one")
	cmd.Files, cmd.Session = []int{open(t, fmt.Sprint("/dev/pts/", number), unix.O_RDWR|unix.O_NOCTTY), 0, 0}, true
	require.Empty(t, output(t, cmd))
	cmd.Terminal = true
	require.Equal(t, "has one", output(t, cmd))
}

func TestStartLimitsFilesForGood(t *testing.T) {
	cmd := shell("ulimit -Sf; ulimit -Hf")
	cmd.FileBytes = 8 * 512
	require.Equal(t, "8\n8", output(t, cmd))
}

func TestStartGivesAPidfd(t *testing.T) {
	pidfd, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		t.Skip("this kernel has no pidfds")
	}
	unix.Close(pidfd)
	pid, err := Start(&Command{Program: "/bin/sleep", Argv: []string{"sleep", "30"}, System: System{Pidfd: &pidfd}})
	require.NoError(t, err)
	defer unix.Close(pidfd)
	require.NoError(t, unix.PidfdSendSignal(pidfd, unix.SIGTERM, nil, 0))
	var status unix.WaitStatus
	_, err = unix.Wait4(pid, &status, 0, nil)
	require.NoError(t, err)
	require.Equal(t, unix.SIGTERM, status.Signal())
}

func TestStartFromManyThreadsUnderSignalsAndCollections(t *testing.T) {
	var all sync.WaitGroup
	for i := range 4 {
		all.Go(func() {
			for j := range 5 {
				_ = unix.Kill(os.Getpid(), unix.SIGURG)
				runtime.GC()
				assert.Equal(t, fmt.Sprint(i, j), output(t, shell(fmt.Sprint("echo ", i, j))))
			}
		})
	}
	all.Wait()
}

func TestOpenFilesLimitIsTheOneBeforeGoRaisedIt(t *testing.T) {
	if os.Getenv("LIMITED") == "" {
		runAgain(t, t.Name(), os.Args[0])
		return
	}
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	require.Greater(t, limit.Cur, uint64(200))
	require.Equal(t, "200", output(t, shell("ulimit -Sn")))
	limit.Cur = 300
	require.NoError(t, syscall.Setrlimit(unix.RLIMIT_NOFILE, &limit))
	require.Equal(t, "300", output(t, shell("ulimit -Sn")))
}

func TestRunSharesDescriptorsAndPassesResultsOn(t *testing.T) {
	s := NewScript()
	defer s.Free()
	first := s.Call("open", unix.SYS_OPENAT, s.Int(unix.AT_FDCWD), s.Text("/"), s.Int(unix.O_PATH|unix.O_CLOEXEC))
	second := s.Call("open beneath", unix.SYS_OPENAT, first, s.Text("dev/null"), s.Int(unix.O_WRONLY|unix.O_CLOEXEC))
	s.Call("close", unix.SYS_CLOSE, first)
	require.NoError(t, s.Run(0))
	_, err := unix.Write(s.Result(second), []byte("ours"))
	require.NoError(t, err)
	require.NoError(t, unix.Close(s.Result(second)))
	require.Eventually(t, func() bool {
		return errors.Is(unix.Waitid(unix.P_ALL, 0, nil, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil), unix.ECHILD)
	}, 10*time.Second, time.Millisecond)
}

func BenchmarkStart(b *testing.B) {
	argv, env := []string{"true"}, os.Environ()
	for name, start := range map[string]func() (int, error){
		"launch": func() (int, error) {
			return Start(&Command{Program: "/bin/true", Argv: argv, Env: env, Files: []int{0, 1, 2}, Session: true})
		},
		"ForkExec": func() (int, error) {
			return syscall.ForkExec("/bin/true", argv, &syscall.ProcAttr{Env: env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true}})
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				pid, err := start()
				require.NoError(b, err)
				reap(pid)
			}
		})
	}
}
