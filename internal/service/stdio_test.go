package service

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/internal/protocol"
)

func frame(message string) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(message)))) + message
}

func serveText(stream string) (string, error) {
	var out bytes.Buffer
	session, replies := NewSession(protocol.Config{}), NewReplyWriter(&out)
	err := ReadRequests(strings.NewReader(stream), session, replies.Write)
	session.Close()
	replies.Flush(time.Minute)
	return out.String(), err
}

func TestAnOversizedRequestIsRefusedAndTheStreamGoesOn(t *testing.T) {
	huge := `{"id":1,"op":"hello","x":"` + strings.Repeat("x", protocol.MaxJSON) + `"}`
	out, err := serveText(frame(huge) + frame(`{"id":2,"op":"cancel"}`))
	require.NoError(t, err)
	require.Contains(t, out, `{"id":1,"error":{"kind":"invalid"`)
	require.True(t, strings.HasSuffix(out, frame(`{"id":2,"ok":{}}`)))
}

func TestAStreamThatIsNotTheProtocolIsAnError(t *testing.T) {
	for _, stream := range []string{`{"id":1,"op":"hello"}` + "\n", "abc", frame(`{"id":1}`)[:10]} {
		_, err := serveText(stream)
		require.Error(t, err, stream)
	}
}
