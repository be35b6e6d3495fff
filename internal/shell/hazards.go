package shell

import (
	"iter"
	"slices"
	"strings"
)

// hazards are the ways in which a command may get past the EXIT trap that saves
// its state. The guard against each can be seen from inside bash, so a command
// gets only those that its words call for. A hazard that goes unseen costs that
// command's changes, and its result says so.
type hazards struct {
	// traps says that it may set an EXIT trap of its own.
	traps bool
	// bypass says that it may do so past our trap function, or stop executing.
	bypass bool
	// verbose says that bash may print what it reads, the text of traps included.
	verbose bool
}

func findHazards(r reach, state items) hazards {
	s := search{hazards: hazards{traps: r.cut, verbose: state[key{setOption, "verbose"}].code != ""}}
	for i, text := range r.texts {
		s.scan(text, i == 0)
	}
	// In POSIX mode the builtin comes before a function of its name.
	posix := s.posix || state[key{setOption, "posix"}].code != ""
	s.bypass = s.bypass || s.traps && (posix || state[key{function, "trap"}].code != "")
	return s.hazards
}

type search struct {
	hazards
	posix bool
}

func (s *search) scan(code string, isCommand bool) {
	for prefixed, words := range commandsIn(code) {
		has := func(word string) bool { return slices.Contains(words[1:], word) }
		switch name := words[0]; name {
		case "trap":
			s.traps = true
			s.bypass = s.bypass || prefixed || len(words) == 1 && strings.Contains(code, "trap()")
		case "source", ".", "eval":
			s.traps = true
		case "unset", "enable":
			s.bypass = s.bypass || has("trap")
		case "set", "shopt":
			s.posix = s.posix || has("posix")
			s.bypass = s.bypass || has("noexec") || name == "set" && hasFlag(words, "n")
			s.verbose = s.verbose || has("verbose") || name == "set" && hasFlag(words, "v")
		default:
			s.traps = s.traps || isCommand && name[0] == '$'
		}
	}
	if s.traps {
		s.posix = s.posix || strings.Contains(code, "POSIXLY_CORRECT")
		s.bypass = s.bypass || strings.Contains(code, " RETURN") || strings.Contains(code, " DEBUG")
	}
}

func hasFlag(words []string, flag string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return word[0] == '-' && strings.Contains(word, flag) })
}

// commandsIn yields the words of whatever looks like a simple command, and whether
// builtin or command came before. It knows no quoting, so it finds too many.
func commandsIn(code string) iter.Seq2[bool, []string] {
	return func(yield func(bool, []string) bool) {
		var words []string
		for command := range strings.FieldsFuncSeq(code, isSeparator) {
			words = words[:0]
			prefixed := false
			for word := range strings.FieldsSeq(command) {
				switch word = strings.Trim(word, `\'"`); {
				case word == "":
				case len(words) > 0:
					words = append(words, word)
				case word == "builtin" || word == "command":
					prefixed = true
				case !isKeyword(word) && !strings.ContainsAny(word, "=<>"):
					words = append(words, word)
				}
			}
			if len(words) > 0 && !yield(prefixed, words) {
				return
			}
		}
	}
}

func isSeparator(c rune) bool {
	switch c {
	case ';', '&', '|', '(', ')', '{', '}', '`', '\n':
		return true
	}
	return false
}

func isKeyword(word string) bool {
	switch word {
	case "!", "if", "then", "elif", "else", "while", "until", "do", "time":
		return true
	}
	return false
}

// exportedByName lists the variables that the command's text exports with the value
// that they have. They were meant to last, even if this job already had that value.
func exportedByName(command string, end items) items {
	exported := items{}
	if !strings.Contains(command, "export") {
		return exported
	}
	for _, words := range commandsIn(command) {
		if words[0] != "export" {
			continue
		}
		for _, word := range words[1:] {
			name, value, assigns := strings.Cut(word, "=")
			if it := end[key{variable, name}]; assigns && it.exported && it.value == strings.Trim(value, `'"`) {
				exported[key{variable, name}] = it
			}
		}
	}
	return exported
}
