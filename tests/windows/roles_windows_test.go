package windows

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/platform"
	"github.com/pinfold-dev/pinfold/tests/internal/procs"
)

const roleVariable = "PINFOLD_TEST_ROLE"

var kernel32 = windows.NewLazySystemDLL("kernel32.dll")

// roles are what the test binary does as a command.
var roles = map[string]func(){
	"command-line": func() { fmt.Print(windows.UTF16PtrToString(windows.GetCommandLine())) },
	"script":       func() { fmt.Print(os.Getenv("PINFOLD_SCRIPT")) },
}

func TestMain(m *testing.M) {
	if role, isRole := roles[os.Getenv(roleVariable)]; isRole {
		role()
		return
	}
	code := m.Run()
	platform.CloseIdleKeepers()
	os.Exit(code)
}

func underWine() bool {
	return windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
}

// openHandles allows for Wine, which doesn't count them. Like Windows, it hands out low values.
func openHandles() (open int) {
	for handle := uintptr(4); handle < 1<<11; handle += 4 {
		if ok, _, _ := kernel32.NewProc("GetHandleInformation").Call(handle, uintptr(unsafe.Pointer(new(uint32)))); ok != 0 {
			open++
		}
	}
	return open
}

func self(t *testing.T) string {
	path, err := os.Executable()
	require.NoError(t, err)
	return path
}

func as(t *testing.T, role string, args ...string) core.Spec {
	return core.Spec{Argv: append([]string{self(t)}, args...), Env: map[string]*string{roleVariable: &role}}
}

// inOwnHost runs the calling test again in a new process with the given
// creation flags, and says whether this is that process.
func inOwnHost(t *testing.T, flags uint32) bool {
	if os.Getenv(roleVariable) == "host" {
		return true
	}
	t.Parallel()
	host := exec.Command(self(t), "-test.v", "-test.timeout=55s", "-test.run=^"+t.Name()+"$")
	host.Env = append(os.Environ(), roleVariable+"=host")
	host.SysProcAttr = &syscall.SysProcAttr{CreationFlags: flags}
	output, err := host.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	return false
}

func run(t *testing.T, spec core.Spec) *core.Result {
	t.Helper()
	result, err := core.Run(t.Context(), spec)
	require.NoError(t, err)
	return result
}

func start(t *testing.T, spec core.Spec) *core.Job {
	t.Helper()
	job, err := core.Start(t.Context(), spec)
	require.NoError(t, err)
	return job
}

func marked(token procs.Token) map[string]*string {
	return map[string]*string{procs.Variable: new(token.String())}
}

func awaitFile(t *testing.T, path ...string) {
	t.Helper()
	require.Eventually(t, func() bool {
		info, err := os.Stat(filepath.Join(path...))
		return err == nil && info.Size() > 0
	}, 30*time.Second, 5*time.Millisecond, "%s", path)
}

func copyFile(t *testing.T, from string, to ...string) string {
	data, err := os.ReadFile(from)
	require.NoError(t, err)
	return writeFile(t, string(data), to...)
}

func writeFile(t *testing.T, text string, to ...string) string {
	path := filepath.Join(to...)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o755))
	return path
}
