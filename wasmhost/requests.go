package wasmhost

import (
	"cmp"
	"os"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/platform"
)

// gate is an instance's way to the dispatcher. Its session owns the instance's
// jobs and handles, so those of another instance mean nothing here.
type gate struct {
	session *protocol.Session
	// close may be called from any goroutine, and returns when the jobs are gone.
	close func()
	// deadlines says, by handle, when each job has had its limits.max_timeout_ms.
	deadlines map[uint64]deadline

	// The rest is the state of the one request that a guest can have open.
	message, body []byte
	judged        bool
	refusal       error
	cwd           *os.File
	// sandbox is one that the plugin asked for, until its job takes it over.
	sandbox *platform.Sandbox
	// reserved is a place among the plugin's jobs that no job has yet taken.
	reserved bool
}

type deadline struct {
	job *engine.Job
	at  time.Time
}

func (i *instance) newGate() *gate {
	session := protocol.NewSession(protocol.Config{BorrowsBodies: true, Admit: func(x *protocol.Exchange, r protocol.Request) error {
		refusal := i.admit(x, r)
		i.gate.judged, i.gate.refusal = true, refusal
		i.audit(x.Op, refusal)
		return refusal
	}})
	return &gate{session: session, close: sync.OnceFunc(session.Close), deadlines: map[uint64]deadline{}}
}

// request answers a guest, whose memory message and body lie in.
func (i *instance) request(message, body []byte) protocol.Reply {
	g := i.gate
	g.message, g.body, g.judged, g.refusal = message, body, false, nil
	defer i.release()

	if limit := i.plugin.grants.limits.MaxInputBytes; int64(max(len(message), len(body))) > limit {
		refusal := denial("the request has %d bytes, and limits.max_input_bytes is %d", max(len(message), len(body)), limit)
		i.audit("", refusal)
		return protocol.Refusal(message, onWire(refusal))
	}
	reply := g.session.Call(i.turn.ctx, message, body)
	switch {
	case reply.JSON == nil: // it had no id, which is refused, but a guest must hear of it
		return protocol.Refusal(message, cmp.Or(g.refusal, onWire(errClosed)))
	case !g.judged && i.plugin.options.Audit != nil:
		var unread struct {
			Error protocol.Error `json:"error"`
		}
		_ = json.Unmarshal(reply.JSON, &unread) // the dispatcher wrote it
		i.audit("", &unread.Error)
	}
	return reply
}

// release frees what admit took for a request.
func (i *instance) release() {
	g := i.gate
	if g.cwd != nil {
		i.plugin.grants.closeDirectory(g.cwd)
	}
	if g.sandbox != nil {
		g.sandbox.Close()
	}
	if g.reserved {
		i.plugin.jobs.settle(nil)
	}
	g.message, g.body, g.cwd, g.sandbox, g.reserved = nil, nil, nil, nil, false
}

func onWire(err *Error) error { return &protocol.Error{Kind: string(err.Kind), Message: err.Message} }
