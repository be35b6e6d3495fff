package pinfold

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
)

// A Result is read and written by hand, because reflection in a plugin would
// cost twice all else that a plugin adds to a command.

// decodeResult relies on the host's spelling: valid JSON with no spaces.
func decodeResult(reply reply) (*Result, error) {
	r := &Result{Leftovers: []Leftover{}}
	var stdoutSize, stderrSize int64
	for rest := string(reply.ok[1:]); len(rest) > 1; {
		colon := strings.IndexByte(rest, ':') // no name of the protocol's has one
		end := colon + 1 + endOfValue(rest[colon+1:])
		name, value := rest[1:colon-1], rest[colon+1:end]
		if rest = rest[end+1:]; value == "null" {
			continue
		}
		var err error
		switch name {
		case "outcome":
			r.Outcome = word(value)
		case "ok":
			r.OK = value == "true"
		case "exit_code":
			var code int64 // as on Windows
			code, err = strconv.ParseInt(value, 10, 64)
			r.ExitCode = new(int(code))
		case "signal":
			r.Signal = new(word(value))
		case "truncated":
			r.Truncated = value == "true"
		case "stdout_size":
			stdoutSize = count(value)
		case "stderr_size":
			stderrSize = count(value)
		case "stdout_bytes":
			r.StdoutBytes = count(value)
		case "stdout_lines":
			r.StdoutLines = count(value)
		case "stderr_bytes":
			r.StderrBytes = count(value)
		case "stderr_lines":
			r.StderrLines = count(value)
		case "containment":
			r.Containment = word(value)
		case "mechanism":
			r.Mechanism = word(value)
		case "cleanup":
			r.Cleanup = word(value)
		case "leftovers":
			if value != "[]" {
				err = json.Unmarshal([]byte(value), &r.Leftovers)
			}
		case "duration_ms":
			r.DurationMs, err = strconv.ParseFloat(value, 64)
		}
		if err != nil {
			return nil, err
		}
	}
	r.Stdout, r.Stderr = string(reply.body[:stdoutSize]), string(reply.body[stdoutSize:][:stderrSize])
	return r, nil
}

// word reads one of pinfold's own names, none of which needs an escape.
func word(literal string) string { return literal[1 : len(literal)-1] }

func count(digits string) (n int64) {
	for i := range len(digits) {
		n = n*10 + int64(digits[i]-'0')
	}
	return n
}

// endOfValue finds what follows the value that text begins with.
func endOfValue(text string) int {
	depth := 0
	for i := 0; ; i++ {
		switch text[i] {
		case '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return i
			}
		case ',':
			if depth == 0 {
				return i
			}
		}
	}
}

// encode is not MarshalJSON, which would take over any struct that embeds a Result.
func (r *Result) encode() ([]byte, error) {
	const longestDuration = 1e15
	if r == nil || len(r.Leftovers) > 0 || !(r.DurationMs >= 0 && r.DurationMs < longestDuration) ||
		!utf8.ValidString(r.Stdout) || !utf8.ValidString(r.Stderr) {
		return json.Marshal(r, lenient)
	}
	stdout, stderr := []byte(r.Stdout), []byte(r.Stderr)
	const roomForTheRest = 384
	to := make([]byte, 0, roomForTheRest+quotedSize(stdout)+quotedSize(stderr))
	to = appendQuoted(append(to, `{"outcome":`...), []byte(r.Outcome))
	to = strconv.AppendBool(append(to, `,"ok":`...), r.OK)
	if to = append(to, `,"exit_code":`...); r.ExitCode == nil {
		to = append(to, "null"...)
	} else {
		to = strconv.AppendInt(to, int64(*r.ExitCode), 10)
	}
	if to = append(to, `,"signal":`...); r.Signal == nil {
		to = append(to, "null"...)
	} else {
		to = appendQuoted(to, []byte(*r.Signal))
	}
	to = appendQuoted(append(to, `,"stdout":`...), stdout)
	to = appendQuoted(append(to, `,"stderr":`...), stderr)
	to = strconv.AppendBool(append(to, `,"truncated":`...), r.Truncated)
	to = strconv.AppendInt(append(to, `,"stdout_bytes":`...), r.StdoutBytes, 10)
	to = strconv.AppendInt(append(to, `,"stdout_lines":`...), r.StdoutLines, 10)
	to = strconv.AppendInt(append(to, `,"stderr_bytes":`...), r.StderrBytes, 10)
	to = strconv.AppendInt(append(to, `,"stderr_lines":`...), r.StderrLines, 10)
	to = appendQuoted(append(to, `,"containment":`...), []byte(r.Containment))
	to = appendQuoted(append(to, `,"mechanism":`...), []byte(r.Mechanism))
	to = appendQuoted(append(to, `,"cleanup":`...), []byte(r.Cleanup))
	to = strconv.AppendFloat(append(to, `,"leftovers":[],"duration_ms":`...), r.DurationMs, 'f', -1, 64)
	return append(to, '}'), nil
}
