package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
)

func TestOnlyTheWritableTreesChange(t *testing.T) {
	on(t, heldTo(1, 2), func(w *world) {
		b, file := w.open(core.Sandbox{}), w.outside+"/file"
		require.Equal(w, w.mechanism(), b.run("true").Sandbox)
		b.sh("echo 1 > new; echo 2 > new; mkdir -p a/b; ln -s ../outside/file link; mkfifo fifo; rm -r a fifo; cat $1", file)
		if w.ABI > 1 {
			b.allows("mkdir", "sub")
			b.allows("rename", "new", "sub/new")
		}
		for _, what := range [][]string{
			{"write", file}, {"write", "link"}, {"write", "../outside/new"}, {"write", "/proc/self/root" + file},
			{"truncate", file}, {"open-truncate", file}, {"openat2-truncate", file},
			{"mkdir", w.outside + "/dir"}, {"symlink", "x", w.outside + "/link"}, {"link", file, "hard"},
			{"rename", "file", w.outside + "/moved"}, {"rename", w.outside + "/moved", "back"}, {"remove", file},
		} {
			b.denies(what...)
		}
	})
}

func TestModesAndTimesOutsideNeedNamespaces(t *testing.T) {
	on(t, usual, func(w *world) {
		b := w.open(core.Sandbox{})
		for _, change := range []string{"chmod", "utimes", "xattr"} {
			b.allows(change, "file")
			b.decides(!w.Namespaces, change, w.outside+"/file")
			// The folder that the host opened lies on the host's mounts.
			b.with(core.Spec{Cwd: w.outside}).decides(!w.Namespaces, change, "file")
		}
	})
}

func TestWriteNamesTreesAndFiles(t *testing.T) {
	on(t, usual, func(w *world) {
		odd := w.root + "/caf\xe9 \n"
		w.write(odd + "/file")
		b := w.open(core.Sandbox{Write: []string{odd, "../outside/file", "~/notes"}})
		b.allows("write", odd+"/new")
		b.with(core.Spec{Cwd: odd}).allows("write", "\xff")
		b.allows("write", w.outside+"/file")
		b.allows("write", w.home+"/notes")
		b.denies("write", w.outside+"/new")
		b.denies("write", "file")
		readOnly := w.open(core.Sandbox{Write: []string{}})
		readOnly.denies("write", "file")
		readOnly.sh("cat file > $TMPDIR/copy")
	})
}

func TestReadLeavesOnlyWhatIsNamed(t *testing.T) {
	on(t, usual, func(w *world) {
		w.write(w.root+"/data/file", w.root+"/data/private/file")
		w.put(w.outside+"/true", "#!/bin/sh\nexit 9")
		require.NoError(w, os.Chmod(w.outside+"/true", 0o755))
		b := w.open(core.Sandbox{Read: []string{self, "../data"}, Hide: []string{"../data/private"}})
		b.sh("cat file ../data/file /etc/passwd; id -un; ls /usr >/dev/null")
		b.denies("read", w.outside+"/file")
		b.denies("list", w.outside)
		b.denies("read", w.home+"/notes")
		b.denies("read", "../data/private/file")
		b.denies("write", "../data/file")
		// As a shell does, it passes over a program that it may not run.
		require.True(w, b.with(core.Spec{Env: map[string]*string{"PATH": new(w.outside + ":/usr/bin:/bin")}}).run("true").OK())
	})
}

func TestHide(t *testing.T) {
	on(t, heldTo(1), func(w *world) {
		secret := w.outside + "/secret"
		w.write(secret+"/file", secret+"/open/file", w.outside+"/token")
		require.NoError(w, os.Symlink(secret+"/file", "link"))
		b := w.open(core.Sandbox{Hide: []string{secret, w.outside + "/token"}, Write: []string{".", secret + "/open"}})
		for _, path := range []string{secret + "/file", w.outside + "/token", "link", "/proc/self/root" + secret + "/file"} {
			b.denies("read", path)
		}
		b.with(core.Spec{Cwd: secret}).denies("read", "file")
		b.denies("list", secret)
		b.denies("link", secret+"/file", "hard")
		b.allows("write", secret+"/open/file")
		b.allows("read", w.outside+"/file")

		// What comes later beside it can be read, and what takes its place can't.
		w.write(w.outside+"/later", w.outside+"/fresh")
		require.NoError(w, os.Rename(w.outside+"/fresh", w.outside+"/token"))
		b.allows("read", w.outside+"/later")
		b.denies("read", w.outside+"/token")
	})
}

