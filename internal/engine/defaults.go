package engine

import (
	"cmp"
	"maps"
	"os"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/option"
)

// The defaults that depend on the call. The others are in the tags of api.Spec.
const (
	// RunTimeout is that of a job whose caller waits for it.
	RunTimeout               = 120 * time.Second
	defaultCols, defaultRows = 120, 40
)

const (
	// forever is beyond any real wait, and far enough from overflow for sums.
	forever = 100 * 365 * 24 * time.Hour
	// rawEncoding is the Encoding that doesn't decode.
	rawEncoding = "bytes"
)

// Complete returns s as a run, or else a start, would carry it out under a Runner
// with the defaults in base. Only Pty and Sandbox may be nil. Its pointers and maps
// may be shared, so replace them to change it.
func Complete(s api.Spec, base api.Spec, forRun bool) api.Spec {
	displace(&s, &base)
	s.Env = overlay(base.Env, s.Env)
	if s.Cwd == "" && s.OpenCwd == nil {
		s.OpenCwd = base.OpenCwd
	}
	if s.Input == nil {
		s.InputIsText = base.InputIsText
	}
	if len(base.Files) > 0 {
		maps.Copy(base.Files, s.Files)
		s.Files = base.Files
	}
	if forRun && base.Timeout == nil {
		base.Timeout = new(RunTimeout)
	}
	if base.LiveFormat == "" && cmp.Or(s.Encoding, base.Encoding) == rawEncoding {
		base.LiveFormat = api.LiveBytes
	}
	option.OfSpec().Fill(&s, &base)

	s.Timeout, s.IdleTimeout = new(normalTimeout(*s.Timeout)), new(normalTimeout(*s.IdleTimeout))
	s.Grace = new(normalGrace(*s.Grace))
	if hasTerminal(&s) {
		s.Pty = &api.Terminal{Cols: cmp.Or(s.Pty.Cols, defaultCols), Rows: cmp.Or(s.Pty.Rows, defaultRows)}
	}
	return s
}

// displace takes from base the defaults that an option of the call would conflict with.
func displace(s, base *api.Spec) {
	ownTerminal := hasTerminal(s)
	if ownTerminal {
		base.Stdin, base.Stdout, base.Stderr = "", "", ""
	}
	if s.OpenCwd != nil {
		base.Cwd = ""
	}
	if s.Stdin != "" || s.Files[0] != nil {
		base.Input = nil
	}
	if s.Input != nil && base.Stdin == api.Inherit {
		base.Stdin = ""
	}
	if s.Files[2] != nil || s.Stderr != "" && s.Stderr != api.Pipe {
		base.Merge = nil
	}
	if ownTerminal || s.Pty == nil && hasTerminal(base) {
		base.Stdin = cmp.Or(base.Stdin, api.Pipe)
	}
	given := [...]bool{s.Stdin != "" || s.Input != nil, s.Stdout != "", s.Stderr != "" || s.Merge != nil && *s.Merge}
	base.Files = maps.Clone(base.Files)
	maps.DeleteFunc(base.Files, func(fd int, _ *os.File) bool {
		if fd < 0 || fd >= len(given) {
			return s.ExtraPipes != nil
		}
		return given[fd] || ownTerminal
	})
}

func hasTerminal(s *api.Spec) bool { return s.Pty != nil && !s.Pty.Off }

// normalTimeout rounds up to a millisecond. A bad value stays bad.
func normalTimeout(d time.Duration) time.Duration {
	switch {
	case d <= 0:
		return d
	case d >= forever:
		return api.NoTimeout
	}
	return (d + time.Millisecond - 1).Truncate(time.Millisecond)
}

func normalGrace(d time.Duration) time.Duration { return min(normalTimeout(d), forever) }
