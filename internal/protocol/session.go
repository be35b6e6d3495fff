// Package protocol is pinfold's protocol, as docs/protocol.md describes it. The
// C ABI, `pinfold serve` and the plugin host each only carry its messages.
package protocol

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/engine"
)

// The protocol's version and size limits.
const (
	Version = 1
	MaxJSON = 16 << 20
	MaxBody = 1 << 30
)

// Config says how a session differs from the plain one.
type Config struct {
	// Host is what is known of the client before a request says more.
	Host engine.Host
	// Admit, if set, sees each request before anything happens. It may change
	// the request and the Caller, or refuse.
	Admit func(*Exchange, Request) error
	// Extensions gives a new request for a further op, or nil.
	Extensions func(op string) Request
	// BorrowsBodies says that a request's body is the caller's again once Submit or Call returns.
	BorrowsBodies bool
	// SharesDescriptors says that the client's descriptors are this process's.
	SharesDescriptors bool
}

// Session is one client's runners, jobs and open requests. It is safe for
// concurrent use.
type Session struct {
	config Config
	runner *engine.Runner

	mu      sync.Mutex
	closed  bool
	open    map[uint64]openRequest
	handles map[uint64]any
	// busy counts the requests that have yet to reply.
	busy sync.WaitGroup
}

// openRequest is one that has yet to reply.
type openRequest struct {
	cancel context.CancelFunc
	// onJob says that the end of its job answers it, with more to tell than a cancel has.
	onJob bool
}

// NewSession returns a session, which the caller must close.
func NewSession(config Config) *Session {
	runner, _ := engine.NewRunner(api.Spec{}, config.Host, nil) // no defaults can't be bad ones
	return &Session{config: config, runner: runner, open: map[uint64]openRequest{}, handles: map[uint64]any{}}
}

// Submit starts a request, and calls deliver once with its reply, unless it has
// no id. It may do that before it returns. It owns body from here on, unless
// the session only borrows those, and never message.
// It waits for at most hold, which a short job can use to finish.
func (s *Session) Submit(ctx context.Context, message, body []byte, hold time.Duration, deliver func(Reply)) {
	if later := s.begin(ctx, message, body, hold, deliver); later != nil {
		go later()
	}
}

// Call is Submit for a caller that waits. A request without an id gives a zero Reply.
func (s *Session) Call(ctx context.Context, message, body []byte) (reply Reply) {
	if later := s.begin(ctx, message, body, engine.ShortJob, func(r Reply) { reply = r }); later != nil {
		later()
	}
	return reply
}

// begin serves a request, and returns what remains to be done, if anything.
func (s *Session) begin(ctx context.Context, message, body []byte, hold time.Duration, deliver func(Reply)) (later func()) {
	if err := CheckSize(int64(len(message)), int64(len(body))); err != nil {
		deliver(Refusal(message, err))
		return nil
	}
	r, x, err := s.decode(message, body)
	if err != nil {
		deliver(encodeReply(idOf(message), Answer{}, err))
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	x.Context, x.Hold = ctx, hold
	_, onJob := r.(interface{ isOnJob() })
	if err := s.register(x.ID, openRequest{cancel: cancel, onJob: onJob}); err != nil {
		cancel()
		deliver(encodeReply(x.ID, Answer{}, err))
		return nil
	}
	finish := func(answer Answer, err error) {
		defer s.busy.Done()
		s.mu.Lock()
		delete(s.open, x.ID)
		s.mu.Unlock()
		cancel()
		if x.ID != 0 {
			deliver(encodeReply(x.ID, answer, err))
		}
		if x.afterReply != nil {
			x.afterReply()
		}
	}

	answer, err := Protect(func() (Answer, error) {
		if s.config.Admit != nil {
			if err := s.config.Admit(x, r); err != nil {
				return Answer{}, err
			}
		}
		return r.Serve(x)
	})
	x.body = nil
	if err != nil || answer.Later == nil {
		finish(answer, err)
		return nil
	}
	return func() { finish(Protect(answer.Later)) }
}

func (s *Session) register(id uint64, request openRequest) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return Errorf(KindClosed, "the session is closed")
	case s.open[id].cancel != nil || s.handles[id] != nil:
		return Errorf(KindInvalid, "the id %d is in use", id)
	case id != 0:
		s.open[id] = request
	}
	s.busy.Add(1)
	return nil
}

// Protect turns a panic into an error, so that it never reaches a host.
func Protect(step func() (Answer, error)) (answer Answer, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			answer, err = Answer{}, Errorf(KindInternal, "a fault in pinfold: %v", cause)
		}
	}()
	return step()
}

// Hand makes value the handle of the request. If it is an io.Closer, the
// session's Close closes it. After an error the caller still owns it.
func (x *Exchange) Hand(value any) error {
	s := x.Session
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return Errorf(KindClosed, "the session is closed")
	case x.ID == 0:
		return Errorf(KindInvalid, "%s needs an id, which becomes the handle", x.Op)
	}
	s.handles[x.ID] = value
	return nil
}

// Handles is the number of handles that the session holds.
func (s *Session) Handles() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.handles)
}

// Drop makes a handle stale.
func (s *Session) Drop(handle uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.handles, handle)
}

// Lookup finds a handle. kind names T in the error.
func Lookup[T any](s *Session, kind string, handle uint64) (T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, ok := s.handles[handle].(T)
	if !ok {
		return value, Errorf(KindClosed, "the %s is closed, or is not this session's (handle %d)", kind, handle)
	}
	return value, nil
}

// Close ends the session's jobs, and returns when they are gone and every
// request has had its reply. It may be called again.
func (s *Session) Close() {
	s.mu.Lock()
	s.closed = true
	owned := append(slices.Collect(maps.Values(s.handles)), s.runner)
	for _, request := range s.open {
		if !request.onJob {
			request.cancel()
		}
	}
	s.mu.Unlock()

	// Side by side, so that their graces don't add up.
	var closing sync.WaitGroup
	for _, value := range owned {
		if closer, ok := value.(io.Closer); ok {
			closing.Go(func() { closer.Close() })
		}
	}
	closing.Wait()
	s.busy.Wait()
}
