package launch

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const basicTests = "TestStart|TestOpenFiles"

// runAgain runs tests in the program that argv starts, under a low limit on open files.
func runAgain(t *testing.T, tests string, argv ...string) {
	t.Helper()
	again := exec.Command("sh", append([]string{"-c", `ulimit -Sn 200; exec "$@" -test.v -test.run="$0"`, tests}, argv...)...)
	again.Env = append(os.Environ(), "LIMITED=1")
	text, err := again.CombinedOutput()
	require.NoError(t, err, "%s", text)
	require.Contains(t, string(text), "--- PASS: TestOpenFiles")
}

func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	require.NoError(t, err)
	return path
}

// buildFor compiles these tests into the checkout, since gVisor has a /tmp of its own.
func buildFor(t *testing.T, arch string) string {
	t.Helper()
	binary, err := filepath.Abs("../../../../build/tests/launch-" + arch)
	require.NoError(t, err)
	build := exec.Command("go", "test", "-trimpath", "-vet=off", "-c", "-o", binary)
	build.Env = append(os.Environ(), "GOARCH="+arch, "CGO_ENABLED=0")
	text, err := build.CombinedOutput()
	require.NoError(t, err, "%s", text)
	return binary
}

func TestOnArm64(t *testing.T) {
	runAgain(t, basicTests, tool(t, "qemu-aarch64"), buildFor(t, "arm64"))
}

func TestUnderGVisor(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("runsc needs root")
	}
	tools := cmp.Or(os.Getenv("PINFOLD_TOOLS"), os.Getenv("HOME")+"/.cache/pinfold-tools")
	runAgain(t, basicTests, tool(t, tools+"/gvisor/runsc"), "--network=none", "--ignore-cgroups", "--root="+t.TempDir(), "do",
		"sh", "-c", `ulimit -Sn 200; LIMITED=1 exec "$@"`, "sh", buildFor(t, runtime.GOARCH))
}

// Docker's default filter says ENOSYS to clone3, and older ones refuse close_range.
func TestUnderDockersFilter(t *testing.T) {
	runtime.LockOSThread() // for good: the thread ends with the test
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_CLONE3, Jt: 2},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_CLOSE_RANGE, Jt: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
	}
	require.NoError(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
	require.Zero(t, errno)
	runAgain(t, basicTests, os.Args[0])
}
