package pattern

import (
	"regexp/syntax"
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

// FuzzCompile checks the estimate against the size that regexp really compiles.
func FuzzCompile(f *testing.F) {
	for _, seed := range []string{`^ready on (\d+)$`, `(?:a|b*){2,900}`, `((a{9}){9}){9,}`, `(?i)x{0}|`, "("} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		compiled, err := Compile(text)
		if err != nil {
			return
		}
		tree, err := syntax.Parse(compiled.String(), syntax.Perl)
		require.NoError(t, err)
		program, err := syntax.Compile(tree.Simplify())
		require.NoError(t, err)
		// A group or a star counts once and may take two. Every program also has a fail and a match.
		require.LessOrEqual(t, int64(len(program.Inst)), 2*instructions(tree)+2)
	})
}