func TestAStoreThatIsRefreshedStaysHiddenFromARunningCommand(t *testing.T) {
	on(t, usual, func(w *world) {
		w.write(w.home + "/.netrc")
		job, err := w.open(core.Sandbox{}).Start(w.Context(), core.Spec{Command: "read; ls ~ >/dev/null; cat ~/.netrc; echo; cat ~/notes", Stdin: "pipe"})
		require.NoError(w, err)
		w.write(w.home + "/new")
		require.NoError(w, os.Rename(w.home+"/new", w.home+"/.netrc"))
		require.NoError(w, job.WriteText("\n"))
		result, err := job.Wait(w.Context())
		require.NoError(w, err)
		require.Equal(w, "\ncontent", result.Stdout.String())
	})
}

func TestStoresOfKeysAreHidden(t *testing.T) {
	on(t, usual, func(w *world) {
		w.write(w.root+"/dotfiles/aws/credentials", w.home+"/.config/tool")
		require.NoError(w, os.Symlink("../dotfiles/aws", w.home+"/.aws"))
		b := w.open(core.Sandbox{})
		b.sh("ls ~ / >/dev/null; cat ~/notes ~/.config/tool")
		w.write(w.home+"/.netrc", w.home+"/.config/gh/hosts.yml")
		for _, store := range []string{".ssh/key", ".aws/credentials", "../dotfiles/aws/credentials", ".netrc", ".config/gh/hosts.yml"} {
			b.denies("read", w.home+"/"+store)
		}
		w.open(core.Sandbox{Read: []string{self, w.home}}).denies("read", w.home+"/.ssh/key")
		named := w.open(core.Sandbox{Read: []string{self, w.home + "/.ssh"}, Write: []string{w.home + "/.aws"}})
		named.allows("read", w.home+"/.ssh/key")
		named.allows("write", w.home+"/.aws/credentials")
		named.denies("write", w.home+"/.ssh/key")

		if all := (core.Sandbox{Write: []string{w.home}}); w.Namespaces {
			b = w.open(all)
			b.allows("write", w.home+"/new")
			b.denies("read", w.home+"/.ssh/key")
			b.denies("rename", w.home+"/.config", w.home+"/moved")
		} else {
			require.ErrorIs(w, w.refuses(all, "can't hide", w.home), core.ErrUnsupported)
		}
	})
}

func TestProtectAndHideInAWritableTree(t *testing.T) {
	on(t, usual, func(w *world) {
		w.write("a/b/kept/file", "a/b/free", ".env", "real/file")
		require.NoError(w, os.Symlink("real", "link"))
		if !w.Namespaces {
			require.ErrorIs(w, w.refuses(core.Sandbox{Protect: []string{"a/b/kept"}}, "protect", "a/b/kept"), core.ErrUnsupported)
			require.ErrorIs(w, w.refuses(core.Sandbox{Hide: []string{".env"}}, "hide", ".env"), core.ErrUnsupported)
			w.open(core.Sandbox{Protect: []string{w.outside}}).denies("write", w.outside+"/file")
			return
		}
		b := w.open(core.Sandbox{Protect: []string{"a/b/kept", "file", "link"}, Hide: []string{".env"}})
		b.allows("rename", "a/b/free", "free")
		b.allows("read", "a/b/kept/file")
		b.with(core.Spec{Cwd: "a/b/kept"}).denies("write", "file")
		for _, what := range [][]string{
			{"write", "a/b/kept/new"}, {"chmod", "file"}, {"write", "real/file"}, {"read", ".env"}, {"link", "file", "hard"},
		} {
			b.denies(what...)
		}
		for _, path := range []string{"a", "a/b", "a/b/kept", "file", "link", ".env"} {
			b.denies("rename", path, path+"-moved")
			require.NoError(w, os.Rename(path+"-moved", path))
		}

		// An editor saves by renaming, and the second file can have the first one's inode.
		for range 2 {
			w.write("saved")
			require.NoError(w, os.Rename("saved", "file"))
		}
		b.denies("write", "file")
		require.NoError(w, os.Link("file", "same"))
		require.NoError(w, os.Remove("file"))
		require.NoError(w, os.Rename("same", "file"))
		b.denies("write", "file")

		require.NoError(w, os.Remove("file"))
		_, err := b.Run(w.Context(), core.Spec{Command: "touch file"})
		require.ErrorContains(w, err, "protect names "+w.project+"/file, which doesn't exist")
	})
}

