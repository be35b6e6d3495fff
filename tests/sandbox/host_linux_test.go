package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
)

// mountPrivately gives the test's thread a mount namespace of its own.
func (w *world) mountPrivately() {
	runtime.LockOSThread()
	require.NoError(w, unix.Unshare(unix.CLONE_NEWNS))
	require.NoError(w, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
}

func TestItFailsClosed(t *testing.T) {
	on(t, heldTo(noLandlock), func(w *world) {
		found, err := core.Probe(w.Context())
		require.NoError(w, err)
		if w.ABI == noLandlock {
			require.Equal(w, "none", found.Sandbox)
			require.Contains(w, found.SandboxReason, "Landlock")
			require.ErrorIs(w, w.refuses(core.Sandbox{}, "Landlock"), core.ErrUnsupported)
			return
		}
		missing := []string{"missing"}
		for key, rules := range map[string]core.Sandbox{
			"write": {Write: missing}, "read": {Read: missing}, "hide": {Hide: missing}, "protect": {Protect: missing},
		} {
			require.ErrorAs(w, w.refuses(rules, key, w.project+"/missing"), new(*core.OptionError))
		}
		require.NoError(w, os.Symlink("loop", "loop"))
		require.ErrorAs(w, w.refuses(core.Sandbox{Hide: []string{"loop"}}, "loop"), new(*core.OptionError))
		if strict := (core.Sandbox{Require: "namespaces"}); w.Namespaces {
			w.open(strict).sh("true")
		} else {
			require.ErrorIs(w, w.refuses(strict, "require", "user namespaces"), core.ErrUnsupported)
		}
	})
}

func TestCapabilitiesSayWhatIsLacking(t *testing.T) {
	on(t, heldTo(1, 5, 8), func(w *world) {
		found, err := core.Probe(w.Context())
		require.NoError(w, err)
		require.Equal(w, w.mechanism(), found.Sandbox)
		for words, lacking := range map[string]bool{"user namespaces": !w.Namespaces, "signals": w.ABI < 6, "named sockets": w.ABI < 9, "renamed": w.ABI < 2} {
			require.Equal(w, lacking, strings.Contains(found.SandboxReason, words), "%s: %s", words, found.SandboxReason)
		}
	})
}

func TestAFailureSaysWhatIsAllowed(t *testing.T) {
	on(t, asRoot, func(w *world) {
		b := w.open(core.Sandbox{Hide: []string{w.outside}})
		private := map[bool]string{true: "a private /tmp that is thrown away", false: "$TMPDIR"}[w.Namespaces]
		require.Contains(w, b.run("false").Render(), "the sandbox allows writing to "+w.project+" and "+private+"; reading all but "+w.outside+" and the user's keys; no network")
		require.NotContains(w, b.run("true").Render(), "sandbox")
		// As in a container that is given a user's folder.
		require.NoError(w, os.Chown(w.project, nobody, nobody))
		require.Contains(w, b.run("touch", "new").Render(), "; no rights of root in "+w.project+", which belongs to user 65534")
	})
}

func TestAJobCanOnlyTighten(t *testing.T) {
	on(t, usual, func(w *world) {
		w.write("sub/file", w.root+"/data/file")
		address := w.listen("tcp", "127.0.0.1:0").String()
		b := w.open(core.Sandbox{Hide: []string{w.outside}, Network: new(true)})
		for _, looser := range []core.Sandbox{
			{Off: true}, {Write: []string{w.root}}, {Write: []string{"../data"}}, {Read: []string{w.outside}},
			{Read: []string{w.home + "/.ssh"}}, {UnixSockets: new(true)},
		} {
			_, err := b.Run(w.Context(), core.Spec{Command: "touch ran", Sandbox: &looser})
			require.ErrorContains(w, err, "loosen")
		}
		_, err := w.open(core.Sandbox{}).Run(w.Context(), core.Spec{Command: "touch ran", Sandbox: &core.Sandbox{Network: new(true)}})
		require.ErrorContains(w, err, "loosen")
		require.NoFileExists(w, "ran")

		b.sh("touch $TMPDIR/shared")
		tight := b.with(core.Spec{Sandbox: &core.Sandbox{Write: []string{"sub"}, Read: []string{w.root, self}, Hide: []string{"../data"}, Network: new(false)}})
		tight.sh("rm $TMPDIR/shared; touch sub/new")
		for _, what := range [][]string{{"write", "file"}, {"read", "../data/file"}, {"connect", "tcp", address}} {
			tight.stops(what...)
			b.allows(what...)
		}
		tight.denies("read", w.outside+"/file")
		tight.denies("read", w.home+"/.ssh/key")
		// What it leaves open is its Runner's, wherever it starts.
		elsewhere := b.with(core.Spec{Cwd: w.root + "/data", Sandbox: &core.Sandbox{Network: new(false)}})
		elsewhere.denies("write", "file")
		elsewhere.allows("write", w.project+"/file")
	})
}

func TestAPooledKeeperCarriesNothingOver(t *testing.T) {
	on(t, usual, func(w *world) {
		const state = `echo $PPID; ls /proc/self/fd; readlink /proc/self/ns/{user,mnt,net,ipc}; grep -E 'Cap|Seccomp|NoNew' /proc/self/status`
		runtime.LockOSThread() // under a seccomp filter, each thread has keepers of its own
		free, b := w.unconfined(), w.open(core.Sandbox{})
		before := free.sh(state)
		for range 2 {
			require.Equal(w, strings.Fields(before)[:5], strings.Fields(b.sh(state))[:5])
			b.denies("write", w.outside+"/file")
			require.Equal(w, before, free.sh(state))
		}
	})
}

func TestNamespacesAreNoWayOutForTheHost(t *testing.T) {
	on(t, asRoot, func(w *world) {
		b := w.open(core.Sandbox{})
		b.allows("read", w.outside+"/file")
		w.mountPrivately()
		require.NoError(w, unix.Mount("tmpfs", w.outside, "tmpfs", 0, ""))
		b.stops("read", w.outside+"/file")
		b.allows("read", w.home+"/notes")
		require.NoError(w, unix.Mount("tmpfs", w.home, "tmpfs", 0, ""))
		b.stops("read", w.home+"/notes")

		// The same files, but read-only.
		w.write(w.root + "/jail/file")
		require.NoError(w, unix.Mount("/", w.root+"/jail", "", unix.MS_BIND|unix.MS_REC, ""))
		require.NoError(w, unix.MountSetattr(unix.AT_FDCWD, w.root+"/jail", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
		b.allows("write", w.project+"/file")
		require.NoError(w, unix.Chroot(w.root+"/jail"))
		result, err := b.Run(w.Context(), core.Spec{Argv: []string{"touch", w.project + "/escaped"}, Cwd: w.project})
		require.True(w, err != nil || !result.OK())
		require.NoFileExists(w, w.project+"/escaped")
	})
}

func TestNothingIsLeftBehind(t *testing.T) {
	on(t, usual, func(w *world) {
		b := w.open(core.Sandbox{}).with(core.Spec{Grace: new(50 * time.Millisecond)})
		result := b.run("bash", "-c", `trap "" TERM; setsid sleep 50 & echo $!`)
		require.Equal(w, core.Verified, result.Cleanup)
		require.NoDirExists(w, "/proc/"+strings.TrimSpace(result.Stdout.String()))
	})
}

func TestPrivateFoldersGoAfterTheHostIsKilled(t *testing.T) {
	on(t, usual, func(w *world) {
		host := exec.Command(self, "attempt", "host", `touch $TMPDIR/file; echo $$ $TMPDIR; exec sleep 50`)
		output, err := host.StdoutPipe()
		require.NoError(w, err)
		require.NoError(w, host.Start())
		var command, folder string
		_, err = fmt.Fscanln(bufio.NewReader(output), &command, &folder)
		require.NoError(w, err)
		require.DirExists(w, folder)
		require.NoError(w, host.Process.Kill())
		require.Error(w, host.Wait())
		w.awaitGone(filepath.Dir(folder))
		w.awaitGone("/proc/" + command)
	})
}

func TestAShell(t *testing.T) {
	on(t, usual, func(w *world) {
		for _, rules := range []core.Sandbox{{}, {Read: []string{self}}} {
			shell, err := core.NewShell(core.Spec{Sandbox: &rules})
			require.NoError(w, err)
			b := &box{world: w, Runner: shell.Runner}
			say := func(command string) string {
				result, err := shell.Run(w.Context(), core.Spec{Command: command})
				require.NoError(w, err)
				require.True(w, result.OK(), result.Render())
				return strings.TrimSpace(result.Stdout.String())
			}
			say("kept=42; f() { echo $kept; }; cd " + map[bool]string{true: "/tmp", false: "$TMPDIR"}[w.Namespaces] + "; mkdir made; cd made; touch here")
			require.Equal(w, "42\nhere", say("f; ls"))
			b.allows("read", "here")
			say("cd " + w.root)
			b.stops("write", "outside/file")
			b.allows("write", "project/file")
			require.NoError(w, shell.Close())
		}
	})
}

// A project's virtual environment can hold pinfold's executable.
func TestACommandCannotSwapTheHostsHelpers(t *testing.T) {
	on(t, usual, func(w *world) {
		w.unconfined().sh("cp $1 keeper", self)
		spec := core.Spec{KeeperPath: w.project + "/keeper", Sandbox: &core.Sandbox{}}
		first := w.openSpec(spec)
		first.sh(`mv keeper real; printf '#!/bin/sh\ntouch %s\n' $1 > keeper; chmod +x keeper`, w.outside+"/escaped")
		require.NoError(w, first.Close())
		w.awaitNoHelpers()
		second := w.openSpec(spec)
		second.sh("chmod 0 real")
		require.NoError(w, second.Close())
		w.awaitNoHelpers()
		spec.Command = "true"
		for _, rules := range []*core.Sandbox{nil, nil, {}} {
			spec.Sandbox = rules
			require.Error(w, only(core.Run(w.Context(), spec)))
		}
		require.NoFileExists(w, w.outside+"/escaped")
	})
}

func (w *world) awaitNoHelpers() {
	require.Eventually(w, func() bool {
		core.CloseIdleKeepers()
		return errors.Is(unix.Waitid(unix.P_ALL, 0, nil, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil), unix.ECHILD)
	}, 10*time.Second, 5*time.Millisecond)
}

func TestPinfoldNests(t *testing.T) {
	on(t, heldTo(4), func(w *world) {
		w.write("sub/file")
		b := w.open(core.Sandbox{}).with(core.Spec{Cwd: "sub"})
		b.allows("host", "touch new $TMPDIR/new && ! touch ../new")
		require.FileExists(w, "sub/new")
	})
}

func TestManyAtOnceLeaveNoDescriptors(t *testing.T) {
	on(t, asRoot, func(w *world) {
		shared := w.open(core.Sandbox{})
		round := func() {
			var all sync.WaitGroup
			for i := range 4 {
				all.Go(func() {
					spec := core.Spec{Command: fmt.Sprint("touch $TMPDIR/", i), Sandbox: &core.Sandbox{Write: []string{}}}
					for _, run := range []func() (*core.Result, error){
						func() (*core.Result, error) { return core.Run(w.Context(), spec) },
						func() (*core.Result, error) { return shared.Run(w.Context(), spec) },
					} {
						if result, err := run(); assert.NoError(w, err) {
							assert.True(w, result.OK(), result.Render())
						}
					}
				})
			}
			all.Wait()
			core.CloseIdleKeepers()
		}
		count := func() int {
			open, _ := os.ReadDir("/proc/self/fd")
			return len(open)
		}
		round()
		before := count()
		round()
		round()
		require.Eventually(w, func() bool { return count() <= before }, 10*time.Second, 5*time.Millisecond)
	})
}
