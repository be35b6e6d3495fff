package abi

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

// sizes lie on both sides of each way in which a body crosses the ABI.
var sizes = []int{1, 32 << 10, 32<<10 + 1, 64 << 10, 300_000, 1 << 20, 3_000_000}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8), byte(size >> 16)}).Read(data)
	return data
}

func (l library) ask(t *testing.T, inbox uint64, json string, body []byte) (r reply) {
	require.Equal(t, ok, l.send(inbox, json, len(json), unsafe.SliceData(body), len(body)))
	require.Equal(t, ok, l.receive(inbox, -1, &r))
	require.Contains(t, string(unsafe.Slice(r.json, r.jsonLen)), `"ok":{`)
	return r
}

func TestAReplyIsTheCallersUntilItIsFreed(t *testing.T) {
	l, session, inbox := load(t)
	const run = `{"id":%d,"op":"run","spec":{"command":"cat; printf end >&2","input":true,"encoding":"bytes","max_output_bytes":null}}`
	var held []reply
	for i, size := range sizes {
		held = append(held, l.ask(t, inbox, fmt.Sprintf(run, 2*i+1), noise(size)))
		other := l.ask(t, inbox, fmt.Sprintf(run, 2*i+2), make([]byte, size))
		l.free(&other)
	}
	require.Equal(t, ok, l.sessionClose(session))
	for i, r := range held {
		require.True(t, string(noise(sizes[i]))+"end\x00" == string(unsafe.Slice(r.body, r.bodyLen+1)), sizes[i])
		l.free(&r)
	}
}

func TestChangingAReplyLeavesTheJobsResultAlone(t *testing.T) {
	l, _, inbox := load(t)
	started := l.ask(t, inbox, `{"id":1,"op":"start","spec":{"command":"yes | head -c 200000"}}`, nil)
	l.free(&started)
	for id := 2; id < 5; id++ {
		r := l.ask(t, inbox, fmt.Sprintf(`{"id":%d,"op":"job.wait","job":1}`, id), nil)
		body := unsafe.Slice(r.body, r.bodyLen)
		require.True(t, strings.Repeat("y\n", 100_000) == string(body))
		clear(body)
		l.free(&r)
	}
}

func TestInputIsTheCallersAgainWhenTheCallReturns(t *testing.T) {
	l, _, inbox := load(t)
	for i, size := range sizes {
		gate, job := filepath.Join(t.TempDir(), "gate"), 10*i+1
		lend := func(json string) {
			body := noise(size)
			require.Equal(t, ok, l.send(inbox, json, len(json), &body[0], size))
			clear(body)
		}
		lend(fmt.Sprintf(`{"id":%d,"op":"start","spec":{"argv":["sh","-c","until [ -e $0 ]; do sleep .01; done; cat",%q],
			"input":true,"stdin":"pipe","encoding":"bytes","max_output_bytes":null,"timeout_ms":30000}}`, job, gate))
		l.next(t, inbox, -1)
		for range 2 {
			lend(fmt.Sprintf(`{"op":"job.write","job":%d}`, job))
		}
		l.submit(inbox, fmt.Sprintf(`{"op":"job.close_input","job":%d}`, job))
		require.NoError(t, os.WriteFile(gate, nil, 0o600))
		r := l.ask(t, inbox, fmt.Sprintf(`{"id":%d,"op":"job.wait","job":%d}`, job+1, job), nil)
		require.True(t, bytes.Equal(bytes.Repeat(noise(size), 3), unsafe.Slice(r.body, r.bodyLen)), size)
		l.free(&r)
	}
}