func TestGitHooksAndConfigAreProtected(t *testing.T) {
	on(t, []machine{usual[0], asRoot[0]}, func(w *world) {
		b := w.open(core.Sandbox{})
		b.sh("git init -q; rm -r .git/hooks")
		b.denies("write", ".git/hooks/pre-commit")
		b.stops("write", ".git/config")
		w.unconfined().sh("git config user.name Someone; git config user.email some@example.org")
		b.stops("write", ".git/config")
		b.stops("rename", "file", ".git/config")
		require.Equal(w, "?? file", b.sh("git status --short"))
		w.open(core.Sandbox{Write: []string{".", ".git/config"}}).sh("git config user.name Other")
		w.write("sub/file")
		part := w.openSpec(core.Spec{Cwd: "sub", Sandbox: &core.Sandbox{Write: []string{".", "../.git"}}})
		part.sh("git add file; git commit -qm first")
		part.stops("write", "../.git/hooks/pre-commit")
		b.denies("rename", ".git", "moved")

		w.put(".git", "gitdir: moved")
		b.denies("write", ".git")
	})
}

func TestATreeThatIsMadeAgainStaysWritable(t *testing.T) {
	on(t, usual, func(w *world) {
		b := w.open(core.Sandbox{Write: []string{w.outside}})
		b.allows("write", w.outside+"/file")
		require.NoError(w, os.RemoveAll(w.outside))
		w.write(w.outside + "/file")
		b.allows("write", w.outside+"/file")
	})
}

func TestOnlyHarmlessDevices(t *testing.T) {
	on(t, usual, func(w *world) {
		b := w.open(core.Sandbox{})
		b.sh("head -c 1 /dev/zero /dev/urandom /dev/random >/dev/null; cat <(echo) /dev/stdin >/dev/stderr; ls /dev >/dev/stdout")
		if w.Namespaces {
			b.denies("utimes-now", "/dev/null")
			b.denies("utimes-now", "/dev/stdin")
		}
		b.denies("open-to-write", "/proc/self/comm")
		b.with(core.Spec{Sandbox: &core.Sandbox{Read: []string{"/dev/null", "/dev/urandom"}}}).sh("head -c 1 /dev/urandom >/dev/null")
		hidden := w.open(core.Sandbox{Hide: []string{"/dev/zero", "/dev/shm"}})
		hidden.denies("open", "/dev/zero")
		hidden.denies("list", "/dev/shm")
	})
}

// Root owns every device, so it needs no capability to read a disk.
func TestOtherDevicesAreClosed(t *testing.T) {
	on(t, asRoot, func(w *world) {
		w.mountPrivately()
		require.NoError(w, unix.Mount("tmpfs", "/dev", "tmpfs", 0, ""))
		for _, path := range []string{"/dev/null", "/dev/disk", "stray"} {
			require.NoError(w, unix.Mknod(path, unix.S_IFCHR|0o666, int(unix.Mkdev(1, 3))))
		}
		b := w.open(core.Sandbox{})
		b.denies("read", "/dev/disk")
		b.decides(!w.Namespaces, "read", w.project+"/stray")
		w.open(core.Sandbox{Write: []string{"/dev/disk"}}).allows("write", "/dev/disk")
	})
}

func TestAHiddenDeviceTakesNoIoctl(t *testing.T) {
	on(t, []machine{{ABI: 2}, {ABI: 4}, {ABI: 4, Namespaces: true}, {}}, func(w *world) {
		require.NoError(w, unix.Mknod(w.outside+"/random", unix.S_IFCHR|0o666, int(unix.Mkdev(1, 9))))
		w.open(core.Sandbox{Hide: []string{w.outside}}).denies("ioctl", w.outside+"/random")
	})
}

