package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinfold-dev/pinfold/internal/output/text"
	"github.com/pinfold-dev/pinfold/platform"
)

// maxDescriptor keeps a job's pipes within one message to its keeper.
const maxDescriptor = 63

func (s *Spec) checkCommand() error {
	switch {
	case s.Command != "" && s.Argv != nil:
		return badOption("command", "and argv can't both be given")
	case s.Command == "" && len(s.Argv) == 0:
		return badOption("command", "is empty")
	case s.Argv != nil && s.Argv[0] == "":
		return badOption("command", "has an empty name for its program")
	case s.Argv == nil && s.Program != "":
		return badOption("program", "needs an argv")
	}
	for i, arg := range s.Argv {
		if strings.Contains(arg, "\x00") {
			return badOption("command", "has a NUL character in argument %d", i)
		}
	}
	return cmp.Or(noNUL("command", s.Command), noNUL("program", s.Program))
}

// checkOptions takes a spec that has its defaults.
func (s *Spec) checkOptions() error {
	return cmp.Or(
		noNUL("shell", s.Shell),
		noNUL("cwd", s.Cwd),
		noNUL("spill", *s.Spill),
		noNUL("keeper_path", s.KeeperPath),
		checkEnv(s.Env),
		oneOf("stdin", s.Stdin, Null, Pipe, Inherit),
		oneOf("stdout", s.Stdout, Pipe, Null, Inherit),
		oneOf("stderr", s.Stderr, Pipe, Null, Inherit),
		checkExtraPipes(s.ExtraPipes),
		checkTimeout("timeout", *s.Timeout),
		checkTimeout("idle_timeout", *s.IdleTimeout),
		notNegative("grace", *s.Grace),
		oneOf("until", s.Until, UntilExit, UntilEOF),
		oneOf("on_leftovers", s.OnLeftovers, Kill, Keep, Release),
		notNegative("max_output_bytes", *s.MaxOutputBytes),
		notNegative("max_output_lines", *s.MaxOutputLines),
		notNegative("max_spill_bytes", *s.MaxSpillBytes),
		oneOf("truncate", s.Truncate, HeadTail, Head, Tail),
		oneOf("on_overflow", s.OnOverflow, OverflowTruncate, OverflowStop),
		oneOf("live_format", s.LiveFormat, LiveText, LiveLines, LiveBytes),
		oneOf("require", cmp.Or(*s.Require, platform.ContainsTree), platform.ContainsTree, platform.ContainsBestEffort),
		s.checkEncoding(),
		s.checkCombinations(),
	)
}

func (s *Spec) checkEncoding() error {
	_, err := s.textEncoding()
	return err
}

func (s *Spec) textEncoding() (text.Encoding, error) {
	if s.Encoding == rawEncoding {
		return text.Encoding{}, nil
	}
	encoding, err := text.Lookup(s.Encoding)
	if err != nil {
		return encoding, badOption("encoding", "%q is unknown", s.Encoding)
	}
	return encoding, nil
}

// checkCombinations refuses the options that would silently do nothing, or harm.
func (s *Spec) checkCombinations() error {
	stderr := s.Stderr
	if *s.Merge {
		stderr = s.Stdout
	}
	switch {
	case s.Input != nil && s.Stdin == Inherit:
		return badOption("input", "can't be fed to an inherited stdin")
	case *s.Merge && s.Stderr != Pipe && s.Stderr != s.Stdout:
		return badOption("merge", "sends stderr to stdout, so stderr can't be %q", s.Stderr)
	case *s.Clean && s.Encoding == rawEncoding:
		return badOption("clean", "needs text, but the encoding is bytes")
	case *s.IdleTimeout != NoTimeout && (s.Stdout == Inherit || stderr == Inherit || s.Stdout != Pipe && stderr != Pipe):
		return badOption("idle_timeout", "needs to see the output, so it must go to pipes")
	}
	return nil
}

// checkLive takes the spec's descriptors.
func (s *Spec) checkLive(modes []platform.Mode) error {
	for _, fd := range s.Live {
		// Merged stderr arrives as stdout, and an output that is no pipe is empty.
		if fd != 1 && fd != 2 && (fd < 0 || fd >= len(modes) || modes[fd] != platform.OutputPipe) {
			return badOption("live", "names descriptor %d, which is no output", fd)
		}
	}
	return nil
}

func (s *Spec) checkRequirement() error {
	if *s.Require == platform.ContainsTree && platform.Containment != platform.ContainsTree {
		return fmt.Errorf("%w: require is tree, but this system's containment is %s", ErrUnsupported, platform.Containment)
	}
	return nil
}

func checkEnv(env map[string]*string) error {
	for name, value := range env {
		switch {
		case name == "" || strings.ContainsAny(name, "=\x00"):
			return badOption("env", "has the name %q, but a name can't be empty or hold = or NUL", name)
		case value != nil && strings.Contains(*value, "\x00"):
			return badOption("env", "has a NUL character in the value of %q", name)
		}
	}
	return nil
}

func checkExtraPipes(pipes map[int]Direction) error {
	for fd, direction := range pipes {
		if fd < 3 || fd > maxDescriptor {
			return badOption("extra_pipes", "takes descriptors 3 to %d, not %d", maxDescriptor, fd)
		}
		if err := oneOf("extra_pipes", direction, ToCommand, FromCommand); err != nil {
			return err
		}
	}
	return nil
}

func checkTimeout(option string, d time.Duration) error {
	if d <= 0 {
		return badOption(option, "must be above zero, or none for no limit")
	}
	return nil
}

func notNegative[T ~int64](option string, value T) error {
	if value < 0 {
		return badOption(option, "can't be negative")
	}
	return nil
}

func noNUL(option, value string) error {
	if strings.Contains(value, "\x00") {
		return badOption(option, "has a NUL character")
	}
	return nil
}

func oneOf[T ~string](option string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	return badOption(option, "must be one of %s, not %q", strings.Join(names, ", "), value)
}
