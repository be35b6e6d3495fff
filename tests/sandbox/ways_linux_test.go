package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

// These tests have a command change the way to a path that the host uses later.

func TestALinkCannotMoveAGrant(t *testing.T) {
	on(t, usual, func(w *world) {
		w.write("build/file")
		rules := core.Sandbox{Write: []string{".", "build"}}
		b := w.open(rules)
		b.sh("rm -r build; ln -s ../outside build")
		b.denies("write", "build/file")
		require.ErrorAs(w, w.refuses(rules, "link", w.project+"/build"), new(*core.OptionError))
	})
}

func TestALinkCannotOpenAFence(t *testing.T) {
	on(t, []machine{usual[0], asRoot[0]}, func(w *world) {
		w.write("build/file", "secrets/key")
		hide := []string{"secrets"}
		w.open(core.Sandbox{Write: []string{".", "build"}, Hide: hide}).sh("rm -r build; ln -s secrets/key build")
		for _, rules := range []core.Sandbox{{Write: []string{".", "build"}, Hide: hide}, {Read: []string{"build"}, Hide: hide}} {
			require.ErrorAs(w, w.refuses(rules, "link", w.project+"/build"), new(*core.OptionError))
		}
	})
}

func TestALinkCannotLoosenTheNextTightJob(t *testing.T) {
	on(t, usual, func(w *world) {
		w.write("out/cache/file")
		b := w.open(core.Sandbox{})
		b.with(core.Spec{Sandbox: &core.Sandbox{Write: []string{"out", "out/cache"}}}).sh("rm -r out/cache; ln -s .. out/cache")
		private := b.sh("ln -s / $TMPDIR/link; echo $TMPDIR/link")
		for _, rules := range []core.Sandbox{{Write: []string{"out", "out/cache"}}, {Read: []string{"out/cache"}}, {Write: []string{}, Read: []string{private}}} {
			_, err := b.Run(w.Context(), core.Spec{Command: "true", Sandbox: &rules})
			require.ErrorContains(w, err, "follows the link")
		}
	})
}

func TestALinkCannotShowMoreOfTmp(t *testing.T) {
	on(t, []machine{usual[0], asRoot[0]}, func(w *world) {
		dir := w.TempDir()
		w.write(dir+"/work/venv/bin/tool", dir+"/other/file")
		w.Setenv("PATH", dir+"/work/venv/bin:"+os.Getenv("PATH"))
		w.Chdir(dir + "/work")
		w.open(core.Sandbox{}).sh("rm -r venv; ln -s ../other venv")
		w.open(core.Sandbox{}).denies("read", dir+"/other/file")
	})
}

func TestALinkBeforeDotsCannotMoveAGrant(t *testing.T) {
	on(t, usual, func(w *world) {
		w.write("a/b/file", w.outside+"/a/b/file", w.outside+"/.git/file")
		require.NoError(w, os.Symlink(w.project+"/a", w.root+"/mine"))
		require.NoError(w, os.Symlink(w.project+"/a/..", w.root+"/dots"))
		all := [][]string{{"a/.."}, {"a/b/../.."}, {w.root + "/dots"}, {w.root + "/mine/b/../../.git", "a/.."}}
		w.open(core.Sandbox{Write: all[0]}).sh("mv a old; ln -s ../outside/a a")
		for _, write := range all {
			require.ErrorAs(w, w.refuses(core.Sandbox{Write: write}, "link", "name "+w.outside), new(*core.OptionError))
		}
		// No command under these rules could have made that link.
		w.open(core.Sandbox{Write: []string{"a/../.git"}}).allows("write", w.outside+"/.git/file")
	})
}

func TestAFolderBeforeDotsCannotMoveAFence(t *testing.T) {
	on(t, usual, func(w *world) {
		w.write("sub/file", "other/file", ".env")
		require.NoError(w, os.Symlink(w.project+"/other/../file", w.outside+"/link"))
		if !w.Namespaces {
			require.ErrorIs(w, w.refuses(core.Sandbox{Hide: []string{"sub/../../outside"}}, w.project+"/sub"), core.ErrUnsupported)
			w.open(core.Sandbox{Hide: []string{"../outside"}}).denies("read", w.outside+"/file")
			return
		}
		b := w.open(core.Sandbox{Hide: []string{"sub/../.env"}, Protect: []string{w.outside + "/link"}})
		b.allows("write", "sub/file")
		for _, folder := range []string{"sub", "other"} {
			b.denies("rename", folder, "moved")
			require.NoError(w, os.Rename("moved", folder))
		}
	})
}

