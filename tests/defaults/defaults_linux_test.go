package defaults

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// runFrom runs a job in a new folder, for a host that has these variables besides a PATH and a home.
func runFrom(t *testing.T, spec core.Spec, inherited ...string) *core.Result {
	dir := t.TempDir()
	env := append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}, inherited...)
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".gitconfig"), []byte("[user]\nname = a\nemail = a@example.com\n[init]\ndefaultBranch = main\n"), 0o600))
	if spec.Timeout == nil {
		spec.Timeout = new(40 * time.Second)
	}
	job, err := engine.Default().Launch(t.Context(), spec, engine.Call{AsRun: true, Host: engine.Host{Env: env, Dir: dir}})
	require.NoError(t, err)
	result, _, err := job.TakeResult()
	require.NoError(t, err)
	return result
}

func succeed(t *testing.T, spec core.Spec, inherited ...string) string {
	result := runFrom(t, spec, inherited...)
	require.True(t, result.OK(), result.Render())
	return result.Stdout.String()
}

func TestAStringRunsInBashWithoutItsStartUpFile(t *testing.T) {
	t.Parallel()
	script := `echo X=1 >f; source f; echo $X {1..3}; ls x &>/dev/null; [[ a == a ]] && cat <(echo in)`
	require.Equal(t, "1 1 2 3\nin\n", succeed(t, core.Spec{Command: script}))

	home := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, ".bashrc"), []byte("echo from bashrc"), 0o600))
	require.Equal(t, "own\n", succeed(t, core.Spec{Command: "echo own", Env: map[string]*string{"HOME": &home}}, "SSH_CLIENT=127.0.0.1 1 22"))
	require.Equal(t, 127, runFrom(t, core.Spec{Command: "--version"}).ExitCode)
}

func TestNothingWaitsForAPerson(t *testing.T) {
	const conflict = `git init -q r && cd r && echo 0 >f && git add f && git commit -qm 0 && git checkout -qb side && echo 1 >f && git commit -qam 1 &&
		git checkout -q main && echo 2 >f && git commit -qam 2 && ! git rebase side && echo 3 >f && git add f && `
	const waits = "sleep 50;:"
	ask := filepath.Join(t.TempDir(), "ask")
	require.NoError(t, os.WriteFile(ask, []byte("#!/bin/sh\nsleep 50\n"), 0o700))
	const credential = `! printf 'protocol=https\nhost=example.invalid\n' | git credential fill`
	for name, c := range map[string]struct {
		spec      core.Spec
		inherited []string
	}{
		"no editor":             {core.Spec{Command: conflict + "git rebase --continue"}, nil},
		"an inherited editor":   {core.Spec{Command: conflict + "git rebase --continue"}, []string{"EDITOR=" + waits, "VISUAL=" + waits, "GIT_EDITOR=" + waits}},
		"a configured editor":   {core.Spec{Command: conflict + "git config core.editor '" + waits + "' && git config sequence.editor '" + waits + "' && git rebase --continue && git rebase -i HEAD~"}, nil},
		"a pager on a terminal": {core.Spec{Command: conflict + "git config core.pager '" + waits + "' && git log && python3 -m pydoc os", Pty: &core.Terminal{}}, []string{"PAGER=" + waits, "MANPAGER=" + waits}},
		"git's dialog":          {core.Spec{Command: credential}, []string{"DISPLAY=:99", "GIT_ASKPASS=" + ask, "SSH_ASKPASS=" + ask}},
		"ssh's dialog":          {core.Spec{Command: "ssh-keygen -qt ed25519 -N secret -f key && ! ssh-keygen -yf key"}, []string{"DISPLAY=:99", "SSH_ASKPASS=" + ask}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			succeed(t, c.spec, c.inherited...)
		})
	}
}

func TestAScriptStillAnswersForAPassword(t *testing.T) {
	t.Parallel()
	got := succeed(t, core.Spec{Command: `printf 'protocol=https\nhost=example.invalid\n' | git credential fill`}, "GIT_ASKPASS=echo")
	require.Contains(t, got, "password=Password")
}

func TestWhatIsCorrectedAndWhatIsLeft(t *testing.T) {
	t.Parallel()
	inherited := []string{"EDITOR=vim", "PAGER=less", "GPG_TTY=/dev/pts/9", "TMUX=/tmp/x,1,0", "OWN=1"}
	show := `echo "$EDITOR|$PAGER|$GPG_TTY|$TMUX|$OWN|$CI|$GIT_CONFIG_COUNT"`
	for want, spec := range map[string]core.Spec{
		"true|cat|||1||2\n":                    {},
		"true|cat|||1||\n":                     {OnLeftovers: core.Keep},
		"vim|cat|||1||2\r\n":                   {Pty: &core.Terminal{}},
		"nano||||1||2\n":                       {Env: map[string]*string{"EDITOR": new("nano"), "PAGER": nil}},
		"||||||\n":                             {InheritEnv: new(false)},
		"vim|less|/dev/pts/9|/tmp/x,1,0|1||\n": {Unattended: new(false)},
	} {
		spec.Command = show
		require.Equal(t, want, succeed(t, spec, inherited...))
	}
}

