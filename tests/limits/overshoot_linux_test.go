package limits

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/installed"
)

// BenchmarkOvershoot gives the figures of docs/limits.md.
func BenchmarkOvershoot(b *testing.B) {
	hog := func(advice string) core.Spec {
		program := "import mmap; m = mmap.mmap(-1, 1500 << 20, mmap.MAP_PRIVATE); m.madvise(mmap." + advice + "); m[::4096] = bytes(len(m) // 4096)"
		return core.Spec{Argv: []string{installed.Python(b), "-c", program}, MaxMemoryBytes: new(200 * mib)}
	}
	memory := func(r *core.Result) float64 { return float64(r.Usage.PeakMemory/mib - 200) }
	for _, c := range []struct {
		name, unit string
		spec       core.Spec
		past       func(*core.Result) float64
	}{
		{"memory", "MiB", hog("MADV_NOHUGEPAGE"), memory},
		{"huge pages", "MiB", hog("MADV_HUGEPAGE"), memory},
		{"cpu", "ms", core.Spec{Command: "while ((SECONDS < 9)); do :; done", MaxCPUTime: new(200 * time.Millisecond)},
			func(r *core.Result) float64 { return float64((r.Usage.User + r.Usage.System).Milliseconds() - 200) }},
		{"processes", "processes", core.Spec{Command: "for i in {1..500}; do sleep 9 & done; wait", MaxProcesses: new(int64(50))},
			func(r *core.Result) float64 { return float64(len(r.Leftovers) + 1 - 50) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			var past []float64
			for b.Loop() {
				result, err := core.Run(b.Context(), c.spec)
				require.NoError(b, err)
				past = append(past, c.past(result))
			}
			slices.Sort(past)
			b.ReportMetric(past[len(past)/2], "median-"+c.unit)
			b.ReportMetric(past[len(past)-1], "most-"+c.unit)
		})
	}
}

// keeperTime starts 50 idle processes, and gives a way to read the CPU time of their keeper.
func keeperTime(t testing.TB, spec core.Spec) func() time.Duration {
	spec.Command = "for i in {1..50}; do sleep 50 & done; echo $PPID.; wait"
	job, err := core.Start(t.Context(), spec)
	require.NoError(t, err)
	t.Cleanup(func() { job.Cancel(); <-job.Gone() })
	_, err = job.WaitFor(t.Context(), ".", 0)
	require.NoError(t, err)
	reading, err := job.Read(0)
	require.NoError(t, err)
	keeper := strings.TrimSuffix(string(reading.Data), ".\n")
	return func() (sum time.Duration) {
		threads, _ := filepath.Glob("/proc/" + keeper + "/task/*/schedstat")
		require.NotEmpty(t, threads)
		for _, thread := range threads {
			var spent time.Duration
			text, _ := os.ReadFile(thread)
			_, _ = fmt.Sscan(string(text), &spent)
			sum += spent
		}
		return sum
	}
}

func BenchmarkWatchingIdleProcesses(b *testing.B) {
	spent := keeperTime(b, core.Spec{MaxMemoryBytes: new(200 * mib), MaxCPUTime: new(time.Second), MaxProcesses: new(int64(60))})
	time.Sleep(200 * time.Millisecond)
	before := spent()
	for b.Loop() {
		time.Sleep(100 * time.Millisecond)
	}
	b.ReportMetric(100*float64(spent()-before)/float64(b.Elapsed()), "%core")
}

func TestAJobWithNoLimitIsNeverSampled(t *testing.T) {
	spent := keeperTime(t, core.Spec{MaxFileBytes: new(mib)})
	require.Eventually(t, func() bool {
		before := spent()
		time.Sleep(200 * time.Millisecond)
		return spent() == before
	}, 20*time.Second, time.Millisecond, "the keeper never comes to rest")
}
