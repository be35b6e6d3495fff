package shell

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/engine"
)

// maxDirBytes is more than any system lets a job start in.
const maxDirBytes = 1 << 16

// detaches finds a command that puts something in the background.
var detaches = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[^&|<>;])&($|[^&>])|\bsetsid\b`) })

// command is one string's way through bash.
type command struct {
	memory *memory
	from   moment
	script script
	// confined says that it has a sandbox of its own.
	confined bool
}

// prepare turns the spec into that of a bash which has the command in no argument.
func (c *command) prepare(spec *api.Spec, call *engine.Call, bash string, state items) error {
	carrier, err := newCarrier(spec)
	if err != nil {
		return err
	}
	state = withholdStartUp(spec, call.Host, state)
	reach := findReach(spec.Command, withImported(state, call.Host.Environment(), spec.Env))
	c.script = script{
		command: spec.Command, state: reach.narrow(state), reach: reach, hazards: findHazards(reach, state),
		oneByOne: c.from.oneByOne, carrier: carrier,
		outlivesTerminal: spec.Pty != nil && !spec.Pty.Off && spec.OnLeftovers != api.Kill && detaches().MatchString(spec.Command),
	}
	if err := carrier.send(spec, c.script.text()); err != nil {
		carrier.close()
		return fmt.Errorf("cannot pass on the Shell's state: %w", err)
	}
	spec.Command, spec.Shell, spec.Argv = "", "", []string{bash, "--norc", "-c", c.script.bootstrap()}
	call.Launched = carrier.launched
	// That argv, which subshells have too, would tell a reader nothing.
	telltale := "--norc -c { " + carrier.load()
	call.Rename = func(command string) string {
		if strings.Contains(command, telltale) {
			return "bash"
		}
		return command
	}
	return nil
}

// withholdStartUp takes from the environment what would steer bash before the script.
// The script then sets those that the command's children need.
func withholdStartUp(spec *api.Spec, host engine.Host, state items) items {
	unset, restored := map[string]*string{}, items{}
	for _, name := range []string{"BASH_ENV", "POSIXLY_CORRECT", "SHELLOPTS", "BASHOPTS"} {
		value, given := spec.Env[name]
		if inherited := host.Getenv(name); !given && inherited != "" {
			value = &inherited
		}
		if value == nil {
			continue
		}
		unset[name] = nil
		if _, changed := state[key{variable, name}]; !changed && !strings.HasSuffix(name, "OPTS") {
			restored[key{variable, name}] = exportedVariable(name, *value)
		}
	}
	if len(unset) == 0 {
		return state
	}
	if _, posix := restored[key{variable, "POSIXLY_CORRECT"}]; posix {
		restored[key{setOption, "posix"}] = item{code: "posix"}
		restored[key{shoptOption, "inherit_errexit"}] = item{code: "inherit_errexit"}
		restored[key{shoptOption, "shift_verbose"}] = item{code: "shift_verbose"}
	}
	setEnv(spec, unset)
	return state.with(restored)
}

func (c *command) finish(result *api.Result) {
	text := c.script.carrier.close()
	if result == nil || result.PID == 0 && result.Outcome != api.Lost {
		return
	}
	if err := c.keepState(result, text); err != nil {
		result.Notes = append(result.Notes, fmt.Sprintf(
			"the shell's state (directory, variables, functions) is as it was before this command, whose changes were not kept: %v", err))
	}
}

func (c *command) keepState(result *api.Result, text []byte) error {
	switch {
	// The file limit may have ended only bash's last child.
	case result.Outcome != api.Exited && (result.Outcome != api.FileLimit || result.ExitCode < 0):
		return errors.New("it did not run to its end")
	case len(text) > maxReportBytes:
		return errTooLarge
	}
	report, err := parseReport(string(text))
	switch {
	case errors.Is(err, errMalformed):
		return errors.New("bash's account of them can't be read")
	case err != nil:
		return err
	case report.base == nil:
		return errors.New("bash could not take the state in")
	case report.end == nil:
		return errors.New("bash was replaced by exec, or ended without handing them back")
	}
	change := c.changeIn(report)
	// A function or a PATH would be its way into the next command, which may do more.
	if c.confined && len(change.items) > 0 {
		change.items = nil
		result.Notes = append(result.Notes, "this command had a sandbox of its own, so only its directory is kept, and not its variables or functions")
	}
	if c.from.oneByOne || slices.Contains(report.unrestored, "") {
		// One command that reads them all, one by one, finds those that are unreadable.
		c.memory.setOneByOne(!c.from.oneByOne || !c.script.reach.all)
	}
	for _, name := range report.unrestored {
		if name != "" {
			result.Notes = append(result.Notes, fmt.Sprintf("bash could not read back the function %.80s, so define it again", name))
			continue
		}
		// Until it is known which, none counts as removed.
		maps.DeleteFunc(change.items, func(k key, it item) bool { return k.kind == function && it == item{} })
		result.Notes = append(result.Notes, "this command lacked some of the shell's functions, since bash could not read one back; the next has the others")
	}
	return c.memory.keep(c.from.number, change)
}

func (c *command) changeIn(r report) change {
	start := r.base.items.with(c.script.state)
	changed := change{items: start.changesTo(r.end.items), base: r.base.items}
	for key, it := range exportedByName(c.script.command, r.end.items) {
		if c.from.state[key] != it {
			changed.items[key] = it
		}
	}
	for _, name := range r.end.unsettled {
		delete(changed.items, key{variable, name})
	}
	// What was withheld from bash would be back in the next one.
	for key, it := range c.script.state {
		if _, remembered := c.from.state[key]; !remembered {
			changed.base[key] = it
		}
	}
	if dir := filepath.FromSlash(r.end.dir); r.end.dir != r.base.dir && filepath.IsAbs(dir) && len(dir) <= maxDirBytes {
		changed.dir = strings.Clone(dir)
	}
	return changed
}
