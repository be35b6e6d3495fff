package windows

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/platform"
	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

func init() {
	roles["parent"] = func() { fmt.Print(os.Getppid()) }
	roles["window"] = func() {
		window, _, _ := kernel32.NewProc("GetConsoleWindow").Call()
		page, _ := windows.GetConsoleOutputCP()
		input, _ := windows.GetConsoleCP()
		oem, _, _ := kernel32.NewProc("GetOEMCP").Call()
		fmt.Print(window, page, input == uint32(oem))
	}
	roles["set-event"] = func() {
		handle, _ := strconv.Atoi(os.Args[1])
		_ = windows.SetEvent(windows.Handle(handle))
	}
	roles["empty-write"] = func() {
		time.Sleep(200 * time.Millisecond) // it ends only a read that is waiting
		_ = windows.WriteFile(windows.Stdout, []byte{}, new(uint32), nil)
		time.Sleep(200 * time.Millisecond)
		fmt.Print("after")
	}
}

func TestHostWithoutAConsoleGetsNoWindow(t *testing.T) {
	if inOwnHost(t, windows.DETACHED_PROCESS) {
		require.Equal(t, "0 65001 true", run(t, as(t, "window")).Stdout.String())
		page, _ := windows.GetConsoleOutputCP()
		require.Zero(t, page, "the host has been given a console")
	}
}

// With UTF-8 for input, .NET Framework would put a BOM before what it pipes to a child.
func TestOnlyTheOutputIsUTF8EvenAfterAChcp(t *testing.T) {
	if inOwnHost(t, 0) {
		run(t, core.Spec{Command: "chcp 65001"})
		require.Equal(t, "0 65001 true", run(t, as(t, "window")).Stdout.String())
	}
}

func TestHostsConsoleIsLeftAlone(t *testing.T) {
	if !inOwnHost(t, windows.CREATE_NO_WINDOW) {
		return
	}
	require.NoError(t, windows.SetConsoleOutputCP(850))
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	dir := t.TempDir()
	other := start(t, core.Spec{Argv: []string{programs.Fixture(t), "mark=other", "await=go"}, Cwd: dir})
	awaitFile(t, dir, "other")

	requireStopsPolitely(t)
	writeFile(t, "x", dir, "go")
	result, err := other.Wait(t.Context())
	require.NoError(t, err)
	require.True(t, result.OK())
	require.Empty(t, interrupts)
	page, _ := windows.GetConsoleOutputCP()
	require.EqualValues(t, 850, page)
}

func TestHostThatIgnoresCtrlC(t *testing.T) {
	if inOwnHost(t, windows.CREATE_NEW_PROCESS_GROUP) {
		requireStopsPolitely(t)
	}
}

func requireStopsPolitely(t *testing.T) {
	dir := t.TempDir()
	job := start(t, core.Spec{Argv: []string{programs.Fixture(t), "trap=asked", "mark=ready", "hang"}, Cwd: dir, Grace: new(30 * time.Second)})
	awaitFile(t, dir, "ready")
	_, err := job.Stop(t.Context(), core.StopOptions{})
	require.NoError(t, err)
	require.FileExists(t, filepath.Join(dir, "asked"))
}

// useConsole makes the host's console its stdin, and returns what types into it.
func useConsole(t *testing.T) (typeIn func(string)) {
	console, err := os.OpenFile("CONIN$", os.O_RDWR, 0)
	require.NoError(t, err)
	t.Cleanup(func() { console.Close() })
	require.NoError(t, windows.SetStdHandle(windows.STD_INPUT_HANDLE, windows.Handle(console.Fd())))
	return func(text string) {
		for _, character := range text {
			record := [10]uint16{0: windows.KEY_EVENT, 2: 1, 4: 1, 7: uint16(character)}
			if character == '\r' {
				record[5] = windows.VK_RETURN
			}
			ok, _, err := kernel32.NewProc("WriteConsoleInputW").Call(console.Fd(), uintptr(unsafe.Pointer(&record)), 1, uintptr(unsafe.Pointer(new(uint32))))
			require.NotZero(t, ok, err)
		}
	}
}

