package shell

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// A guard on the version doesn't help, since bash parses a whole compound command first.
func TestNoPieceHasWhatBash3CantParse(t *testing.T) {
	for name, code := range pieces() {
		require.NotRegexp(t, `(\[\[|&&|\|\||!) -[Rv] |;;&|\|&|&>>|\{\w+\}[<>]`, code, name)
	}
}
