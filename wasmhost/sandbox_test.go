package wasmhost

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/platform"
)

// needSandbox skips a test where there is none, or not the mechanism given. CI has namespaces.
func needSandbox(t testing.TB, mechanism ...string) {
	t.Helper()
	unixOnly(t)
	if found := platform.ProbeSandbox(); found.Mechanism == "none" || len(mechanism) > 0 && found.Mechanism != mechanism[0] {
		require.NotEqual(t, "true", os.Getenv("CI"), found.Reason)
		t.Skip(found.Reason)
	}
}

// confined is a guest that may run any command string in dir, under a sandbox.
type confined struct {
	*Plugin
	t   *testing.T
	dir string
}

func newConfined(t *testing.T, adjust func(*Policy, *Options)) confined {
	needSandbox(t)
	dir := tempDir(t)
	write(t, filepath.Join(dir, "inner", "file"), "")
	policy := &Policy{Exec: Exec{Shell: true, Cwd: []string{"."}, Env: []string{"PATH"}, Sandbox: &Sandbox{}}}
	options := Options{Host: Host{Dir: dir}}
	if adjust != nil {
		adjust(policy, &options)
	}
	return confined{load(t, guestModule(t), policy, options), t, dir}
}

func (c confined) run(command string, sandbox any) reply {
	return send(c.t, c.Plugin, "run", object{"spec": object{"command": command, "sandbox": sandbox}})
}

func (c confined) can(command string, sandbox any) bool {
	c.t.Helper()
	return c.run(command, sandbox).require(c.t).OK["ok"] == true
}

func TestASandboxHoldsAllOfAPluginsCommands(t *testing.T) {
	t.Parallel()
	home, outside := tempDir(t), tempDir(t)
	write(t, filepath.Join(home, ".ssh", "key"), "secret")
	write(t, filepath.Join(home, "notes"), "")
	server, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer server.Close()
	connect := fmt.Sprintf("bash -c ': </dev/tcp/127.0.0.1/%d'", server.Addr().(*net.TCPAddr).Port)
	with := func(sandbox *Sandbox) confined {
		return newConfined(t, func(p *Policy, o *Options) {
			// Commands don't inherit HOME, and its keys must be hidden all the same.
			p.Exec.Sandbox, p.Exec.Cwd, o.Host.Env = sandbox, []string{".", home}, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}
		})
	}

	c := with(&Sandbox{Write: []string{"inner"}})
	require.Equal(t, platform.ProbeSandbox().Mechanism, c.run("true", nil).OK["sandbox"])
	for _, command := range []string{"touch inner/new", "cat " + home + "/notes"} {
		require.True(t, c.can(command, nil), command)
	}
	for _, command := range []string{"touch new", "touch " + outside + "/new", "cat " + home + "/.ssh/key", connect} {
		require.False(t, c.can(command, nil), command)
	}
	require.True(t, with(&Sandbox{Write: []string{}, Network: true}).can(connect+" && ! touch inner/new", nil))
}

func TestToolsInPathShowToAPluginsCommands(t *testing.T) {
	t.Parallel()
	tools := tempDir(t)
	require.NoError(t, os.Symlink("/bin/sh", filepath.Join(tools, "tool")))
	c := newConfined(t, func(_ *Policy, o *Options) { o.Host.Env = []string{"PATH=" + tools + ":" + os.Getenv("PATH")} })
	require.True(t, c.can("tool -c true", nil))
}

func TestAPluginCanTightenAndNeverLoosen(t *testing.T) {
	t.Parallel()
	var events []Event
	outside := tempDir(t)
	c := newConfined(t, func(_ *Policy, o *Options) { o.Audit = func(e Event) { events = append(events, e) } })
	symlink(t, outside, filepath.Join(c.dir, "link"))
	for _, looser := range []any{
		false, object{"network": true}, object{"unix_sockets": true},
		object{"write": []string{outside}}, object{"write": []string{".."}}, object{"write": []string{"link"}},
	} {
		c.run("touch ran", looser).requireDenied(t, "exec.sandbox")
		require.False(t, events[len(events)-1].Allowed)
	}
	require.NoFileExists(t, filepath.Join(c.dir, "ran"))

	require.True(t, c.can("touch inner/new && ! touch new", object{"write": []string{"inner"}}))
	require.False(t, c.can("touch new", object{"write": []string{}}))
	require.True(t, c.can("touch new", true), "a tighter sandbox outlasted its job")

	c = newConfined(t, func(p *Policy, _ *Options) { p.Exec.Sandbox = nil })
	require.False(t, c.can("touch new", object{"write": []string{}}))
}

