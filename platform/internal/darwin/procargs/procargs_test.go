package procargs

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func commandLine(block []byte) string {
	return strings.ReplaceAll(string(Arguments(block)), "\x00", ";")
}

func block(path string, argv ...string) []byte {
	texts := path + "\x00"
	texts += strings.Repeat("\x00", -len(texts)&7)
	texts += strings.Join(argv, "\x00") + "\x00TOKEN=secret\x00"
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(argv))), texts...)
}

func TestArgumentsComeWithoutTheEnvironment(t *testing.T) {
	for length := range 17 {
		path := "/" + strings.Repeat("p", length)
		require.Equal(t, "node;server.js;é;", commandLine(block(path, "node", "server.js", "é")))
		require.Equal(t, ";x;", commandLine(block(path, "", "x")), "an empty first argument")
	}
}

func TestACutBlockGivesOnlyWholeArguments(t *testing.T) {
	whole := block("/bin/sleep", "sleep", "10")
	for size := range whole {
		require.Contains(t, []string{"", "sleep;", "sleep;10;"}, commandLine(whole[:size]))
	}
}
