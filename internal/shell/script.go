package shell

import (
	"embed"
	"strings"
	"sync"
)

//go:embed bash
var sources embed.FS

// pieces has the files of the bash folder, each as one line without its comments.
var pieces = sync.OnceValue(func() map[string]string {
	pieces := map[string]string{}
	for _, name := range []string{"disarm", "dump", "save", "trap"} {
		text, _ := sources.ReadFile("bash/" + name + ".bash") // it is embedded
		var code []string
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") {
				code = append(code, line)
			}
		}
		pieces[name] = strings.Replace(strings.Join(code, " "), "@PRINT_DIRECTORY@", printDirectory, 1)
	}
	return pieces
})

// script is what a command's bash reads first: it reports how bash started, restores
// the state, and sets the trap that saves it again.
type script struct {
	command string
	state   items
	reach   reach
	hazards hazards
	// oneByOne keeps a function that bash can't read back from taking others with it.
	oneByOne bool
	carrier  *carrier
	// outlivesTerminal ignores the SIGHUP that bash's exit sends to its terminal, which would end what is to be kept.
	outlivesTerminal bool
}

// bootstrap is the argument of bash -c. It is one line, so that the command's lines
// count from 1. The command is in the variable where bash -c itself would have it.
func (s *script) bootstrap() string {
	line := `{ ` + s.carrier.load() + `;\builtin eval "${__pinfold?}";\builtin : "$0";} 2>/dev/null;\builtin eval -- "$BASH_EXECUTION_STRING"`
	if s.hazards.bypass || s.hazards.verbose {
		line += `;{ \builtin eval "$__pinfold"&&\builtin :;} &>/dev/null`
	}
	return line
}

// text defines __pinfold, which has the steps that follow the functions. So they
// run even if one of those doesn't parse.
func (s *script) text() []byte {
	var first, then code
	first.add(s.carrier.open())
	first.add(`\builtin shopt -s expand_aliases;__pinfold_set=$SHELLOPTS __pinfold_shopt=${BASHOPTS-}`)
	first.add(pieces()["dump"], s.carrier.deliver("__pinfold_dump "+baseRecord))
	first.add("BASH_EXECUTION_STRING=", quote(s.command))
	first.add(`\builtin unset -v __pinfold_set __pinfold_shopt`, s.names(variable))
	for _, key := range s.state.sorted(variable) {
		if key.name != "POSIXLY_CORRECT" {
			first.add(s.state[key].code)
		}
	}
	bulk := s.restoreFunctions(&first, &then)
	then.add(`\builtin unset -v __pinfold`)
	if s.outlivesTerminal {
		then.add(`\builtin trap "" HUP`)
	}
	s.setHooks(&then)
	s.restoreRest(&then)

	first.add("__pinfold=", quote(string(then)))
	for _, key := range bulk {
		first = append(first, s.state[key].code...)
	}
	return first
}

type code []byte

// add appends a line.
func (c *code) add(parts ...string) {
	for _, part := range parts {
		*c = append(*c, part...)
	}
	*c = append(*c, '\n')
}

// tell sends the host one field.
func (s *script) tell(field string) string {
	return s.carrier.deliver(`\builtin printf '\0%s\0' ` + quote(field))
}

// names lists the state's variables, or the functions that it has removed.
func (s *script) names(kind kind) string {
	var names strings.Builder
	for key, it := range s.state {
		if key.kind == kind && (kind == variable || it.code == "") {
			names.WriteString(" " + quote(key.name))
		}
	}
	return names.String()
}

