package pinfold

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json"
)

// Error is a request's failure, with the kind that the protocol gives it. A
// tool that returns one of kind "denied" or "invalid" passes the kind on.
type Error struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	// Code is the system's name for the cause, such as ENOENT.
	Code string `json:"code"`
}

func (e *Error) Error() string { return e.Message }

// Request sends the request op, with the members of fields (a struct or a map),
// and decodes the reply's "ok" into result, unless that is nil. It returns the
// reply's body.
func Request(op string, fields any, body []byte, result any) ([]byte, error) {
	reply, err := send(op, fields, body)
	if err == nil && result != nil {
		err = json.Unmarshal(reply.ok, result)
	}
	return reply.body, err
}

func send(op string, fields any, body []byte) (reply, error) {
	members, err := json.Marshal(fields)
	if err != nil {
		return reply{}, err
	}
	message := begin(op)
	if members[0] == '{' && len(members) > len("{}") {
		message = append(append(message, ','), members[1:len(members)-1]...)
	}
	return exchange(message, body)
}

// lastID is the id of the latest request, and so the handle of what it made.
var lastID uint64

// spare is room for the next request, since allocating costs a plugin as much
// as writing one. It is nil while a goroutine has it.
var spare []byte

const largestSpare = 4096

// begin opens a request, to which members can be added.
func begin(op string) []byte {
	lastID++
	message := spare
	spare = nil
	message = strconv.AppendUint(append(message, `{"id":`...), lastID, 10)
	return appendQuoted(append(message, `,"op":`...), []byte(op))
}

type reply struct{ ok, body []byte }

// exchange closes a request and sends it. The ABI fixes how a reply begins, so
// a good one needs no parsing.
func exchange(message, body []byte) (reply, error) {
	message = append(message, '}')
	replyJSON, replyBody := Exchange(message, body)
	if cap(message) <= largestSpare {
		spare = message[:0]
	}
	if ok, found := bytes.CutPrefix(replyJSON[bytes.IndexByte(replyJSON, ',')+1:], []byte(`"ok":`)); found {
		return reply{ok[:len(ok)-1], replyBody}, nil
	}
	var failed struct {
		Error Error `json:"error"`
	}
	if err := json.Unmarshal(replyJSON, &failed); err != nil {
		return reply{}, err
	}
	return reply{}, &failed.Error
}
