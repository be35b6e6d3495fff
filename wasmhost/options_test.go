package wasmhost

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFixedVariables(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, func(p *Policy, o *Options) {
		p.Exec.FixedEnv, p.Exec.Env, o.Host.Env = map[string]string{"MODE": "fixed"}, []string{"MODE"}, []string{"MODE=the host's"}
	})
	for _, options := range []object{nil, {"inherit_env": false}} {
		require.Equal(t, "MODE=fixed\n", send(t, w.Plugin, "run", w.spec(options, "env=MODE")).require(t).Body)
	}
	send(t, w.Plugin, "run", w.spec(object{"env": object{"MODE": nil}})).requireDenied(t, "exec.set_env")
}

func TestAPluginCanOnlyLowerTheLimitsOfItsJobs(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has all four")
	}
	for _, c := range []struct {
		option, outcome string
		limits          Limits
		actions         []string
	}{
		{"max_memory_bytes", "memory_limit", Limits{MaxMemoryBytes: 30 << 20}, []string{"touch-memory=60", "hang"}},
		{"max_cpu_time_ms", "cpu_limit", Limits{MaxCPUTimeMs: 30}, []string{"burn=5s"}},
		{"max_processes", "process_limit", Limits{MaxProcesses: 2}, []string{"wide=3", "[", "hang", "]", "hang"}},
		{"max_file_bytes", "file_limit", Limits{MaxFileBytes: 10}, []string{"exec", "/bin/sh", "-c", "echo more than ten bytes >file"}},
	} {
		w := newWorkshop(t, func(p *Policy, _ *Options) { p.Limits = c.limits })
		for _, options := range []object{{}, {c.option: nil}, {c.option: 1 << 40}} {
			options["timeout_ms"] = 20_000
			require.Equal(t, c.outcome, send(t, w.Plugin, "run", w.spec(options, c.actions...)).require(t).OK["outcome"], options)
		}
	}
	w := newWorkshop(t, func(p *Policy, _ *Options) { p.Limits.MaxCPUTimeMs = 60_000 })
	require.Equal(t, "cpu_limit", send(t, w.Plugin, "run", w.spec(object{"max_cpu_time_ms": 30}, "burn=5s")).OK["outcome"])
}

func TestTheSDKDrivesAGrantedTerminal(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux knows that a job waits for input")
	}
	plugin := load(t, guestModule(t), &Policy{Exec: Exec{Shell: true, Cwd: []string{"."}, Pty: true}}, Options{})
	const command = "printf 'name? '; read x; stty size"
	require.Equal(t, []string{"waiting_for_input", "/bin/sh -c " + command, "ended", "name? me\r\n10 60\r\n", "name? me\n10 60"},
		call[[]string](t, plugin, "answer", object{"command": command}))
}

func TestACallTakesADirectory(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, nil)
	require.NoError(t, os.MkdirAll(filepath.Join(w.dir, "a", "b"), 0o700))
	in := func(dir, cwd string) string {
		request := w.spec(object{"cwd": cwd}, "cwd")
		request["id"], request["op"] = lastID.Add(1), "run"
		answer, err := w.CallIn(context.Background(), dir, "send", []byte(encode(object{"json": encode(request)})))
		require.NoError(t, err)
		return string(answer)
	}
	require.Contains(t, in("a", "b"), encode(filepath.Join(w.dir, "a", "b")+"\n"))
	require.Contains(t, in("", "a"), encode(filepath.Join(w.dir, "a")+"\n"))
	require.Contains(t, in("..", "."), "denied: exec.cwd")
}