func TestPrivateFolders(t *testing.T) {
	on(t, usual, func(w *world) {
		b, name := w.open(core.Sandbox{}), filepath.Base(filepath.Dir(w.root))+filepath.Base(w.root)
		folders := strings.Fields(b.sh(`cd $TMPDIR; mkdir -p a/b; touch a/b/c $XDG_CACHE_HOME/c; chmod 0 a/b a; echo $TMPDIR $XDG_CACHE_HOME`))
		b.sh("test -d $TMPDIR/a")
		w.open(core.Sandbox{}).stops("write", folders[0]+"/from-another")
		for _, shared := range []string{"/tmp/" + name, "/dev/shm/" + name} {
			defer os.Remove(shared)
			if w.Namespaces {
				b.allows("write", shared)
				b.allows("read", shared)
				require.NoFileExists(w, shared)
			} else {
				b.decides(strings.HasPrefix(shared, "/dev"), "write", shared)
			}
		}
		if w.Namespaces {
			b.sh("mkdir /tmp/inner; cp /bin/pwd /tmp/inner/own")
			inner := b.with(core.Spec{Cwd: "/tmp/inner", Env: map[string]*string{"PATH": new("/tmp/inner")}})
			require.Equal(w, "/tmp/inner\n", inner.run("own").Stdout.String())
		}
		require.NoError(w, b.Close())
		for _, folder := range folders {
			w.awaitGone(filepath.Dir(folder))
		}
	})
}

func TestTreesInTmpShowThrough(t *testing.T) {
	on(t, usual, func(w *world) {
		dir := w.TempDir()
		w.write(dir+"/work/file", dir+"/work/out/file", dir+"/other/file")
		b := w.openSpec(core.Spec{Cwd: dir + "/work", Sandbox: &core.Sandbox{Write: []string{"out"}}})
		b.sh("cat file > out/copy")
		require.FileExists(w, dir+"/work/out/copy")
		b.denies("write", dir+"/work/file")
		b.decides(!w.Namespaces, "read", dir+"/other/file")
		if w.Namespaces {
			_, err := b.Run(w.Context(), core.Spec{Command: "true", Cwd: dir + "/other"})
			require.ErrorContains(w, err, "the sandbox doesn't show it")
			require.NoError(w, os.Chmod(dir+"/other/file", 0o755))
			_, err = b.Run(w.Context(), core.Spec{Argv: []string{dir + "/other/file"}})
			require.ErrorContains(w, err, "the sandbox hides it")
			b.sh("mkdir $1; touch $1/own", dir+"/other")
			_, err = b.Run(w.Context(), core.Spec{Command: "true", Sandbox: &core.Sandbox{Hide: []string{dir + "/other"}}})
			require.ErrorIs(w, err, core.ErrUnsupported)
			b.sh("mv $1 /tmp/moved", filepath.Dir(dir))
			b.sh("cat file > out/again")
		}
		w.write(dir+"/venv/bin/tool", dir+"/venv/lib/file")
		w.Setenv("PATH", dir+"/venv/bin:"+os.Getenv("PATH"))
		w.open(core.Sandbox{}).allows("read", dir+"/venv/lib/file")
		narrow := w.openSpec(core.Spec{Cwd: dir, Sandbox: &core.Sandbox{Read: []string{self, "other"}, Write: []string{}}})
		narrow.allows("read", "other/file")
		narrow.denies("read", dir+"/work/file")
		narrow.stops("write", "new")
		w.open(core.Sandbox{Write: []string{"/tmp"}}).allows("write", dir+"/other/file")
	})
}

func TestGivenFiles(t *testing.T) {
	on(t, usual, func(w *world) {
		b := w.open(core.Sandbox{})
		log, err := os.Create(w.outside + "/log")
		require.NoError(w, err)
		input, err := os.Open(w.outside + "/file")
		require.NoError(w, err)
		memory, err := unix.MemfdCreate("", unix.MFD_CLOEXEC)
		require.NoError(w, err)
		given := b.with(core.Spec{Files: map[int]*os.File{0: input, 2: log, 3: os.NewFile(uintptr(memory), "")}})
		given.sh("cat /dev/stdin > /dev/fd/3; cat /dev/fd/3 > /dev/stderr")
		logged, _ := os.ReadFile(log.Name())
		require.Equal(w, "content", string(logged))
		given.denies("write", "/dev/stdin")
		b.denies("write", log.Name())

		if folder, _ := os.Open("."); w.Namespaces {
			given.denies("chmod", "/dev/stdin")
			protected, err := os.Open("file")
			require.NoError(w, err)
			require.NoError(w, only(protected.Seek(3, 0)))
			given = w.open(core.Sandbox{Protect: []string{"file"}}).with(core.Spec{Files: map[int]*os.File{0: protected}})
			require.Equal(w, "tent", given.sh("cat"))
			given.denies("write", "/dev/stdin")
			_, err = b.Run(w.Context(), core.Spec{Command: "true", Files: map[int]*os.File{3: folder}})
			require.ErrorIs(w, err, core.ErrUnsupported)
		}
	})
}

