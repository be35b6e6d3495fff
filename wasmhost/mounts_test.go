package wasmhost

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/wasmhost/internal/mount"
)

// mounted gives a guest /ro and /rw, each with a file, next to a secret.
func mounted(t *testing.T) (plugin *Plugin, dir string) {
	dir = tempDir(t)
	for _, name := range []string{"ro/sub/file", "rw/sub/file", "outside/secret"} {
		write(t, filepath.Join(dir, name), "content")
	}
	policy := &Policy{Dir: dir, Mounts: []Mount{{Host: "ro", Guest: "/ro"}, {Host: "rw", Guest: "/rw/", Writable: true}}}
	return load(t, guestModule(t), policy, Options{}), dir
}

func snapshot(t *testing.T, dir string) (files []string) {
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		files = append(files, fmt.Sprint(path, info.Size(), info.ModTime()))
		return err
	}))
	return files
}

var changes = []string{"write", "append", "truncate-on-read", "create-on-read", "touch", "mkdir", "remove"}

func TestMountsWork(t *testing.T) {
	t.Parallel()
	plugin, dir := mounted(t)
	do := func(op, path, to string) string {
		return call[string](t, plugin, "file", object{"op": op, "path": path, "to": to})
	}
	require.Equal(t, "content", do("read", "/ro/sub/../sub/file", ""))
	do("mkdir", "/rw/new", "")
	do("write", "/rw/new/a", "")
	do("append", "/rw/new/a", "")
	do("rename", "/rw/new/a", "/rw/b")
	do("touch", "/rw/b", "")
	do("remove", "/rw/new", "")
	do("remove", "/rw/sub/file", "")
	require.Equal(t, "[- b d sub/]", do("list", "/rw", ""))
	content, err := os.ReadFile(filepath.Join(dir, "rw", "b"))
	require.NoError(t, err)
	require.Equal(t, "written more", string(content))

	do("write", "/rw/sub/file", "")
	do("remove-all", "/rw/sub", "") // which goes by the opened top of the mount
	require.NoDirExists(t, filepath.Join(dir, "rw", "sub"))

	var opened int
	fmt.Sscan(do("open-many", "/rw/b", ""), &opened) //nolint:errcheck // zero fails below
	require.InDelta(t, mount.MaxOpenFiles, opened, 2, "the mounts' own descriptors count too")
}

func TestAReadOnlyMountNeverChanges(t *testing.T) {
	t.Parallel()
	plugin, dir := mounted(t)
	before := snapshot(t, dir)
	for _, op := range append(changes, "rename", "link", "symlink") {
		for _, path := range []string{"/ro/sub/file", "/ro/new"} {
			for _, to := range []string{"/ro/other", "/rw/other"} {
				_, err := try(plugin, "file", object{"op": op, "path": path, "to": to})
				require.Error(t, err, "%s %s", op, path)
			}
		}
	}
	require.Equal(t, before, snapshot(t, dir))
}

func TestAMountCannotBeLeft(t *testing.T) {
	t.Parallel()
	plugin, dir := mounted(t)
	rw, outside := filepath.Join(dir, "rw"), filepath.Join(dir, "outside")
	symlink(t, outside, filepath.Join(rw, "absolute"))
	symlink(t, "../outside", filepath.Join(rw, "relative"))
	symlink(t, "relative", filepath.Join(rw, "chain"))
	symlink(t, "../outside/secret", filepath.Join(rw, "to-file"))
	symlink(t, "../outside/new", filepath.Join(rw, "dangling"))
	symlink(t, "sub", filepath.Join(rw, "within"))
	before := snapshot(t, dir)
	refused := func(op, path, to string) {
		answer, err := try(plugin, "file", object{"op": op, "path": path, "to": to})
		require.Error(t, err, "%s %s %s gave %s", op, path, to, answer)
	}

	for _, way := range []string{"/rw/../outside", "/rw/sub/../../outside", "/rw/absolute", "/rw/relative", "/rw/chain", `/rw/..\outside`, outside} {
		refused("list", way, "")
		refused("list", way+"/", "")
		for _, path := range []string{way + "/secret", way + "/new"} {
			for _, op := range append(changes, "read", "stat", "rename", "link") {
				refused(op, path, "/rw/stolen")
			}
			refused("rename", "/rw/sub/file", path)
			refused("link", "/rw/sub/file", path)
		}
	}
	for _, op := range []string{"read", "stat", "write", "append", "truncate-on-read", "create-on-read", "touch"} {
		refused(op, "/rw/to-file", "")
		refused(op, "/rw/dangling", "")
	}
	refused("symlink", "/rw/planted", "../outside")
	refused("rename", "/rw/within", "/rw/sub/moved")
	refused("link", "/rw/within", "/rw/sub/copied")
	refused("stat", "/rw/"+strings.Repeat("within/", 1000), "")
	require.Equal(t, before, snapshot(t, dir))
	require.Equal(t, "content", call[string](t, plugin, "file", object{"op": "read", "path": "/rw/within/file"}))
}

func TestAFIFOCannotBlockTheHost(t *testing.T) {
	t.Parallel()
	unixOnly(t)
	plugin, dir := mounted(t)
	require.NoError(t, exec.Command("mkfifo", filepath.Join(dir, "rw", "fifo")).Run())
	for _, op := range []string{"read", "write"} {
		_, err := try(plugin, "file", object{"op": op, "path": "/rw/fifo"})
		requireError(t, err, Failed, "not permitted")
	}
	w := newWorkshop(t, func(_ *Policy, o *Options) { o.Host.Dir = dir })
	require.Equal(t, "start", send(t, w.Plugin, "run", w.spec(object{"cwd": "rw/fifo"})).Error.Kind)
}
