//go:build unix

package shell

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/procs"
)

func TestAKillOrExecLeavesTheStateAndSaysSo(t *testing.T) {
	s := open(t, core.Spec{})
	s.out("X=before")
	for _, ending := range []string{"sleep 30", "kill -9 $$", "kill $$", "exec true", "trap 'exit 0' TERM; sleep 30 & wait"} {
		spec := core.Spec{Command: "cd sub; X=after; " + ending}
		if strings.Contains(ending, "sleep") {
			spec.Timeout = new(200 * time.Millisecond)
		}
		assert.Contains(t, s.runSpec(spec).Render(), "is as it was before this command", ending)
		assert.Equal(t, "before "+s.home+"\n", s.out("echo $X $PWD"), ending)
	}
}

func TestAServerOutlivesATimeoutAndEndsAtClose(t *testing.T) {
	token := procs.NewToken(t)
	s := open(t, core.Spec{Env: map[string]*string{procs.Variable: new(token.String())}})
	assert.Equal(t, core.Kept, s.run("nohup sleep 50 >/dev/null 2>&1 & server=$!").Cleanup)
	assert.Contains(t, s.run("(sleep 50; :) &").Render(), "bash")
	assert.Equal(t, core.TimedOut, s.runSpec(core.Spec{Command: "sleep 50", Timeout: new(50 * time.Millisecond)}).Outcome)
	assert.Equal(t, "alive\n", s.out("kill -0 $server && echo alive"))
	require.NoError(t, s.Close())
	token.RequireGone(t)
	_, err := s.Run(t.Context(), core.Spec{Command: "true"})
	assert.ErrorIs(t, err, core.ErrClosed)
}

func TestOverlappingCommands(t *testing.T) {
	t.Run("a late one undoes nothing", func(t *testing.T) {
		s := open(t, core.Spec{})
		idle, late, adding := s.hold(":", ":"), s.hold("cd sub; X=late", "Y=late"), s.hold(":", "Z=added")
		s.out("X=later")
		assert.Empty(t, idle().Notes)
		assert.Contains(t, late().Render(), "started later")
		assert.Empty(t, adding().Notes)
		assert.Equal(t, "later  added "+s.home+"\n", s.out(`echo "$X $Y $Z $PWD"`))
	})
	t.Run("those that end in order add up", func(t *testing.T) {
		s := open(t, core.Spec{})
		first, second := s.hold("cd sub; X=1 Y=1", ":"), s.hold("Y=2", ":")
		first()
		second()
		assert.Equal(t, "1 2 sub\n", s.out(`echo $X $Y ${PWD##*/}`))
	})
	t.Run("many at once", func(t *testing.T) {
		s := open(t, core.Spec{})
		var all sync.WaitGroup
		for _, name := range strings.Split("abcdefghijkl", "") {
			all.Go(func() { _, _ = s.Run(t.Context(), core.Spec{Command: "v_" + name + "=1"}) })
		}
		all.Wait()
		assert.Equal(t, "12\n", s.out(`set -- ${!v_*}; echo $#`))
	})
}

func TestADirectoryThatIsGone(t *testing.T) {
	s := open(t, core.Spec{})
	s.out("X=1; cd sub; mv ../sub ../moved")
	assert.Equal(t, filepath.Join(s.home, "moved"), s.Cwd())
	s.out("rmdir ../moved")
	_, err := s.Run(t.Context(), core.Spec{Command: "touch " + filepath.Join(s.home, "ran")})
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, "back in "+s.home)
	assert.Equal(t, "1 "+s.home+"\n", s.out("ls; echo $X $PWD"))
}

func TestOddDirectories(t *testing.T) {
	s := open(t, core.Spec{})
	s.out(`ln -s sub link; cd link`)
	assert.Equal(t, s.home+"/link\n"+s.home+"\n", s.out(`pwd; cd -`))
	s.out(`mkdir $'a\n'; cd $'a\n'`)
	assert.Equal(t, s.home+"/a\n", s.Cwd())
	assert.Equal(t, s.home+"/a\n\n", s.out("pwd"))
}

func TestACallsOwnCwdAndEnv(t *testing.T) {
	s := open(t, core.Spec{Env: map[string]*string{"FIRST": new("default"), "GONE": new("default")}})
	s.out("export FIRST=changed X=state; PRIVATE=1; unset GONE; mkdir sub/deep; cd sub")
	own := core.Spec{Cwd: "deep", Env: map[string]*string{"X": new("call"), "Y": new("call")}}
	own.Command = `echo $FIRST $X $Y ${GONE-unset} ${PWD##*/}`
	assert.Equal(t, "changed call call unset deep\n", s.runSpec(own).Stdout.String())
	own.Command, own.Argv = "", []string{"sh", "-c", own.Command + ` ${PRIVATE-unset}`}
	assert.Equal(t, "changed call call unset deep unset\n", s.runSpec(own).Stdout.String())
	assert.Equal(t, "state unset sub\n", s.out(`echo $X ${Y-unset} ${PWD##*/}`))

	own.Command, own.Argv = "Y+=ed; cd ../..", nil
	s.runSpec(own)
	assert.Equal(t, "called "+s.home+"\n", s.out(`echo $Y $PWD`))
	assert.Equal(t, "state\n", s.runSpec(core.Spec{Shell: "sh", Command: "echo $X; X=sh"}).Stdout.String())
}

