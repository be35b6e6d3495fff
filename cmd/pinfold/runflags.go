package main

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/pinfold-dev/pinfold/core"
)

// bindSpec makes each flag set its field of spec, and leave it open if absent,
// so that the defaults stay core's.
func bindSpec(flags *pflag.FlagSet, spec *core.Spec) {
	flags.StringVarP(&spec.Command, "command", "c", "", "a `string` for the shell to run, in place of an argv")
	text(flags, &spec.Shell, "shell", "the `program` that runs the string (default /bin/sh, or %COMSPEC%)")
	text(flags, &spec.Cwd, "cwd", "the working `directory`")
	setEnv := func(name string, value *string) error {
		if spec.Env == nil {
			spec.Env = map[string]*string{}
		}
		spec.Env[name] = value
		return nil
	}
	flags.Func("env", "set a variable, as `NAME=value` (repeatable)", func(entry string) error {
		if name, value, ok := strings.Cut(entry, "="); ok {
			return setEnv(name, &value)
		}
		return errors.New("want NAME=value")
	})
	flags.Func("unset", "remove the variable `NAME` (repeatable)", func(name string) error { return setEnv(name, nil) })
	toggle(flags, &spec.InheritEnv, "inherit-env", "with =false, pass only what --env sets")
	flags.Func("input", "`text` to feed, in place of pinfold's own stdin", func(input string) error {
		spec.Input = []byte(input)
		return nil
	})
	text(flags, &spec.Stdin, "stdin", "`mode` of stdin: inherit (default) or null")
	text(flags, &spec.Stdout, "stdout", "`mode` of stdout: pipe, null or inherit")
	text(flags, &spec.Stderr, "stderr", "`mode` of stderr: pipe, null or inherit")
	toggle(flags, &spec.Merge, "merge", "send stderr to stdout, in exact order")

	parsed(flags, &spec.Timeout, parseDuration, "timeout", "stop the job after this `duration`, such as 30s, or none (default 120s)")
	parsed(flags, &spec.IdleTimeout, parseDuration, "idle-timeout", "stop the job after this `duration` without output")
	parsed(flags, &spec.Grace, parseDuration, "grace", "the `duration` from SIGTERM to SIGKILL (default 2s)")
	text(flags, &spec.Until, "until", "the `event` that ends the job: exit (default) or eof")
	text(flags, &spec.OnLeftovers, "on-leftovers", "the `fate` of what outlives the command: kill (default) or release")

	parsed(flags, &spec.MaxOutputBytes, parseLimit, "max-output-bytes", "keep this `many` bytes of each stream, or none (default 1048576, unless output streams through)")
	parsed(flags, &spec.MaxOutputLines, parseLimit, "max-output-lines", "keep this `many` lines of each stream")
	text(flags, &spec.Truncate, "truncate", "the `part` to keep: head_tail (default), head or tail")
	text(flags, &spec.OnOverflow, "on-overflow", "the `action` past a limit: truncate (default) or stop")
	parsed(flags, &spec.Spill, notEmpty, "spill", "also save the whole output in this `file`")
	parsed(flags, &spec.MaxSpillBytes, parseLimit, "max-spill-bytes", "save at most this `many` bytes (default 268435456)")
	text(flags, &spec.Encoding, "encoding", "the output's `encoding`, such as gbk, or bytes (default utf-8)")
	toggle(flags, &spec.Clean, "clean", "drop ANSI escapes and overwritten progress lines")

	parsed(flags, &spec.Require, notEmpty, "require", "with tree, refuse a system whose `containment` is weaker")
	text(flags, &spec.KeeperPath, "keeper-path", "the pinfold `executable` to use as keeper")
}

func parsed[T any](flags *pflag.FlagSet, field **T, parse func(string) (T, error), name, usage string) {
	flags.Func(name, usage, func(given string) error {
		value, err := parse(given)
		*field = &value
		return err
	})
}

func text[T ~string](flags *pflag.FlagSet, field *T, name, usage string) {
	flags.Func(name, usage, func(given string) error {
		*field = T(given)
		_, err := notEmpty(given)
		return err
	})
}

func toggle(flags *pflag.FlagSet, field **bool, name, usage string) {
	flags.BoolFunc(name, usage, func(given string) error {
		value, err := strconv.ParseBool(given)
		if *field = &value; err != nil {
			return errors.New("want true or false")
		}
		return nil
	})
}

// notEmpty catches an unset shell variable, which must not mean the default.
func notEmpty(given string) (string, error) {
	if given == "" {
		return "", errors.New("it is empty")
	}
	return given, nil
}

// parseDuration takes none, Go's forms such as 1m30s, and those of timeout(1),
// where a bare number is seconds. A huge value saturates.
func parseDuration(given string) (time.Duration, error) {
	if given == "none" {
		return core.NoTimeout, nil
	}
	number, unit := given, time.Second
	for _, suffix := range []struct {
		text string
		unit time.Duration
	}{{"ms", time.Millisecond}, {"s", time.Second}, {"m", time.Minute}, {"h", time.Hour}, {"d", 24 * time.Hour}} {
		if rest, ok := strings.CutSuffix(given, suffix.text); ok {
			number, unit = rest, suffix.unit
			break
		}
	}
	if count, err := strconv.ParseFloat(number, 64); !math.IsNaN(count) && !errors.Is(err, strconv.ErrSyntax) {
		return core.DurationOf(count, unit), nil
	}
	d, err := time.ParseDuration(given)
	if err != nil {
		return 0, errors.New("want a duration such as 500ms, 30s or 5m, or none")
	}
	return d, nil
}

func parseLimit(given string) (int64, error) {
	if given == "none" {
		return core.NoLimit, nil
	}
	n, err := strconv.ParseInt(given, 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, errors.New("want a whole number, or none")
	}
	return n, nil // out of range gives the nearest
}
