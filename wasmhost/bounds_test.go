package wasmhost

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/wasmhost/internal/codecache"
)

func TestSlowImportsCanBeStopped(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ wasi, call string }{
		"random bytes": {"random_get", i32(4096) + i32(120<<20) + "\x10\x03\x1a"},
		// An answer is copied, by a function that doesn't look at the time.
		"direct":   {"", i32(0) + i32(120<<20) + "\x10\x02"},
		"indirect": {"", i32(0) + i32(120<<20) + i32(0) + "\x11\x01\x00"},
	} {
		t.Run(name, func(t *testing.T) {
			fillTable := i32(0) + "\xd2\x02\x26\x00"
			module := sketch{wasi: c.wasi, memory: "\x00\x80\x10", call: fillTable + strings.Repeat(c.call, 5000) + answerTrue}.bytes()
			plugin, err := loadBytes(t, module, Limits{CallTimeoutMs: 500, MaxReplyBytes: 1 << 30})
			require.NoError(t, err)
			start := time.Now()
			_, err = try(plugin, "t", nil)
			requireError(t, err, TimedOut, "limits.call_timeout_ms")
			require.Less(t, time.Since(start), 20*time.Second)
		})
	}
}

func TestAModuleThatIsCostlyToCompileIsRefused(t *testing.T) {
	t.Parallel()
	wide := sized(strings.Repeat("\x7f", 100))
	for name, code := range map[string]string{
		"calls":          strings.Repeat("\x10\x00", 1000),
		"indirect calls": strings.Repeat("\x41\x00\x11\x00\x00", 1000),
		"blocks":         strings.Repeat("\x02\x00\x0b", 1000),
		"branches":       "\x02\x00\x41\x00\x0e" + sized(strings.Repeat("\x00", 1000)) + "\x00\x0b",
	} {
		module := wasmHeader + section(1, "\x60"+wide+wide) + section(3, "\x00") + section(4, "\x70\x00\x01") +
			section(10, sized("\x00"+strings.Repeat(i32(0), 100)+code+"\x0b"))
		_, err := loadBytes(t, []byte(module), Limits{})
		require.ErrorContains(t, err, "too much to compile", name)
	}
}

func TestOnlyADiskErrorIsWorthASecondCompile(t *testing.T) {
	t.Parallel()
	_, diskError := os.Stat(filepath.Join(t.TempDir(), "missing"))
	for failure, want := range map[error]int{errClosed: 1, diskError: 2} {
		tries := 0
		err := codecache.Use(filepath.Join(t.TempDir(), "cache"), nil, "", func(string) error {
			tries++
			return failure
		})
		require.ErrorIs(t, err, failure)
		require.Equal(t, want, tries)
	}
}

func TestAWritableMountCannotHoldThePolicy(t *testing.T) {
	t.Parallel()
	dir := tempDir(t)
	in := func(name string) string { return filepath.Join(dir, name) }
	text := encode(object{"mounts": []object{{"host": in("out"), "guest": "/out", "writable": true}}})
	write(t, in("out/deep/policy.json"), text)
	write(t, in("safe/policy.json"), text)
	symlink(t, in("out/deep/policy.json"), in("to-file"))
	symlink(t, in("out/deep"), in("to-folder"))
	symlink(t, in("safe"), in("out/away"))
	symlink(t, filepath.Join("out", "away"), in("through"))
	for _, name := range []string{"out/deep/policy.json", "to-file", "to-folder/policy.json", "out/away/policy.json", "through/policy.json", "safe/policy.json"} {
		policy, err := ReadPolicy(in(name))
		require.NoError(t, err)
		plugin, err := Load(t.Context(), sketch{}.bytes(), policy, Options{NoCache: true})
		if name == "safe/policy.json" {
			require.NoError(t, err)
			plugin.Close()
		} else {
			requireError(t, err, Invalid, "move the policy")
		}
	}
}

