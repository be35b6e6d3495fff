package shell

import "strings"

// addVariables reads what declare -p prints. The two variables that the dump
// itself changes count only in the early field.
func (r *record) addVariables(text string, early bool) error {
	for text != "" {
		declared, rest, err := parseDeclaration(text)
		if err != nil {
			return err
		}
		text = rest
		if !declared.lasts() || early != (declared.name == "LC_ALL" || declared.name == "POSIXLY_CORRECT") {
			continue
		}
		if err := r.add(key{variable, declared.name}, declared.item()); err != nil {
			return err
		}
	}
	return nil
}

type declaration struct {
	name, flags string
	hasValue    bool
	// value is a scalar's text, or the code that assigns an array's elements.
	value string
}

func (d declaration) is(flags string) bool { return strings.ContainsAny(d.flags, flags) }

func parseDeclaration(text string) (d declaration, rest string, err error) {
	text, isDeclaration := strings.CutPrefix(text, "declare -")
	d.flags, text, _ = strings.Cut(text, " ")
	end := strings.IndexAny(text, "=\n")
	if !isDeclaration || end < 0 || !consistsOf(d.flags, "-aAcilnrtux") {
		return d, "", errMalformed
	}
	// The trace attribute means nothing on a variable, and save.bash uses it as a mark.
	d.flags = strings.ReplaceAll(strings.ReplaceAll(d.flags, "-", ""), "t", "")
	d.name, d.hasValue, text = text[:end], text[end] == '=', text[end+1:]
	switch {
	case !d.hasValue:
		return d, text, nil
	case d.is("aA") && strings.HasPrefix(text, "("):
		d.value, text, err = d.elements(text)
	default:
		// Before 4.4, bash puts quotes around a whole array.
		if d.value, text, err = unquote(text, "\n"); err == nil && d.is("aA") {
			d.value, _, err = d.elements(d.value)
		}
	}
	return d, strings.TrimPrefix(text, "\n"), err
}

// elements assigns them one by one, since bash expands a compound assignment twice.
func (d declaration) elements(text string) (code, rest string, err error) {
	var out strings.Builder
	out.WriteString(d.name + "=()")
	for text = strings.TrimPrefix(text, "("); ; {
		if text = strings.TrimPrefix(text, " "); strings.HasPrefix(text, ")") {
			return out.String(), text[1:], nil
		}
		var index, value string
		if index, text, err = unquote(strings.TrimPrefix(text, "["), "]"); err != nil || !strings.HasPrefix(text, "]=") {
			return "", "", errMalformed
		}
		if value, text, err = unquote(text[len("]="):], " )"); err != nil {
			return "", "", err
		}
		if d.is("A") && !d.is("a") {
			index = quote(index)
		} else if !consistsOf(index, "0123456789") { // any other would be evaluated
			return "", "", errMalformed
		}
		if out.WriteString("\n" + d.name + "[" + index + "]=" + quote(value)); out.Len() > maxStateBytes {
			return "", "", errTooLarge
		}
	}
}

// lasts leaves out what bash keeps for itself, and what describes one process.
func (d declaration) lasts() bool {
	switch d.name {
	case "_", "BASH", "BASHOPTS", "BASHPID", "BASH_ALIASES", "BASH_ARGC", "BASH_ARGV", "BASH_ARGV0", "BASH_CMDS", "BASH_COMMAND",
		"BASH_EXECUTION_STRING", "BASH_LINENO", "BASH_MONOSECONDS", "BASH_REMATCH", "BASH_SOURCE", "BASH_SUBSHELL", "BASH_TRAPSIG",
		"BASH_VERSINFO", "BASH_VERSION", "BASH_XTRACEFD", "COMP_WORDBREAKS", "DIRSTACK", "EPOCHREALTIME", "EPOCHSECONDS", "EUID", "FUNCNAME",
		"GROUPS", "HISTCMD", "LINENO", "PIPESTATUS", "PPID", "PWD", "RANDOM", "SECONDS", "SHELLOPTS", "SRANDOM", "UID":
		return false
	case "LINES", "COLUMNS": // bash sets them on a terminal
		return d.is("x")
	case "POSIXLY_CORRECT":
		return d.value != machinery
	}
	return isName(d.name) && !strings.HasPrefix(d.name, machinery) && (d.hasValue || d.flags != "")
}

// item gives the attributes after the value, since an integer's would be evaluated.
func (d declaration) item() item {
	const declare = `\builtin declare -`
	var it item
	switch {
	case d.is("aA"):
		kind := "A"
		if d.is("a") {
			kind = "a"
		}
		it.code = declare + kind + " " + d.name + "\n" + d.value
	case d.hasValue:
		it.code = d.name + "=" + quote(d.value)
		if it.exported = d.is("x"); it.exported {
			it.value = d.value
		}
	}
	if d.flags != "" {
		it.code += "\n" + declare + d.flags + " " + d.name
	}
	return it
}

// exportedVariable is the item of an entry in the environment.
func exportedVariable(name, value string) item {
	return declaration{name: name, flags: "x", hasValue: true, value: value}.item()
}
