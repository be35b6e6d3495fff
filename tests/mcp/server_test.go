//go:build unix

package mcp

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
)

func TestABadMessageLosesNoJob(t *testing.T) {
	p := serve(t, t.TempDir())
	p.call("shell", object{"command": "sleep 50", "wait_ms": 0})
	for _, bad := range []struct {
		line string
		id   any
		code int
	}{
		{"not JSON", nil, -32700},
		{`{"jsonrpc": "2.0", "id": 1, "method": "ping"`, nil, -32700},
		{`{"jsonrpc": "2.0", "id": 1, "method": "ping"} {}`, nil, -32700},
		{"\x00\xff", nil, -32700},
		{strings.Repeat("[", 100_000), nil, -32700},
		{`[]`, nil, -32600},
		{`7`, nil, -32600},
		{`{"id": "old", "method": "ping"}`, "old", -32600},
		{`{"jsonrpc": "2.0", "id": true, "method": "ping"}`, nil, -32600},
		{`{"jsonrpc": "2.0", "id": 2, "method": "no/such"}`, 2.0, -32601},
		{request(3, "tools/call", object{"name": "no_such"}), 3.0, -32602},
		{`{"method": "tools/call", "params": {"id": 9, "x": "\"}` + strings.Repeat("x", 17<<20) + `"}, "jsonrpc": "2.0", "id": 4}`, 4.0, -32600},
	} {
		p.send(bad.line)
		answer := p.response()
		assert.Equal(t, bad.id, answer.ID, "%.60s", bad.line)
		assert.Equal(t, bad.code, answer.Error.Code, "%.60s", bad.line)
	}
	for _, unanswered := range []string{"", "\r", `{"jsonrpc": "2.0", "id": 77, "result": {}}`, `{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": 1}`} {
		p.send(unanswered)
	}
	var batch []response
	p.send("[" + request(5, "ping", nil) + ", 1, " + request(6, "ping", nil) + "]")
	p.receive(&batch)
	assert.Len(t, batch, 3)

	assert.Contains(t, p.call("shell_jobs", nil), "job 1 (running): sleep 50")
	p.finish()
}

func TestACancelStopsItsCommand(t *testing.T) {
	p, command := serve(t, t.TempDir()), procs.NewToken(t)
	p.send(request(1, "tools/call", object{"name": "shell", "arguments": object{"command": procs.Variable + "=" + command.String() + " sleep 50"}}))
	require.NotEmpty(t, command.Await(20*time.Second, func(n int) bool { return n > 0 }))
	assert.Contains(t, p.shell("echo meanwhile"), "meanwhile")
	p.send(`{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}`)
	assert.Empty(t, command.Await(10*time.Second, func(n int) bool { return n == 0 }))
	assert.Contains(t, p.shell("echo after"), "after")
	p.finish()
}

func TestEveryEndTakesTheJobs(t *testing.T) {
	const job = "setsid sleep 50 & sleep 50"
	awaitGone := func(t *testing.T, p *peer) {
		assert.Empty(t, p.token.Await(10*time.Second, func(n int) bool { return n == 0 }))
	}
	t.Run("the end of stdin during a call", func(t *testing.T) {
		p := serve(t, t.TempDir())
		p.call("shell", object{"command": job, "wait_ms": 0})
		p.send(request(1, "tools/call", object{"name": "shell_send", "arguments": object{"job": 1, "wait_ms": 50_000}}))
		p.in.Close()
		require.NoError(t, p.cmd.Wait())
		p.token.RequireGone(t)
	})
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(sig.String(), func(t *testing.T) {
			p := serve(t, t.TempDir())
			p.call("shell", object{"command": job, "wait_ms": 0})
			require.NoError(t, p.cmd.Process.Signal(sig))
			awaitGone(t, p)
		})
	}
	t.Run("the death of a client whose pipes stay open", func(t *testing.T) {
		p := connect(t, t.TempDir(), "sh", "-c", `"$0" mcp; :`, built(t, "build", "pinfold"))
		p.call("shell", object{"command": job, "wait_ms": 0})
		require.NoError(t, p.cmd.Process.Kill())
		awaitGone(t, p)
	})
}

