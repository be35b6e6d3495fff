package shell

import (
	"errors"
	"strconv"
	"strings"
)

var errMalformed = errors.New("it is not in bash's form")

// quote makes one word that bash reads as text, in any locale. Git Bash drops a raw CR.
func quote(text string) string {
	return "'" + strings.ReplaceAll(strings.ReplaceAll(text, "'", `'\''`), "\r", `'$'\r''`) + "'"
}

// isName says whether bash takes this for a variable's name.
func isName(name string) bool {
	for i := range len(name) {
		if c := name[i]; c != '_' && (c|0x20 < 'a' || c|0x20 > 'z') && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != ""
}

// consistsOf says that text isn't empty, and has only these characters.
func consistsOf(text, characters string) bool {
	return text != "" && strings.Trim(text, characters) == ""
}

// unquote reads one word as bash prints it, up to an unquoted byte among stops
// or the end of the text. It expands nothing.
func unquote(text, stops string) (word, rest string, err error) {
	var out strings.Builder
	for text != "" && strings.IndexByte(stops, text[0]) < 0 {
		switch {
		case text[0] == '\'':
			inside, after, closed := strings.Cut(text[1:], "'")
			if !closed {
				return "", "", errMalformed
			}
			out.WriteString(inside)
			text = after
		case text[0] == '"':
			text, err = unescape(&out, text[1:], `"\`, doubleQuoted)
		case strings.HasPrefix(text, "$'"):
			text, err = unescape(&out, text[2:], `'\`, dollarQuoted)
		case text[0] == '\\' && len(text) > 1:
			out.WriteByte(text[1])
			text = text[2:]
		default:
			out.WriteByte(text[0])
			text = text[1:]
		}
		if err != nil {
			return "", "", err
		}
	}
	return out.String(), text, nil
}

// unescape copies text up to its closing quote. The specials are that and the backslash.
func unescape(out *strings.Builder, text, specials string, escape func(string) (b byte, size int)) (rest string, err error) {
	for {
		at := strings.IndexAny(text, specials)
		if at < 0 {
			return "", errMalformed
		}
		out.WriteString(text[:at])
		closing := text[at] != '\\'
		if text = text[at+1:]; closing {
			return text, nil
		} else if text == "" {
			return "", errMalformed
		}
		b, size := escape(text)
		if b == 0 {
			return "", errMalformed
		}
		out.WriteByte(b)
		text = text[size:]
	}
}

// doubleQuoted counts the newline among the escapes, as bash 3.2 prints it.
func doubleQuoted(text string) (b byte, size int) {
	if strings.IndexByte("\"\\$`\n", text[0]) < 0 {
		return '\\', 0
	}
	return text[0], 1
}

func dollarQuoted(text string) (b byte, size int) {
	if at := strings.IndexByte(`abEefnrtv\'"`, text[0]); at >= 0 {
		return "\a\b\x1b\x1b\f\n\r\t\v\\'\""[at], 1
	}
	octal, err := strconv.ParseUint(text[:min(3, len(text))], 8, 8)
	if err != nil {
		return 0, 0
	}
	return byte(octal), min(3, len(text))
}