func TestConsoleInputReachesACommandWhoseOutputIsCaptured(t *testing.T) {
	if !inOwnHost(t, windows.CREATE_NO_WINDOW) {
		return
	}
	typeIn := useConsole(t)
	require.Equal(t, "é\r\n", run(t, core.Spec{Command: "echo é", Stdin: core.Inherit}).Stdout.String())
	job := start(t, core.Spec{Argv: []string{programs.Fixture(t), "cat"}, Stdin: core.Inherit, Timeout: new(20 * time.Second)})
	typeIn("añ\r")
	_, err := job.WaitFor(t.Context(), "añ\r\n", 0)
	require.NoError(t, err)
	_, err = job.Stop(t.Context(), core.StopOptions{})
	require.NoError(t, err)
}

func TestJobOnTheHostsConsoleIsKilledWithoutGrace(t *testing.T) {
	if !inOwnHost(t, windows.CREATE_NO_WINDOW) {
		return
	}
	useConsole(t)
	token, dir := procs.NewToken(t), t.TempDir()
	job := start(t, core.Spec{
		Argv: []string{programs.Fixture(t), "session", "[", "mark=ready", "hang", "]", "hang"}, Cwd: dir, Env: marked(token),
		Stdin: core.Inherit, Stdout: core.Null, Stderr: core.Null, Grace: new(40 * time.Second),
	})
	awaitFile(t, dir, "ready")
	require.ErrorIs(t, job.Signal(syscall.SIGINT), platform.ErrUnsupported)
	began := time.Now()
	result, err := job.Stop(t.Context(), core.StopOptions{})
	token.RequireGone(t)
	require.NoError(t, err)
	require.Equal(t, platform.Verified, result.Cleanup)
	require.Less(t, time.Since(began), 20*time.Second)
}

func TestHostInAJobThatAllowsBreakaway(t *testing.T) {
	if !inOwnHost(t, 0) {
		return
	}
	outer, err := windows.CreateJobObject(nil, nil)
	require.NoError(t, err)
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK | windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK
	ok, _, err := kernel32.NewProc("SetInformationJobObject").Call(uintptr(outer), windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), unsafe.Sizeof(*limits))
	require.NotZero(t, ok, err)
	require.NoError(t, windows.AssignProcessToJobObject(outer, windows.CurrentProcess()))

	token := procs.NewToken(t)
	result := run(t, core.Spec{
		Argv: []string{programs.Fixture(t), "session", "[", "mark=ready", "hang", "]", "await=ready", "breakaway", "[", "hang", "]"},
		Cwd:  t.TempDir(), Env: marked(token),
	})
	token.RequireGone(t)
	require.Equal(t, platform.Verified, result.Cleanup)
	require.NotEmpty(t, result.Leftovers)
}

func TestHostsInheritableHandlesStayBehind(t *testing.T) {
	if !inOwnHost(t, 0) {
		return
	}
	event, err := windows.CreateEvent(&windows.SecurityAttributes{InheritHandle: 1}, 1, 0, nil)
	require.NoError(t, err)
	require.True(t, run(t, as(t, "set-event", strconv.Itoa(int(event)))).OK())
	state, _ := windows.WaitForSingleObject(event, 0)
	require.EqualValues(t, windows.WAIT_TIMEOUT, state)
}

func TestKeeperIsReusedOnlyWhileTheHostIsTheSame(t *testing.T) {
	if !inOwnHost(t, 0) {
		return
	}
	first := run(t, as(t, "parent")).Stdout.String()
	require.Equal(t, first, run(t, as(t, "parent")).Stdout.String())
	require.NoError(t, windows.SetPriorityClass(windows.CurrentProcess(), windows.IDLE_PRIORITY_CLASS))
	require.NotEqual(t, first, run(t, as(t, "parent")).Stdout.String())
}

