package option

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core/api"
)

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30": 30 * time.Second, "1.5m": 90 * time.Second, "1m30s": 90 * time.Second, "250ms": 250 * time.Millisecond,
		"100us": 100 * time.Microsecond, "2d": 48 * time.Hour, "0": 0,
		"none": api.NoTimeout, "inf": api.NoTimeout, "9007199254740992ms": api.NoTimeout, "1e999": api.NoTimeout,
	} {
		got, err := parseDuration(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "NaN", "s", "5 s", "1,5"} {
		_, err := parseDuration(text)
		require.Error(t, err, text)
	}
}

// FuzzParse checks that what is accepted reads back the same from its plain form.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1.5m", "1m30s", "none", "1e999", "-inf", "99999999999999999999", "80x24", "0x5", "true"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := parseDuration(text); err == nil {
			again, err := parseDuration(d.String())
			require.NoError(t, err)
			// Seconds pass through a float, which is then rounded up.
			require.InDelta(t, float64(d), float64(again), 1+math.Abs(float64(d))/1e15)
		}
		if n, err := parseLimit(text); err == nil {
			again, err := parseLimit(fmt.Sprint(n))
			require.NoError(t, err)
			require.Equal(t, n, again)
		}
		if size, err := parseTerminal(text); err == nil && strings.Contains(text, "x") {
			require.Positive(t, min(size.Cols, size.Rows))
			again, err := parseTerminal(fmt.Sprintf("%dx%d", size.Cols, size.Rows))
			require.NoError(t, err)
			require.Equal(t, size, again)
		}
	})
}
