package wasmhost

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFailureEndsItsInstanceAndNothingElse(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		how   string
		kind  Kind
		words string
	}{
		{"loop", TimedOut, "limits.call_timeout_ms is 4000"},
		{"sleep", TimedOut, "limits.call_timeout_ms"},
		{"panic", Failed, "panic: on purpose"},
		{"exit", Failed, "exited with code 0"},
		{"hoard", Failed, "out of memory (limits.memory_mb is 32)"},
		{"huge", Failed, "limits.max_reply_bytes is 100000"},
	} {
		t.Run(c.how, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t, func(p *Policy, _ *Options) {
				if p.Limits = (Limits{MemoryMB: 32, MaxReplyBytes: 100_000}); c.kind == TimedOut {
					p.Limits.CallTimeoutMs = 4000
				}
			})
			bystander := newWorkshop(t, nil)
			_, bystanderAlive := bystander.startTree(t, nil)
			job, alive := w.startTree(t, nil)
			require.Equal(t, 1, call[int](t, w.Plugin, "count", nil))

			_, err := try(w.Plugin, "misbehave", object{"how": c.how})
			requireError(t, err, c.kind, c.words)
			require.False(t, alive())
			require.True(t, bystanderAlive())
			require.Equal(t, 1, call[int](t, w.Plugin, "count", nil))
			require.Equal(t, "closed", send(t, w.Plugin, "job.read", object{"job": job}).Error.Kind)
		})
	}
}

func TestAToolsErrorKeepsItsInstance(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	w := newWorkshop(t, func(_ *Policy, o *Options) { o.Log = &log })
	_, alive := w.startTree(t, nil)
	require.Equal(t, 1, call[int](t, w.Plugin, "count", nil))

	for _, c := range []struct {
		tool, arguments string
		kind            Kind
		words           string
	}{
		{"misbehave", `{"how":"politely"}`, Failed, "it went wrong"},
		{"nope", `{}`, Invalid, `unknown tool "nope": the plugin has send, count`},
		{"misbehave", ``, Invalid, "how is required"},
		{"misbehave", `{"how":1}`, Invalid, "how must be a valid string"},
		{"misbehave", `{"How":"loop"}`, Invalid, "there is no How"},
		{"count", `[]`, Invalid, "must be a JSON object"},
		{"count", `{`, Invalid, "not valid JSON"},
		{"count", ` `, Invalid, "not valid JSON"},
		{"count", `{"a":1,"a":2}`, Invalid, "duplicate"},
		{"count", strings.Repeat(`{"a":`, 100_000), Invalid, "not valid JSON"},
	} {
		_, err := w.Call(context.Background(), c.tool, []byte(c.arguments))
		requireError(t, err, c.kind, c.words)
	}
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_, err := w.Call(ctx, "count", nil)
	require.ErrorIs(t, err, context.Canceled)

	require.Equal(t, 2, call[int](t, w.Plugin, "count", nil))
	require.True(t, alive())
	call[[]string](t, w.Plugin, "surroundings", nil)
	require.Equal(t, "looking around\n", log.String())

	w.Close()
	require.False(t, alive())
	_, err = try(w.Plugin, "count", nil)
	requireError(t, err, Closed, "closed")
}

func TestInterruptingABlockedCall(t *testing.T) {
	t.Parallel()
	for _, kind := range []Kind{Canceled, Closed} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			waiting := make(chan struct{})
			w := newWorkshop(t, func(_ *Policy, o *Options) {
				o.Audit = func(e Event) {
					if e.Op == "job.wait" {
						close(waiting)
					}
				}
			})
			job, alive := w.startTree(t, nil)
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			go func() {
				if <-waiting; kind == Closed {
					w.Close()
				}
				cancel()
			}()
			_, err := w.Call(ctx, "send", []byte(encode(object{"json": encode(object{"id": 1 << 40, "op": "job.wait", "job": job})})))
			requireError(t, err, kind, "")
			require.False(t, alive())
		})
	}
}

func TestLiveJobsThroughTheSDK(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, nil)
	require.Equal(t, []string{"timeout", "n", "one\ntwo\n", "one\ntwo\n", "\ntwo\n"},
		call[[]string](t, w.Plugin, "converse", object{"argv": []string{w.fixture, "cat"}}))
	_, err := try(w.Plugin, "converse", object{"argv": []string{"cat"}})
	requireError(t, err, Denied, `denied: exec.allow does not list ["cat"]`)
}

func TestCallsTakeTurnsInOneInstance(t *testing.T) {
	t.Parallel()
	plugin := load(t, guestModule(t), nil, Options{})
	var calls sync.WaitGroup
	for range 50 {
		calls.Go(func() {
			_, err := try(plugin, "count", nil)
			assert.NoError(t, err)
		})
	}
	calls.Wait()
	require.Equal(t, 51, call[int](t, plugin, "count", nil))
}