func TestJobOutlivesItsKeeperAndIsStillHeld(t *testing.T) {
	if !inOwnHost(t, 0) {
		return
	}
	pid, err := strconv.Atoi(run(t, as(t, "parent")).Stdout.String())
	require.NoError(t, err)
	// The pool's handle keeps the number from being reused.
	keeper, err := os.FindProcess(pid)
	require.NoError(t, err)
	token, dir := procs.NewToken(t), t.TempDir()
	job := start(t, core.Spec{Argv: []string{programs.Fixture(t), "child", "[", "mark=ready", "hang", "]", "await=go"}, Cwd: dir, Env: marked(token)})
	awaitFile(t, dir, "ready")
	require.NoError(t, keeper.Kill())
	_, _ = keeper.Wait()
	writeFile(t, "x", dir, "go")
	result, err := job.Wait(t.Context())
	token.RequireGone(t)
	require.NoError(t, err)
	require.True(t, result.OK())
	require.Len(t, result.Leftovers, 1)
	require.True(t, run(t, core.Spec{Command: "exit 0"}).OK())
}

func TestProgramThatIsNoKeeperRunsNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, err := core.Run(t.Context(), core.Spec{Command: "echo x>marker", Cwd: dir, KeeperPath: programs.Fixture(t)})
	require.ErrorIs(t, err, platform.ErrKeeper)
	require.NoFileExists(t, filepath.Join(dir, "marker"))
}

func TestHandlesStayFlat(t *testing.T) {
	if !inOwnHost(t, 0) {
		return
	}
	notAProgram := writeFile(t, "text", t.TempDir(), "text.exe")
	rounds := func(n int) {
		for range n {
			require.True(t, run(t, core.Spec{Command: "exit 0", Input: []byte("x")}).OK())
			_, err := core.Run(t.Context(), core.Spec{Argv: []string{notAProgram}, Input: []byte("x")})
			require.Equal(t, "ENOEXEC", platform.ErrnoName(err), err)
		}
	}
	rounds(10)
	before := openHandles()
	rounds(60)
	require.Less(t, openHandles()-before, 45, "a new thread takes a few, and a leak one for each round")
}

func TestWriteOfNoBytesIsNoEndOfFile(t *testing.T) {
	t.Parallel()
	require.Equal(t, "after", run(t, as(t, "empty-write")).Stdout.String())
}

func TestServerRefusesAHostThatIsNotItsParent(t *testing.T) {
	t.Parallel()
	serve := func(pid int) error {
		return exec.Command(programs.Path(programs.BuildDir(), "pinfold.exe"), "serve", "--host-pid", strconv.Itoa(pid)).Run()
	}
	require.NoError(t, serve(os.Getpid()))
	require.NoError(t, serve(0), "which is the default, and names no host")
	require.Error(t, serve(os.Getpid()+4))
}

func TestLoadingTheLibraryLeavesTheErrorModeAlone(t *testing.T) {
	t.Parallel()
	const script = `import ctypes, sys
system = ctypes.windll.kernel32
system.SetErrorMode(0)
ctypes.CDLL(sys.argv[1]).pinfold_abi_version()
print(system.GetErrorMode(), end="")`
	result := run(t, core.Spec{Argv: []string{"python", "-c", script, programs.Path(programs.BuildDir(), "pinfold.dll")}})
	require.Equal(t, "0", result.Stdout.String(), result.Stderr.String())
}

func TestCtrlCInATerminalLeavesTheCommandItsGrace(t *testing.T) {
	if !inOwnHost(t, windows.CREATE_NO_WINDOW) {
		return
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	_, _, _ = kernel32.NewProc("SetConsoleCtrlHandler").Call(0, 0) // in case Ctrl-C is being ignored
	console, err := os.OpenFile("CONIN$", os.O_RDWR, 0)
	require.NoError(t, err)
	defer console.Close()
	dir := t.TempDir()
	cli := exec.Command(programs.Path(programs.BuildDir(), "pinfold.exe"), "run", "--grace", "30s", "--",
		programs.Fixture(t), "count=asked", "mark=ready", "await=asked", "pause=500ms", "mark=cleaned")
	cli.Dir, cli.Stdin = dir, console
	require.NoError(t, cli.Start())
	awaitFile(t, dir, "ready")
	// This console is the test's own.
	require.NoError(t, windows.GenerateConsoleCtrlEvent(windows.CTRL_C_EVENT, 0))
	require.Error(t, cli.Wait())
	require.FileExists(t, filepath.Join(dir, "cleaned"))
}
