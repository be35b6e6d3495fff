package shell

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// oldReport is written by hand in the forms of bash 3.2, which the tests can't run.
const oldReport = "\x00B\x00.\x00E\x00obraceexpand:errexit\x00sextglob        \ton\n" +
	"\x00vdeclare -x A=\"one\\\ntwo \\$x\"\ndeclare -ar L='([0]=\"it'\\''s\" [7]=\"b\")'\n" +
	"\x00ff () \n{ \n    :\n}\ndeclare -fx f\n\x00aalias l='ls '\\''a'\\'''\n\x00u0022\n\x00k/a\x00k/b\x00d/a\n\x00."

func TestTheFormsOfOldBash(t *testing.T) {
	report, err := parseReport(oldReport)
	require.NoError(t, err)
	state := report.end.items
	assert.Equal(t, "one\ntwo $x", state[key{variable, "A"}].value)
	assert.Contains(t, state[key{variable, "L"}].code, `L[0]='it'\''s'`+"\nL[7]='b'")
	assert.Equal(t, "() { \n    :\n}", state[key{function, "f"}].value)
	assert.Equal(t, []key{{shoptOption, "extglob"}}, state.sorted(shoptOption))
	assert.Equal(t, []key{{setOption, "braceexpand"}}, state.sorted(setOption))
	assert.Equal(t, "/a", report.end.dir)
}

// FuzzReport checks that nothing but a function's body gets out of its quotes.
func FuzzReport(f *testing.F) {
	f.Add(oldReport)
	f.Add("\x00B\x00.\x00E\x00vdeclare -A m=([\"a b\"]=$'\\001' [k]=\"`x`\" )\ndeclare -n r\n\x00lX\x00!f\x00.")
	f.Fuzz(func(t *testing.T, text string) {
		report, err := parseReport(text)
		if err != nil || report.end == nil {
			return
		}
		for key, it := range report.end.items {
			code := it.marks
			if key.kind != function {
				code = it.code
			}
			for _, part := range outsideQuotes(strings.ReplaceAll(code, `'$'\r''`, "")) {
				require.False(t, strings.ContainsAny(part, "$`\"&|<*?~#"), "%q", code)
			}
			require.NotContains(t, it.code+it.value, "\x00")
		}
		findHazards(findReach(text, report.end.items), report.end.items)
	})
}

func outsideQuotes(code string) (parts []string) {
	for code != "" {
		var part string
		part, code, _ = strings.Cut(code, "'")
		if parts = append(parts, part); !strings.HasSuffix(part, `\`) {
			_, code, _ = strings.Cut(code, "'")
		}
	}
	return parts
}
