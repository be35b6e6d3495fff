package wasmhost

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type repository struct {
	*Plugin
	t   *testing.T
	dir string
	env []string
}

func newRepository(t *testing.T) *repository {
	needSandbox(t)
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	r := &repository{t: t, dir: tempDir(t), env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}}
	var options Options
	options.Host.Dir, options.Host.Env = r.dir, r.env
	r.Plugin = load(t, gitModule(t), shippedPolicy(t, "git", r.dir), options)
	r.git("init", "-b", "main")
	return r
}

func (r *repository) git(arguments ...string) string {
	command := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, arguments...)...)
	command.Dir, command.Env = r.dir, r.env
	output, err := command.CombinedOutput()
	if arguments[0] != "merge" {
		require.NoError(r.t, err, "%s", output)
	}
	return strings.TrimSpace(string(output))
}

func (r *repository) write(name, content string) { write(r.t, filepath.Join(r.dir, name), content) }

func (r *repository) commit(message string) {
	r.git("add", ".")
	r.git("commit", "-m", message)
}

func (r *repository) requireFiles(want, tool string, arguments object) object {
	r.t.Helper()
	result := call[object](r.t, r.Plugin, tool, arguments)
	require.JSONEq(r.t, want, encode(result["files"]))
	return result
}

func TestGitPlugin(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	require.Empty(t, call[object](t, r.Plugin, "log", nil)["commits"])
	r.write("a file", "one\n")
	r.git("add", ".")
	r.requireFiles(`[{"path":"a file","status":"added","additions":1,"deletions":0}]`, "diff", object{"staged": true})

	r.write("old", strings.Repeat("same\n", 20))
	r.write("touched", "x")
	r.commit("First\n\nIts body.")
	first := r.git("rev-parse", "HEAD")
	r.git("mv", "old", "new\tnäme")
	r.write("image", "\x00\x01")
	r.git("add", "image")
	r.write("a file", "two\nthree\n")
	r.write("touched", "x")
	r.write("loose", "")

	status := r.requireFiles(`[{"path":"a file","unstaged":"modified"}, {"path":"image","staged":"added"},
		{"path":"new\tnäme","old_path":"old","staged":"renamed"}, {"path":"loose","untracked":true}]`, "status", nil)
	require.Subset(t, status, object{"branch": "main", "commit": first})
	const edit = `[{"path":"a file","status":"modified","additions":2,"deletions":1}]`
	require.Regexp(t, `(?s)^diff --git .*-one\n\+two\n\+three\n$`, r.requireFiles(edit, "diff", nil)["patch"])
	r.requireFiles(`[{"path":"image","status":"added","additions":0,"deletions":0,"binary":true},
		{"path":"new\tnäme","old_path":"old","status":"renamed","additions":0,"deletions":0}]`, "diff", object{"staged": true})
	r.requireFiles(edit, "diff", object{"from": "HEAD", "paths": []string{"a file"}, "cwd": "."})

	r.commit("Second")
	r.requireFiles(`[]`, "diff", nil)
	r.requireFiles(edit, "diff", object{"from": first, "to": "main", "paths": []string{"a file"}})
	log := call[object](t, r.Plugin, "log", nil)
	require.Len(t, log["commits"], 2)
	require.Subset(t, log["commits"].([]any)[0], object{"subject": "Second", "parents": []any{first}})
	require.Subset(t, log["commits"].([]any)[1], object{"hash": first, "author": "Test", "subject": "First", "body": "Its body."})
	require.Equal(t, []any{false, true}, []any{log["truncated"], call[object](t, r.Plugin, "log", object{"limit": 1})["truncated"]})
	_, err := try(r.Plugin, "log", object{"revision": "nowhere"})
	requireError(t, err, Failed, "nowhere")

	r.git("checkout", "-b", "side", first)
	r.write("a file", "other\n")
	r.commit("Side")
	r.git("merge", "main")
	r.requireFiles(`[{"path":"a file","conflicted":true}]`, "status", object{"paths": []string{"a file"}})
	require.Subset(t, call[object](t, r.Plugin, "diff", nil)["files"].([]any)[0], object{"path": "a file", "status": "unmerged"})
}

