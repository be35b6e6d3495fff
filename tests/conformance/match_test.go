package conformance

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// mismatches holds got's fields to the matchers in want, whose keys may be
// paths such as "usage.cpu_ms" and "jobs.0.pid".
func mismatches(want, got object) []string {
	var problems []string
	for _, key := range slices.Sorted(maps.Keys(want)) {
		value, present := lookUp(got, key)
		if !present {
			problems = append(problems, key+" is missing")
		} else if !matches(want[key], value) {
			problems = append(problems, fmt.Sprintf("%s is %s, want %s", key, brief(value), brief(want[key])))
		}
	}
	return problems
}

func lookUp(in any, key string) (any, bool) {
	first, rest, nested := strings.Cut(key, ".")
	var value any
	var present bool
	switch in := in.(type) {
	case object:
		if value, present = in[key]; present {
			return value, true
		}
		value, present = in[first]
	case []any:
		if n, err := strconv.Atoi(first); err == nil && n < len(in) {
			value, present = in[n], true
		}
	}
	if nested {
		return lookUp(value, rest)
	}
	return value, present
}

// matches takes a map as operators that must all hold, and anything else as
// the value itself.
func matches(want, got any) bool {
	operators, isMap := want.(object)
	if !isMap {
		return equal(want, got)
	}
	for operator, operand := range operators {
		if !holds(operator, operand, got) {
			return false
		}
	}
	return true
}

func holds(operator string, operand, got any) bool {
	text, isText := got.(string)
	items, isList := got.([]any)
	switch operator {
	case "min", "max":
		bound, _ := asNumber(operand)
		n, isNumber := asNumber(got)
		return isNumber && (n == bound || n > bound == (operator == "min"))
	case "len":
		return (isText || isList) && matches(operand, len(text)+len(items))
	case "lines":
		return isText && matches(operand, len(slices.Collect(strings.Lines(text))))
	case "prefix":
		return isText && strings.HasPrefix(text, operand.(string))
	case "suffix":
		return isText && strings.HasSuffix(text, operand.(string))
	case "contains":
		if isList {
			return slices.ContainsFunc(items, func(item any) bool { return matches(operand, item) })
		}
		return isText && strings.Contains(text, fmt.Sprint(operand))
	case "every":
		return isList && !slices.ContainsFunc(items, func(item any) bool { return !matches(operand, item) })
	case "regexp":
		return isText && regexp.MustCompile(operand.(string)).MatchString(text)
	case "names":
		// Each interface spells an option in its own way.
		fold := strings.NewReplacer("_", "", "-", "")
		return isText && strings.Contains(strings.ToLower(fold.Replace(text)), fold.Replace(operand.(string)))
	case "not":
		return !matches(operand, got)
	case "any":
		return slices.ContainsFunc(operand.([]any), func(want any) bool { return matches(want, got) })
	case "all":
		return !slices.ContainsFunc(operand.([]any), func(want any) bool { return !matches(want, got) })
	}
	panic("no such operator: " + operator)
}

func equal(want, got any) bool {
	if n, isNumber := asNumber(want); isNumber {
		other, isNumber := asNumber(got)
		return isNumber && n == other
	}
	if items, isList := want.([]any); isList {
		others, isList := got.([]any)
		return isList && slices.EqualFunc(items, others, matches)
	}
	return reflect.DeepEqual(want, got)
}

func asNumber(value any) (float64, bool) {
	switch n := value.(type) {
	case int:
		return float64(n), true
	case float64:
		return n, true
	}
	return 0, false
}

func brief(value any) string {
	text := fmt.Sprint(value)
	if _, isText := value.(string); isText {
		text = fmt.Sprintf("%q", value)
	}
	if len(text) > 500 {
		return fmt.Sprintf("%s … %s (%d bytes)", text[:300], text[len(text)-150:], len(text))
	}
	return text
}

// A matcher that passed everything would hide every fault.
func TestMatchersRefuse(t *testing.T) {
	got := object{"n": 3.0, "none": nil, "text": "a b\nc", "list": []any{"x"}, "inner": object{"n": 1.0}}
	for _, want := range []object{
		{"n": 4}, {"n": nil}, {"none": 0}, {"absent": nil}, {"inner.n": 2}, {"list.0": "y"}, {"list.1": nil}, {"text": "a b"}, {"list": []any{}},
		{"n": object{"min": 4}}, {"n": object{"max": 2}}, {"none": object{"max": 2}}, {"n": object{"not": 3}},
		{"text": object{"len": 4}}, {"text": object{"lines": 1}}, {"text": object{"prefix": "c"}},
		{"text": object{"suffix": "a"}}, {"text": object{"contains": "z"}}, {"text": object{"regexp": "^b"}},
		{"text": object{"names": "a_b"}}, {"list": object{"contains": "y"}}, {"list": object{"every": "y"}},
		{"n": object{"any": []any{1, 2}}}, {"n": object{"all": []any{3, 2}}},
	} {
		require.Len(t, mismatches(want, got), 1, want)
	}
}
