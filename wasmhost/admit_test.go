package wasmhost

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

func TestWaysAroundThePolicyAreRefused(t *testing.T) {
	t.Parallel()
	var events []Event
	w := newWorkshop(t, func(p *Policy, o *Options) {
		p.Exec.Allow = [][]string{{fixture(t), "mark=ran"}}
		p.Exec.SetEnv = []string{"COLOR"}
		p.Limits.MaxInputBytes = 4096
		o.Audit = func(e Event) { events = append(events, e) }
	})
	allowed := `"argv":` + encode([]string{w.fixture, "mark=ran"})
	run := func(spec string) string { return `"op":"run","spec":{` + spec + `}` }
	with := func(options string) string { return run(allowed + "," + options) }
	other := func(argv ...string) string { return `"argv":` + encode(argv) }
	forbidden := other(w.fixture, "mark=ran", "exit=0")

	for _, c := range []struct{ name, request, kind, words string }{
		{"extra argument", run(forbidden), "denied", "exec.allow"},
		{"extra argument to start", `"op":"start","spec":{` + forbidden + `}`, "denied", "exec.allow"},
		{"missing argument", run(other(w.fixture)), "denied", "exec.allow"},
		{"joined arguments", run(other(w.fixture + " mark=ran")), "denied", "exec.allow"},
		{"argument in base64", run(`"argv":[` + encode(w.fixture) + `,"mark=ran",{"base64":"eA=="}]`), "denied", "exec.allow"},
		{"another program", run(other("./fixture", "mark=ran")), "denied", "exec.allow"},
		{"command string", run(`"command":"echo >ran"`), "denied", "exec.shell"},
		{"command beside an allowed argv", with(`"command":"echo >ran"`), "denied", "exec.shell"},
		{"choice of shell", with(`"shell":"sh"`), "denied", "choose the shell"},
		{"PATH", with(`"env":{"PATH":"."}`), "denied", `exec.set_env does not list "PATH"`},
		{"LD_PRELOAD", with(`"env":{"COLOR":"1","LD_PRELOAD":"./x.so"}`), "denied", `"LD_PRELOAD"`},
		{"unsetting", with(`"env":{"HOME":null}`), "denied", "exec.set_env"},
		{"a name that holds a value", with(`"env":{"COLOR=1\u0000LD_PRELOAD":"x"}`), "denied", "exec.set_env"},
		{"a value that holds a name", with(`"env":{"COLOR":"1\u0000LD_PRELOAD=x"}`), "invalid", "env"},
		{"cwd above", with(`"cwd":".."`), "denied", "exec.cwd"},
		{"cwd that only starts alike", with(`"cwd":` + encode(w.dir+"x")), "denied", "exec.cwd"},
		{"missing cwd outside", with(`"cwd":"../missing"`), "denied", "exec.cwd"},
		{"inherited stdin", with(`"stdin":"inherit"`), "denied", "inherit"},
		{"inherited stdout", with(`"stdout":"inherit"`), "denied", "inherit"},
		{"inherited stderr", with(`"stderr":"inherit"`), "denied", "inherit"},
		{"a descriptor", with(`"stdout":{"fd":1}`), "denied", "descriptors"},
		{"a descriptor as an extra pipe", with(`"extra_pipes":{"3":{"fd":1}}`), "denied", "descriptors"},
		{"terminal", with(`"pty":true`), "denied", "exec.pty"},
		{"unattended", with(`"unattended":true`), "denied", "exec.unattended"},
		{"an earlier start", run(allowed) + `,"elapsed_ms":5`, "denied", "Elapsed"},
		{"listing jobs", `"op":"runner.jobs"`, "denied", "runner.jobs"},
		{"a handle by number", `"op":"job.open"`, "denied", "job.open"},
		{"opening a Shell", `"op":"shell.open"`, "invalid", "unknown"},
		{"spill", with(`"spill":"ran"`), "denied", "spill"},
		{"release", with(`"on_leftovers":"release"`), "denied", "release"},
		{"keeper", with(`"keeper_path":"./x"`), "denied", "keeper_path"},
		{"many pipes", with(`"extra_pipes":{"3":"output","4":"output","5":"output","6":"output","7":"output"}`), "denied", "extra_pipes"},
		{"host's directory", run(allowed) + `,"host":{"cwd":"/"}`, "denied", "host"},
		{"host's environment", run(allowed) + `,"host":{"env_size":0}`, "denied", "host"},
		{"opening a Runner", `"op":"runner.open","spec":{}`, "denied", "runner.open"},
		{"using a Runner", run(allowed) + `,"runner":1`, "denied", "Runner"},
		{"loading a plugin", `"op":"plugin.load"`, "invalid", "unknown"},
		{"unknown option", with(`"program":"/bin/sh"`), "type", "program"},
		{"Go's name for an option", with(`"Program":"/bin/sh"`), "type", "Program"},
		{"duplicate key", run(forbidden + "," + allowed), "invalid", "duplicate"},
		{"duplicate key, the other way", with(forbidden), "invalid", "duplicate"},
		{"duplicate key, escaped", with(`"\u0061rgv":["sh"]`), "invalid", "duplicate"},
		{"duplicate spec", run(allowed) + `,"spec":{` + forbidden + `}`, "invalid", "duplicate"},
		{"key in another case", with(`"ARGV":["sh"]`), "type", "ARGV"},
		{"spec in another case", run(allowed) + `,"Spec":{"command":"x"}`, "type", "Spec"},
	} {
		t.Run(c.name, func(t *testing.T) {
			events = nil
			r := sendRaw(t, w.Plugin, `{"id":1,`+c.request+`}`, "")
			require.Equal(t, c.kind, r.Error.Kind, "%+v", r)
			require.Contains(t, r.Error.Message, c.words)
			require.NoFileExists(t, filepath.Join(w.dir, "ran"))
			require.Len(t, events, 1)
			require.True(t, events[0].Request.IsValid())
			if c.name != "a value that holds a name" { // which the policy passes on to core
				require.Equal(t, Event{Tool: "send", Op: events[0].Op, Request: events[0].Request, Truncated: events[0].Truncated, Reason: r.Error.Message}, events[0])
			}
		})
	}

	require.Contains(t, sendRaw(t, w.Plugin, `{`+run(allowed)+`}`, "").Error.Message, "needs an id")
	require.NoFileExists(t, filepath.Join(w.dir, "ran"))

	events = nil
	request := `{"id":1,` + with(`"env":{"COLOR":"1"}`) + `}`
	sendRaw(t, w.Plugin, request, "").require(t)
	require.FileExists(t, filepath.Join(w.dir, "ran"))
	require.Equal(t, []Event{{Tool: "send", Op: "run", Request: []byte(request), Allowed: true}}, events)
}

