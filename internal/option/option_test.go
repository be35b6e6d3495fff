package option

import (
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