// restoreFunctions returns those that are to be read in bulk, which takes half the
// time. Their error messages name the script's file, so those that the command names aren't.
func (s *script) restoreFunctions(first, then *code) (bulk []key) {
	keys := s.state.sorted(function)
	if len(keys) == 0 {
		return nil
	}
	// A function may have been defined under extglob, whatever the option is now.
	first.add(`\builtin shopt -s extglob;\builtin unset -f --`, s.names(function))
	then.add(`[[ $? == 0 ]]||{ `, s.tell("!"), ";}")
	for _, key := range keys {
		it := s.state[key]
		switch {
		case it.code == "":
		case s.oneByOne || s.reach.named[key]:
			then.add(`\builtin eval -- `, quote(it.code), "||{ ", s.tell("!"+key.name), ";}")
		default:
			bulk = append(bulk, key)
		}
		if it.marks != "" {
			then.add(it.marks)
		}
	}
	then.add(`\builtin shopt -u extglob`)
	return bulk
}

// restoreRest writes one compound command, which is parsed before any alias or
// option in it can take effect.
func (s *script) restoreRest(then *code) {
	then.add(`{ \builtin :`)
	then.add(s.state[key{variable, "POSIXLY_CORRECT"}].code)
	for kind := setting; kind <= alias; kind++ {
		for _, key := range s.state.sorted(kind) {
			switch present := s.state[key].code != ""; {
			case kind == setOption && present:
				then.add(`\builtin set -o `, key.name)
			case kind == setOption:
				then.add(`\builtin set +o `, key.name)
			case kind == shoptOption && present:
				then.add(`\builtin shopt -s `, key.name)
			case kind == shoptOption:
				then.add(`\builtin shopt -u `, key.name)
			default:
				then.add(s.state[key].code)
			}
		}
	}
	then.add("}")
}

func (s *script) setHooks(then *code) {
	save := pieces()["disarm"] + "\n" + strings.NewReplacer(
		"@DUMP@", pieces()["dump"],
		"@DELIVER_END@", s.carrier.deliver("__pinfold_dump "+endRecord),
	).Replace(pieces()["save"])
	setSave := `\builtin trap -- ` + quote(save) + " EXIT"
	if s.reach.all {
		then.add(setSave)
	} else {
		// For an EXIT trap, bash catches every fatal signal that has no trap just then. A caught
		// SIGTERM is lost in a child between fork and exec, and can deadlock bash beside a SIGCHLD.
		// No state is kept after a kill, so that is left to commands that may set a trap of their own.
		then.add(`\builtin trap -- '\builtin trap - TERM;\builtin kill $$' TERM;`, setSave, `;\builtin trap - TERM`)
	}
	if s.hazards == (hazards{}) {
		return
	}

	// Saving wrecks the shell, so one that has more to do saves in a subshell. $? stays.
	saveACopy := `{ (__pinfold_copy=$?;` + save + `;\builtin exit "$__pinfold_copy")&&\builtin :;} &>/dev/null`
	if s.hazards.traps && s.state[key{function, "trap"}].code == "" {
		then.add(strings.NewReplacer("@SAVE@", quote(save), "@SAVE_A_COPY@", quote(saveACopy)).Replace(pieces()["trap"]))
	}
	const mute = `[[ $- != *v* ]]||{ \builtin set +v;__pinfold_verbose=1;}`
	if s.hazards.bypass || s.hazards.verbose { // for the bootstrap's last step
		then.add(`\builtin readonly __pinfold=`, quote(`__pinfold_status=$?;`+mute+";"+saveACopy+`;(\builtin exit "$__pinfold_status")`))
	}
	if s.hazards.verbose && s.state[key{function, "exit"}].code == "" {
		then.add(`exit(){ { \builtin set -- "${@-$?}";`, mute, `;\builtin set +x;} 2>/dev/null;`, saveACopy, `;\builtin exit "$@";}`)
	} else if s.hazards.bypass {
		const isLast = `exit|exit\ *|builtin\ exit*|command\ exit*|set\ -*n*`
		then.add(`\builtin trap -- `, quote(`{ case $BASH_COMMAND in `+isLast+`) `+saveACopy+`||\builtin :;;esac;} 2>/dev/null`), " DEBUG")
		then.add(`\builtin trap -- `, quote(`{ [[ $- != *e* ]]||`+saveACopy+`||\builtin :;} 2>/dev/null`), " ERR")
	}
}
