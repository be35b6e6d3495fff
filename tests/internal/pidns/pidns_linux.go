// Package pidns runs a test in PID and mount namespaces of its own. There a
// wrong kill can reach nothing else, every process is the test's to account
// for, and all of them end with it.
package pidns

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// roleVariable tells the test binary what it is started as.
const roleVariable = "PINFOLD_TEST_ROLE"

// Sandboxed is the environment entry for a test binary that something else,
// such as gVisor, starts as pid 1.
const Sandboxed = roleVariable + "=sandboxed"

var role = os.Getenv(roleVariable)

// Inside says whether this is the process that runs one test's body.
func Inside() bool { return role == "test" }

// Main stands in for testing.M.Run. Only the outermost process calls prepare.
func Main(m *testing.M, prepare func() error) {
	var err error
	switch {
	case role == "":
		err = prepare()
	case Inside() && os.Getppid() == 1:
	case os.Getpid() != 1:
		err = errors.New(roleVariable + " is set outside a PID namespace of the test's own")
	case role == "sandboxed":
		err = beInit()
	default:
		if err = furnish(); err == nil {
			err = beInit()
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// Built is the path of a file in the build folder. Any user can reach it.
func Built(name string) string {
	if shared := filepath.Join(os.TempDir(), "build"); Inside() && unix.Access(shared, unix.F_OK) == nil {
		return filepath.Join(shared, name)
	}
	return programs.Path("build", name)
}

// furnish gives the namespace its own /proc, and its own temporary folder.
func furnish() error {
	// Private first, so that no other namespace sees these mounts.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	shared := filepath.Join(os.TempDir(), "build")
	return errors.Join(
		unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""),
		unix.Mount("tmpfs", os.TempDir(), "tmpfs", 0, "mode=1777"),
		os.Mkdir(shared, 0o755),
		unix.Mount(Built(""), shared, "", unix.MS_BIND, ""))
}

// beInit reaps orphans until the test has ended, and then exits as it did.
func beInit() error {
	// Go would exit on these, which a real init never gets.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	os.Setenv(roleVariable, "test")
	test, err := syscall.ForkExec("/proc/self/exe", os.Args, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	for err == nil || errors.Is(err, unix.EINTR) {
		var status unix.WaitStatus
		var pid int
		if pid, err = unix.Wait4(-1, &status, 0, nil); pid == test && status.Signaled() {
			return fmt.Errorf("the test was ended by %v", status.Signal())
		} else if pid == test {
			os.Exit(status.ExitStatus())
		}
	}
	return err
}

// Run runs body in a new process and namespace, so it may change that process
// for good. Flags are passed on to the test binary.
func Run(t *testing.T, body func(t *testing.T), flags ...string) {
	if Inside() {
		body(t)
		return
	}
	names := strings.Split(t.Name(), "/")
	for i, name := range names {
		names[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	timeout := flag.Lookup("test.timeout").Value.String()
	inner := exec.Command("/proc/self/exe", append(flags, "-test.v", "-test.timeout="+timeout, "-test.run="+strings.Join(names, "/"))...)
	inner.Env = append(os.Environ(), roleVariable+"=init", "TMPDIR="+mountPoint(t))
	inner.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWNS, Setsid: true, Pdeathsig: unix.SIGKILL}
	if os.Geteuid() != 0 {
		inner.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		inner.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		inner.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	var output bytes.Buffer
	inner.Stdout = io.MultiWriter(&output, unframed{t.Output()})
	inner.Stderr = inner.Stdout
	runtime.LockOSThread() // Pdeathsig follows the thread
	defer runtime.UnlockOSThread()
	if err := inner.Start(); err != nil {
		programs.Missing(t, fmt.Errorf("cannot make a PID namespace: %w", err))
	}
	switch err := inner.Wait(); {
	case err != nil:
		t.Fatal(err)
	case strings.Contains(output.String(), "--- SKIP: "+t.Name()+" "):
		t.SkipNow()
	case !strings.Contains(output.String(), "--- PASS: "+t.Name()+" "):
		t.Fatal("the test didn't run")
	}
}

// mountPoint is an empty folder that any user can reach, unlike t.TempDir.
func mountPoint(t *testing.T) string {
	dir, err := os.MkdirTemp("", "pinfold-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.Remove(dir) })
	return dir
}

// unframed drops the inner test's own framing, which would repeat the outer's.
type unframed struct{ to io.Writer }

var framing = regexp.MustCompile(`(?m)^\s*(=== |--- |PASS$|FAIL$).*\n`)

func (w unframed) Write(text []byte) (int, error) {
	_, err := w.to.Write(framing.ReplaceAll(text, nil))
	return len(text), err
}

// NeedsRoot skips a test that needs other users, where there is only one.
func NeedsRoot(t *testing.T) {
	t.Helper()
	if mapped, _ := os.ReadFile("/proc/self/uid_map"); os.Geteuid() != 0 || bytes.HasSuffix(mapped, []byte(" 1\n")) {
		programs.Missing(t, errors.New("needs root"))
	}
}

// NextPID makes pid the first number that the kernel tries for a new process or thread.
func NextPID(pid int) error {
	if !Inside() {
		return errors.New("only a namespace of the test's own may be renumbered")
	}
	return os.WriteFile("/proc/sys/kernel/ns_last_pid", fmt.Append(nil, pid-1), 0)
}
