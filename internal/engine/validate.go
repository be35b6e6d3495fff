package engine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/option"
	"github.com/pinfold-dev/pinfold/internal/output/text"
	"github.com/pinfold-dev/pinfold/platform"
)

const (
	// MaxDescriptor keeps a job's pipes within one message to its keeper.
	MaxDescriptor = 63
	// MaxTerminal bounds cols and rows.
	MaxTerminal = 1000
)

func checkCommand(s *api.Spec) error {
	switch {
	case s.Command != "" && s.Argv != nil:
		return option.Bad("command", "and argv can't both be given")
	case s.Command == "" && len(s.Argv) == 0:
		return option.Bad("command", "is empty")
	case s.Argv != nil && s.Argv[0] == "":
		return option.Bad("command", "has an empty name for its program")
	case s.Argv == nil && s.Program != "":
		return option.Bad("program", "needs an argv")
	case strings.Contains(s.Program, "\x00"):
		return option.Bad("program", "has a NUL character")
	case *s.Require == platform.ContainsTree && platform.Containment != platform.ContainsTree:
		return fmt.Errorf("%w: require is tree, but this system's containment is %s", api.ErrUnsupported, platform.Containment)
	}
	for i, arg := range s.Argv {
		if strings.Contains(arg, "\x00") {
			return option.Bad("command", "has a NUL character in argument %d", i)
		}
	}
	for _, fd := range s.Live {
		// Merged stderr arrives as stdout, and an output that is no pipe is empty.
		if fd != 1 && fd != 2 && s.ExtraPipes[fd] != api.FromCommand {
			return option.Bad("live", "names descriptor %d, which is no output", fd)
		}
	}
	return nil
}

// checkOptions takes a complete spec.
func checkOptions(s *api.Spec) error {
	_, unknownEncoding := textEncoding(s)
	return cmp.Or(option.OfSpec().Check(s), checkEnv(s.Env), checkDescriptors(s), unknownEncoding, checkTerminal(s), checkCombinations(s))
}

func textEncoding(s *api.Spec) (text.Encoding, error) {
	if s.Encoding == rawEncoding {
		return text.Encoding{}, nil
	}
	encoding, err := text.Lookup(s.Encoding)
	if err != nil {
		return encoding, option.Bad("encoding", "%q is unknown", s.Encoding)
	}
	return encoding, nil
}

// checkCombinations refuses the options that would silently do nothing, or harm.
func checkCombinations(s *api.Spec) error {
	stdout, stderr := outputMode(s, 1), outputMode(s, 2)
	unseen := func(mode platform.Mode) bool { return mode == platform.Inherit || mode == platform.File }
	switch {
	case s.Input != nil && (s.Stdin == api.Inherit || s.Files[0] != nil):
		return option.Bad("input", "can't be fed to an inherited stdin, or to a file")
	case *s.Merge && s.Files[2] != nil:
		return option.Bad("merge", "sends stderr to stdout, so stderr can't be a file")
	case *s.Merge && s.Stderr != api.Pipe && s.Stderr != s.Stdout:
		return option.Bad("merge", "sends stderr to stdout, so stderr can't be %q", s.Stderr)
	case *s.Clean && s.Encoding == rawEncoding:
		return option.Bad("clean", "needs text, but the encoding is bytes")
	case *s.IdleTimeout != api.NoTimeout && (unseen(stdout) || unseen(stderr) || stdout != platform.OutputPipe && stderr != platform.OutputPipe):
		return option.Bad("idle_timeout", "needs to see the output, so it must go to pipes")
	}
	return nil
}

func checkTerminal(s *api.Spec) error {
	switch {
	case !hasTerminal(s):
		return nil
	case s.Stdin == api.Inherit || s.Stdout != api.Pipe || s.Stderr != api.Pipe || s.Files[0] != nil || s.Files[1] != nil || s.Files[2] != nil:
		return option.Bad("pty", "is the command's stdin, stdout and stderr, so those can't be given too")
	}
	return CheckSize("pty", s.Pty.Cols, s.Pty.Rows)
}

// CheckSize takes a terminal's.
func CheckSize(name string, cols, rows int) error {
	if min(cols, rows) < 1 || max(cols, rows) > MaxTerminal {
		return option.Bad(name, "must have 1 to %d cols and rows, not %d by %d", MaxTerminal, cols, rows)
	}
	return nil
}

func checkEnv(env map[string]*string) error {
	for name, value := range env {
		switch {
		case name == "" || strings.ContainsAny(name, "=\x00"):
			return option.Bad("env", "has the name %q, but a name can't be empty or hold = or NUL", name)
		case value != nil && strings.Contains(*value, "\x00"):
			return option.Bad("env", "has a NUL character in the value of %q", name)
		}
	}
	return nil
}

func checkDescriptors(s *api.Spec) error {
	for fd, direction := range s.ExtraPipes {
		switch {
		case fd < 3 || fd > MaxDescriptor:
			return option.Bad("extra_pipes", "takes descriptors 3 to %d, not %d", MaxDescriptor, fd)
		case direction != api.ToCommand && direction != api.FromCommand:
			return option.Bad("extra_pipes", "must be one of input, output, not %q", direction)
		}
	}
	for fd, file := range s.Files {
		switch {
		case fd < 0 || fd > MaxDescriptor:
			return option.Bad("files", "takes descriptors 0 to %d, not %d", MaxDescriptor, fd)
		case file == nil:
			return option.Bad("files", "has no file for descriptor %d", fd)
		}
	}
	return nil
}
