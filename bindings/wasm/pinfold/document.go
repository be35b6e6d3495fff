package pinfold

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

// JSON is a value that is already encoded. A tool that returns it is spared
// the encoding, which costs ten times as much in a plugin as outside.
type JSON []byte

// MarshalJSON lets it be a part of a larger result.
func (j JSON) MarshalJSON() ([]byte, error) { return j, nil }

// RunJSON is Run for a tool that only passes the result on. It gives every
// field of the protocol's result, with the output as stdout and stderr.
func RunJSON(spec Spec) (JSON, error) {
	reply, err := exchange(launch("run", &spec))
	if err != nil {
		return nil, err
	}
	fields, stdoutSize := cutSize(reply.ok, `"stdout_size":`)
	fields, stderrSize := cutSize(fields, `"stderr_size":`)
	stdout, stderr := reply.body[:stdoutSize], reply.body[stdoutSize:][:stderrSize]

	// Sized once, since escapes can make it six times the output, and a plugin's memory is small.
	document := make([]byte, 0, len(`{"stdout":,"stderr":`)+quotedSize(stdout)+quotedSize(stderr)+len(fields))
	document = appendQuoted(append(document, `{"stdout":`...), stdout)
	document = appendQuoted(append(document, `,"stderr":`...), stderr)
	return append(append(document, ','), fields[1:]...), nil
}

// cutSize removes a number from a result. Its key can't be found inside a
// string, where a quote is escaped, and it is never the last member.
func cutSize(result []byte, key string) (rest []byte, size int) {
	before, after, _ := bytes.Cut(result, []byte(key))
	digits, after, _ := bytes.Cut(after, []byte(","))
	size, _ = strconv.Atoi(string(digits))
	return append(before, after...), size
}

// quotedSize is exact for valid UTF-8.
func quotedSize(text []byte) int {
	size := len(text) + len(`""`)
	for _, c := range text {
		if c == '\n' || c == '\t' || c == '"' || c == '\\' {
			size++
		} else if c < ' ' {
			size += len(`u0000`)
		}
	}
	return size
}

// appendQuoted writes a JSON string, with U+FFFD for what is not UTF-8.
func appendQuoted(to, text []byte) []byte {
	const hex = "0123456789abcdef"
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	to = append(to, '"')
	plain := 0
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		to, plain = append(to, text[plain:i]...), i+1
		switch c {
		case '"', '\\':
			to = append(to, '\\', c)
		case '\n':
			to = append(to, '\\', 'n')
		case '\t':
			to = append(to, '\\', 't')
		default:
			to = append(to, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(to, text[plain:]...), '"')
}