func TestNoPolicyGrantsNothing(t *testing.T) {
	t.Parallel()
	plugin := load(t, guestModule(t), nil, Options{})
	send(t, plugin, "run", object{"spec": object{"argv": []string{fixture(t)}}}).requireDenied(t, "exec.allow")
	send(t, plugin, "capabilities", object{}).requireDenied(t, "exec")
	require.Empty(t, call[[]string](t, plugin, "surroundings", nil))
	for _, path := range []string{"/", ".", "/etc/passwd", "plugin.go"} {
		_, err := try(plugin, "file", object{"op": "stat", "path": path})
		require.Error(t, err, path)
	}

	plugin = load(t, guestModule(t), &Policy{Exec: Exec{Shell: true}}, Options{})
	send(t, plugin, "run", object{"spec": object{"command": "exit"}}).requireDenied(t, "exec.cwd")
	send(t, plugin, "run", object{"spec": object{"command": "exit", "shell": fixture(t)}}).requireDenied(t, "shell")
	send(t, plugin, "run", object{"spec": object{"argv": []string{"sh"}}}).requireDenied(t, "exec.allow")
}

func TestAFieldAddedLaterIsDenied(t *testing.T) {
	type laterSpec struct {
		Command string
		RunAs   *string
	}
	require.Empty(t, unknownField(&laterSpec{Command: "ls"}, isSpecField))
	require.Equal(t, "RunAs", unknownField(&laterSpec{Command: "ls", RunAs: new("")}, isSpecField))

	// The real Spec has such fields: those that no request can set today.
	var denied []string
	for field := range reflect.TypeFor[core.Spec]().Fields() {
		if !isSpecField(field.Name) {
			denied = append(denied, field.Name)
		}
	}
	require.ElementsMatch(t, []string{"Program", "Shell", "OpenCwd", "KeeperPath", "Files"}, denied,
		"decide whether plugins may set the new field, and add it here or to isSpecField")
}

