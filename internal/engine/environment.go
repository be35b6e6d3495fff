package engine

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/unattended"
	"github.com/pinfold-dev/pinfold/platform"
)

// inheritedEnv is what Spec.Env is laid over: the host's environment as the
// options correct it, with the variables of the job's terminal and sandbox.
func inheritedEnv(spec *api.Spec, hostEnv []string, sandbox *platform.Sandbox) []string {
	env, onTerminal := hostEnv, hasTerminal(spec)
	if !*spec.InheritEnv {
		env = []string{}
	} else if *spec.Unattended {
		env = unattended.Correct(env, unattended.Job{OnTerminal: onTerminal, KillsLeftovers: spec.OnLeftovers == api.Kill, Overrides: spec.Env})
	}
	own := map[string]*string{}
	if onTerminal {
		// A program believes these two over the terminal itself.
		own["TERM"], own["COLUMNS"], own["LINES"] = new("xterm-256color"), nil, nil
	}
	if sandbox != nil {
		for _, entry := range sandbox.Env() {
			name, value, _ := strings.Cut(entry, "=")
			own[name] = &value
		}
	}
	return layOver(env, own, "")
}

// layOver sets and unsets variables. An inherited PWD becomes dir, if that is given.
func layOver(below []string, variables map[string]*string, dir string) []string {
	if len(variables) == 0 && dir == "" {
		return below
	}
	env := make([]string, 0, len(below)+len(variables))
	replaced := replacedKeys(below, variables)
	for _, entry := range below {
		switch name, _, _ := strings.Cut(entry, "="); {
		case replaced[platform.EnvKey(name)]:
		case name == "PWD" && dir != "":
			// make and its like believe it without looking.
			env = append(env, "PWD="+filepath.Clean(dir))
		default:
			env = append(env, entry)
		}
	}
	return appendVariables(env, oneSpellingEach(variables, below))
}

// overlay merges a job's variables with its Runner's.
func overlay(below, above map[string]*string) map[string]*string {
	if len(below) == 0 {
		return above
	}
	replaced := make(map[string]bool, len(above))
	for name := range above {
		replaced[platform.EnvKey(name)] = true
	}
	merged := maps.Clone(below)
	maps.DeleteFunc(merged, func(name string, _ *string) bool { return replaced[platform.EnvKey(name)] })
	maps.Copy(merged, above)
	return merged
}

// replacedKeys says which of the host's variables are among the others. It
// indexes the host's, which are few however many are added.
func replacedKeys(hostEnv []string, others map[string]*string) map[string]bool {
	replaced := make(map[string]bool, len(hostEnv))
	for _, entry := range hostEnv {
		name, _, _ := strings.Cut(entry, "=")
		replaced[platform.EnvKey(name)] = false
	}
	for name := range others {
		key := platform.EnvKey(name)
		if _, inherited := replaced[key]; inherited {
			replaced[key] = true
		}
	}
	return replaced
}

// oneSpellingEach settles names that differ only in case, where that makes them
// one. A caller who copies the host's Path and adds a PATH means the latter.
func oneSpellingEach(variables map[string]*string, hostEnv []string) map[string]*string {
	if platform.EnvKey("a") != platform.EnvKey("A") {
		return variables
	}
	copied := func(name string) bool {
		return variables[name] != nil && slices.Contains(hostEnv, name+"="+*variables[name])
	}
	spellings := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if earlier, ok := spellings[platform.EnvKey(name)]; !ok || copied(earlier) {
			spellings[platform.EnvKey(name)] = name
		}
	}
	settled := make(map[string]*string, len(spellings))
	for _, name := range spellings {
		settled[name] = variables[name]
	}
	return settled
}

// appendVariables adds those that have a value, sorted, and in one allocation.
func appendVariables(env []string, variables map[string]*string) []string {
	size := 0
	for name, value := range variables {
		if value != nil {
			size += len(name) + len("=") + len(*value)
		}
	}
	var all strings.Builder
	all.Grow(size)
	first := len(env)
	for name, value := range variables {
		if value != nil {
			start := all.Len()
			all.WriteString(name)
			all.WriteByte('=')
			all.WriteString(*value)
			env = append(env, all.String()[start:])
		}
	}
	slices.Sort(env[first:])
	return env
}