func TestRequestsBeforeTheEndOfStdinAreAnswered(t *testing.T) {
	p := serve(t, t.TempDir())
	p.send(request(1, "tools/list", nil))
	p.in.Close()
	assert.Contains(t, string(p.response().Result), "shell_jobs")
}

func TestRefusalsToStart(t *testing.T) {
	above := t.TempDir()
	home, project := filepath.Join(above, "home"), t.TempDir()
	require.NoError(t, os.Mkdir(home, 0o755))
	require.NoError(t, os.Mkdir(filepath.Join(home, "secret"), 0o755))
	t.Setenv("HOME", home)
	for _, refused := range []struct{ dir, flags, words string }{
		{"/", "", "--cwd DIR or --write DIR"},
		{home, "--network", "--cwd DIR or --write DIR"},
		{above, "", "--cwd DIR or --write DIR"},
		{home, "--no-shell --plugin bash", "--cwd DIR"},
		{project, "--cwd missing", "missing"},
		{project, "--no-sandbox --network", "can't go with"},
		{project, "--no-shell", "leaves no tools"},
		{project, "--policy x --plugin git", "follows its own --plugin"},
		{project, "--plugin missing.wasm", "missing.wasm"},
	} {
		cmd := exec.CommandContext(t.Context(), built(t, "build", "pinfold"), append([]string{"mcp"}, strings.Fields(refused.flags)...)...)
		cmd.Dir = refused.dir
		output, err := cmd.Output()
		var exit *exec.ExitError
		require.ErrorAs(t, err, &exit, refused)
		assert.Contains(t, string(exit.Stderr), refused.words)
		assert.Empty(t, output)
	}
	for _, flag := range []string{"--cwd", "--write"} {
		p := serve(t, home, flag, project, "--hide", "~/secret")
		p.shell("touch made%s %s/escaped", flag, home)
		assert.FileExists(t, filepath.Join(project, "made"+flag))
		assert.NoFileExists(t, filepath.Join(home, "escaped"))
	}
}

func TestNoSandboxAndLimits(t *testing.T) {
	outside := t.TempDir()
	p := serve(t, t.TempDir(), "--no-sandbox", "--max-file-bytes", "1000", "--env", "GIVEN=1")
	assert.Contains(t, p.shell("echo $GIVEN; X=kept; head -c 5000 /dev/zero >%s/file", outside), "1\n")
	assert.Contains(t, p.shell("echo $X; wc -c <%s/file", outside), "1000\n")
	assert.Contains(t, p.shell("echo $X"), "kept")
}

func TestPlugins(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, exec.Command("git", "init", "-q", dir).Run())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "untracked"), nil, 0o644))
	p := serve(t, "/", "--cwd", dir, "--no-shell", "--plugin", "git", "--plugin", built(t, "build", "plugins", "bash.wasm"))
	assert.Contains(t, p.call("status", nil), "untracked")
	text, isError := p.try("bash", object{"command": "true"})
	assert.True(t, isError)
	assert.Contains(t, text, "denied")
	p.send(request(1, "tools/list", nil))
	assert.NotContains(t, string(p.response().Result), "shell_send")
	p.finish()

	twice := exec.Command(built(t, "build", "pinfold"), "mcp", "--cwd", dir, "--plugin", "git", "--plugin", "git")
	output, err := twice.CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(output), "two tools are named status")
}

// The keeper and the guard take over in an init, which the order of imports must keep ahead of the SDK's.
func TestTheKeeperAndTheLibraryHaveNoSDK(t *testing.T) {
	if runtime.GOOS == "linux" {
		keeper := &exec.Cmd{Path: built(t, "build", "pinfold"), Args: []string{"pinfold-keeper"}, Env: []string{"GODEBUG=inittrace=1"}}
		trace, _ := keeper.CombinedOutput()
		require.Contains(t, string(trace), "is started by pinfold")
		require.Contains(t, string(trace), "init os ")
		for _, late := range []string{"go-sdk/mcp ", "jsonschema", "net/http", "crypto/tls ", "crypto/x509 "} {
			assert.NotContains(t, string(trace), late)
		}
	}
	imports, err := exec.Command("go", "list", "-deps", "../../cabi", "../../core", "../../wasmhost").Output()
	require.NoError(t, err)
	assert.NotContains(t, string(imports), "modelcontextprotocol")
}
