package protocol

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/option"
)

// Request is one op's fields. Each op has a struct of its own, which embeds Envelope.
type Request interface {
	// Serve does the part of a request that must keep its order, or needs the
	// client's thread. It must not block: what waits goes in Answer.Later.
	Serve(x *Exchange) (Answer, error)
	envelope() *Envelope
}

// Envelope is the part that every request has.
type Envelope struct {
	ID   uint64      `json:"id"`
	Op   string      `json:"op"`
	Host *HostFields `json:"host"`
}

func (e *Envelope) envelope() *Envelope { return e }

// HostFields describe the client at the moment of a request.
type HostFields struct {
	EnvSize *int   `json:"env_size"`
	Env     []byte `json:"env"`
	Cwd     Path   `json:"cwd"`
	Thread  int    `json:"thread"`
}

// Exchange is what a request is served with.
type Exchange struct {
	Envelope
	// Context ends with a cancel, or with the reply.
	Context context.Context
	Session *Session
	// Caller is the session's host, with what this request says of it.
	Caller engine.Host
	// Hold is how long Serve may use the client's thread.
	Hold time.Duration

	// body follows the host's environment. If the session borrows bodies, it is the client's again once Serve returns.
	body       []byte
	afterReply func()
}

// Body is the request's, to keep. It works only until Serve returns.
func (x *Exchange) Body() []byte {
	if x.Session.config.BorrowsBodies {
		return bytes.Clone(x.body)
	}
	return x.body
}

// newRequest returns nil for an op that isn't built in.
func newRequest(op string) Request {
	switch op {
	case "hello":
		return new(Hello)
	case "capabilities":
		return new(Capabilities)
	case "cancel":
		return new(Cancel)
	case "render":
		return new(Render)
	case "runner.open":
		return new(RunnerOpen)
	case "runner.close":
		return new(RunnerClose)
	case "runner.jobs":
		return new(RunnerJobs)
	case "run":
		return new(Run)
	case "start":
		return new(Start)
	case "job.open":
		return new(JobOpen)
	case "job.wait":
		return new(JobWait)
	case "job.stop":
		return new(JobStop)
	case "job.signal":
		return new(JobSignal)
	case "job.set_timeout":
		return new(JobSetTimeout)
	case "job.processes":
		return new(JobProcesses)
	case "job.drop":
		return new(JobDrop)
	case "job.write":
		return new(JobWrite)
	case "job.close_input":
		return new(JobCloseInput)
	case "job.press":
		return new(JobPress)
	case "job.resize":
		return new(JobResize)
	case "job.next":
		return new(JobNext)
	case "job.leave":
		return new(JobLeave)
	case "job.discard":
		return new(JobDiscard)
	case "job.read":
		return new(JobRead)
	case "job.wait_for":
		return new(JobWaitFor)
	case "job.screen":
		return new(JobScreen)
	case "job.progress":
		return new(JobProgress)
	}
	return nil
}

// CheckSize refuses a request that is over the limits. Transports call it before
// they read or copy one.
func CheckSize(jsonSize, bodySize int64) error {
	switch {
	case jsonSize > MaxJSON:
		return Errorf(KindInvalid, "the request has %d bytes, and the size limit is 16 MiB", jsonSize)
	case bodySize > MaxBody:
		return Errorf(KindInvalid, "the input has %d bytes, and the size limit is 1 GiB", bodySize)
	}
	return nil
}

// Refusal is an error reply for a message, of which the start is enough.
func Refusal(message []byte, err error) Reply {
	const reach = 1 << 10
	return encodeReply(idOf(message[:min(len(message), reach)]), Answer{}, err)
}

func (s *Session) decode(message, body []byte) (Request, *Exchange, error) {
	op := opOf(message)
	r := newRequest(op)
	if r == nil && s.config.Extensions != nil {
		r = s.config.Extensions(op)
	}
	if r == nil {
		if err := describeFault(json.Unmarshal(message, new(Envelope))); err != nil {
			return nil, nil, err
		}
		return nil, nil, Errorf(KindInvalid, "the op %.80q is unknown", op)
	}
	if err := strictly(message, r); err != nil {
		return nil, nil, err
	}
	x := &Exchange{Envelope: *r.envelope(), Session: s, Caller: s.config.Host, body: body}
	return r, x, x.takeHost()
}

