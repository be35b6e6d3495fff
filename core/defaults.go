package core

import (
	"cmp"
	"maps"
	"math"
	"time"

	"github.com/pinfold-dev/pinfold/platform"
)

const (
	defaultRunTimeout = 120 * time.Second
	// forever is beyond any real wait, and far enough from overflow for sums.
	forever = 100 * 365 * 24 * time.Hour
	// rawEncoding is the Encoding that doesn't decode.
	rawEncoding = "bytes"
)

// defaults is the one place for them. Only Timeout and LiveFormat, which depend
// on the call, are added in WithDefaults.
var defaults = Spec{
	InheritEnv:     new(true),
	Stdin:          Null,
	Stdout:         Pipe,
	Stderr:         Pipe,
	Merge:          new(false),
	IdleTimeout:    new(NoTimeout),
	Grace:          new(2 * time.Second),
	Until:          UntilExit,
	OnLeftovers:    Kill,
	MaxOutputBytes: new(int64(1 << 20)),
	MaxOutputLines: new(NoLimit),
	Truncate:       HeadTail,
	OnOverflow:     OverflowTruncate,
	Spill:          new(""),
	MaxSpillBytes:  new(int64(256 << 20)),
	Encoding:       "utf-8",
	Clean:          new(false),
	Require:        new(""),
}

// WithDefaults returns the spec as Run, or else Start, would carry it out, with
// no nil option. Its pointers may be shared, so replace them to change it.
func (s Spec) WithDefaults(forRun bool) Spec {
	s = s.over(defaults)
	if s.Timeout == nil {
		if s.Timeout = new(NoTimeout); forRun {
			s.Timeout = new(defaultRunTimeout)
		}
	}
	s.Timeout = new(normalTimeout(*s.Timeout))
	s.IdleTimeout = new(normalTimeout(*s.IdleTimeout))
	s.Grace = new(normalGrace(*s.Grace))
	if s.LiveFormat == "" {
		if s.LiveFormat = LiveText; s.Encoding == rawEncoding {
			s.LiveFormat = LiveBytes
		}
	}
	return s
}

// DurationOf is count times unit. It never wraps, and never rounds a count to
// zero: a huge one gives NoTimeout, and a negative one or NaN is negative.
func DurationOf(count float64, unit time.Duration) time.Duration {
	switch ns := math.Round(count * float64(unit)); {
	case ns >= math.MaxInt64:
		return NoTimeout
	case count > 0:
		return time.Duration(max(ns, 1))
	case count == 0:
		return 0
	}
	return -1
}

// normalTimeout rounds up to a millisecond. A bad value stays bad.
func normalTimeout(d time.Duration) time.Duration {
	switch {
	case d <= 0:
		return d
	case d >= forever:
		return NoTimeout
	}
	return (d + time.Millisecond - 1).Truncate(time.Millisecond)
}

func normalGrace(d time.Duration) time.Duration { return min(normalTimeout(d), forever) }

// over fills the options that s leaves open from base.
func (s Spec) over(base Spec) Spec {
	s.Shell = cmp.Or(s.Shell, base.Shell)
	if s.Cwd == "" && s.OpenCwd == nil {
		s.Cwd, s.OpenCwd = base.Cwd, base.OpenCwd
	}
	s.Env = overlay(base.Env, s.Env)
	s.InheritEnv = cmp.Or(s.InheritEnv, base.InheritEnv)
	if s.Input == nil && s.Stdin == "" {
		s.Input = base.Input
	}
	// An option of the call displaces a default that it would conflict with.
	if s.Input == nil || base.Stdin != Inherit {
		s.Stdin = cmp.Or(s.Stdin, base.Stdin)
	}
	s.Stdout = cmp.Or(s.Stdout, base.Stdout)
	s.Stderr = cmp.Or(s.Stderr, base.Stderr)
	if s.ExtraPipes == nil {
		s.ExtraPipes = base.ExtraPipes
	}
	s.Merge = cmp.Or(s.Merge, base.Merge)
	s.Timeout = cmp.Or(s.Timeout, base.Timeout)
	s.IdleTimeout = cmp.Or(s.IdleTimeout, base.IdleTimeout)
	s.Grace = cmp.Or(s.Grace, base.Grace)
	s.Until = cmp.Or(s.Until, base.Until)
	s.OnLeftovers = cmp.Or(s.OnLeftovers, base.OnLeftovers)
	s.MaxOutputBytes = cmp.Or(s.MaxOutputBytes, base.MaxOutputBytes)
	s.MaxOutputLines = cmp.Or(s.MaxOutputLines, base.MaxOutputLines)
	s.Truncate = cmp.Or(s.Truncate, base.Truncate)
	s.OnOverflow = cmp.Or(s.OnOverflow, base.OnOverflow)
	s.Spill = cmp.Or(s.Spill, base.Spill)
	s.MaxSpillBytes = cmp.Or(s.MaxSpillBytes, base.MaxSpillBytes)
	s.Encoding = cmp.Or(s.Encoding, base.Encoding)
	s.Clean = cmp.Or(s.Clean, base.Clean)
	s.LiveFormat = cmp.Or(s.LiveFormat, base.LiveFormat)
	s.Require = cmp.Or(s.Require, base.Require)
	s.KeeperPath = cmp.Or(s.KeeperPath, base.KeeperPath)
	return s
}

func overlay(below, above map[string]*string) map[string]*string {
	if len(below) == 0 {
		return above
	}
	replaced := envKeys(above)
	merged := maps.Clone(below)
	maps.DeleteFunc(merged, func(name string, _ *string) bool { return replaced[platform.EnvKey(name)] })
	maps.Copy(merged, above)
	return merged
}

func envKeys(env map[string]*string) map[string]bool {
	keys := make(map[string]bool, len(env))
	for name := range env {
		keys[platform.EnvKey(name)] = true
	}
	return keys
}