func TestInstancesShareOneSandboxThatEndsWithThePlugin(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	dir := tempDir(t)
	plugin := load(t, bashModule(t), shippedPolicy(t, "bash", dir), Options{Host: Host{Dir: dir}})
	var calls sync.WaitGroup
	var private [2]string
	for n := range private {
		// Each waits for the other's file, so they run in two instances.
		command := fmt.Sprintf(`cd "$TMPDIR"; touch %d; until [ -e %d ]; do sleep .01; done; pwd -P`, n, 1-n)
		calls.Go(func() {
			answer, _ := try(plugin, "bash", object{"command": command, "timeout_ms": 30_000})
			_, rest, _ := strings.Cut(string(answer), `"stdout":"`)
			private[n], _, _ = strings.Cut(rest, `\n`)
		})
	}
	calls.Wait()
	require.Equal(t, private[0], private[1])
	require.True(t, filepath.IsAbs(private[0]), private[0])
	plugin.Close()
	if private[0] != "/tmp" {
		require.NoDirExists(t, private[0])
	}
}

func TestCommandsCannotChangeWhatTheNextLoadUses(t *testing.T) {
	t.Parallel()
	needSandbox(t, "namespaces")
	dir := tempDir(t)
	module, err := os.ReadFile(linesModule(t))
	require.NoError(t, err)
	write(t, filepath.Join(dir, "tools", "lines.wasm"), string(module))
	symlink(t, "tools", filepath.Join(dir, "link"))
	// The plugin runs what it takes for wc.
	write(t, filepath.Join(dir, "bin", "wc"), "#!/bin/sh\n"+`eval "$3" && echo 1 || echo 0`)
	write(t, filepath.Join(dir, "policy.json"), `{"exec": {"allow": [["wc", "..."]], "cwd": ["."], "sandbox": true}}`)
	options := Options{Host: Host{Dir: dir, Env: []string{"PATH=" + dir + "/bin"}}, CacheDir: filepath.Join(dir, "cache")}
	plugin, err := Open(context.Background(), "link/lines.wasm", "policy.json", options)
	require.NoError(t, err)
	defer plugin.Close()

	can := func(command string) bool {
		return call[map[string]int](t, plugin, "count_lines", object{"path": command})["lines"] == 1
	}
	require.True(t, can("touch new tools/new cache/new"))
	for _, command := range []string{
		"echo >>policy.json", "rm -f policy.json", "mv new policy.json", "echo >>tools/lines.wasm", "mv tools moved", "rm link",
		"touch cache/compiled/planted", "mv cache moved",
	} {
		require.False(t, can(command), command)
	}
}

func TestASandboxThatCannotHoldIsRefusedAtTheLoad(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	dir, cache := tempDir(t), tempDir(t)
	symlink(t, tempDir(t), filepath.Join(dir, "aimed"))
	write(t, filepath.Join(cache, "compiled", "entry", "file"), "")
	mounted := []Mount{{Host: ".", Guest: "/m", Writable: true}}
	for words, policy := range map[string]Policy{
		"exec.sandbox.write: cannot use " + dir + "/missing": {Exec: Exec{Sandbox: &Sandbox{Write: []string{"missing"}}}},
		"exec.sandbox.hide names " + dir + "/missing":        {Exec: Exec{Sandbox: &Sandbox{Hide: []string{"missing"}}}},
		"the cache of compiled code":                         {Exec: Exec{Sandbox: &Sandbox{Write: []string{cache + "/compiled/entry"}}}},
		"follows the link":                                   {Exec: Exec{Sandbox: &Sandbox{}, Cwd: []string{".", "aimed"}}},
		// The plugin itself can move the folder that holds a link, or remove the link.
		"write follows the link": {Exec: Exec{Sandbox: &Sandbox{Write: []string{"aimed"}}}, Mounts: mounted},
		"hide leads through":     {Exec: Exec{Sandbox: &Sandbox{Write: []string{}, Hide: []string{"aimed"}}}, Mounts: mounted},
		"the way to " + dir + "/aimed": {
			Exec: Exec{Sandbox: &Sandbox{Write: []string{}}}, Mounts: append(mounted, Mount{Host: "aimed", Guest: "/n", Writable: true}),
		},
		"a symlink that the plugin or its commands can change": {
			Exec: Exec{Sandbox: &Sandbox{}, Cwd: []string{"."}}, Mounts: []Mount{{Host: "aimed", Guest: "/m"}},
		},
	} {
		policy.Dir = dir
		_, err := Load(context.Background(), sketch{}.bytes(), &policy, Options{CacheDir: cache})
		requireError(t, err, Invalid, words)
	}
}
