package mcpserver

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzOutline compares the id with a whole parse, wherever the message is cut in two.
func FuzzOutline(f *testing.F) {
	f.Add(`{"params":{"id":1,"a":["}\"\\"]},"id":"x\"y"}`, uint(23))
	f.Add(`{"id":-1.5e3}`, uint(0))
	f.Add(`{"id":{"id":2}}`, uint(7))
	f.Add(`]]{"id":true`, uint(1))
	f.Fuzz(func(t *testing.T, message string, cut uint) {
		cut %= uint(len(message) + 1)
		id := new(outline).add([]byte(message[:cut])).add([]byte(message[cut:])).id()
		require.True(t, id == nil || json.Valid(id))
		var members map[string]json.RawMessage
		// A nested value grows when it becomes null, but never to twice its size.
		if len(message) > maxOutlineBytes/2 || json.Unmarshal([]byte(message), &members) != nil {
			return
		}
		if want := members["id"]; want != nil && strings.IndexByte(`"-0123456789`, want[0]) >= 0 {
			require.Equal(t, want, id)
		} else {
			require.Contains(t, []string{"", "null"}, string(id))
		}
	})
}
