package sandbox

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
)

// These tests give rules that could be taken to mean less than they say.

func TestAnOpenDirectoryMustBeTheOneThatIsNamed(t *testing.T) {
	on(t, usual, func(w *world) {
		opened, err := os.Open(w.outside)
		require.NoError(w, err)
		defer opened.Close()
		for _, name := range []string{"", w.home} {
			_, err = core.Run(w.Context(), core.Spec{Command: "touch " + w.project + "/ran", Cwd: name, OpenCwd: opened, Sandbox: &core.Sandbox{}})
			require.ErrorAs(w, err, new(*core.OptionError))
			require.NoFileExists(w, "ran")
		}
		b := w.openSpec(core.Spec{Cwd: w.outside, OpenCwd: opened, Sandbox: &core.Sandbox{}})
		b.allows("write", "file")
		b.denies("write", w.project+"/file")
	})
}

func TestASandboxThatIsOffTakesNoRules(t *testing.T) {
	on(t, usual[:1], func(w *world) {
		require.ErrorAs(w, w.refuses(core.Sandbox{Off: true, Write: []string{}}, "is off"), new(*core.OptionError))
	})
}

func TestAJobCannotAskForWhatGitsFilesAreSpared(t *testing.T) {
	on(t, usual[:1], func(w *world) {
		w.unconfined().sh("git init -q")
		_, err := w.open(core.Sandbox{}).Run(w.Context(), core.Spec{Command: "true", Sandbox: &core.Sandbox{Write: []string{".", ".git/config"}}})
		require.ErrorContains(w, err, "can't loosen")
	})
}

func TestALinkAmongGitsFilesChangesNothingElse(t *testing.T) {
	on(t, usual[:1], func(w *world) {
		b := w.open(core.Sandbox{})
		b.sh("mkdir .git; touch .git/HEAD; ln -s ../made .git/config")
		b.sh("test ! -e made")
		require.NoError(w, os.RemoveAll(".git"))
		b.sh("mkdir .git; ln -s /tmp .git/hooks; ln -s /dev/zero .git/config")
		b.sh("touch /tmp/new; head -c 1 /dev/zero")
	})
}

func TestFilesMoveBetweenWritableTrees(t *testing.T) {
	on(t, usual, func(w *world) {
		w.Setenv("HOME", w.outside)
		w.write(w.outside + "/inner/file")
		w.open(core.Sandbox{Write: []string{w.outside, w.outside + "/inner"}}).allows("rename", w.outside+"/file", w.outside+"/inner/moved")
	})
}

func TestTheAccountsKeysAreHiddenWhateverHomeSays(t *testing.T) {
	on(t, asRoot, func(w *world) {
		w.mountPrivately()
		w.put(w.root+"/passwd", "root:x:0:0::"+w.home+":/bin/sh\n")
		require.NoError(w, unix.Mount(w.root+"/passwd", "/etc/passwd", "", unix.MS_BIND, ""))
		for _, home := range []string{w.outside, "relative", ""} {
			w.Setenv("HOME", home)
			w.open(core.Sandbox{}).denies("read", w.home+"/.ssh/key")
		}
	})
}
