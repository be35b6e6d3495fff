package windows

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

func init() {
	roles["grow"] = func() {
		held := make([]byte, 512<<20)
		time.Sleep(20 * time.Second)
		runtime.KeepAlive(held)
	}
	roles["spin"] = func() {
		for end := time.Now().Add(20 * time.Second); time.Now().Before(end); {
		}
	}
}

func TestWhatWindowsLacksRunsNothing(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]core.Spec{
		"max_file_bytes": {MaxFileBytes: new(int64(1))},
		"sandbox":        {Sandbox: &core.Sandbox{}},
		"released":       {Pty: &core.Terminal{}, OnLeftovers: core.Release},
		"extra_pipes":    {Files: map[int]*os.File{3: os.Stderr}},
	} {
		spec.Command, spec.Cwd = "echo x>marker", t.TempDir()
		_, err := core.Run(t.Context(), spec)
		require.ErrorIs(t, err, core.ErrUnsupported)
		require.ErrorContains(t, err, name)
		require.NoFileExists(t, filepath.Join(spec.Cwd, "marker"))
	}
}

// needLimits ends the test under Wine, once it has seen that a limit isn't ignored there.
func needLimits(t *testing.T) {
	if underWine() {
		dir := t.TempDir()
		_, err := core.Run(t.Context(), core.Spec{Command: "echo x>marker", Cwd: dir, MaxProcesses: new(int64(9))})
		require.ErrorIs(t, err, core.ErrUnsupported)
		require.NoFileExists(t, filepath.Join(dir, "marker"))
		t.Skip("Wine keeps no limits")
	}
	t.Parallel()
}

func TestTheLimitsOnMemoryAndTime(t *testing.T) {
	needLimits(t)
	memory, cpu := as(t, "grow"), as(t, "spin")
	memory.MaxMemoryBytes, cpu.MaxCPUTime = new(int64(256<<20)), new(200*time.Millisecond)
	for outcome, spec := range map[core.Outcome]core.Spec{core.MemoryLimit: memory, core.CPULimit: cpu} {
		require.Equal(t, outcome, run(t, spec).Outcome)
	}
}

func TestTheLimitOnProcesses(t *testing.T) {
	needLimits(t)
	for limit, outcome := range map[int64]core.Outcome{3: core.ProcessLimit, 4: core.Exited} {
		token := procs.NewToken(t)
		result := run(t, core.Spec{
			Argv: []string{programs.Fixture(t), "wide=3", "[", "mark=ready", "hang", "]", "await=3*ready"},
			Cwd:  t.TempDir(), Env: marked(token), MaxProcesses: &limit,
		})
		token.RequireGone(t)
		require.Equal(t, outcome, result.Outcome)
	}
}

func TestKeptProcessesAreStillLimited(t *testing.T) {
	needLimits(t)
	token, dir := procs.NewToken(t), t.TempDir()
	job := start(t, core.Spec{
		Argv: []string{programs.Fixture(t), "child", "[", "await=go", "wide=2", "[", "hang", "]", "hang", "]"},
		Cwd:  dir, Env: marked(token), MaxProcesses: new(int64(2)), OnLeftovers: core.Keep,
	})
	result, err := job.Wait(t.Context())
	require.NoError(t, err)
	require.Equal(t, core.Kept, result.Cleanup)
	writeFile(t, "x", dir, "go")
	select {
	case <-job.Gone():
		token.RequireGone(t)
	case <-time.After(30 * time.Second):
		t.Fatal("the kept processes live on")
	}
}
