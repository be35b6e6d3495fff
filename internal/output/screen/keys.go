package screen

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Modifiers, as xterm sums them.
const (
	shift = 1 << iota
	alt
	ctrl
)

// Keys returns what xterm would send for the keys, in the program's present
// modes. It never waits.
func (t *Terminal) Keys(names []string) ([]byte, error) {
	var typed []byte
	for _, name := range names {
		key := encodeKey(name, t.applicationKeys.Load())
		if key == "" {
			return nil, fmt.Errorf("no key is named %q: a key is one character, or one of enter, tab, space, backspace, escape, "+
				"up, down, left, right, home, end, pageup, pagedown, insert, delete and f1 to f12, "+
				"after any of ctrl+, alt+ and shift+ that a terminal can send with it", name)
		}
		typed = append(typed, key...)
	}
	return typed, nil
}

// encodeKey returns "" for a key that doesn't exist.
func encodeKey(name string, application bool) string {
	name, held := cutModifiers(name)
	if utf8.RuneCountInString(name) != 1 {
		name = strings.NewReplacer("_", "", "-", "", "arrow", "").Replace(strings.ToLower(name))
		if sequence := functionKey(name, held, application); sequence != "" {
			return sequence
		}
		name = namedCharacter(name)
	}
	key := characterKey(name, held)
	if key != "" && held&alt != 0 {
		return "\x1b" + key
	}
	return key
}

func cutModifiers(name string) (key string, held int) {
	for {
		modifier, rest, _ := strings.Cut(name, "+")
		switch strings.ToLower(modifier) {
		case "shift":
			held |= shift
		case "alt", "meta", "option":
			held |= alt
		case "ctrl", "control":
			held |= ctrl
		default:
			return name, held
		}
		name = rest
	}
}

func namedCharacter(name string) string {
	switch name {
	case "enter", "return":
		return "\r"
	case "tab":
		return "\t"
	case "space":
		return " "
	case "backspace":
		return "\x7f"
	case "escape", "esc":
		return "\x1b"
	}
	return ""
}

func characterKey(character string, held int) string {
	r, size := utf8.DecodeRuneInString(character)
	switch upper := unicode.ToUpper(r); {
	case r == utf8.RuneError && size <= 1:
		return ""
	case r == '\t' && held&shift != 0:
		return "\x1b[Z"
	case held&ctrl == 0 && held&shift != 0:
		// What shift does to any other character depends on the keyboard.
		if !unicode.IsLetter(r) && r > ' ' && r != '\x7f' {
			return ""
		}
		return string(upper)
	case held&ctrl == 0, r < ' ':
		return character
	case r < utf8.RuneSelf && upper >= '@' && upper <= '_', r == ' ':
		return string(upper & 0x1f)
	case r == '/', r == '-':
		return "\x1f"
	case r == '?':
		return "\x7f"
	case r == '\x7f':
		return "\b"
	}
	return ""
}

// functionKey encodes the keys that send a sequence.
func functionKey(name string, held int, application bool) string {
	for _, key := range [...]struct {
		name   string
		number int
		final  byte
	}{
		{"up", 1, 'A'}, {"down", 1, 'B'}, {"right", 1, 'C'}, {"left", 1, 'D'}, {"end", 1, 'F'}, {"home", 1, 'H'},
		{"insert", 2, '~'}, {"delete", 3, '~'}, {"del", 3, '~'},
		{"pageup", 5, '~'}, {"pgup", 5, '~'}, {"pagedown", 6, '~'}, {"pgdn", 6, '~'},
		{"f1", 1, 'P'}, {"f2", 1, 'Q'}, {"f3", 1, 'R'}, {"f4", 1, 'S'}, {"f5", 15, '~'}, {"f6", 17, '~'},
		{"f7", 18, '~'}, {"f8", 19, '~'}, {"f9", 20, '~'}, {"f10", 21, '~'}, {"f11", 23, '~'}, {"f12", 24, '~'},
	} {
		switch {
		case key.name != name:
		case held != 0:
			return csi(key.final, key.number, held+1)
		case key.final == '~':
			return csi(key.final, key.number)
		case application || key.final >= 'P':
			return "\x1bO" + string(key.final)
		default:
			return csi(key.final)
		}
	}
	return ""
}
