package core

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinfold-dev/pinfold/platform"
)

func (s *Spec) environment(hostEnv []string) []string {
	if *s.InheritEnv && len(s.Env) == 0 && s.Cwd == "" {
		return hostEnv
	}
	env := make([]string, 0, len(hostEnv)+len(s.Env))
	if *s.InheritEnv {
		replaced := replacedKeys(hostEnv, s.Env)
		for _, entry := range hostEnv {
			switch name, _, _ := strings.Cut(entry, "="); {
			case replaced[platform.EnvKey(name)]:
			case name == "PWD" && s.Cwd != "":
				// make and its like believe it without looking.
				env = append(env, "PWD="+filepath.Clean(s.Host.absolute(s.Cwd)))
			default:
				env = append(env, entry)
			}
		}
	}
	return appendVariables(env, oneSpellingEach(s.Env, hostEnv))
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