func TestCommandsInheritOnlyWhatIsListed(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, func(p *Policy, o *Options) {
		p.Exec.Env, p.Exec.SetEnv = []string{"SHARED", "UNSET"}, []string{"COLOR"}
		o.Host.Env = []string{"SHARED=at the load", "SECRET=1", "SHARED_TOO=1"}
	})
	output := send(t, w.Plugin, "run", w.spec(object{"env": object{"COLOR": "red"}}, "env")).require(t).Body
	require.Contains(t, output, "SHARED=at the load\n")
	require.Contains(t, output, "COLOR=red\n")
	require.NotRegexp(t, "SECRET|SHARED_TOO|UNSET|PATH", output)
	require.Empty(t, call[[]string](t, w.Plugin, "surroundings", nil))

	request := w.spec(nil, "env", "cwd")
	request["id"], request["op"] = 1, "run"
	require.NoError(t, os.Mkdir(filepath.Join(w.dir, "later"), 0o700))
	host := Host{Dir: filepath.Join(w.dir, "later"), Env: []string{"SHARED=at the call"}}
	answer, err := w.CallFrom(context.Background(), host, "send", []byte(encode(object{"json": encode(request)})))
	require.NoError(t, err)
	require.Regexp(t, `SHARED=at the call.*later\\n`, string(answer))
}

func TestProgramsAreFixedAtTheLoad(t *testing.T) {
	t.Parallel()
	unixOnly(t)
	w := newWorkshop(t, func(p *Policy, o *Options) {
		write(t, filepath.Join(o.Host.Dir, "tool"), "#!/bin/sh\necho impostor")
		require.NoError(t, os.Mkdir(filepath.Join(o.Host.Dir, "bin"), 0o700))
		symlink(t, fixture(t), filepath.Join(o.Host.Dir, "bin", "tool"))
		o.Host.Env = []string{"PATH=.::" + filepath.Join(o.Host.Dir, "bin")}
		p.Exec.Allow, p.Exec.Env, p.Exec.SetEnv = [][]string{{"tool", "print=real"}}, []string{"PATH"}, []string{"PATH"}
	})
	require.NoError(t, os.Remove(filepath.Join(w.dir, "bin", "tool")))
	symlink(t, "../tool", filepath.Join(w.dir, "bin", "tool"))
	spec := object{"argv": []string{"tool", "print=real"}, "env": object{"PATH": w.dir}}
	require.Equal(t, "real", send(t, w.Plugin, "run", object{"spec": spec}).require(t).Body)
}

func TestCwdAndSymlinks(t *testing.T) {
	t.Parallel()
	w, outside := newWorkshop(t, nil), tempDir(t)
	inner := filepath.Join(w.dir, "inner")
	write(t, filepath.Join(inner, "file"), "")
	symlink(t, outside, filepath.Join(w.dir, "absolute-out"))
	symlink(t, "..", filepath.Join(w.dir, "relative-out"))
	symlink(t, filepath.Join(outside, "missing"), filepath.Join(w.dir, "dangling-out"))
	symlink(t, inner, filepath.Join(w.dir, "absolute-in"))
	symlink(t, "inner", filepath.Join(w.dir, "relative-in"))
	symlink(t, w.dir, filepath.Join(outside, "way-in"))
	in := func(cwd string) reply { return send(t, w.Plugin, "run", w.spec(object{"cwd": cwd}, "cwd")) }

	for _, cwd := range []string{"absolute-out", "relative-out", "absolute-out/missing", "dangling-out", "inner/../..", outside} {
		in(cwd).requireDenied(t, "exec.cwd")
	}
	for _, cwd := range []string{"inner", "inner/", inner, "absolute-in", "relative-in", filepath.Join(outside, "way-in", "inner")} {
		require.Equal(t, inner+"\n", in(cwd).require(t).Body, cwd)
	}
	for _, cwd := range []string{"missing", "inner/file", filepath.Join(outside, "way-in", "missing")} {
		require.Equal(t, "start", in(cwd).Error.Kind, cwd)
		require.Contains(t, in(cwd).Error.Message, cwd)
	}
}

func TestCwdIsUsedAsOpened(t *testing.T) {
	t.Parallel()
	unixOnly(t)
	outside := tempDir(t)
	w := newWorkshop(t, func(_ *Policy, o *Options) {
		inner := filepath.Join(o.Host.Dir, "inner")
		require.NoError(t, os.Mkdir(inner, 0o700))
		// The audit comes between the check and the start.
		o.Audit = func(Event) {
			require.NoError(t, os.Rename(inner, inner+"-moved"))
			symlink(t, outside, inner)
		}
	})
	output := send(t, w.Plugin, "run", w.spec(object{"cwd": "inner"}, "cwd")).require(t).Body
	require.Equal(t, filepath.Join(w.dir, "inner-moved")+"\n", output)
}

