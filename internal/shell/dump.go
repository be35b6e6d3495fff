package shell

import (
	"slices"
	"strings"
)

// The kinds of record, by their first field.
const (
	baseRecord = "B" // bash as it started, before the state was restored
	endRecord  = "E" // bash as the command left it
)

// machinery starts the names of our own variables and functions.
const machinery = "__pinfold"

// record is the state of one bash at one moment.
type record struct {
	items items
	dir   string
	// unsettled names the variables whose global value the record may not show.
	unsettled []string
}

// report is all that a command's bash has told us. It comes from the command's
// own process, so none of it is trusted.
type report struct {
	// base and end are nil unless they came whole. Of several ends the last counts.
	base, end *record
	// unrestored names the functions that bash could not read back. An empty
	// name stands for an unknown number of them.
	unrestored []string
}

func parseReport(text string) (r report, err error) {
	var open, base, end []string
	for field := range strings.SplitSeq(text, "\x00") {
		switch {
		case field == "":
		case field == baseRecord || field == endRecord:
			open = []string{field}
		case field[0] == '!' && len(r.unrestored) < 10:
			r.unrestored = append(r.unrestored, field[1:])
		case open == nil:
		case field[0] != '.' && len(open) < maxFields:
			open = append(open, field)
		case field[0] != '.':
			return r, errMalformed
		case open[0] == endRecord:
			end, open = open, nil
		case base == nil:
			base, open = open, nil
		}
	}
	if base != nil {
		r.base, err = parseRecord(base[1:])
	}
	if end != nil && r.base != nil {
		r.end, err = parseRecord(end[1:])
	}
	return r, err
}

// maxFields and maxItems keep a forged report from taking many times its size in memory.
const maxFields, maxItems = 1 << 16, 1 << 18

func parseRecord(fields []string) (*record, error) {
	r := &record{items: make(items, 128)}
	var stack []string
	for _, field := range fields {
		var err error
		switch tag, text := field[0], field[1:]; tag {
		case 'o':
			err = r.addOptions(setOption, text)
		case 's':
			err = r.addOptions(shoptOption, text)
		case 'v', 'w':
			err = r.addVariables(text, tag == 'w')
		case 'f':
			err = r.addFunctions(text)
		case 'a':
			err = r.addAliases(text)
		case 'u':
			if text = strings.TrimSpace(text); !consistsOf(text, "01234567") {
				return nil, errMalformed
			}
			r.items[key{setting, "umask"}] = item{code: `\builtin umask ` + text}
		case 'k':
			stack = append(stack, `\builtin pushd -n -- `+quote(text))
		case 'l':
			r.unsettled = append(r.unsettled, text)
		case 'd':
			r.dir = strings.TrimSuffix(text, "\n")
		}
		if err != nil {
			return nil, err
		}
	}
	if len(stack) > 1 { // its top is the directory itself
		slices.Reverse(stack)
		r.items[key{setting, "dirs"}] = item{code: "{ " + strings.Join(stack[:len(stack)-1], ";") + "; } >/dev/null"}
	}
	return r, nil
}

func (r *record) add(k key, it item) error {
	if r.items[k] = it; len(r.items) > maxItems {
		return errMalformed
	}
	return nil
}

// addOptions takes a list with colons, or what shopt -s prints.
func (r *record) addOptions(kind kind, text string) error {
	for name := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ':' || c <= ' ' }) {
		switch name {
		case "on", "errexit", "nounset", "xtrace", "noexec", "onecmd", "login_shell", "restricted_shell":
			continue
		}
		if !isName(strings.ReplaceAll(name, "-", "_")) || name[0] == '-' {
			return errMalformed
		}
		if err := r.add(key{kind, name}, item{code: name}); err != nil {
			return err
		}
	}
	return nil
}

func (r *record) addAliases(text string) (err error) {
	for text != "" && err == nil {
		var name, value string
		text = strings.TrimPrefix(strings.TrimPrefix(text, "alias "), "-- ")
		name, text, _ = strings.Cut(text, "=")
		if value, text, err = unquote(text, "\n"); err == nil {
			text = strings.TrimPrefix(text, "\n")
			err = r.add(key{alias, name}, item{code: `\builtin alias -- ` + quote(name+"="+value), value: value})
		}
	}
	return err
}

// addFunctions splits what declare -f prints, in the order of the names. Only a
// here-document with such output in it can mislead, and bash then rejects that piece.
func (r *record) addFunctions(text string) error {
	const header = " () \n{ \n"
	for text != "" {
		text = strings.TrimPrefix(text, keyword)
		name, _, found := strings.Cut(text, header)
		if !found || name == "" || strings.Contains(name, "\n") {
			return errMalformed
		}
		end := len(text)
		for from := len(name) + len(header); ; from += len(header) {
			at := strings.Index(text[from:], header)
			if at < 0 {
				break
			}
			from += at
			start := strings.LastIndexByte(text[:from], '\n') + 1
			if next := strings.TrimPrefix(text[start:from], keyword); next > name && !strings.ContainsAny(next, " \t") {
				end = start
				break
			}
		}
		if err := r.addFunction(name, text[:end]); err != nil {
			return err
		}
		text = text[end:]
	}
	return nil
}

func (r *record) addFunction(name, text string) error {
	if name == "builtin" || strings.HasPrefix(name, machinery) || (name == "trap" || name == "exit") && strings.Contains(text, machinery) {
		return nil
	}
	it := item{code: text}
	lastLine := strings.LastIndexByte(strings.TrimSuffix(text, "\n"), '\n') + 1
	if flags, ok := strings.CutPrefix(strings.TrimSuffix(text[lastLine:], " "+name+"\n"), "declare -f"); ok && consistsOf(flags, "rtx") {
		it.code, it.marks = text[:lastLine], `\builtin declare -f`+flags+" -- "+quote(name)
		if it.exported = strings.Contains(flags, "x"); it.exported {
			it.value = "() " + strings.TrimSpace(it.code[len(name)+len(" () "):])
		}
	}
	// Such a name is only a function's after the keyword.
	if strings.Contains(name, "=") || strings.Contains(reservedWords, " "+name+" ") {
		it.code = keyword + it.code
	}
	return r.add(key{function, name}, it)
}

const keyword = "function "

const reservedWords = " ! [[ ]] { } case coproc do done elif else esac fi for function if in select then time until while "
