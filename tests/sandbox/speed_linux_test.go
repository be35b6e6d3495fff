package sandbox

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

// BenchmarkSandbox takes turns with and without, and reports the difference of the medians.
func BenchmarkSandbox(b *testing.B) {
	dir := b.TempDir()
	open, err := core.NewRunner(core.Spec{Cwd: dir})
	require.NoError(b, err)
	defer open.Close()
	warm, err := core.NewRunner(core.Spec{Cwd: dir, Sandbox: &core.Sandbox{}})
	require.NoError(b, err)
	defer warm.Close()
	measure := func(b *testing.B, runner *core.Runner, rules *core.Sandbox) time.Duration {
		began := time.Now()
		_, err := runner.Run(b.Context(), core.Spec{Argv: []string{"/bin/true"}, Sandbox: rules})
		require.NoError(b, err)
		return time.Since(began)
	}
	compare := func(runner *core.Runner, rules *core.Sandbox) func(*testing.B) {
		return func(b *testing.B) {
			var without, with []time.Duration
			for b.Loop() {
				without, with = append(without, measure(b, open, nil)), append(with, measure(b, runner, rules))
			}
			slices.Sort(without)
			slices.Sort(with)
			b.ReportMetric((with[b.N/2]-without[b.N/2]).Seconds()*1000, "ms-added")
		}
	}
	b.Run("warm", compare(warm, nil))
	b.Run("new", compare(open, &core.Sandbox{}))
}
