package pinfold

import (
	"bytes"
	"unicode/utf8"
)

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
