// Package option reads the one table of options: the tags of api.Spec and api.Sandbox.
package option

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
)

// Option is one row.
type Option struct {
	// Name is as Python has it. Key is as JSON has it, where a duration ends in _ms.
	Name, Key string
	// Help is the CLI's, with the value's name in angle brackets. Without it there is no flag.
	Help string
	// PerJob says that it can't be a Runner's default.
	PerJob bool

	index      int
	choices    []string
	allowsZero bool
	fallback   reflect.Value
}

// Table is the options of one struct.
type Table[T any] []Option

// The tables are read at their first use, which a keeper never comes to.
var (
	OfSpec    = sync.OnceValue(read[api.Spec])
	OfSandbox = sync.OnceValue(read[api.Sandbox])
)

func read[T any]() (table Table[T]) {
	for field := range reflect.TypeFor[T]().Fields() {
		name, mark, _ := strings.Cut(field.Tag.Get("option"), ",")
		if name == "" {
			continue
		}
		o := Option{
			Name: name, Key: name, Help: field.Tag.Get("help"), PerJob: mark == "job",
			index: field.Index[0], choices: strings.Fields(field.Tag.Get("choices")), allowsZero: mark == "zero",
		}
		if field.Type == reflect.TypeFor[*time.Duration]() {
			o.Key += "_ms"
		}
		if text, ok := field.Tag.Lookup("default"); ok {
			o.fallback = reflect.New(field.Type).Elem()
			if err := Parse(o.fallback.Addr().Interface(), text); err != nil {
				panic(err) // a wrong tag fails every test
			}
		}
		table = append(table, o)
	}
	return table
}

// Field returns a pointer to the option's field in values.
func (Table[T]) Field(values *T, o *Option) any {
	return reflect.ValueOf(values).Elem().Field(o.index).Addr().Interface()
}

// Find takes a Key, and returns nil if there is no such option.
func (t Table[T]) Find(key string) *Option {
	for i := range t {
		if t[i].Key == key {
			return &t[i]
		}
	}
	return nil
}

// Fill gives each option that values leaves open what base has, or else its default.
func (t Table[T]) Fill(values, base *T) {
	to, from := reflect.ValueOf(values).Elem(), reflect.ValueOf(base).Elem()
	for i := range t {
		switch o := &t[i]; {
		case o.PerJob || !to.Field(o.index).IsZero():
		case !from.Field(o.index).IsZero():
			to.Field(o.index).Set(from.Field(o.index))
		case o.fallback.IsValid():
			to.Field(o.index).Set(o.fallback)
		}
	}
}

// Check refuses the first value that is wrong on its own.
func (t Table[T]) Check(values *T) error {
	all := reflect.ValueOf(values).Elem()
	for i := range t {
		if err := t[i].check(reflect.Indirect(all.Field(t[i].index))); err != nil {
			return err
		}
	}
	return nil
}

func (o *Option) check(value reflect.Value) error {
	switch value.Kind() {
	case reflect.Int64:
		return CheckNumber(o.Name, value.Int(), o.allowsZero)
	case reflect.String:
		if text := value.String(); len(o.choices) > 0 && text != "" && !slices.Contains(o.choices, text) {
			return Bad(o.Name, "must be one of %s, not %q", strings.Join(o.choices, ", "), text)
		} else if strings.Contains(text, "\x00") {
			return Bad(o.Name, "has a NUL character")
		}
	}
	return nil
}

// CheckNumber takes a count or a duration.
func CheckNumber[T ~int64](name string, value T, allowsZero bool) error {
	switch {
	case allowsZero && value < 0:
		return Bad(name, "can't be negative")
	case !allowsZero && value <= 0:
		return Bad(name, "must be above zero, or none for no limit")
	}
	return nil
}

// Bad makes an *api.OptionError.
func Bad(name, format string, args ...any) error {
	return &api.OptionError{Option: name, Problem: fmt.Sprintf(format, args...)}
}

// Duration is count times unit. It never wraps, and never rounds a count to
// zero: a huge one gives NoTimeout, and a negative one or NaN is negative.
func Duration(count float64, unit time.Duration) time.Duration {
	switch ns := math.Round(count * float64(unit)); {
	case ns >= math.MaxInt64:
		return api.NoTimeout
	case count > 0:
		return time.Duration(max(ns, 1))
	case count == 0:
		return 0
	}
	return -1
}