func shellIn(t *testing.T, limits Limits) (plugin *Plugin, dir string) {
	unixOnly(t)
	dir = tempDir(t)
	policy := shippedPolicy(t, "bash", dir)
	policy.Limits, policy.Exec.Sandbox = limits, nil
	var options Options
	options.Host.Dir = dir
	return load(t, bashModule(t), policy, options), dir
}

func TestConcurrentCallsOverlapUpToTheLimit(t *testing.T) {
	t.Parallel()
	plugin, _ := shellIn(t, Limits{MaxJobs: 3})
	var calls sync.WaitGroup
	for n := range 12 {
		calls.Go(func() {
			// None of the first three can end before all have begun.
			command := fmt.Sprintf("%s mark=begun 'await=3*begun' print=call-%d-", fixture(t), n)
			answer, err := try(plugin, "bash", object{"command": command})
			assert.NoError(t, err)
			assert.Contains(t, string(answer), fmt.Sprintf(`"stdout":"call-%d-"`, n))
		})
	}
	calls.Wait()
	require.Len(t, plugin.idle, 3)
}

func TestCancellingOneCallLeavesTheOthers(t *testing.T) {
	t.Parallel()
	plugin, dir := shellIn(t, Limits{})
	start := func(name string) (alive func() bool, cancel func() error) {
		ctx, stop := context.WithCancel(context.Background())
		ended := make(chan error, 1)
		go func() {
			_, err := plugin.Call(ctx, "bash", []byte(encode(object{"command": "sleep 50 & echo $! >" + name + "; wait"})))
			ended <- err
		}()
		var pid []byte
		require.Eventually(t, func() bool {
			pid, _ = os.ReadFile(filepath.Join(dir, name))
			return len(pid) > 0
		}, patience, 5*time.Millisecond)
		return watch(t, string(pid)), func() error { stop(); return <-ended }
	}
	firstAlive, cancelFirst := start("first")
	secondAlive, cancelSecond := start("second")
	require.ErrorIs(t, cancelFirst(), context.Canceled)
	require.False(t, firstAlive())
	require.True(t, secondAlive())
	require.ErrorIs(t, cancelSecond(), context.Canceled)
}

func TestBashPlugin(t *testing.T) {
	t.Parallel()
	plugin, dir := shellIn(t, Limits{MemoryMB: 64})
	write(t, filepath.Join(dir, "src", "only"), "")
	bash := func(arguments object) object { return call[object](t, plugin, "bash", arguments) }

	result := bash(object{"command": `[[ -n $BASH ]] && ls; printf 'é"\\\1\377' >&2; exit 3`, "cwd": "src"})
	require.Subset(t, result, object{
		"stdout": "only\n", "stderr": "é\"\\\x01\uFFFD", "exit_code": 3.0, "signal": nil, "ok": false, "outcome": "exited",
	})
	require.Subset(t, bash(object{"command": "sleep 50", "timeout_ms": 50}), object{"outcome": "timed_out", "exit_code": nil})
	result = bash(object{"command": "sleep 50 & echo $!"})
	require.Equal(t, strings.TrimSpace(result["stdout"].(string)), fmt.Sprintf("%.0f", result["leftovers"].([]any)[0].(object)["pid"]))

	// The largest result that the default limits allow: each byte takes six in JSON.
	for range 4 {
		result = bash(object{"command": "head -c 2000000 /dev/zero; head -c 2000000 /dev/zero >&2"})
		require.Equal(t, true, result["truncated"])
		require.Greater(t, len(result["stderr"].(string)), 1_000_000)
	}

	for _, arguments := range []object{{"command": ""}, {"command": "true", "timeout_ms": 0}, {"command": "true", "timeout_ms": -1}} {
		_, err := try(plugin, "bash", arguments)
		requireError(t, err, Invalid, "")
	}
	_, err := try(plugin, "bash", object{"command": "true", "cwd": ".."})
	requireError(t, err, Denied, "exec.cwd")
}

func TestPluginInC(t *testing.T) {
	t.Parallel()
	unixOnly(t)
	var options Options
	options.Host.Dir = tempDir(t)
	name := "-a \"b\\\": {c},\n\x01é"
	write(t, filepath.Join(options.Host.Dir, name), strings.Repeat("line\n", 12))
	plugin := load(t, linesModule(t), shippedPolicy(t, "lines", options.Host.Dir), options)
	require.Equal(t, "count_lines", plugin.Tools()[0].Name)

	answer, err := plugin.Call(context.Background(), "count_lines", []byte(`{ "x": [{"path": 1}, "]"], "p\u0061th" : `+encode(name)+` }`))
	require.NoError(t, err)
	require.JSONEq(t, `{"lines":12}`, string(answer))
	_, err = try(plugin, "count_lines", object{"path": "missing" + strings.Repeat("/.", 40_000)})
	requireError(t, err, Failed, "missing")
	_, err = try(plugin, "count_lines", nil)
	requireError(t, err, Invalid, "path")
	_, err = try(load(t, linesModule(t), nil, options), "count_lines", object{"path": "a"})
	requireError(t, err, Denied, `denied: exec.allow does not list ["wc" "-l" "--" "a"]`)
}
