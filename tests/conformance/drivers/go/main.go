// Go answers the harness, on the loopback port in its argument, through
// package core.
package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"log"
	"net"
	"os"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinfold-dev/pinfold/internal/protocol"
)

type fields = map[string]any

type request struct {
	ID, Runner, Job, Target int
	Op                      string
	Spec                    jsontext.Value
	Timeout                 *float64 `json:"timeout_ms"`
	Grace                   *float64 `json:"grace_ms"`
	Signal                  any
	FD                      int
	Cursor                  int64
	Text                    any
	Pattern, Tool           string
	Keys                    []string
	Cols, Rows              int
	Wait                    *float64       `json:"wait_ms"`
	MaxBytes                protocol.Limit `json:"max_bytes"`
	Name, Value, Path       string

	body []byte
}

// These hold their values by the id of the request that made them.
var runners, jobs, cancels sync.Map

func main() {
	harness, err := net.Dial("tcp", "127.0.0.1:"+os.Args[1])
	check(err)
	for requests := bufio.NewReader(harness); ; {
		var lengths [2]uint32
		if binary.Read(requests, binary.LittleEndian, &lengths) != nil {
			return
		}
		data := make([]byte, lengths[0]+lengths[1])
		_, err := io.ReadFull(requests, data)
		check(err)
		r := &request{body: data[lengths[0]:]}
		check(json.Unmarshal(data[:lengths[0]], r, json.MatchCaseInsensitiveNames(true)))

		ctx, cancel := context.WithCancel(context.Background())
		cancels.Store(r.ID, cancel)
		go func() {
			defer cancels.Delete(r.ID)
			ok, body, err := answer(ctx, r)
			head := fields{"id": r.ID, "ok": ok}
			if err != nil {
				head, body = fields{"id": r.ID, "error": protocol.Describe(err)}, nil
			}
			text, err := json.Marshal(head, jsontext.AllowInvalidUTF8(true))
			check(err)
			frame := binary.LittleEndian.AppendUint32(nil, uint32(len(text)))
			frame = binary.LittleEndian.AppendUint32(frame, uint32(len(body)))
			// A connection keeps each Write whole.
			_, _ = harness.Write(append(append(frame, text...), body...))
		}()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func held[T any](in *sync.Map, id int) (value T) {
	found, _ := in.Load(id)
	value, _ = found.(T)
	return value
}
