package core

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pinfold-dev/pinfold/platform"
)

// Render writes the result for a model to read: the output, what was cut and
// where the rest is, why the command ended, and what became of its leftovers.
// pinfold's own words are in square brackets, each note on a line of its own.
func (r *Result) Render() string {
	var text strings.Builder
	var cuts []string
	note := func(words string) {
		if words != "" {
			text.WriteString("[" + words + "]\n")
		}
	}
	show := func(name string, out Output) {
		if out.Truncated {
			cuts = append(cuts, fmt.Sprintf("%s was cut: in full it has %s and %s", name, count(out.Lines, "line"), count(out.Bytes, "byte")))
		}
		switch {
		case len(out.Data) == 0:
		case !utf8.Valid(out.Data):
			note(fmt.Sprintf("%s: %s of binary data", name, count(out.Bytes, "byte")))
		default:
			if name != "stdout" {
				note(name)
			}
			if text.Write(out.Data); out.Data[len(out.Data)-1] != '\n' {
				text.WriteByte('\n')
			}
		}
	}
	show("stdout", r.Stdout)
	show("stderr", r.Stderr)
	for _, fd := range slices.Sorted(maps.Keys(r.Extra)) {
		show(fmt.Sprint("descriptor ", fd), r.Extra[fd])
	}
	if text.Len() == 0 && cuts == nil {
		note("no output")
	}
	for _, cut := range cuts {
		note(cut)
	}
	// The file has nothing of the extra pipes.
	if r.Spill != nil && (r.Stdout.Truncated || r.Stderr.Truncated || !r.Spill.whole()) {
		note(r.Spill.String())
	}
	note("the command " + r.ending())
	note(r.aftermath())
	return text.String()
}

// Summary says in one line how the command ended and what became of its
// leftovers, in words that follow "the command".
func (r *Result) Summary() string {
	if aftermath := r.aftermath(); aftermath != "" {
		return r.ending() + "; " + aftermath
	}
	return r.ending()
}

func (r *Result) ending() string {
	after := r.Duration.Round(time.Millisecond)
	switch r.Outcome {
	case Exited:
		return fmt.Sprint("exited with code ", r.ExitCode)
	case Signaled:
		return "was ended by " + platform.SignalName(r.Signal)
	case TimedOut:
		return fmt.Sprint("timed out, and was stopped after ", after)
	case IdleTimedOut:
		return fmt.Sprint("timed out for lack of output, and was stopped after ", after)
	case Canceled:
		return fmt.Sprint("was canceled after ", after)
	case OutputLimit:
		return "wrote more than its output limit, and was stopped"
	}
	return "was lost: the process that watched it was killed, so its exit status is unknown"
}

func (r *Result) aftermath() string {
	leftovers := count(int64(len(r.Leftovers)), "leftover process") + ": " + r.leftoverNames()
	switch {
	case r.Cleanup == Incomplete:
		return "the cleanup is incomplete, and something still runs among " + leftovers
	case r.Cleanup == Unverified && r.Outcome == Lost:
		return "its processes may still be running"
	case len(r.Leftovers) == 0:
		return ""
	case r.Cleanup == Kept:
		return "kept " + leftovers
	case r.Cleanup == Released:
		return "released " + leftovers
	}
	return "ended " + leftovers
}

func (r *Result) leftoverNames() string {
	const shown = 10
	var names []string
	for _, l := range r.Leftovers[:min(len(r.Leftovers), shown)] {
		// A process picks its own name, which must not break the line.
		quoted := fmt.Sprintf("%q", l.Name)
		names = append(names, fmt.Sprintf("%s (pid %d)", quoted[1:len(quoted)-1], l.PID))
	}
	if more := len(r.Leftovers) - shown; more > 0 {
		names = append(names, fmt.Sprint("and ", more, " more"))
	}
	return strings.Join(names, ", ")
}

func (s *Spill) whole() bool { return s.Err == nil && !s.Capped }

// String says where the output is, and how much of it.
func (s *Spill) String() string {
	switch {
	case s.whole():
		return "the whole output is in " + s.Path
	case s.Err == nil:
		return fmt.Sprintf("%s holds only the first %s of the output, which is its cap", s.Path, count(s.Bytes, "byte"))
	case s.Bytes == 0:
		return fmt.Sprintf("the output could not be saved to %s: %v", s.Path, s.Err)
	}
	return fmt.Sprintf("%s holds only the first %s of the output: %v", s.Path, count(s.Bytes, "byte"), s.Err)
}

func count(n int64, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
