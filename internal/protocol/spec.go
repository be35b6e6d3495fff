package protocol

import (
	"cmp"
	"fmt"
	"os"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/option"
)

// Spec is an api.Spec that is read from JSON, by the table of options. Its Input
// is empty, and not nil, if the request's body is to be that.
type Spec struct {
	api.Spec
	// Descriptors has the host's own for each of the command's that is to be one.
	Descriptors map[int]int
}

// DecodeSpec reads a spec on its own, for tests in other packages.
func DecodeSpec(message, body []byte) (api.Spec, error) {
	var spec Spec
	if err := strictly(message, &spec); err != nil {
		return api.Spec{}, err
	}
	x := Exchange{Session: &Session{config: Config{SharesDescriptors: true}}, body: body}
	opened, _, err := spec.Open(&x)
	return opened, err
}

// Open gives the spec with its input and its files, which release closes. It accepts nil.
func (s *Spec) Open(x *Exchange) (spec api.Spec, release func(), _ error) {
	if s == nil {
		return spec, func() {}, nil
	}
	spec, files := s.Spec, map[int]*os.File{}
	release = func() {
		for _, file := range files {
			file.Close()
		}
	}
	for fd, own := range s.Descriptors {
		name := "extra_pipes"
		if fd < len(stdioNames) {
			name = stdioNames[fd]
		}
		if !x.Session.config.SharesDescriptors {
			return spec, nil, fmt.Errorf("%w: %s is a descriptor of the host's, which can't be passed over stdio", api.ErrUnsupported, name)
		}
		file, err := duplicate(own)
		if err != nil {
			release()
			return spec, nil, fmt.Errorf("%s is descriptor %d, which can't be used: %w", name, own, err)
		}
		files[fd], spec.Files = file, files
	}
	if spec.Input != nil && len(x.body) > 0 {
		spec.Input = x.Body()
	}
	return spec, release, nil
}

var stdioNames = [...]string{"stdin", "stdout", "stderr"}

// UnmarshalJSONFrom leaves the ranges to the engine.
func (s *Spec) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	table := option.OfSpec()
	return readMembers(in, func(key string) error {
		o := table.Find(key)
		if o == nil {
			return optionError(KindType, key, "is not a known option")
		}
		return s.read(in, table.Field(&s.Spec, o))
	})
}

func readMembers(in *jsontext.Decoder, read func(key string) error) error {
	if in.PeekKind() != '{' {
		return cmp.Or(in.SkipValue(), error(&valueError{KindType, "has a value of the wrong type, where it takes an object"}))
	}
	_, _ = in.ReadToken() // it has been peeked at
	for in.PeekKind() != '}' {
		key, err := in.ReadToken()
		if err == nil {
			err = read(key.String())
		}
		if err != nil {
			return err
		}
	}
	_, err := in.ReadToken()
	return err
}

// read takes one option's value, in the form that its field's type has in JSON.
func (s *Spec) read(in *jsontext.Decoder, field any) (err error) {
	if field == &s.Command {
		return json.UnmarshalDecode(in, (*rawText)(&s.Command))
	}
	switch field := field.(type) {
	case **bool:
		return json.UnmarshalDecode(in, field)
	case **time.Duration:
		*field = new(time.Duration)
		return json.UnmarshalDecode(in, (*Duration)(*field))
	case **int64:
		var limit Limit
		err = json.UnmarshalDecode(in, &limit)
		*field = limit.Value
	case **string:
		*field = new("")
		return json.UnmarshalDecode(in, (*Path)(*field))
	case *[]string:
		var texts []rawText
		if err = json.UnmarshalDecode(in, &texts); texts != nil {
			*field = make([]string, len(texts))
		}
		for i, text := range texts {
			(*field)[i] = string(text)
		}
	case *map[string]*string:
		var variables map[string]*rawText
		err = json.UnmarshalDecode(in, &variables)
		*field = make(map[string]*string, len(variables))
		for name, value := range variables {
			(*field)[name] = (*string)(value)
		}
	case *[]byte:
		var input inputKind
		if err = json.UnmarshalDecode(in, &input); input.given {
			*field, s.InputIsText = []byte{}, input.isText
		}
	case *[]int:
		if in.PeekKind() != '[' {
			return json.UnmarshalDecode(in, &s.LiveAll)
		}
		return json.UnmarshalDecode(in, (*Descriptors)(field))
	case *api.Stdio:
		var stream stream
		err = json.UnmarshalDecode(in, &stream)
		*field = api.Stdio(cmp.Or(stream.mode, string(api.Null)))
		if stream.own != nil {
			*field = ""
			s.share(map[*api.Stdio]int{&s.Stdout: 1, &s.Stderr: 2}[field], *stream.own)
		}
	case *map[int]api.Direction:
		return s.readExtraPipes(in)
	case **api.Terminal:
		*field, err = readTerminal(in)
	case **api.Sandbox:
		*field, err = s.readSandbox(in)
	default:
		var text Path
		err = json.UnmarshalDecode(in, &text)
		reflect.ValueOf(field).Elem().SetString(string(text))
	}
	return err
}

