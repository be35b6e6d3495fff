package shell

import (
	"slices"
	"strings"
)

// namedBytes bounds the functions that are followed by name from a command.
const namedBytes = 16 << 10

// reach is what a command can see of the state's functions. Reading and printing
// nvm's takes bash five times as long as a short command, and most commands use none.
type reach struct {
	// named has the functions whose names occur in the command, or in one of these.
	named map[key]bool
	// texts are the command, and the code of the functions and aliases that it names.
	texts []string
	// all says that it may also get at others, or run code that texts lacks. When in doubt it does.
	all bool
	// cut says that texts has only some.
	cut bool
}

func findReach(command string, state items) reach {
	r := reach{named: map[key]bool{}, texts: []string{command}}
	r.all = state[key{function, "command_not_found_handle"}].code != ""
	for i, size := 0, 0; i < len(r.texts); i++ {
		r.all = r.all || strings.Contains(r.texts[i], "`") // its output may be a command's name
		for segment := range strings.FieldsFuncSeq(r.texts[i], isSeparator) {
			words := strings.Fields(segment)
			r.all = r.all || !isLiteral(words)
			for _, word := range words {
				for _, k := range [...]key{{function, word}, {alias, word}} {
					it := state[k]
					if it.code == "" || r.named[k] {
						continue
					}
					if size += len(it.code); size > namedBytes {
						r.all, r.cut = true, true
						return r
					}
					if k.kind == alias {
						r.all, it.code = true, it.value
					}
					r.named[k], r.texts = true, append(r.texts, it.code)
				}
			}
		}
	}
	return r
}

// withImported adds the functions that bash takes from its environment, which may call the state's.
func withImported(state items, inherited []string, given map[string]*string) items {
	imported := items{}
	add := func(variable, value string) {
		if name, ok := strings.CutPrefix(variable, "BASH_FUNC_"); ok {
			imported[key{function, strings.TrimSuffix(name, "%%")}] = item{code: value}
		}
	}
	for _, entry := range inherited {
		variable, value, _ := strings.Cut(entry, "=")
		add(variable, value)
	}
	for variable, value := range given {
		if value != nil {
			add(variable, *value)
		}
	}
	if len(imported) == 0 {
		return state
	}
	return imported.with(state)
}

// isLiteral says that these words, if they are a simple command, run what they spell,
// and that it is no builtin which takes code or looks at functions. Every command starts
// after a separator, so splitting with no regard to quotes misses none.
func isLiteral(words []string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:"
	for i, word := range words {
		if name, value, assigns := strings.Cut(word, "="); isKeyword(word) || assigns && isName(name) && !strings.ContainsAny(value, `'"\$<>`) {
			continue
		}
		switch word {
		case "[", "[[":
			return true
		case "set":
			return len(words) > i+1 && strings.ContainsAny(words[i+1][:1], "-+")
		case "export", "readonly", "local":
			return !hasFlag(words, "f") && !hasFlag(words, "F") && !slices.ContainsFunc(words, func(w string) bool { return w[0] == '$' })
		case ".", "source", "eval", "trap", "command", "builtin", "declare", "typeset", "type", "unset", "compgen", "hash",
			"alias", "mapfile", "readarray", "fc", "jobs", "coproc", "function", "enable":
			return false
		}
		// Two dots may be those of a brace expansion.
		return consistsOf(word, plain) && word[0] != '-' && (!strings.Contains(word, "..") || strings.Contains(word, "/"))
	}
	return true
}

// narrow leaves out the functions that nothing in the job can see.
func (r reach) narrow(state items) items {
	if r.all || !state.has(function) {
		return state
	}
	narrowed := items{}
	for key, it := range state {
		if key.kind != function || r.named[key] || it.exported || it.code == "" {
			narrowed[key] = it
		}
	}
	return narrowed
}
