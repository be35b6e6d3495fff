package pinfold

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// plainNames names the fields of a result that can be written without the JSON
// library: a struct with no methods, of strings, whole numbers and bools, whose
// tags have no options. It is nil for any other type.
func plainNames(t reflect.Type) (names []string) {
	if t.Kind() != reflect.Struct || reflect.PointerTo(t).NumMethod() > 0 {
		return nil
	}
	for field := range t.Fields() {
		name := field.Tag.Get("json")
		if kind := field.Type.Kind(); !field.IsExported() || !isFlat(field.Type) || kind == reflect.Pointer || kind == reflect.Float64 ||
			name == "" || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_") != "" || slices.Contains(names, name) {
			return nil
		}
		names = append(names, name)
	}
	return names
}

// encodePlain leaves text that isn't UTF-8 to the library, and returns nil.
func encodePlain(value reflect.Value, names []string) []byte {
	w := writer{append(make([]byte, 0, 128), '{')}
	for n, name := range names {
		w.key(name)
		switch field := value.Field(n); field.Kind() {
		case reflect.String:
			if !utf8.ValidString(field.String()) {
				return nil
			}
			w.json = appendQuoted(w.json, []byte(field.String()))
		case reflect.Bool:
			w.json = strconv.AppendBool(w.json, field.Bool())
		default:
			w.json = strconv.AppendInt(w.json, field.Int(), 10)
		}
	}
	return append(w.json, '}')
}
