package wasmhost

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

// patience only fails a test that is stuck.
const patience = 60 * time.Second

var checkout, _ = filepath.Abs("..")

var builds sync.Map

// build makes a Go program once, in build/tests. Where there is no go, as under
// Wine, it must be there already.
func build(t testing.TB, name, source string, env ...string) string {
	t.Helper()
	path := filepath.Join(checkout, "build", "tests", "wasm", name)
	once, _ := builds.LoadOrStore(name, sync.OnceValue(func() error {
		if _, err := exec.LookPath("go"); err != nil {
			return nil
		}
		mode := "-buildmode=default"
		if strings.HasSuffix(name, ".wasm") {
			mode, env = "-buildmode=c-shared", []string{"GOOS=wasip1", "GOARCH=wasm"}
		}
		command := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", mode, "-o", path, source)
		command.Dir, command.Env = checkout, append(os.Environ(), env...)
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		return nil
	}))
	require.NoError(t, once.(func() error)())
	return path
}

func guestModule(t testing.TB) string { return build(t, "guest.wasm", "./wasmhost/testdata/guest") }
func bashModule(t testing.TB) string  { return build(t, "bash.wasm", "./bindings/wasm/plugins/bash") }
func gitModule(t testing.TB) string   { return build(t, "git.wasm", "./bindings/wasm/plugins/git") }

func fixture(t testing.TB) string {
	if runtime.GOOS == "windows" {
		return build(t, "fixture.exe", "./tests/fixture", "CGO_ENABLED=0")
	}
	return build(t, "fixture", "./tests/fixture", "CGO_ENABLED=0")
}

func linesModule(t testing.TB) string {
	path := filepath.Join(checkout, "build", "plugins", "lines.wasm")
	if _, err := os.Stat(path); err != nil {
		t.Skip("make c-plugin has not built it") // which fails in CI
	}
	return path
}

func shippedPolicy(t testing.TB, plugin, dir string) *Policy {
	policy, err := ReadPolicy(filepath.Join(checkout, "bindings", "wasm", "plugins", plugin, "policy.json"))
	require.NoError(t, err)
	policy.Dir = dir
	return policy
}

// firstLoads lets one test fill the cache for a module, while the others wait.
var firstLoads sync.Map

func load(t testing.TB, module string, policy *Policy, options Options) *Plugin {
	t.Helper()
	options.CacheDir = cmp.Or(options.CacheDir, filepath.Join(checkout, "build", "tests", "wasm", "cache"))
	first, _ := firstLoads.LoadOrStore(module, &sync.Once{})
	var plugin *Plugin
	var err error
	now := sync.OnceFunc(func() { plugin, err = LoadFile(context.Background(), module, policy, options) })
	first.(*sync.Once).Do(now)
	now()
	require.NoError(t, err)
	t.Cleanup(func() { plugin.Close() })
	return plugin
}

type object = map[string]any

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func try(plugin *Plugin, tool string, arguments object) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return plugin.Call(ctx, tool, []byte(encode(arguments)))
}

func call[Result any](t testing.TB, plugin *Plugin, tool string, arguments object) (result Result) {
	t.Helper()
	answer, err := try(plugin, tool, arguments)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(answer, &result))
	return result
}

func requireError(t testing.TB, err error, kind Kind, words string) {
	t.Helper()
	var own *Error
	require.ErrorAs(t, err, &own)
	require.Contains(t, own.Message, words)
	require.Equal(t, kind, own.Kind, own.Message)
}

// reply is what the dispatcher told the test guest.
type reply struct {
	ID    uint64 `json:"id"`
	OK    object `json:"ok"`
	Error struct {
		Kind    string `json:"kind"`
		Message string `json:"message"`
	} `json:"error"`
	Body string `json:"-"`
}

func sendRaw(t testing.TB, plugin *Plugin, message, body string) (r reply) {
	t.Helper()
	answer := call[map[string]string](t, plugin, "send", object{"json": message, "body": body})
	require.NoError(t, json.Unmarshal([]byte(answer["json"]), &r))
	r.Body = answer["body"]
	return r
}

var lastID atomic.Uint64

func send(t testing.TB, plugin *Plugin, op string, fields object) reply {
	t.Helper()
	fields["id"], fields["op"] = lastID.Add(1), op
	return sendRaw(t, plugin, encode(fields), "")
}

func (r reply) require(t testing.TB) reply {
	t.Helper()
	require.Empty(t, r.Error)
	return r
}

func (r reply) requireDenied(t testing.TB, grant string) {
	t.Helper()
	require.Equal(t, "denied", r.Error.Kind, "%+v", r)
	require.Regexp(t, "^denied: ", r.Error.Message)
	require.Contains(t, r.Error.Message, grant)
}

// workshop is a guest whose host is in dir, and that may run the fixture there.
type workshop struct {
	*Plugin
	dir, fixture string
}

func tempDir(t testing.TB) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return dir
}

func newWorkshop(t testing.TB, adjust func(*Policy, *Options)) *workshop {
	t.Helper()
	w := &workshop{dir: tempDir(t), fixture: fixture(t)}
	policy := &Policy{Exec: Exec{Allow: [][]string{{w.fixture, "..."}}, Cwd: []string{"."}}}
	var options Options
	options.Host.Dir = w.dir
	if adjust != nil {
		adjust(policy, &options)
	}
	w.Plugin = load(t, guestModule(t), policy, options)
	return w
}

func (w *workshop) spec(options object, actions ...string) object {
	spec := object{"argv": append([]string{w.fixture}, actions...)}
	for name, value := range options {
		spec[name] = value
	}
	return object{"spec": spec}
}

// startTree starts a job with a detached child, which it watches.
func (w *workshop) startTree(t testing.TB, options object) (job uint64, alive func() bool) {
	t.Helper()
	job = send(t, w.Plugin, "start", w.spec(options, "session", "[", "pid", "hang", "]", "hang")).require(t).ID
	found := send(t, w.Plugin, "job.wait_for", object{"job": job, "pattern": `\d+\n`}).require(t)
	return job, watch(t, found.OK["match"].(string))
}

// watch returns a function that asks the system whether a process is alive.
func watch(t testing.TB, pid string) (alive func() bool) {
	t.Helper()
	number, err := strconv.Atoi(strings.TrimSpace(pid))
	require.NoError(t, err)
	process, err := os.FindProcess(number)
	require.NoError(t, err)
	if runtime.GOOS != "windows" {
		return func() bool { return process.Signal(syscall.Signal(0)) == nil }
	}
	ended := make(chan struct{})
	go func() {
		_, _ = process.Wait()
		close(ended)
	}()
	return func() bool {
		select {
		case <-ended:
			return false
		case <-time.After(time.Second):
			return true
		}
	}
}

func write(t testing.TB, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o700))
}

func symlink(t testing.TB, target, name string) {
	t.Helper()
	err := os.Symlink(target, name)
	if _, missing := os.Lstat(name); missing != nil && runtime.GOOS == "windows" {
		t.Skip("this user can't make symlinks")
	}
	require.NoError(t, err)
}

func unixOnly(t testing.TB) {
	if runtime.GOOS == "windows" {
		t.Skip("it uses Unix programs")
	}
}