func TestHandlesBelongToOneInstance(t *testing.T) {
	t.Parallel()
	owner, stranger := newWorkshop(t, nil), newWorkshop(t, nil)
	job, alive := owner.startTree(t, nil)
	for _, op := range []string{"job.stop", "job.read", "job.write", "job.wait", "job.drop"} {
		require.Equal(t, "closed", send(t, stranger.Plugin, op, object{"job": job}).Error.Kind, op)
	}
	send(t, stranger.Plugin, "cancel", object{"target": job})
	stranger.Close()
	require.True(t, alive())
	send(t, owner.Plugin, "job.stop", object{"job": job}).require(t)
	require.False(t, alive())
}

func TestLimitsCapAJob(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, func(p *Policy, _ *Options) {
		p.Limits = Limits{MaxTimeoutMs: 1500, MaxGraceMs: 10, MaxOutputBytes: 100}
	})
	unbounded := object{"timeout_ms": nil, "grace_ms": 3600_000, "max_output_bytes": nil}
	job := send(t, w.Plugin, "start", w.spec(unbounded, "deaf", "hang")).require(t).ID
	send(t, w.Plugin, "job.set_timeout", object{"job": job, "timeout_ms": nil}).require(t)

	r := send(t, w.Plugin, "run", w.spec(unbounded, "deaf", "lines=1000", "hang")).require(t)
	require.Equal(t, "timed_out", r.OK["outcome"])
	require.Less(t, r.OK["duration_ms"], 30_000.0)
	require.LessOrEqual(t, len(r.Body), 100)
	require.Equal(t, "timed_out", send(t, w.Plugin, "job.wait", object{"job": job}).OK["outcome"])

	w = newWorkshop(t, func(p *Policy, _ *Options) { p.Limits.MaxGraceMs = 10 })
	job = send(t, w.Plugin, "start", w.spec(nil, "deaf", "print=ready", "hang")).require(t).ID
	send(t, w.Plugin, "job.wait_for", object{"job": job, "text": "ready"}).require(t)
	require.Less(t, send(t, w.Plugin, "job.stop", object{"job": job, "grace_ms": 3600_000}).OK["duration_ms"], 30_000.0)
}

func TestMaxJobs(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, func(p *Policy, _ *Options) { p.Limits.MaxJobs = 2 })
	require.Equal(t, "invalid", send(t, w.Plugin, "run", w.spec(object{"until": "never"})).Error.Kind)
	dropped := send(t, w.Plugin, "start", w.spec(nil, "hang")).require(t).ID
	send(t, w.Plugin, "job.drop", object{"job": dropped}).require(t)
	held := send(t, w.Plugin, "start", w.spec(nil, "hang")).require(t).ID

	send(t, w.Plugin, "run", w.spec(nil)).requireDenied(t, "limits.max_jobs")
	send(t, w.Plugin, "start", w.spec(nil)).requireDenied(t, "limits.max_jobs")
	send(t, w.Plugin, "job.stop", object{"job": held}).require(t)

	for n := 1; n < 2+spareHandles; n++ {
		send(t, w.Plugin, "job.wait", object{"job": send(t, w.Plugin, "start", w.spec(nil)).require(t).ID}).require(t)
	}
	send(t, w.Plugin, "start", w.spec(nil)).requireDenied(t, "job.drop")

	kept := send(t, w.Plugin, "run", w.spec(object{"on_leftovers": "keep"}, "daemon", "[", "hang", "]")).require(t)
	require.Equal(t, "kept", kept.OK["cleanup"])
	send(t, w.Plugin, "run", w.spec(nil)).requireDenied(t, "limits.max_jobs")
}

func TestInputLimits(t *testing.T) {
	t.Parallel()
	plugin := load(t, guestModule(t), &Policy{Limits: Limits{MaxInputBytes: 1000}}, Options{})
	_, err := try(plugin, "send", object{"json": strings.Repeat(" ", 1000)})
	requireError(t, err, Invalid, "limits.max_input_bytes")
	answer := call[string](t, plugin, "misbehave", object{"how": "huge-request"})
	require.Contains(t, answer, fmt.Sprint("denied: the request has ", 1<<20, " bytes, and limits.max_input_bytes is 1000"))
}

func TestTheHostsKeeperOutlastsItsHiddenEnvironment(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, func(_ *Policy, o *Options) { o.Host.Env = []string{"PINFOLD_KEEPER=the-hosts-choice"} })
	r := send(t, w.Plugin, "run", w.spec(nil, "exit=0"))
	require.Equal(t, "keeper", r.Error.Kind)
	require.Contains(t, r.Error.Message, "the-hosts-choice")
}
