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
