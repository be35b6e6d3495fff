package conformance

import (
	"errors"
	"os/exec"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pinfold-dev/pinfold/tests/internal/frames"
)

// patience fails a test that is stuck. No right behaviour comes near it.
const patience = 25 * time.Second

// A message is a request or a reply of docs/protocol.md.
type message struct {
	head object
	body []byte
}

// A host is a process that uses pinfold through one interface.
type host interface {
	// send gives the request an id. The channel is closed without a reply if
	// the host dies first.
	send(request message) (id int, reply <-chan message)
	pid() int
	// kill ends the host as SIGKILL does, and waits for it.
	kill()
	// close lets the host end by itself, which it must do with 0.
	close() error
}

// framedHost speaks the framing of `pinfold serve`.
type framedHost struct{ *frames.Host[message] }

func newFramedHost(process *exec.Cmd) framedHost {
	parse := func(head, body []byte) message {
		reply := message{body: body}
		_ = json.Unmarshal(head, &reply.head) // frames has read it as an object
		return reply
	}
	return framedHost{frames.New(process, parse, func(waiting chan<- message) { close(waiting) })}
}

func overStdio(l *launch, argv ...string) (host, error) {
	h := newFramedHost(l.command(argv))
	return h, h.OverStdio()
}

func overServe(l *launch) (host, error) { return overStdio(l, l.built("pinfold"), "serve") }

// overSocket leaves the host's stdio to the cases.
func overSocket(l *launch, argv ...string) (host, error) {
	h := newFramedHost(l.command(argv))
	return h, h.OverSocket()
}

func (h framedHost) send(request message) (int, <-chan message) {
	return h.Request(request.head, request.body)
}

func (h framedHost) pid() int { return h.Process.Process.Pid }

func (h framedHost) kill() { h.Kill() }

func (h framedHost) close() error {
	h.HangUp()
	select {
	case <-h.Exited:
	case <-time.After(patience):
		h.Kill()
		return errors.New("the host didn't exit")
	}
	if state := h.Process.ProcessState; !state.Success() {
		return errors.New(state.String())
	}
	return nil
}

func mustMarshal(value any) []byte {
	text, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return text
}
