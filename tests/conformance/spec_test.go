package conformance

import (
	"encoding/base64"
	"os"
	"runtime"
	"strconv"
	"strings"
	"text/template"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
)

const bash = "/bin/bash"

// fullSpec adds what every job has unless its case says otherwise: the case's
// folder and bash, which a Shell has already, and the token.
// A "cwd" or "shell" of "default" is left out.
func (s *session) fullSpec(current *step, j *job) (spec object, input []byte) {
	spec = object{"cwd": s.dir}
	if s.shells[current.Runner] {
		delete(spec, "cwd")
	} else if current.spec()["command"] != nil && runtime.GOOS != "windows" {
		spec["shell"] = bash
	}
	for name, value := range s.expandAll(current.spec()) {
		text, isText := value.(string)
		switch {
		case name == "fixture":
			argv := []any{s.host.built("tests/fixture")}
			for word := range strings.FieldsSeq(text) {
				argv = append(argv, word)
			}
			spec["argv"] = argv
		case name == "input" && isText:
			spec["input"], input = true, []byte(text)
			if encoding := current.spec()["encoding"]; encoding != nil && encoding != "bytes" {
				spec["input"] = "text"
			}
		case text == "default":
			delete(spec, name)
		default:
			spec[name] = value
		}
	}
	if spec["env"] == nil {
		spec["env"] = object{}
	}
	if env, isMap := spec["env"].(object); isMap {
		env[procs.Variable] = j.token.String()
	}
	return mapStrings(spec, func(text string) any {
		if utf8.ValidString(text) {
			return text
		}
		return object{"base64": base64.StdEncoding.EncodeToString([]byte(text))}
	}).(object), input
}

func (s *session) expandAll(fields object) object { return s.expand(fields).(object) }

// expand copies a value, and fills in the templates in its strings. A string
// that is one template and gives digits becomes a number.
func (s *session) expand(value any) any {
	return mapStrings(value, func(text string) any {
		if !strings.Contains(text, "{{") {
			return text
		}
		parsed, err := template.New("").Option("missingkey=error").Funcs(template.FuncMap{
			"dir":      func() string { return s.dir },
			"host_dir": func() string { return s.host.dir },
			"sep":      func() string { return string(os.PathSeparator) },
			"built":    s.host.built,
			"round":    func() int { return s.round },
			"repeat":   strings.Repeat,
			"lines":    numberedLines,
		}).Parse(text)
		require.NoError(s.t, err)
		var filled strings.Builder
		require.NoError(s.t, parsed.Execute(&filled, s.saved))
		if n, err := strconv.Atoi(filled.String()); err == nil && strings.HasPrefix(text, "{{") {
			return n
		}
		return filled.String()
	})
}

func mapStrings(value any, change func(string) any) any {
	switch value := value.(type) {
	case string:
		return change(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapStrings(item, change)
		}
		return items
	case object:
		fields := make(object, len(value))
		for name, field := range value {
			fields[name] = mapStrings(field, change)
		}
		return fields
	}
	return value
}

// numberedLines is that part of what the fixture's "lines" writes.
func numberedLines(first, last int) string {
	var text strings.Builder
	for n := first; n <= last; n++ {
		text.WriteString("line " + strconv.Itoa(n) + "\n")
	}
	return text.String()
}