func TestGitKeepsTheUsersOwnSettings(t *testing.T) {
	t.Parallel()
	const show = "git config a.b; git config gc.autoDetach"
	own := map[string]*string{"GIT_CONFIG_COUNT": new("1"), "GIT_CONFIG_KEY_0": new("a.b"), "GIT_CONFIG_VALUE_0": new("c")}
	require.Equal(t, "c\nfalse\n", succeed(t, core.Spec{Command: show, Env: own}))
	require.Equal(t, "c\nfalse\n", succeed(t, core.Spec{Command: show}, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=a.b", "GIT_CONFIG_VALUE_0=c"))
	require.Equal(t, "true\n", succeed(t, core.Spec{Command: show}, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=gc.autodetach", "GIT_CONFIG_VALUE_0=true"))
}

func TestGitFinishesItsHousekeeping(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// The slow git stands in for a large repository: gc finds it first when it starts the repack.
	script := `git init -q . && git config gc.autoPackLimit 2 && for i in 1 2 3; do echo $i >f; git add f; git -c gc.auto=0 commit -qm $i; git repack -q; done
		mkdir .slow && ln -s "$(git --exec-path)"/* .slow/ && rm .slow/git && printf '#!/bin/sh\n[ "$1" != repack ] || sleep 1\nexec "%s" "$@"\n' "$(command -v git)" >.slow/git
		chmod +x .slow/git && GIT_EXEC_PATH=$PWD/.slow git commit -q --allow-empty -m last`
	result := runFrom(t, core.Spec{Command: script, Cwd: dir})
	require.True(t, result.OK(), result.Render())
	require.Empty(t, result.Leftovers)
	packs, _ := filepath.Glob(filepath.Join(dir, ".git/objects/pack/*.pack"))
	require.Len(t, packs, 1)
}

func TestPythonPrintsAsItGoes(t *testing.T) {
	t.Parallel()
	job, err := core.Start(t.Context(), core.Spec{Argv: []string{"python3", "-c", "import time; print('a line'); time.sleep(50)"}})
	require.NoError(t, err)
	defer job.Cancel()
	_, err = job.WaitFor(t.Context(), "a line", 0)
	require.NoError(t, err)
	result, err := job.Stop(t.Context(), core.StopOptions{})
	require.NoError(t, err)
	require.Equal(t, core.Canceled, result.Outcome)
}

func TestWhatAKeptProcessPrintsCanBeRead(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runner, err := core.NewRunner(core.Spec{OnLeftovers: core.Keep, Cwd: dir, Spill: new(filepath.Join(dir, "log"))})
	require.NoError(t, err)
	defer runner.Close()
	result, err := runner.Run(t.Context(), core.Spec{Command: `mkfifo go; echo early; (read -t 50 x <>go; echo Traceback >&2; exec sleep 50) &`})
	require.NoError(t, err)
	require.Equal(t, core.Kept, result.Cleanup)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go"), []byte("\n"), 0o600))

	job := runner.Jobs()[0]
	_, err = job.WaitFor(t.Context(), "Traceback\n", 0)
	require.NoError(t, err)
	reading, _ := job.Read(0)
	saved, _ := os.ReadFile(result.Spill.Path)
	require.Equal(t, []any{"early\nTraceback\n", "early\nTraceback\n", false}, []any{string(reading.Data), string(saved), reading.Done})
	require.Equal(t, "early\n", result.Stdout.String())
}

func TestOnlyWhatOutlivedTheCommandIsNamed(t *testing.T) {
	t.Parallel()
	require.Regexp(t, `ended 1 leftover process: sleep 50 \(pid \d+\)\]\n\[background`, runFrom(t, core.Spec{Command: "sleep 50 &"}).Render())
	require.NotContains(t, runFrom(t, core.Spec{Command: "sleep 50; :", Timeout: new(300 * time.Millisecond)}).Render(), "leftover")
}

func TestTheDocsListEachVariable(t *testing.T) {
	source, err := os.ReadFile(programs.Path("internal/unattended/unattended.go"))
	require.NoError(t, err)
	page, err := os.ReadFile(programs.Path("docs/defaults.md"))
	require.NoError(t, err)
	names := regexp.MustCompile(`"([A-Z][A-Z0-9_]+[A-Z0-9])["=]`).FindAllStringSubmatch(string(source), -1)
	require.NotEmpty(t, names)
	for _, name := range names {
		require.True(t, strings.Contains(string(page), "`"+name[1]), name[1])
	}
}
