package mcpserver

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/stretchr/testify/require"
)

// FuzzLines checks that only JSON-RPC is printed, that each call that is let through
// is answered once, and that no input costs the request after it.
func FuzzLines(f *testing.F) {
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	for _, seed := range []string{ping + "\r\n" + ping, "[" + ping + "," + ping + ",7]", "[]", `{"id":"a"}`, "{\xff", `{"jsonrpc":"2.0","method":"x"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		var out bytes.Buffer
		l := newLines(strings.NewReader(input+"\n"+`{"jsonrpc":"2.0","id":1,"method":"last"}`), &out)
		open, last := 0, ""
		for {
			message, err := l.Read(t.Context())
			if err != nil {
				require.ErrorIs(t, err, io.EOF)
				break
			}
			if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
				open, last = open+1, request.Method
				require.NoError(t, l.Write(t.Context(), &jsonrpc.Response{ID: request.ID, Result: json.RawMessage("{}")}))
			}
		}
		require.Equal(t, "last", last)
		for line := range strings.Lines(out.String()) {
			if line[0] != '[' {
				line = "[" + line + "]"
			}
			var answers []map[string]json.RawMessage
			require.NoError(t, json.Unmarshal([]byte(line), &answers), line)
			for _, answer := range answers {
				require.Equal(t, `"2.0"`, string(answer["jsonrpc"]), line)
				if answer["error"] == nil {
					open--
				}
			}
		}
		require.Zero(t, open)
	})
}
