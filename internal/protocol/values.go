package protocol

import (
	"math"
	"strconv"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinfold-dev/pinfold/core"
)

// These types read the values that JSON has no one form for. They leave the
// ranges to core, and refuse only what its types can't hold.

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

// name is a text that can't be empty, which core would take for the default.
// Null is the default.
type name string

func (n *name) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() == 'n' {
		return in.SkipValue()
	}
	if err := (*rawText)(n).UnmarshalJSONFrom(in); err != nil || *n != "" {
		return err
	}
	return &valueError{KindInvalid, "is empty"}
}

// nameOrNone is a name for which null means none. It is nil if it is absent.
type nameOrNone struct{ value *string }

func (n *nameOrNone) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	n.value = new("")
	return (*name)(n.value).UnmarshalJSONFrom(in)
}

func (n nameOrNone) stdio() core.Stdio {
	switch {
	case n.value == nil:
		return ""
	case *n.value == "":
		return core.Null
	}
	return core.Stdio(*n.value)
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

// duration comes as milliseconds.
type duration time.Duration

func (d *duration) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	ms, err := readNumber(in)
	*d = duration(core.DurationOf(ms, time.Millisecond))
	return err
}

// timeout is a duration for which null means none. It is nil if it is absent.
type timeout struct{ value *time.Duration }

func (t *timeout) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	t.value = new(time.Duration)
	return (*duration)(t.value).UnmarshalJSONFrom(in)
}

// limit is a count for which null means none. It is nil if it is absent.
type limit struct{ value *int64 }

func (l *limit) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	switch n, err := readNumber(in); {
	case err != nil:
		return err
	case n != math.Trunc(n):
		return &valueError{KindInvalid, "must be a whole number"}
	case n >= math.MaxInt64:
		l.value = new(core.NoLimit)
	default:
		l.value = new(int64(max(n, -1)))
	}
	return nil
}

// liveStreams is true for all, or a list of descriptors.
type liveStreams struct {
	all bool
	fds []int
}

func (l *liveStreams) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() == '[' {
		return json.UnmarshalDecode(in, &l.fds)
	}
	return json.UnmarshalDecode(in, &l.all)
}

// signal is a name or a number.
type signal syscall.Signal

func (s *signal) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() != '"' {
		if err := json.UnmarshalDecode(in, (*int)(s)); err != nil || *s > 0 {
			return err
		}
		return &valueError{KindInvalid, "must be above zero"}
	}
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	sig, err := core.ParseSignal(token.String())
	if err != nil {
		return &valueError{KindInvalid, strconv.Quote(token.String()) + " is not one of this system's"}
	}
	*s = signal(sig)
	return nil
}
