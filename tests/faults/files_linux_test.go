package faults

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/client"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
)

func run(t *testing.T, spec core.Spec) *core.Result {
	t.Helper()
	return wait(t, start(t, spec), patience)
}

func TestWorkingDirectoryDeleted(t *testing.T) {
	group(t)
	subtest(t, "the-hosts", func(t *testing.T) {
		gone := t.TempDir()
		require.NoError(t, os.Chdir(gone))
		require.NoError(t, os.Remove(gone))
		// The command runs where the host is, and not in one made under the old name.
		require.NoError(t, os.Mkdir(gone, 0o755))
		result := run(t, core.Spec{Command: "echo ran; touch made"})
		requireClean(t, result, core.Exited)
		require.Equal(t, "ran\n", result.Stdout.String())
		require.NoFileExists(t, filepath.Join(gone, "made"))
		require.Equal(t, "/\n", run(t, core.Spec{Argv: fixture("cwd"), Cwd: "/"}).Stdout.String())

		_, err := core.Run(t.Context(), core.Spec{Argv: fixture(""), Cwd: "below"})
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.ErrorContains(t, err, "directory below")
	})
	subtest(t, "a-running-jobs", func(t *testing.T) {
		require.NoError(t, os.Mkdir("gone", 0o755))
		job := start(t, core.Spec{Argv: fixture("session [ deaf mark=../ready hang ] hang"), Cwd: "gone"})
		awaitMarks(t, "ready", 1)
		require.NoError(t, os.Remove("gone"))
		requireClean(t, timeOut(t, job), core.TimedOut)
	})
	for _, name := range []string{"serve", "c", "python", "python-stdio", "node", "node-stdio"} {
		subtest(t, name, func(t *testing.T) {
			gone := t.TempDir()
			require.NoError(t, os.Chdir(gone))
			host, err := client.Open(name)
			require.NoError(t, err)
			s := &scene{T: t, host: host}
			if s.call("hello", nil); name == "node-stdio" {
				s.call("capabilities", nil) // Node can't start its worker thread from a deleted directory
			}
			require.NoError(t, os.Remove(gone))
			_, result := s.call("run", client.Fields{"spec": client.Fields{"argv": fixture("cwd"), "cwd": "/"}})
			require.Equal(t, "/\n", result.Stdout)
			_, result = s.call("run", client.Fields{"spec": client.Fields{"command": "readlink /proc/self/cwd"}})
			require.Equal(t, gone+" (deleted)\n", result.Stdout)
		})
	}
}

func TestIdleKeeperHoldsNoMountBusy(t *testing.T) {
	isolated(t, func(t *testing.T) {
		mountDisk(t, "size=64k")
		require.NoError(t, os.Chdir("disk"))
		requireClean(t, run(t, core.Spec{Argv: fixture("")}), core.Exited)
		require.NoError(t, os.Chdir(".."))
		require.NoError(t, unix.Unmount("disk", 0))
	})
}

func mountDisk(t *testing.T, options string) {
	require.NoError(t, os.Mkdir("disk", 0o755))
	require.NoError(t, unix.Mount("tmpfs", "disk", "tmpfs", 0, options))
}

func TestOutOfDisk(t *testing.T) {
	group(t)
	for name, options := range map[string]string{"blocks": "size=16k", "inodes": "nr_inodes=1"} {
		subtest(t, name, func(t *testing.T) {
			mountDisk(t, options)
			result := run(t, core.Spec{Argv: fixture("repeat=100000:abcd exit=3"), Spill: new("disk/spill")})
			requireClean(t, result, core.Exited)
			require.Equal(t, 3, result.ExitCode)
			require.True(t, result.Stdout.String() == strings.Repeat("abcd", 100_000), "the output is not whole")
			require.ErrorIs(t, result.Spill.Err, unix.ENOSPC)
			require.EqualValues(t, len(read("disk/spill")), result.Spill.Bytes)
			requireClean(t, timeOut(t, start(t, core.Spec{Argv: fixture("flood"), Spill: new("disk/spill")})), core.TimedOut)
		})
	}
	subtest(t, "file-size-limit", func(t *testing.T) {
		require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 4096, Max: 4096}))
		// A C host, which SIGXFSZ would end.
		host, err := client.Open("c")
		require.NoError(t, err)
		_, result := (&scene{T: t, host: host}).call("run", client.Fields{"spec": client.Fields{"argv": fixture("repeat=100000:abcd"), "spill": "spill"}})
		require.True(t, result.OK)
		require.Equal(t, 400_000, result.StdoutSize)
	})
}

