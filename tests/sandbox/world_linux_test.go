package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

// world is a test's folder, with a project in it that is the working directory:
//
//	project/file   outside/file   home/notes   home/.ssh/key
type world struct {
	*testing.T
	machine
	root, project, outside, home string
	// realHome has the user's tools.
	realHome string
}

func newWorld(t *testing.T, m machine) *world {
	root, err := os.MkdirTemp(filepath.Dir(self), "world")
	require.NoError(t, err)
	w := &world{T: t, machine: m, root: root, project: root + "/project", outside: root + "/outside", home: root + "/home", realHome: os.Getenv("HOME")}
	w.write(w.project+"/file", w.outside+"/file", w.home+"/notes", w.home+"/.ssh/key")
	t.Setenv("HOME", w.home)
	t.Chdir(w.project)
	return w
}

func (w *world) write(paths ...string) {
	for _, path := range paths {
		w.put(path, "content")
	}
}

func (w *world) put(path, content string) {
	require.NoError(w, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(w, os.WriteFile(path, []byte(content), 0o644))
}

func (w *world) awaitGone(path string) {
	w.Helper()
	require.Eventually(w, func() bool { return errors.Is(only(os.Lstat(path)), os.ErrNotExist) }, 10*time.Second, 5*time.Millisecond, path)
}

// box is a Runner, with or without a sandbox.
type box struct {
	*world
	*core.Runner
	// job is laid under each command.
	job core.Spec
}

func (w *world) open(rules core.Sandbox) *box {
	w.Helper()
	return w.openSpec(core.Spec{Sandbox: &rules})
}

func (w *world) unconfined() *box { return w.openSpec(core.Spec{}) }

func (w *world) openSpec(defaults core.Spec) *box {
	w.Helper()
	defaults.Timeout = new(2 * time.Minute)
	runner, err := core.NewRunner(defaults)
	require.NoError(w, err)
	w.Cleanup(func() { runner.Close() })
	return &box{world: w, Runner: runner}
}

// refuses returns the error for rules, under which nothing has run.
func (w *world) refuses(rules core.Sandbox, words ...string) error {
	w.Helper()
	result, err := core.Run(w.Context(), core.Spec{Command: "touch ran", Sandbox: &rules})
	require.Nil(w, result)
	require.NoFileExists(w, "ran")
	for _, word := range words {
		require.ErrorContains(w, err, word)
	}
	return err
}

func (b box) with(job core.Spec) *box {
	b.job = job
	return &b
}

func (b *box) run(argv ...string) *core.Result {
	b.Helper()
	spec := b.job
	spec.Argv = argv
	result, err := b.Run(b.Context(), spec)
	require.NoError(b, err)
	return result
}

// sh gives what a script prints, which must succeed.
func (b *box) sh(script string, args ...string) string {
	b.Helper()
	result := b.run(append([]string{"bash", "-euo", "pipefail", "-c", script, "bash"}, args...)...)
	require.True(b, result.OK(), "%s\n%s", script, result.Render())
	return strings.TrimSpace(result.Stdout.String())
}

func (b *box) try(what []string) *core.Result {
	b.Helper()
	return b.run(append([]string{self, "attempt"}, what...)...)
}

func (b *box) allows(what ...string) {
	b.Helper()
	result := b.try(what)
	require.True(b, result.OK(), "%q: %s", what, result.Render())
}

// stops says that the attempt was made, and failed.
func (b *box) stops(what ...string) {
	b.Helper()
	result := b.try(what)
	require.Contains(b, result.Stdout.String(), "stopped:", "%q: %s", what, result.Render())
}

// denies also makes the attempt without a sandbox, which may change the world.
func (b *box) denies(what ...string) {
	b.Helper()
	b.stops(what...)
	job := b.job
	job.Sandbox = nil
	b.unconfined().with(job).allows(what...)
}

func (b *box) decides(allowed bool, what ...string) {
	b.Helper()
	if allowed {
		b.allows(what...)
	} else {
		b.denies(what...)
	}
}