func TestTheCacheStaysOutOfWritableMounts(t *testing.T) {
	t.Parallel()
	for mount, used := range map[string]bool{".": false, "cache/compiled": false, "cache/compiled/entry": false, "other": true} {
		dir := tempDir(t)
		require.NoError(t, os.MkdirAll(filepath.Join(dir, mount), 0o700))
		policy := &Policy{Dir: dir, Mounts: []Mount{{Host: mount, Guest: "/out", Writable: true}}}
		plugin, err := Load(t.Context(), sketch{}.bytes(), policy, Options{CacheDir: filepath.Join(dir, "cache")})
		require.NoError(t, err)
		plugin.Close()
		seals, _ := filepath.Glob(filepath.Join(dir, "cache", "compiled", "*", "seal"))
		require.Equal(t, used, len(seals) > 0, mount)
	}
}

func TestAnEventIsSmallAndShowsWhatRan(t *testing.T) {
	t.Parallel()
	var last Event
	w := newWorkshop(t, func(_ *Policy, o *Options) { o.Audit = func(e Event) { last = e } })

	sendRaw(t, w.Plugin, `{"id":1,`+strings.Repeat(" ", 100_000)+`"op":"hello"}`, "")
	require.Equal(t, Event{Tool: "send", Op: "hello", Request: []byte(`{"id":1,"op":"hello"}`), Allowed: true}, last)

	for _, depth := range []int{100, 9998} {
		sendRaw(t, w.Plugin, `{"id":2,"op":"hello","result":`+strings.Repeat("[", depth)+strings.Repeat("]", depth)+`}`, "")
		require.True(t, last.Truncated)
		require.Contains(t, encode(object{"ok": object{"events": []Event{last}}}), `"result":"[[[`)
	}

	argv := `"argv":` + encode([]string{w.fixture, "exit=0"})
	padding := `"grace_ms":1.` + strings.Repeat("0", 100_000)
	sendRaw(t, w.Plugin, `{"id":3,"op":"run","spec":{`+padding+`,"input":true,`+argv+`}}`, strings.Repeat("x", 5000)).require(t)
	require.Contains(t, string(last.Request), argv)
	require.Less(t, len(last.Request), shownOfLaunch)
	require.Equal(t, []any{true, 5000, strings.Repeat("x", shownOfBody)}, []any{last.Truncated, last.BodySize, last.Body})

	deep := strings.Repeat(`{"a":`, 100) + "1" + strings.Repeat("}", 100)
	_, err := loadBytes(t, sketch{description: strings.Replace(oneTool, "{}", deep, 1)}.bytes(), Limits{})
	requireError(t, err, Failed, "nested")
}

func TestNothingOutlivesMaxTimeout(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, func(p *Policy, _ *Options) { p.Limits = Limits{MaxTimeoutMs: 3000, MaxGraceMs: 10} })
	kept := send(t, w.Plugin, "run", w.spec(object{"on_leftovers": "keep"}, "session", "[", "hang", "]")).require(t)
	require.Equal(t, "kept", kept.OK["cleanup"])
	alive := watch(t, encode(kept.OK["leftovers"].([]any)[0].(object)["pid"]))

	job := send(t, w.Plugin, "start", w.spec(nil, "hang")).require(t).ID
	for start := time.Now(); ; {
		require.Less(t, time.Since(start), 30*time.Second)
		send(t, w.Plugin, "job.set_timeout", object{"job": job, "timeout_ms": 3000}).require(t)
		if r := send(t, w.Plugin, "job.wait", object{"job": job, "timeout_ms": 50}); r.OK != nil {
			require.Equal(t, "timed_out", r.OK["outcome"])
			break
		}
	}
	require.Eventually(t, func() bool { return !alive() }, 20*time.Second, 10*time.Millisecond)
}

func TestAMatchHasBoundedGroups(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, nil)
	job := send(t, w.Plugin, "start", w.spec(nil, "lines=40000")).require(t).ID
	send(t, w.Plugin, "job.wait", object{"job": job}).require(t)
	for groups, words := range map[int]string{32: "4 MiB", 33: "32 groups"} {
		pattern := strings.Repeat("(", groups) + "(?s:.+)" + strings.Repeat(")", groups)
		r := send(t, w.Plugin, "job.wait_for", object{"job": job, "pattern": pattern})
		require.Equal(t, "invalid", r.Error.Kind)
		require.Contains(t, r.Error.Message, words)
	}
}
