package wasmhost

import (
	"reflect"
	"sync"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/protocol"
)

// unknownFields are those of a struct that the policy doesn't know.
type unknownFields[T any] struct {
	once   sync.Once
	known  func(name string) bool
	fields []reflect.StructField
}

var (
	unknownInRequest = unknownFields[protocol.Request]{known: isRequestField}
	unknownInSpec    = unknownFields[core.Spec]{known: isSpecField}
)

// setIn names one that value sets, if there is one.
func (u *unknownFields[T]) setIn(value *T) string {
	u.once.Do(func() {
		for field := range reflect.TypeFor[T]().Fields() {
			if field.IsExported() && !u.known(field.Name) {
				u.fields = append(u.fields, field)
			}
		}
	})
	for _, field := range u.fields {
		if !reflect.ValueOf(value).Elem().FieldByIndex(field.Index).IsZero() {
			return field.Name
		}
	}
	return ""
}

func isRequestField(name string) bool {
	switch name {
	case "Envelope", "Job", "Target", "AsRun", "Canceled", "Document", "Timeout", "Grace", "Signal", "FD", "FDs", "Cursor",
		"Text", "Pattern", "Result", "Options", "Spec", "Body", "Hold":
		return true
	}
	return false
}

// isSpecField is the allow-list. A field that is added to core.Spec is denied
// until someone has thought about it, and named it here.
func isSpecField(name string) bool {
	switch name {
	case "Command", "Argv", "Cwd", "Env", "Stdin", "Stdout", "Stderr", "ExtraPipes", "OnLeftovers", "Spill": // checked
	case "Timeout", "Grace", "MaxOutputBytes": // capped
	case "InheritEnv", "Input", "Merge", "IdleTimeout", "Until", "MaxOutputLines", "Truncate", "OnOverflow",
		"MaxSpillBytes", "Encoding", "Clean", "Live", "LiveAll", "LiveFormat", "Require": // harmless
	default:
		return false
	}
	return true
}
