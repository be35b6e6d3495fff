//go:build unix

package shell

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
)

// BenchmarkCommand takes turns between a Shell's short command, one that needs all its
// functions, and a plain job whose bash reads those once. It reports the fastest tenth of each.
func BenchmarkCommand(b *testing.B) {
	const function = "f%d() {\n  local name=$1 word\n  for word in \"$@\"; do\n    case $word in\n      -*) echo \"option ${word#-}\" >&2 ;;\n" +
		"      *) [[ -e $word ]] && printf '%%s\\n' \"$name: $word\" || return 1 ;;\n    esac\n  done\n}\n"
	for _, size := range []int{0, 20_000, 180_000, 1_800_000} {
		b.Run(fmt.Sprint(size, " bytes of functions"), func(b *testing.B) {
			var library strings.Builder
			for i := 0; library.Len() < size; i++ {
				fmt.Fprintf(&library, function, i)
			}
			file := filepath.Join(b.TempDir(), "library")
			require.NoError(b, os.WriteFile(file, []byte(library.String()), 0o644))
			s, err := core.NewShell(core.Spec{})
			require.NoError(b, err)
			defer s.Close()
			_, err = s.Run(b.Context(), core.Spec{Command: ". " + file})
			require.NoError(b, err)

			var short, all, once []time.Duration
			timed := func(result *core.Result, err error) time.Time {
				require.NoError(b, err)
				require.True(b, result.OK() && result.Notes == nil)
				return time.Now()
			}
			for b.Loop() {
				start := time.Now()
				first := timed(s.Run(b.Context(), core.Spec{Command: "echo hi"}))
				second := timed(s.Run(b.Context(), core.Spec{Command: "type echo"}))
				third := timed(core.Run(b.Context(), core.Spec{Command: ". " + file + "; echo hi"}))
				short, all, once = append(short, first.Sub(start)), append(all, second.Sub(first)), append(once, third.Sub(second))
			}
			for unit, times := range map[string][]time.Duration{"ms/short": short, "ms/all": all, "ms/once": once} {
				slices.Sort(times)
				b.ReportMetric(times[len(times)/10].Seconds()*1000, unit)
			}
		})
	}
}
