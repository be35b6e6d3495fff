// Package client speaks the protocol to a host process: `pinfold serve`, or one
// of the conformance drivers, which answer through a language's own API.
package client

import (
	"fmt"
	"maps"
	"os"
	"os/exec"

	"github.com/go-json-experiment/json"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/frames"
)

// Fields is a JSON object of a request.
type Fields = map[string]any

// Result has the fields of a reply that the tests read.
type Result struct {
	Outcome    string          `json:"outcome"`
	Cleanup    string          `json:"cleanup"`
	OK         bool            `json:"ok"`
	PID        int             `json:"pid"`
	ExitCode   *int            `json:"exit_code"`
	Truncated  bool            `json:"truncated"`
	Leftovers  []core.Leftover `json:"leftovers"`
	StdoutSize int             `json:"stdout_size"`
	// Stdout is in the CLI's JSON, and is filled in from the body otherwise.
	Stdout string `json:"stdout"`
}

// Error is a request's failure.
type Error struct {
	Kind    string `json:"kind"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Reply is a host's answer. One that the host never gave has the kind "died".
type Reply struct {
	ID     int    `json:"id"`
	Result Result `json:"ok"`
	Error  *Error `json:"error"`
	Body   []byte `json:"-"`
}

// Host is a running host. It is safe for concurrent use.
type Host struct{ *frames.Host[Reply] }

func newHost(argv []string) *Host {
	process := exec.Command(argv[0], argv[1:]...)
	process.Stderr = os.Stderr
	died := Reply{Error: &Error{Kind: "died", Message: "the host ended without a reply"}}
	return &Host{frames.New(process, parseReply, func(waiting chan<- Reply) { waiting <- died })}
}

// Send makes a request, and returns its id and where its reply will come.
func (h *Host) Send(op string, fields Fields, body []byte) (int, <-chan Reply) {
	request := Fields{"op": op}
	maps.Copy(request, fields)
	return h.Request(request, body)
}

func parseReply(head, body []byte) (reply Reply) {
	if err := json.Unmarshal(head, &reply); err != nil {
		panic(fmt.Sprintf("%v in %s", err, head))
	}
	reply.Body, reply.Result.Stdout = body, string(body[:reply.Result.StdoutSize])
	return reply
}