// Exec looks up its program, and a script's interpreter, before it closes any descriptor.
func TestTheKeepersDescriptorsLeadNowhere(t *testing.T) {
	on(t, usual, func(w *world) {
		if !w.Namespaces {
			w.Skip("only mounts can hide a path in a writable tree")
		}
		program, err := os.ReadFile("/bin/true")
		require.NoError(w, err)
		require.NoError(w, os.Mkdir("hidden", 0o755))
		require.NoError(w, os.WriteFile("hidden/true", program, 0o755))
		b := w.open(core.Sandbox{Hide: []string{"hidden"}})
		for fd := 3; fd < 48; fd++ {
			script, through := fmt.Sprint("./script", fd), fmt.Sprintf("/proc/self/fd/%d/hidden/true", fd)
			require.NoError(w, os.WriteFile(script, []byte("#!"+through+"\n"), 0o755))
			for _, name := range []string{script, through} {
				_, err := b.Run(w.Context(), core.Spec{Argv: []string{name}})
				require.Error(w, err, name)
			}
		}
	})
}

// Until the exec, /proc/self/exe is the keeper's file, on the host's mount.
func TestTheKeepersFileIsNoCommand(t *testing.T) {
	on(t, usual, func(w *world) {
		keeper := w.outside + "/keeper"
		w.unconfined().sh("cp $1 $2", self, keeper)
		require.NoError(w, os.Symlink("/proc/self/exe", "link"))
		b := w.openSpec(core.Spec{KeeperPath: keeper, Sandbox: &core.Sandbox{}})
		for _, name := range []string{"/proc/self/exe", "./link", keeper} {
			result := b.run(name, "attempt", "chmod", "/proc/self/exe")
			require.Equal(w, !w.Namespaces, result.OK(), "%s: %s", name, result.Render())
			require.Equal(w, w.Namespaces && name != keeper, strings.Contains(result.Stderr.String(), "by its path"))
		}
	})
}

// Whoever can close a folder can open it again, so what is in it can't count as missing.
func TestAClosedFolderRemovesNoFence(t *testing.T) {
	on(t, usual[:2], func(w *world) {
		w.write(w.outside+"/folder/secret", w.project+"/.git/HEAD")
		b := w.open(core.Sandbox{Hide: []string{w.outside + "/folder/secret"}})
		folders := []string{w.home, w.outside + "/folder"}
		if w.Namespaces {
			folders = append(folders, w.project+"/.git")
		}
		for _, folder := range folders {
			require.NoError(w, os.Chmod(folder, 0))
			_, err := b.Run(w.Context(), core.Spec{Command: "touch ran"})
			require.NoError(w, os.Chmod(folder, 0o755))
			require.ErrorContains(w, err, folder)
			require.NoFileExists(w, "ran")
			b.stops("read", w.outside+"/folder/secret")
		}
	})
}

// As under `sudo -E`.
func TestRootMayHaveAnotherUsersHome(t *testing.T) {
	on(t, asRoot, func(w *world) {
		require.NoError(w, os.Chown(w.home, nobody, nobody))
		require.NoError(w, os.Chmod(w.home, 0o750))
		b := w.open(core.Sandbox{})
		b.denies("read", w.home+"/.ssh/key")
		if w.Namespaces {
			require.Error(w, w.refuses(core.Sandbox{Write: []string{w.root}}, w.home, "another user"))
		}
		require.NoError(w, os.Chmod(w.home, 0o755))
		b.allows("read", w.home+"/notes")
		b.denies("read", w.home+"/.ssh/key")
	})
}

func TestAStoreMayBeALinkToTheNullDevice(t *testing.T) {
	on(t, usual, func(w *world) {
		require.NoError(w, os.Symlink(os.DevNull, w.home+"/.netrc"))
		w.open(core.Sandbox{}).sh("echo >/dev/null")
	})
}

func TestNoSubvolumeCanBeMade(t *testing.T) {
	on(t, usual, func(w *world) { w.open(core.Sandbox{}).denies("snapshot", ".") })
}