func TestGitPluginDiffAgreesWithGit(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	// Enough that a record for each new timestamp would pass the output limit.
	folder := strings.Repeat(strings.Repeat("d", 200)+"/", 4)
	for n := range 1300 {
		r.write(fmt.Sprint(folder, n), "")
	}
	r.write("edited", "one\n")
	r.commit("First")
	for n := range 1300 {
		require.NoError(t, os.Chtimes(filepath.Join(r.dir, fmt.Sprint(folder, n)), time.Time{}, time.Unix(1e9, 0)))
	}
	r.write("edited", "two\n")
	for _, arguments := range []object{nil, {"from": "HEAD"}} {
		result := r.requireFiles(`[{"path":"edited","status":"modified","additions":1,"deletions":1}]`, "diff", arguments)
		require.Equal(t, false, result["truncated"])
	}

	r.write("intended", "new\n")
	r.git("add", "-N", "intended")
	r.requireFiles(`[]`, "diff", object{"staged": true})
	r.requireFiles(`[{"path":"intended","status":"added","additions":1,"deletions":0}]`, "diff", object{"paths": []string{"intended"}})

	for _, arguments := range []object{{"from": "HEAD..main"}, {"from": "HEAD", "to": "HEAD...main"}, {"from": "HEAD^!"}} {
		_, err := try(r.Plugin, "diff", arguments)
		requireError(t, err, Invalid, "is a range")
	}
}

func TestGitPluginCannotBeSteered(t *testing.T) {
	t.Parallel()
	r, outside := newRepository(t), tempDir(t)
	secret, trace := filepath.Join(outside, "secret"), filepath.Join(outside, "trace")
	write(t, secret, "hidden\n")
	write(t, filepath.Join(outside, "program"), "#!/bin/sh\ntouch "+trace+"\n")
	program := filepath.Join(outside, "program")

	r.write("file", "one\n")
	r.write(".gitattributes", "* diff=own\n")
	r.commit("First")
	r.git("clone", ".", "unpacked")
	r.git("clone", "--bare", ".", "embedded")
	r.write("unpacked/.gitattributes", "* filter=own\n")
	r.write("unpacked/file", "two\n")
	r.git("-C", "unpacked", "config", "filter.own.clean", program)
	r.write("file", "two\n")
	r.write(".git/hooks/post-index-change", "#!/bin/sh\n"+program+"\n")
	for _, name := range []string{"core.fsmonitor", "core.pager", "diff.external", "diff.own.textconv", "diff.own.command", "gpg.program"} {
		r.git("config", name, program)
	}
	before := snapshot(t, r.dir)

	attempts := []object{{}, {"cwd": "unpacked"}, {"cwd": "embedded"}, {"cwd": outside}, {"paths": []string{secret, os.DevNull}}}
	for _, option := range []string{"--output=" + trace, "--ext-diff", "--textconv", "--no-index", "-O" + secret, "; " + program} {
		attempts = append(attempts, object{"paths": []string{option}}, object{"revision": option},
			object{"from": option}, object{"from": "HEAD", "to": option})
	}
	for _, tool := range []string{"status", "diff", "log"} {
		for _, arguments := range attempts {
			answer, _ := try(r.Plugin, tool, arguments)
			require.NotContains(t, string(answer), "hidden")
			require.NoFileExists(t, trace, "%s %v", tool, arguments)
		}
	}
	require.Equal(t, before, snapshot(t, r.dir))
	require.Contains(t, call[object](t, r.Plugin, "diff", nil)["patch"], "+two")

	// The policy holds even for a plugin that doesn't check its arguments.
	var options Options
	options.Host.Dir, options.Host.Env = r.dir, r.env
	policy := shippedPolicy(t, "git", r.dir)
	guest := load(t, guestModule(t), policy, options)
	for _, argv := range policy.Exec.Allow {
		if last := len(argv) - 1; argv[last] == moreArguments {
			for _, more := range [][]string{{"--output=" + trace}, {"HEAD", "--output=" + trace}, {"HEAD", "--ext-diff"}} {
				send(t, guest, "run", object{"spec": object{"argv": append(argv[:last:last], more...)}}).require(t)
				require.NoFileExists(t, trace, "%q %q", argv, more)
			}
		}
	}
}

func TestGitPluginChecksEveryRepository(t *testing.T) {
	t.Parallel()
	r, outside := newRepository(t), tempDir(t)
	r.write("sub/file", "one\n")
	r.commit("First")
	call[object](t, r.Plugin, "status", object{"cwd": "sub"})

	r.git("clone", ".", "inner")
	for tree, kind := range map[string]Kind{outside: Failed, filepath.Dir(r.dir): Denied} {
		r.git("-C", "inner", "config", "core.worktree", tree)
		for _, tool := range []string{"status", "diff", "log"} {
			_, err := try(r.Plugin, tool, object{"cwd": "inner"})
			requireError(t, err, kind, "work tree")
		}
	}

	r.git("config", "filter.own.clean", "cat")
	for _, tool := range []string{"status", "diff"} {
		_, err := try(r.Plugin, tool, nil)
		requireError(t, err, Failed, "filter.own.clean")
	}
}
