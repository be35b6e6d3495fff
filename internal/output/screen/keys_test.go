package screen

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// FuzzKeyNames checks that a name is one key press or none, whatever the program's modes.
func FuzzKeyNames(f *testing.F) {
	for _, seed := range []string{"ctrl+c", "Ctrl+Alt+Shift+F12", "arrow_up", "alt++", "shift+é", "ctrl+", "\xff", "hello"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		normal, application := encodeKey(name, false), encodeKey(name, true)
		require.Equal(t, normal == "", application == "")
		for _, key := range []string{normal, application} {
			require.True(t, utf8.ValidString(key), "%q", key)
			require.Regexp(t, `(?s)^(|\x1b?(.|\x1b\[Z)|\x1bO[A-Z]|\x1b\[[\d;]*[A-Z~])$`, key)
		}
	})
}