// opOf reads no further than the op, which chooses the type to decode into.
func opOf(message []byte) string {
	in := jsontext.NewDecoder(bytes.NewBuffer(message), lenientText, anyNames)
	if token, _ := in.ReadToken(); token.Kind() != '{' {
		return ""
	}
	for in.PeekKind() == '"' {
		if name, err := in.ReadValue(); err != nil {
			break
		} else if string(name) == `"op"` && in.PeekKind() == '"' {
			op, _ := in.ReadToken() // a bad one is an unknown op
			return op.String()
		} else if in.SkipValue() != nil {
			break
		}
	}
	return ""
}

// idOf finds the id of a request that can't be read whole, or zero.
func idOf(message []byte) uint64 {
	var envelope struct {
		ID uint64 `json:"id"`
	}
	_ = json.Unmarshal(message, &envelope, lenientText, anyNames) // it keeps what came before the error
	return envelope.ID
}

func (x *Exchange) takeHost() error {
	if x.Host == nil {
		return nil
	}
	if x.Host.Cwd != "" {
		x.Caller.Dir = string(x.Host.Cwd)
	}
	x.Caller.Thread = x.Host.Thread
	env := x.Host.Env
	if size := x.Host.EnvSize; size != nil {
		switch {
		case env != nil:
			return Errorf(KindInvalid, "env and env_size can't both be given")
		case *size < 0 || *size > len(x.body):
			return Errorf(KindInvalid, "env_size is %d, but the body has %d bytes", *size, len(x.body))
		}
		env, x.body = x.body[:*size], x.body[*size:]
	} else if env == nil {
		return nil
	}
	x.Caller.Env = slices.DeleteFunc(strings.Split(string(env), "\x00"), func(entry string) bool { return entry == "" })
	return nil
}

var (
	// lenientText lets a path or a process's name be any bytes in a reply.
	lenientText   = jsontext.AllowInvalidUTF8(true)
	anyNames      = jsontext.AllowDuplicateNames(true)
	noUnknownKeys = json.RejectUnknownMembers(true)
)

func strictly(message []byte, fields any) error {
	return describeFault(json.Unmarshal(message, fields, noUnknownKeys))
}

// describeFault words a failure to decode in terms of the option that has it.
func describeFault(err error) error {
	if err == nil {
		return nil
	}
	if worded, ok := errors.AsType[*Error](err); ok {
		return worded
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if name := optionAt(syntax.JSONPointer); name != "" {
			return optionError(KindInvalid, name, "is not valid JSON: "+syntax.Err.Error())
		}
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok || semantic.JSONPointer == "" || semantic.GoType == nil {
		return Errorf(KindInvalid, "the request is not a valid JSON object: %v", err)
	}
	name, key := optionAt(semantic.JSONPointer), semantic.JSONPointer.LastToken()
	if errors.Is(semantic.Err, json.ErrUnknownName) {
		if semantic.JSONPointer.Parent() == "" && option.OfSpec().Find(key) != nil {
			return optionError(KindInvalid, "spec", "of a run or start is where "+key+" belongs")
		}
		return optionError(KindType, key, "is not a known option")
	}
	if problem, ok := errors.AsType[*valueError](semantic.Err); ok {
		return optionError(problem.kind, name, problem.words)
	}
	return optionError(KindType, name, "has a value of the wrong type, where it takes "+TypeInWords(semantic.GoType))
}

// TypeInWords names the JSON that a Go type is read from.
func TypeInWords(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a string"
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return "base64"
		}
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	}
	return "a whole number"
}

// optionAt names the option that holds a place, such as env for /spec/env/PATH.
func optionAt(place jsontext.Pointer) string {
	for token := range place.Tokens() {
		if token != "spec" {
			return strings.TrimSuffix(token, "_ms")
		}
	}
	return place.LastToken()
}
