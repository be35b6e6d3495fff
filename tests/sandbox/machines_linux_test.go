package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// machine is what a host finds itself on.
type machine struct {
	Nobody, Namespaces bool
	// ABI is Landlock's version. In a list of machines, zero is the kernel's own.
	ABI int
}

const (
	machineVariable = "PINFOLD_TEST_MACHINE"
	nobody          = 65534
	noLandlock      = -1
)

var (
	asRoot = []machine{{Namespaces: true}, {}}
	usual  = append([]machine{{Nobody: true, Namespaces: true}, {Nobody: true}}, asRoot...)
	// self is a copy of this program that anyone can run, outside /tmp.
	self string
)

// heldTo adds machines with these versions of Landlock to the usual ones.
func heldTo(versions ...int) []machine {
	all := usual[:len(usual):len(usual)]
	for _, abi := range versions {
		for _, m := range usual {
			m.ABI = abi
			all = append(all, m)
		}
	}
	return all
}

func (m machine) mechanism() string {
	return map[bool]string{true: "namespaces", false: "landlock"}[m.Namespaces]
}

func TestMain(m *testing.M) {
	self, _ = os.Executable()
	if len(os.Args) > 1 && os.Args[1] == "attempt" {
		attempt(os.Args[2], os.Args[3:])
	}
	if os.Getenv(machineVariable) != "" {
		os.Exit(m.Run())
	}
	shared, err := os.MkdirTemp("/var/tmp", "pinfold-test-")
	if err == nil {
		err = errors.Join(os.Chmod(shared, 0o777|os.ModeSticky), exec.Command("install", self, shared+"/tests").Run())
	}
	if err != nil {
		panic(err)
	}
	self = shared + "/tests"
	status := m.Run()
	os.RemoveAll(shared)
	os.Exit(status)
}

// on runs test on each machine, in a process of its own.
func on(t *testing.T, machines []machine, test func(*world)) {
	if encoded := os.Getenv(machineVariable); encoded != "" {
		var m machine
		require.NoError(t, json.Unmarshal([]byte(encoded), &m))
		test(newWorld(t, m))
		return
	}
	t.Parallel()
	name, kernel := t.Name(), kernelABI()
	found, _ := core.Probe(t.Context())
	for _, m := range machines {
		user := map[bool]string{true: "nobody", false: "root"}[m.Nobody]
		t.Run(fmt.Sprintf("%s,%s,ABI=%d", user, m.mechanism(), cmp.Or(m.ABI, kernel)), func(t *testing.T) {
			switch {
			case kernel < max(m.ABI, 1) || m.Namespaces && found.Sandbox != "namespaces":
				t.Skipf("this machine gives less: %s", found.SandboxReason)
			case !m.Nobody && os.Geteuid() != 0:
				programs.Missing(t, errors.New("needs root"))
			}
			m.ABI = cmp.Or(m.ABI, kernel)
			encoded, _ := json.Marshal(m)
			host := exec.Command(self, "-test.v", "-test.timeout=3m", "-test.run=^"+strings.ReplaceAll(name, "/", "$/^")+"$")
			host.Env = append(os.Environ(), machineVariable+"="+string(encoded))
			if m.Nobody && os.Geteuid() == 0 {
				host.Dir, host.SysProcAttr = filepath.Dir(self), &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
			}
			m.imitate(t, kernel)
			output, err := host.CombinedOutput()
			require.NoError(t, err, "%s", output)
			if !strings.Contains(string(output), "--- PASS: "+name) {
				t.Skipf("%s", output)
			}
		})
	}
}

func kernelABI() int {
	abi, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(abi)
}

// imitate changes the calling thread, and so its children, for good.
func (m machine) imitate(t *testing.T, kernel int) {
	runtime.LockOSThread()
	if !m.Namespaces {
		// As Docker does.
		filterCall(t, unix.SYS_CLONE, 0, unix.CLONE_NEWUSER, unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM), 0)
	}
	if m.ABI != kernel {
		listener := filterCall(t, unix.SYS_LANDLOCK_CREATE_RULESET, 2, unix.LANDLOCK_CREATE_RULESET_VERSION,
			unix.SECCOMP_RET_USER_NOTIF, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
		go answer(listener, m.ABI)
	}
}

// filterCall gives a verdict on the call when that argument has that bit.
func filterCall(t *testing.T, call, argument, bit, verdict uint32, flags uintptr) (listener uintptr) {
	code, err := bpf.Assemble([]bpf.Instruction{
		bpf.LoadAbsolute{Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: 3},
		bpf.LoadAbsolute{Off: 16 + 8*argument, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: bit, SkipFalse: 1},
		bpf.RetConstant{Val: verdict},
		bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW},
	})
	require.NoError(t, err)
	if os.Geteuid() != 0 {
		require.NoError(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	}
	program := unix.SockFprog{Len: uint16(len(code)), Filter: (*unix.SockFilter)(unsafe.Pointer(&code[0]))}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	require.Zero(t, errno)
	return listener
}

// answer tells each caller the version, until none can be left.
func answer(listener uintptr, abi int) {
	defer unix.Close(int(listener))
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, _ = unix.Poll(ready, -1); ready[0].Revents&unix.POLLHUP != 0 {
			return
		}
		var question [10]uint64 // struct seccomp_notif, which begins with its id
		if ready[0].Revents&unix.POLLIN == 0 || ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&question)) != nil {
			continue
		}
		reply := struct {
			id           uint64
			value        int64
			errno, flags int32
		}{id: question[0], value: int64(abi)}
		if abi == noLandlock {
			reply.errno = -int32(unix.ENOSYS)
		}
		_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)) // an interrupted caller asks again
	}
}

func ioctl(fd, request uintptr, argument unsafe.Pointer) error {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(argument))
	return orNil(errno)
}

func orNil(errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}
