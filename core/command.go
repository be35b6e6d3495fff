package core

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pinfold-dev/pinfold/internal/hostpath"
	"github.com/pinfold-dev/pinfold/platform"
)

// command turns a checked spec into what the mechanism takes.
func (s *Spec) command(called time.Time) *platform.Command {
	hostEnv := s.Host.environment()
	return &platform.Command{
		Argv:        slices.Clone(s.Argv),
		Program:     s.Program,
		Script:      s.Command,
		Shell:       s.Shell,
		Env:         s.environment(hostEnv),
		Dir:         cmp.Or(hostpath.Resolve(s.Host.Dir, s.Cwd), s.Host.Dir),
		OpenDir:     s.OpenCwd,
		Descriptors: s.descriptors(),
		Deadline:    deadline(called, *s.Timeout),
		Grace:       *s.Grace,
		UntilEOF:    s.Until == UntilEOF,
		Spare:       spares[s.OnLeftovers],
		KeeperPath:  s.Host.keeperPath(s.KeeperPath, hostEnv),
		Host:        s.Host.Remote,
		HostThread:  s.Host.Thread,
	}
}

var (
	spares      = map[LeftoverPolicy]Cleanup{Keep: Kept, Release: Released}
	inputModes  = map[Stdio]platform.Mode{Pipe: platform.InputPipe, Null: platform.Null, Inherit: platform.Inherit}
	outputModes = map[Stdio]platform.Mode{Pipe: platform.OutputPipe, Null: platform.Null, Inherit: platform.Inherit}
)

func deadline(from time.Time, timeout time.Duration) time.Time {
	if timeout == NoTimeout {
		return time.Time{}
	}
	return from.Add(timeout)
}

func (s *Spec) descriptors() []platform.Mode {
	modes := []platform.Mode{inputModes[s.Stdin], outputModes[s.Stdout], outputModes[s.Stderr]}
	if s.Input != nil {
		modes[0] = platform.InputPipe
	}
	if *s.Merge {
		modes[2] = platform.AsStdout
	}
	for fd, direction := range s.ExtraPipes {
		for len(modes) <= fd {
			modes = append(modes, platform.Closed)
		}
		if modes[fd] = platform.OutputPipe; direction == ToCommand {
			modes[fd] = platform.InputPipe
		}
	}
	return modes
}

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
	return appendVariables(env, s.Env)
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

// keeperPath prefers the path given, and then the one in the host's environment.
func (h Host) keeperPath(path string, hostEnv []string) string {
	for i := 0; path == "" && i < len(hostEnv); i++ {
		if value, ok := strings.CutPrefix(hostEnv[i], "PINFOLD_KEEPER="); ok {
			path = value
		}
	}
	return cmp.Or(h.absolute(path), h.Keeper)
}

// Narrow returns the host with only the variables that pass, and with the same keeper.
func (h Host) Narrow(passes func(name string) bool) Host {
	all := h.environment()
	h.Keeper = h.keeperPath("", all)
	h.Env = []string{}
	for _, entry := range all {
		if name, _, _ := strings.Cut(entry, "="); passes(name) {
			h.Env = append(h.Env, entry)
		}
	}
	return h
}

func (h Host) environment() []string {
	if h.Env == nil {
		return os.Environ()
	}
	return h.Env
}

// absolute resolves a path that is used later, perhaps after a chdir.
func (h Host) absolute(path string) string {
	if path != "" && h.Dir == "" && !filepath.IsAbs(path) {
		h.Dir, _ = os.Getwd() // without one, using the path gives the error
	}
	return hostpath.Resolve(h.Dir, path)
}
