// Package pinfold is the SDK for plugins written in Go. Register tools in init,
// leave main empty, and build with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared
package pinfold

import (
	"errors"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type tool struct {
	Name        string  `json:"name"`
	Description string  `json:"description"`
	InputSchema *schema `json:"input_schema"`
	call        func(arguments []byte) ([]byte, error)
}

var plugin struct {
	Tools      []tool `json:"tools"`
	Concurrent bool   `json:"concurrent"`
}

// Tool offers function under name. In is a struct, and gives the JSON Schema:
// a field is named by its json tag and described by its description tag, and
// is required unless it is a pointer or has omitzero or omitempty. Arguments
// that don't fit are refused before function runs.
func Tool[In, Out any](name, description string, function func(In) (Out, error)) {
	input := schemaOf(reflect.TypeFor[In](), nil)
	plugin.Tools = append(plugin.Tools, tool{name, description, input, func(arguments []byte) ([]byte, error) {
		var in In
		if err := json.Unmarshal(arguments, &in, strict); err != nil {
			return nil, BadArguments(explain(err))
		}
		if missing := input.missing(arguments, reflect.ValueOf(&in).Elem()); missing != "" {
			return nil, BadArguments(missing + " is required")
		}
		out, err := function(in)
		if err != nil {
			return nil, err
		}
		if encoded, isJSON := any(out).(JSON); isJSON {
			return encoded, nil
		}
		return json.Marshal(&out, lenient)
	}})
}

var (
	strict  = json.RejectUnknownMembers(true)
	lenient = jsontext.AllowInvalidUTF8(true) // which writes U+FFFD
)

// Concurrent says that no tool keeps a job or other state for a later call, so
// that the host may run calls side by side in several instances.
func Concurrent() { plugin.Concurrent = true }

// BadArguments is the error for arguments that a tool can't take.
func BadArguments(message string) error {
	return &Error{Kind: "invalid", Message: "arguments: " + message}
}

// explain words a decoding error for the caller, who doesn't know the Go types.
func explain(err error) string {
	var semantic *json.SemanticError
	switch {
	case !errors.As(err, &semantic):
		return err.Error()
	case errors.Is(err, json.ErrUnknownName):
		return "there is no " + string(semantic.JSONPointer)[1:]
	case semantic.GoType != nil && semantic.JSONPointer != "" && schemaOf(semantic.GoType, nil).Type != "":
		return string(semantic.JSONPointer)[1:] + " must be a valid " + schemaOf(semantic.GoType, nil).Type
	}
	return err.Error()
}

func describe() ([]byte, error) { return json.Marshal(&plugin, json.Deterministic(true)) }

func call(name string, arguments []byte) ([]byte, error) {
	i := slices.IndexFunc(plugin.Tools, func(t tool) bool { return t.Name == name })
	if i < 0 {
		return nil, errors.New("no tool is named " + name)
	}
	return plugin.Tools[i].call(arguments)
}

// statusOf gives the status that the ABI has for err.
func statusOf(err error) uint32 {
	if err == nil {
		return 0
	}
	if known, ok := errors.AsType[*Error](err); ok {
		switch known.Kind {
		case "invalid", "type":
			return 2
		case "denied":
			return 3
		}
	}
	return 1
}
