package api

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pinfold-dev/pinfold/platform"
)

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
	case MemoryLimit:
		return "passed its memory limit (max_memory_bytes), and was killed"
	case CPULimit:
		return "passed its CPU time limit (max_cpu_time), and was killed"
	case ProcessLimit:
		return "passed its process limit (max_processes), and was killed"
	case FileLimit:
		return "passed its file size limit (max_file_bytes), and was ended"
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
	case len(r.Leftovers) == 0 || !r.Outlived:
		return ""
	case r.Cleanup == Kept:
		return "kept " + leftovers
	case r.Cleanup == Released:
		return "released " + leftovers
	}
	return "ended " + leftovers
}

func (r *Result) leftoverNames() string {
	const shown, longest = 10, 120
	var names []string
	for _, l := range r.Leftovers[:min(len(r.Leftovers), shown)] {
		name := cmp.Or(l.Command, l.Name)
		if short := fmt.Sprintf("%.*s", longest, name); short != name {
			name = short + "…"
		}
		names = append(names, fmt.Sprintf("%s (pid %d)", oneLine(name), l.PID))
	}
	if more := len(r.Leftovers) - shown; more > 0 {
		names = append(names, fmt.Sprint("and ", more, " more"))
	}
	return strings.Join(names, ", ")
}

// oneLine escapes what isn't printable, since a process picks its own name.
func oneLine(words string) string {
	var line strings.Builder
	for _, r := range words {
		if strconv.IsGraphic(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRuneToGraphic(r), "'"))
		}
	}
	return line.String()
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
