package pinfold

import (
	"bytes"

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
	message, err := json.Marshal(newEnvelope(op))
	if err != nil {
		return reply{}, err
	}
	if members[0] == '{' && len(members) > len("{}") {
		message[len(message)-1] = ','
		message = append(message, members[1:]...)
	}
	return exchange(message, body)
}

// envelope is what every request has. Its ID is the handle of what it makes.
type envelope struct {
	ID uint64 `json:"id"`
	Op string `json:"op"`
}

var lastID uint64

func newEnvelope(op string) envelope {
	lastID++
	return envelope{lastID, op}
}

type reply struct{ ok, body []byte }

// exchange sends a request. The ABI fixes how a reply begins, so a good one
// needs no parsing.
func exchange(message, body []byte) (reply, error) {
	replyJSON, replyBody := Exchange(message, body)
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