// Each folder on the way to a fence costs a mount.
func TestAWayHasABound(t *testing.T) {
	on(t, usual, func(w *world) {
		deep := strings.Repeat("d/", 600) + "file"
		w.write(deep)
		require.ErrorAs(w, w.refuses(core.Sandbox{Protect: []string{deep}}, "more than 512 steps"), new(*core.OptionError))
	})
}

func TestTheHostsTemporaryFolderMayBeWritable(t *testing.T) {
	on(t, usual, func(w *world) {
		tools := w.TempDir()
		w.write(tools+"/bin/tool", "tmp/file")
		w.Setenv("PATH", tools+"/bin:"+os.Getenv("PATH"))
		w.Setenv("TMPDIR", w.project+"/tmp")
		untouched := func() {
			made, _ := filepath.Glob(w.outside + "/*")
			require.Equal(w, []string{w.outside + "/file"}, made)
		}
		for _, swap := range []string{"mkfifo tmp-own", "ln -s $1 tmp-own"} {
			if b := w.open(core.Sandbox{}); w.Namespaces {
				b.sh("cd $TMPDIR/..; mv tmp-own old; "+swap, w.outside)
				_, err := b.Run(w.Context(), core.Spec{Command: "true"})
				require.Error(w, err)
				untouched()
			}
		}
		w.open(core.Sandbox{}).sh("mv tmp old; ln -s $1 tmp", w.outside)
		require.ErrorAs(w, w.refuses(core.Sandbox{}, "TMPDIR", w.project+"/tmp"), new(*core.OptionError))
		untouched()
	})
}

func TestNoLinkInSharedMemoryIsFollowed(t *testing.T) {
	on(t, []machine{usual[1], asRoot[1]}, func(w *world) {
		shared, err := os.MkdirTemp("/dev/shm", "pinfold-test-")
		require.NoError(w, err)
		defer os.RemoveAll(shared)
		b := w.open(core.Sandbox{})
		b.allows("symlink", w.outside, shared+"/logs")
		require.ErrorContains(w, b.with(core.Spec{Spill: new(shared + "/logs/new")}).run("echo").Spill.Err, "link")
		require.NoFileExists(w, w.outside+"/new")
		require.ErrorAs(w, w.refuses(core.Sandbox{Write: []string{shared + "/logs"}}, "link"), new(*core.OptionError))
	})
}

// The folders that lead to a project in /tmp are the sandbox's own, and each swap has the mounts made again.
func TestADecoyCannotTakeAFence(t *testing.T) {
	on(t, []machine{usual[0], asRoot[0]}, func(w *world) {
		way := w.TempDir()
		project := way + "/project"
		w.write(project+"/secret/key", project+"/kept/file")
		b := w.openSpec(core.Spec{Cwd: project, Sandbox: &core.Sandbox{Hide: []string{"secret"}, Protect: []string{"kept"}}})
		b.sh("mkdir -p /tmp/decoy/project/{secret,kept}")
		_, err := b.Start(w.Context(), core.Spec{Argv: []string{self, "attempt", "keep-swapping", way, "/tmp/decoy"}})
		require.NoError(w, err)
		ran := 0
		for range 500 {
			const command = `for p in "$0" /tmp/decoy/project; do cd "$p"; read key <secret/key; echo $key; true >kept/new; done`
			// A start may be refused, since its paths keep changing.
			if result, err := b.Run(w.Context(), core.Spec{Argv: []string{"sh", "-c", command, project}, Cwd: "/"}); err == nil {
				ran++
				require.NotContains(w, result.Stdout.String(), "content")
			}
		}
		require.Positive(w, ran)
		require.NoFileExists(w, project+"/kept/new")
	})
}