// install puts a program in place as a package manager does, by a rename.
func install(t *testing.T, from, to string) {
	copyProgram(t, from, to+".new", 0o755)
	require.NoError(t, os.Rename(to+".new", to))
}

func TestKeeperFileReplaced(t *testing.T) {
	group(t)
	for name, upgrade := range map[string]func(t *testing.T){
		"by-another-program": func(t *testing.T) { install(t, "/bin/false", "keeper") },
		"by-nothing":         func(t *testing.T) { require.NoError(t, os.Remove("keeper")) },
	} {
		subtest(t, name, func(t *testing.T) {
			install(t, pidns.Built("pinfold"), "keeper")
			spec := core.Spec{Argv: fixture(stubborn + " hang"), KeeperPath: "keeper"}
			before := start(t, spec)
			upgrade(t)
			after := start(t, spec) // which needs a new keeper
			awaitMarks(t, "ready", 2)
			require.Equal(t, core.Verified, timeOut(t, before).Cleanup)
			requireClean(t, timeOut(t, after), core.TimedOut)
		})
	}
	// With no keeper running, the file can be rewritten in place, as cp does.
	subtest(t, "in-place-and-back", func(t *testing.T) {
		install(t, pidns.Built("pinfold"), "keeper")
		spec := core.Spec{Argv: fixture("mark=started"), KeeperPath: "keeper"}
		requireClean(t, run(t, spec), core.Exited)
		core.CloseIdleKeepers()
		within(t, patience, "the guard's end", func() bool { return len(pidns.Table()) == 1 })
		copyProgram(t, "/bin/true", "keeper", 0o755)
		_, err := core.Run(t.Context(), spec)
		require.ErrorIs(t, err, core.ErrKeeper)
		install(t, pidns.Built("pinfold"), "keeper")
		requireClean(t, run(t, spec), core.Exited)
		require.Equal(t, "xx", read("started"))
	})
	subtest(t, "silence-is-a-timeout-only-from-a-known-keeper", func(t *testing.T) {
		install(t, pidns.Built("pinfold"), "keeper")
		requireClean(t, run(t, core.Spec{Argv: fixture(""), KeeperPath: "keeper"}), core.Exited)
		core.CloseIdleKeepers()
		within(t, patience, "the guard's end", func() bool { return len(pidns.Table()) == 1 })
		require.NoError(t, os.WriteFile("silent", []byte("#!/bin/sh\nexec sleep 30\n"), 0o755))
		copyProgram(t, "silent", "keeper", 0o755)

		spec := core.Spec{Argv: fixture("mark=started"), KeeperPath: "keeper", Timeout: new(time.Millisecond), Grace: new(time.Duration(0))}
		require.Equal(t, core.TimedOut, run(t, spec).Outcome)
		spec.KeeperPath = "silent"
		_, err := core.Run(t.Context(), spec)
		require.ErrorIs(t, err, core.ErrKeeper)
		require.NoFileExists(t, "started")
	})
	subtest(t, "of-a-server-that-is-its-own-keeper", func(t *testing.T) {
		install(t, pidns.Built("pinfold"), "pinfold")
		host, err := client.Serve("./pinfold")
		require.NoError(t, err)
		s := &scene{T: t, host: host}
		s.call("hello", nil)
		install(t, "/bin/false", "pinfold")
		_, result := s.call("run", client.Fields{"spec": client.Fields{"argv": fixture("")}})
		require.True(t, result.OK)
		s.call("capabilities", nil)
	})
}
