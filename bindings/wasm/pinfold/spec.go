package pinfold

import (
	"encoding/base64"
	"math"
	"strconv"
	"unicode/utf8"
)

// Spec says what to run. Its fields are pinfold's usual options, and a zero one takes
// the default. The policy lowers timeouts, the grace and limits to its own.
type Spec struct {
	// Command is a string for the shell. Give this or Argv.
	Command string
	Argv    []string
	Cwd     string
	// Env is laid over what the policy lets commands inherit. Nil unsets.
	Env        map[string]*string
	InheritEnv *bool
	Input      []byte
	// Stdin, Stdout and Stderr are "pipe" or "null".
	Stdin  string
	Stdout string
	Stderr string
	Merge  bool

	TimeoutMs     *float64
	IdleTimeoutMs *float64
	GraceMs       *float64
	Until         string
	OnLeftovers   string

	MaxOutputBytes *int64
	MaxOutputLines *int64
	Truncate       string
	OnOverflow     string
	Encoding       string
	Clean          bool
	Require        string

	// Live lists the descriptors whose every byte Job.Next delivers.
	Live       []int
	LiveFormat string
}

// launch opens a request to run or start. It is written out, because reflection
// here would cost more than all that the host adds to a command.
func launch(op string, s *Spec) (message, body []byte) {
	w := writer{append(begin(op), `,"spec":{"input":`...)}
	w.json = strconv.AppendBool(w.json, s.Input != nil)
	for _, option := range [...]struct{ name, value string }{
		{"command", s.Command}, {"cwd", s.Cwd}, {"stdin", s.Stdin}, {"stdout", s.Stdout}, {"stderr", s.Stderr},
		{"until", s.Until}, {"on_leftovers", s.OnLeftovers}, {"truncate", s.Truncate}, {"on_overflow", s.OnOverflow},
		{"encoding", s.Encoding}, {"require", s.Require}, {"live_format", s.LiveFormat},
	} {
		if option.value != "" {
			w.key(option.name).text(option.value)
		}
	}
	w.milliseconds("timeout_ms", s.TimeoutMs)
	w.milliseconds("idle_timeout_ms", s.IdleTimeoutMs)
	w.milliseconds("grace_ms", s.GraceMs)
	w.count("max_output_bytes", s.MaxOutputBytes)
	w.count("max_output_lines", s.MaxOutputLines)
	if s.InheritEnv != nil {
		w.key("inherit_env").raw(strconv.FormatBool(*s.InheritEnv))
	}
	if s.Merge {
		w.key("merge").raw("true")
	}
	if s.Clean {
		w.key("clean").raw("true")
	}
	if s.Argv != nil {
		w.key("argv").raw("[")
		for _, argument := range s.Argv {
			w.next().text(argument)
		}
		w.raw("]")
	}
	if s.Live != nil {
		w.key("live").raw("[")
		for _, fd := range s.Live {
			w.next().raw(strconv.Itoa(fd))
		}
		w.raw("]")
	}
	if s.Env != nil {
		w.key("env").raw("{")
		for name, value := range s.Env {
			if w.key(name); value == nil {
				w.raw("null")
			} else {
				w.text(*value)
			}
		}
		w.raw("}")
	}
	return append(w.json, '}'), s.Input
}

type writer struct{ json []byte }

func (w *writer) raw(json string) { w.json = append(w.json, json...) }

func (w *writer) next() *writer {
	if last := w.json[len(w.json)-1]; last != '[' && last != '{' {
		w.raw(",")
	}
	return w
}

func (w *writer) key(name string) *writer {
	w.json = append(appendQuoted(w.next().json, []byte(name)), ':')
	return w
}

func (w *writer) text(value string) {
	if utf8.ValidString(value) {
		w.json = appendQuoted(w.json, []byte(value))
	} else {
		w.raw(`{"base64":"` + base64.StdEncoding.EncodeToString([]byte(value)) + `"}`)
	}
}

func (w *writer) milliseconds(name string, value *float64) {
	switch {
	case value == nil:
	case math.IsNaN(*value):
		w.key(name).text("NaN")
	default:
		w.key(name).raw(strconv.FormatFloat(max(-math.MaxFloat64, min(*value, math.MaxFloat64)), 'g', -1, 64))
	}
}

func (w *writer) count(name string, value *int64) {
	if value != nil {
		w.key(name).raw(strconv.FormatInt(*value, 10))
	}
}
