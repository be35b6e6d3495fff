package pinfold

import (
	"reflect"
	"strconv"
	"strings"
)

// flatField is a plain string, number or bool in a tool's arguments, or a
// pointer to one.
type flatField struct {
	name  string
	index []int
}

func isFlat(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t {
	case reflect.TypeFor[string](), reflect.TypeFor[bool](), reflect.TypeFor[int](), reflect.TypeFor[int64](), reflect.TypeFor[float64]():
		return true
	}
	return false
}

// decodeFlat is a shortcut for the usual arguments, on which the JSON library
// would spend a third of a call's overhead. It relies on the host,
// which has checked them and removed all space. It gives up on anything but
// flat fields, and the library then decides.
func decodeFlat(arguments string, fields []flatField, into reflect.Value) bool {
	for rest := arguments[1:]; len(rest) > 1; {
		colon := endOfScalar(rest)
		name, after := rest[1:colon-1], rest[colon+1:]
		var field reflect.Value
		for _, f := range fields {
			if f.name == name {
				field = into.FieldByIndex(f.index)
			}
		}
		if !field.IsValid() {
			return false
		}
		end := endOfScalar(after)
		if field.Kind() == reflect.Pointer {
			field.Set(reflect.New(field.Type().Elem()))
			field = field.Elem()
		}
		if !setScalar(field, after[:end]) {
			return false
		}
		rest = after[end+1:]
	}
	return true
}

func endOfScalar(text string) int {
	if text[0] != '"' {
		return strings.IndexAny(text, ",}")
	}
	end := 1
	for ; text[end] != '"'; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	return end + 1
}

func setScalar(field reflect.Value, literal string) bool {
	switch field.Kind() {
	case reflect.String:
		if literal[0] == '"' && strings.IndexByte(literal, '\\') < 0 {
			field.SetString(literal[1 : len(literal)-1])
			return true
		}
		text, err := strconv.Unquote(literal) // the host's escapes are all Go's too
		field.SetString(text)
		return err == nil
	case reflect.Bool:
		field.SetBool(literal == "true")
		return literal == "true" || literal == "false"
	case reflect.Float64:
		number, err := strconv.ParseFloat(literal, 64)
		field.SetFloat(number)
		return err == nil
	default:
		number, err := strconv.ParseInt(literal, 10, field.Type().Bits())
		field.SetInt(number)
		return err == nil
	}
}