func TestOneJobsVariablesDoNotStick(t *testing.T) {
	s := open(t, core.Spec{})
	t.Setenv("EDITOR", "vi")
	t.Setenv("TERM", "host")
	onTerminal := func() string {
		return strings.TrimSpace(s.runSpec(core.Spec{Command: "/bin/echo $EDITOR $TERM; :", Pty: &core.Terminal{}}).Stdout.String())
	}
	assert.Equal(t, "true host\n", s.out("echo $EDITOR $TERM"))
	assert.Equal(t, "vi xterm-256color", onTerminal())
	assert.Equal(t, "true host\n", s.out("echo $EDITOR $TERM $COLUMNS"))
	s.out("export EDITOR=true")
	assert.Equal(t, "true xterm-256color", onTerminal())
	s.out("export EDITOR=ed")
	assert.Equal(t, "ed\n", s.out("printenv EDITOR"))
}

func TestNoStartUpFileIsRead(t *testing.T) {
	file := filepath.Join(t.TempDir(), "rc")
	require.NoError(t, os.WriteFile(file, []byte("echo read"), 0o644))
	s := open(t, core.Spec{Env: map[string]*string{"BASH_ENV": &file, "SHELLOPTS": new("xtrace:noexec"), "POSIXLY_CORRECT": new("1")}})
	assert.Equal(t, file+"\n1\n", s.out("printenv BASH_ENV; printenv POSIXLY_CORRECT"))
	s.out("unset BASH_ENV POSIXLY_CORRECT")
	assert.Empty(t, s.out("printenv BASH_ENV; printenv POSIXLY_CORRECT"))
}

func TestInputAndExtraPipesAreTheCommands(t *testing.T) {
	s := open(t, core.Spec{})
	pipes := map[int]core.Direction{3: core.FromCommand, 5: core.FromCommand, 10: core.FromCommand, 12: core.FromCommand}
	result := s.runSpec(core.Spec{Command: "read X; for fd in 3 5 10 12; do echo $X >&$fd; done", Input: []byte("in\n"), ExtraPipes: pipes})
	for fd := range pipes {
		assert.Equal(t, "in\n", result.Extra[fd].String())
	}
	assert.Equal(t, "in\n", s.out("echo $X"))
}

func TestInASandbox(t *testing.T) {
	s := open(t, core.Spec{Sandbox: &core.Sandbox{}})
	outside := tempDir(t)
	s.out(`export PINFOLD_KEEPER=/nowhere; X=1; mkdir -p "$TMPDIR/own"; cd "$TMPDIR/own"`)
	assert.Equal(t, "1 own\n", s.out(`echo $X ${PWD##*/}; cd `+outside+` 2>/dev/null; :`))
	s.run("touch " + outside + "/file")
	assert.NoFileExists(t, outside+"/file", "a cd must not move the sandbox")
	if s.run("mkdir /tmp/only-inside && cd /tmp/only-inside").OK() {
		assert.Equal(t, "/tmp/only-inside\n", s.out("pwd"))
	}
}

func TestAForgedReportIsOnlyData(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("bash 3.2 keeps a command from that descriptor")
	}
	s := open(t, core.Spec{})
	s.out("X=1")
	for _, forged := range []string{`vdeclare -a x=([$(touch ran)]="1")\n`, `u0; touch ran`, `o;touch`, `f;`} {
		result := s.run(`printf '\0E\0` + forged + `\0.' >&237; exec true`)
		assert.Contains(t, result.Render(), "can't be read")
	}
	assert.Contains(t, s.run("head -c 70000000 /dev/zero >&237").Render(), "larger than")
	assert.Equal(t, "1\nsub\n", s.out("echo $X; ls"))
}

func TestNoDescriptorIsLeftOpen(t *testing.T) {
	s := open(t, core.Spec{})
	count := func() int {
		core.CloseIdleKeepers()
		open, err := os.ReadDir("/dev/fd")
		require.NoError(t, err)
		return len(open)
	}
	s.out("true")
	before := count()
	for range 10 {
		s.out("true")
		_, err := s.Run(t.Context(), core.Spec{Command: "true", Cwd: "/no/such/folder"})
		require.Error(t, err)
	}
	assert.LessOrEqual(t, count(), before)
}

func TestOnlyBashWillDo(t *testing.T) {
	_, err := core.NewShell(core.Spec{Shell: "/bin/dash"})
	assert.ErrorContains(t, err, "shell must be a bash")
}