func (s *Spec) share(fd, own int) {
	if s.Descriptors == nil {
		s.Descriptors = map[int]int{}
	}
	s.Descriptors[fd] = own
}

func (s *Spec) readExtraPipes(in *jsontext.Decoder) error {
	var streams map[int]stream
	if err := json.UnmarshalDecode(in, &streams); err != nil || streams == nil {
		return err
	}
	s.ExtraPipes = map[int]api.Direction{}
	for fd, stream := range streams {
		if stream.own != nil && fd >= len(stdioNames) && fd < maxDescriptors {
			s.share(fd, *stream.own)
		} else {
			s.ExtraPipes[fd] = api.Direction(stream.mode) // the engine refuses a bad number
		}
	}
	return nil
}

// readSwitch takes null, false or true, which are nil, off and on. It leaves an object.
func readSwitch(in *jsontext.Decoder, name string) (on *bool, isObject bool, err error) {
	if in.PeekKind() == '{' {
		return new(true), true, nil
	}
	if err = json.UnmarshalDecode(in, &on); err != nil {
		err = optionError(KindType, name, "has a value of the wrong type, where it takes true, false or an object")
	}
	return on, false, err
}

func readTerminal(in *jsontext.Decoder) (*api.Terminal, error) {
	on, isObject, err := readSwitch(in, "pty")
	if on == nil || err != nil {
		return nil, err
	}
	terminal := &api.Terminal{Off: !*on}
	if !isObject {
		return terminal, nil
	}
	return terminal, readMembers(in, func(key string) error {
		field := map[string]*int{"cols": &terminal.Cols, "rows": &terminal.Rows}[key]
		if field == nil {
			return optionError(KindType, "pty", fmt.Sprintf("takes cols and rows, not %.40q", key))
		}
		var given *int
		if err := json.UnmarshalDecode(in, &given); err != nil || given == nil {
			return err
		}
		if *field = *given; *given == 0 { // which the engine would take for the default
			return optionError(KindInvalid, "pty", "can't have 0 "+key)
		}
		return nil
	})
}

func (s *Spec) readSandbox(in *jsontext.Decoder) (*api.Sandbox, error) {
	on, isObject, err := readSwitch(in, "sandbox")
	if on == nil || err != nil {
		return nil, err
	}
	sandbox, table := &api.Sandbox{Off: !*on}, option.OfSandbox()
	if !isObject {
		return sandbox, nil
	}
	return sandbox, readMembers(in, func(key string) error {
		o := table.Find(key)
		if o == nil {
			return optionError(KindType, "sandbox", fmt.Sprintf("has the unknown key %.40q", key))
		}
		err := describeFault(s.read(in, table.Field(sandbox, o)))
		if fault, ok := err.(*Error); ok { //nolint:errorlint // describeFault doesn't wrap
			return optionError(fault.Kind, "sandbox", key+fault.Message[len(fault.Option):])
		}
		return nil
	})
}
