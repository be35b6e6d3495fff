package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/hostpath"
	"github.com/pinfold-dev/pinfold/platform"
)

// newCommand turns a checked spec into what the mechanism takes.
func newCommand(s *api.Spec, call *Call, called time.Time) *platform.Command {
	host, original := call.Host, call.Host
	original.Env = call.OriginalEnv
	c := &platform.Command{
		Argv: slices.Clone(s.Argv), Program: s.Program, Script: s.Command, Shell: s.Shell,
		Env:         layOver(host.Env, s.Env, host.Absolute(s.Cwd)),
		Dir:         cmp.Or(hostpath.Resolve(host.Dir, s.Cwd), host.Dir),
		OpenDir:     s.OpenCwd,
		Descriptors: descriptors(s),
		Files:       s.Files,
		Deadline:    deadline(called, *s.Timeout),
		Grace:       *s.Grace,
		UntilEOF:    s.Until == api.UntilEOF,
		KeeperPath:  keeperPath(s, original),
		HostThread:  host.Thread,
		Limits: platform.Limits{
			MemoryBytes: orZero(*s.MaxMemoryBytes), CPUTime: orZero(normalTimeout(*s.MaxCPUTime)),
			Processes: orZero(*s.MaxProcesses), FileBytes: orZero(*s.MaxFileBytes),
		},
	}
	switch s.OnLeftovers {
	case api.Keep:
		c.Spare = platform.Kept
	case api.Release:
		c.Spare = platform.Released
	}
	if hasTerminal(s) {
		c.Terminal = &platform.Size{Cols: s.Pty.Cols, Rows: s.Pty.Rows}
	}
	if c.Argv == nil && c.Shell == "" {
		if bash := FindBash(original.Env); bash != "" {
			// Without --norc, Debian's bash reads .bashrc when it finds itself under ssh.
			c.Argv, c.Script = []string{bash, "--norc", "-c", c.Script}, ""
			if s.Command[0] == '-' || s.Command[0] == '+' {
				c.Argv = slices.Insert(c.Argv, 3, "--")
			}
		}
	}
	return c
}

func keeperPath(s *api.Spec, host Host) string {
	if s.KeeperPath != "" {
		return host.Absolute(s.KeeperPath)
	}
	return host.KeeperPath()
}

func orZero[T ~int64](limit T) T {
	if int64(limit) == api.NoLimit {
		return 0
	}
	return limit
}

func deadline(from time.Time, timeout time.Duration) time.Time {
	if timeout == api.NoTimeout {
		return time.Time{}
	}
	return from.Add(timeout)
}

func descriptors(s *api.Spec) []platform.Mode {
	modes := []platform.Mode{stdioMode(s.Stdin, platform.InputPipe), outputMode(s, 1), outputMode(s, 2)}
	if s.Input != nil || hasTerminal(s) {
		modes[0] = platform.InputPipe
	}
	set := func(fd int, mode platform.Mode) {
		for len(modes) <= fd {
			modes = append(modes, platform.Closed)
		}
		modes[fd] = mode
	}
	for fd, direction := range s.ExtraPipes {
		if set(fd, platform.OutputPipe); direction == api.ToCommand {
			set(fd, platform.InputPipe)
		}
	}
	for fd := range s.Files {
		set(fd, platform.File)
	}
	return modes
}

// outputMode takes 1 or 2.
func outputMode(s *api.Spec, fd int) platform.Mode {
	switch {
	case s.Files[fd] != nil:
		return platform.File
	case fd == 1:
		return stdioMode(s.Stdout, platform.OutputPipe)
	case *s.Merge || hasTerminal(s):
		return platform.AsStdout
	}
	return stdioMode(s.Stderr, platform.OutputPipe)
}

func stdioMode(stdio api.Stdio, pipe platform.Mode) platform.Mode {
	switch stdio {
	case api.Pipe:
		return pipe
	case api.Inherit:
		return platform.Inherit
	}
	return platform.Null
}
