package pattern

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCompileBoundsTheCompiledSize(t *testing.T) {
	for text, words := range map[string]string{
		strings.Repeat("a", maxText+1):                           "4 KiB",
		strings.Repeat("[^z]{1000}", 9):                          "instructions",
		"(?:" + strings.Repeat("ab", 500) + "){1000}":            "instructions",
		strings.Repeat("(", 50) + ".+" + strings.Repeat(")", 50): "groups",
		"(": "RE2",
	} {
		_, err := Compile(text)
		require.ErrorContains(t, err, words)
	}
	for _, text := range []string{strings.Repeat("a", maxText), `.{0,1000}x.{1,1000}`, strings.Repeat(`(\S+) `, maxGroups)} {
		_, err := Compile(text)
		require.NoError(t, err)
	}
}
