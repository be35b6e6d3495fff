package protocol

import (
	"cmp"
	"math"
	"strconv"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/option"
)

// These types read the values that JSON has no one form for. They leave the
// ranges to the engine, and refuse only what its types can't hold.

// valueError is a problem with a value, in words that follow the option's name.
type valueError struct{ kind, words string }

func (e *valueError) Error() string { return e.words }

// rawText is a string, or {"base64": ...} for bytes that aren't UTF-8.
type rawText string

func (t *rawText) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	switch in.PeekKind() {
	case '"':
		token, err := in.ReadToken()
		*t = rawText(token.String())
		return err
	case '{':
		var encoded struct {
			Bytes []byte `json:"base64"`
		}
		if json.UnmarshalDecode(in, &encoded) == nil && encoded.Bytes != nil {
			*t = rawText(encoded.Bytes)
			return nil
		}
	default:
		if err := in.SkipValue(); err != nil {
			return err
		}
	}
	return &valueError{KindType, "takes only strings"}
}

func (t rawText) MarshalJSONTo(out *jsontext.Encoder) error {
	if raw := ifNotText(string(t)); raw != nil {
		return json.MarshalEncode(out, map[string][]byte{"base64": raw})
	}
	return out.WriteToken(jsontext.String(string(t)))
}

func ifNotText(text string) []byte {
	if utf8.ValidString(text) {
		return nil
	}
	return []byte(text)
}

// Path is a text that can't be empty, which the engine would take for the default.
// Null is the default.
type Path string

func (n *Path) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() == 'n' {
		return in.SkipValue()
	}
	if err := (*rawText)(n).UnmarshalJSONFrom(in); err != nil || *n != "" {
		return err
	}
	return &valueError{KindInvalid, "is empty"}
}

// readNumber takes a number, or infinity for null. JSON has no infinity or NaN,
// so those come as strings.
func readNumber(in *jsontext.Decoder) (float64, error) {
	value, err := in.ReadValue()
	if err != nil {
		return 0, err
	}
	switch string(value) {
	case "null", `"Infinity"`:
		return math.Inf(1), nil
	case `"-Infinity"`:
		return math.Inf(-1), nil
	case `"NaN"`:
		return 0, &valueError{KindInvalid, "is NaN, not a number"}
	}
	if value.Kind() != '0' {
		return 0, &valueError{KindType, "must be a number"}
	}
	number, _ := strconv.ParseFloat(string(value), 64) // out of range gives an infinity
	return number, nil
}

// Duration comes as milliseconds.
type Duration time.Duration

func (d *Duration) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	ms, err := readNumber(in)
	*d = Duration(option.Duration(ms, time.Millisecond))
	return err
}

// Timeout is a duration for which null means none. It is nil if it is absent.
type Timeout struct{ Value *time.Duration }

func (t *Timeout) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	t.Value = new(time.Duration)
	return (*Duration)(t.Value).UnmarshalJSONFrom(in)
}

// Or gives absent in place of a value that wasn't given.
func (t Timeout) Or(absent time.Duration) time.Duration { return *cmp.Or(t.Value, &absent) }

// Limit is a count for which null means none. It is nil if it is absent.
type Limit struct{ Value *int64 }

func (l *Limit) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	switch n, err := readNumber(in); {
	case err != nil:
		return err
	case n != math.Trunc(n):
		return &valueError{KindInvalid, "must be a whole number"}
	case n >= math.MaxInt64:
		l.Value = new(api.NoLimit)
	default:
		l.Value = new(int64(max(n, -1)))
	}
	return nil
}

// Descriptors is a list of a job's.
type Descriptors []int

// maxDescriptors is as many as a job can have.
const maxDescriptors = engine.MaxDescriptor + 1

// UnmarshalJSONFrom bounds the list.
func (d *Descriptors) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if err := json.UnmarshalDecode(in, (*[]int)(d)); err != nil || len(*d) <= maxDescriptors {
		return err
	}
	return &valueError{KindInvalid, "names more than 64 descriptors"}
}

// inputKind is true, or "text" for UTF-8 that takes the job's encoding.
type inputKind struct{ given, isText bool }

func (k *inputKind) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	value, err := in.ReadValue()
	switch string(value) {
	case "true", `"text"`:
		k.given, k.isText = true, value.Kind() == '"'
	case "false", "null", "":
	default:
		return &valueError{KindType, `must be true or "text", with the input as the body`}
	}
	return err
}

// stream is a mode's name, or {"fd": N} for a descriptor of the host's own.
type stream struct {
	mode string
	own  *int
}

func (s *stream) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() != '{' {
		return (*Path)(&s.mode).UnmarshalJSONFrom(in)
	}
	var given struct {
		FD *int32 `json:"fd"`
	}
	if json.UnmarshalDecode(in, &given) != nil || given.FD == nil || *given.FD < 0 {
		return &valueError{KindType, `takes a mode's name, or {"fd": N} with an open descriptor`}
	}
	s.own = new(int(*given.FD))
	return nil
}

// Signal is a name or a number.
type Signal syscall.Signal

func (s *Signal) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() == 'n' {
		return in.SkipValue()
	} else if in.PeekKind() != '"' {
		if err := json.UnmarshalDecode(in, (*int)(s)); err != nil || *s > 0 {
			return err
		}
		return &valueError{KindInvalid, "must be above zero"}
	}
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	sig, err := engine.ParseSignal(token.String())
	if err != nil {
		return &valueError{KindInvalid, strconv.Quote(token.String()) + " is not one of this system's"}
	}
	*s = Signal(sig)
	return nil
}
