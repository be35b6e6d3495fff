package protocol

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinfold-dev/pinfold/core"
)

// maxDescriptors is as many as a job can have.
const maxDescriptors = 64

// Envelope is the part that every request has. An extension embeds it in the
// struct that it decodes into.
type Envelope struct {
	ID   uint64      `json:"id"`
	Op   string      `json:"op"`
	Host *HostFields `json:"host"`
}

// HostFields describe the client at the moment of a request.
type HostFields struct {
	EnvSize *int   `json:"env_size"`
	Env     []byte `json:"env"`
	Cwd     name   `json:"cwd"`
	Thread  int    `json:"thread"`
}

// Request is a decoded request. Each op reads only its own fields.
type Request struct {
	Envelope
	Runner   uint64         `json:"runner"`
	Job      uint64         `json:"job"`
	Target   uint64         `json:"target"`
	AsRun    bool           `json:"as_run"`
	Canceled bool           `json:"canceled"`
	Document bool           `json:"document"`
	Timeout  timeout        `json:"timeout_ms"`
	Grace    *duration      `json:"grace_ms"`
	Signal   *signal        `json:"signal"`
	FD       int            `json:"fd"`
	FDs      []int          `json:"fds"`
	Piece    uint64         `json:"piece"`
	Cursor   int64          `json:"cursor"`
	Text     *rawText       `json:"text"`
	Pattern  *string        `json:"pattern"`
	Result   jsontext.Value `json:"result"`
	Options  *specFields    `json:"spec"`

	// Spec is Options as core takes them, with the host and the input.
	Spec *core.Spec `json:"-"`
	// Caller is the session's host, with what this request says of it.
	Caller core.Host `json:"-"`
	// Body is what follows the host's environment.
	Body []byte `json:"-"`
	// Hold is how long the handler may use the client's thread.
	Hold time.Duration `json:"-"`
	// Launched, if Admit sets it, is told of the job that the request makes.
	Launched func(*core.Job) `json:"-"`

	// borrowed says that Body, like message, is the client's again once the handler returns.
	borrowed   bool
	message    []byte
	afterReply func()
}

// Decode reads an extension's request, strictly. It works only until the
// handler returns.
func (r *Request) Decode(fields any) error { return strictly(r.message, fields) }

// DecodeSpec reads a spec on its own, for tests in other packages. Its input, if
// it asks for one, is body.
func DecodeSpec(message, body []byte) (core.Spec, error) {
	var fields specFields
	if err := strictly(message, &fields); err != nil {
		return core.Spec{}, err
	}
	return *fields.spec(core.Host{}, body), nil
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
func Refusal(message []byte, err error) Reply { return encodeReply(leadingID(message), Answer{}, err) }

// decode returns a request even with an error, for its id.
func (s *Session) decode(message, body []byte) (*Request, Handler, error) {
	r := &Request{Caller: s.config.Host, Body: body}
	err := strictly(message, r)
	handler := builtIn(r.Op)
	if err != nil || handler == nil {
		// An extension has fields of its own, and a failure may have come before the id.
		r = &Request{Caller: s.config.Host, Body: body, message: message}
		envelopeErr := json.Unmarshal(message, &r.Envelope, lenientText, jsontext.AllowDuplicateNames(true)) // Decode names those
		switch handler = s.config.Extensions[r.Op]; {
		case handler != nil && envelopeErr == nil:
		case err != nil:
			r.ID = max(r.ID, leadingID(message))
			return r, nil, err
		default:
			return r, nil, Errorf(KindInvalid, "the op %q is unknown", r.Op)
		}
	}
	if len(r.FDs) > maxDescriptors {
		return r, nil, optionError(KindInvalid, "fds", "names more than 64 descriptors")
	}
	if r.Options != nil && len(r.Options.Live.fds) > maxDescriptors {
		return r, nil, optionError(KindInvalid, "live", "names more than 64 descriptors")
	}
	if err := r.takeHost(); err != nil {
		return r, nil, err
	}
	// These copy only what the command doesn't take at once.
	r.borrowed = s.config.BorrowsBodies && (r.Op == "run" || r.Op == "start" || r.Op == "job.write")
	if s.config.BorrowsBodies && !r.borrowed {
		r.Body = bytes.Clone(r.Body)
	}
	if r.Options != nil {
		r.Spec = r.Options.spec(r.Caller, r.Body)
	}
	return r, handler, nil
}

// leadingID finds the id of a request that can't be read whole, or zero.
func leadingID(message []byte) uint64 {
	const reach = 1 << 10
	var envelope struct {
		ID uint64 `json:"id"`
	}
	_ = json.Unmarshal(message[:min(len(message), reach)], &envelope, lenientText) // it keeps what came before the error
	return envelope.ID
}

func (r *Request) takeHost() error {
	if r.Host == nil {
		return nil
	}
	if r.Host.Cwd != "" {
		r.Caller.Dir = string(r.Host.Cwd)
	}
	r.Caller.Thread = r.Host.Thread
	env := r.Host.Env
	if size := r.Host.EnvSize; size != nil {
		switch {
		case env != nil:
			return Errorf(KindInvalid, "env and env_size can't both be given")
		case *size < 0 || *size > len(r.Body):
			return Errorf(KindInvalid, "env_size is %d, but the body has %d bytes", *size, len(r.Body))
		}
		env, r.Body = r.Body[:*size], r.Body[*size:]
	} else if env == nil {
		return nil
	}
	r.Caller.Env = slices.DeleteFunc(strings.Split(string(env), "\x00"), func(entry string) bool { return entry == "" })
	return nil
}

// lenientText lets a path or a process's name be any bytes in a reply.
var lenientText = jsontext.AllowInvalidUTF8(true)

var noUnknownKeys = json.RejectUnknownMembers(true)

// strictly decodes, and words a failure in terms of the option that has it.
func strictly(message []byte, fields any) error {
	err := json.Unmarshal(message, fields, noUnknownKeys)
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if option := optionAt(syntax.JSONPointer); option != "" {
			return optionError(KindInvalid, option, "is not valid JSON: "+syntax.Err.Error())
		}
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok || semantic.JSONPointer == "" || semantic.GoType == nil {
		return Errorf(KindInvalid, "the request is not a valid JSON object: %v", err)
	}
	option := optionAt(semantic.JSONPointer)
	if errors.Is(semantic.Err, json.ErrUnknownName) {
		return optionError(KindType, semantic.JSONPointer.LastToken(), "is not a known option")
	}
	if problem, ok := errors.AsType[*valueError](semantic.Err); ok {
		return optionError(problem.kind, option, problem.words)
	}
	return optionError(KindType, option, "has a value of the wrong type, where it takes "+TypeInWords(semantic.GoType))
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
