package wasmhost

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

// BenchmarkCommand mixes the two ways of running one command at random, so
// that both meet the same noise, and reports the medians.
func BenchmarkCommand(b *testing.B) {
	ctx := context.Background()
	compare := func(b *testing.B, plugin *Plugin, tool, arguments string, spec core.Spec) {
		spec.InheritEnv, spec.Unattended = new(false), new(false) // as under the policy
		var direct, through []time.Duration
		for random := rand.New(rand.NewPCG(1, 2)); b.Loop(); {
			start := time.Now()
			if random.IntN(2) == 0 {
				result, err := core.Run(ctx, spec)
				direct = append(direct, time.Since(start))
				require.True(b, err == nil && result.OK(), err)
			} else {
				_, err := plugin.Call(ctx, tool, []byte(arguments))
				through = append(through, time.Since(start))
				require.NoError(b, err)
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(medianMicroseconds(direct), "µs-from-go")
		b.ReportMetric(medianMicroseconds(through), "µs-from-plugin")
		b.ReportMetric(medianMicroseconds(through)-medianMicroseconds(direct), "µs-more")
		if len(direct) > 0 && len(through) > 0 { // both are sorted by now
			b.ReportMetric(float64((through[len(through)/10] - direct[len(direct)/10]).Microseconds()), "µs-more-p10")
		}
	}
	b.Run("go", func(b *testing.B) {
		plugin := load(b, bashModule(b), &Policy{Exec: Exec{Shell: true, Cwd: []string{"."}}}, Options{})
		compare(b, plugin, "bash", `{"command":"echo hi"}`, core.Spec{Command: "echo hi", Shell: "/bin/sh"})
	})
	b.Run("go-typed-result", func(b *testing.B) {
		plugin := load(b, guestModule(b), &Policy{Exec: Exec{Shell: true, Cwd: []string{"."}}}, Options{})
		compare(b, plugin, "shell", `{"command":"echo hi"}`, core.Spec{Command: "echo hi", Shell: "/bin/sh"})
	})
	b.Run("c", func(b *testing.B) {
		plugin := load(b, linesModule(b), shippedPolicy(b, "lines", "."), Options{})
		compare(b, plugin, "count_lines", `{"path":"errors.go"}`, core.Spec{Argv: []string{"wc", "-l", "--", "errors.go"}, Program: plugin.grants.commands[0].program})
	})
}

func medianMicroseconds(times []time.Duration) float64 {
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return float64(times[len(times)/2]) / float64(time.Microsecond)
}

// BenchmarkLoad times LoadFile, after which a plugin has started and named its tools.
func BenchmarkLoad(b *testing.B) {
	for _, c := range []struct {
		name    string
		module  func(testing.TB) string
		options Options
	}{
		{"go-cached", bashModule, Options{CacheDir: b.TempDir()}},
		{"go-uncached", bashModule, Options{NoCache: true}},
		{"c-cached", linesModule, Options{CacheDir: b.TempDir()}},
		{"c-uncached", linesModule, Options{NoCache: true}},
	} {
		b.Run(c.name, func(b *testing.B) {
			module := c.module(b)
			once := func() time.Duration {
				start := time.Now()
				plugin, err := LoadFile(context.Background(), module, nil, c.options)
				took := time.Since(start)
				require.NoError(b, err)
				plugin.Close()
				return took
			}
			once()
			var times []time.Duration
			for b.Loop() {
				times = append(times, once())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(medianMicroseconds(times)/1000, "ms-to-ready")
		})
	}
}
