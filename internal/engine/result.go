package engine

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/platform"
)

// newResult comes when no stream is being copied.
func (j *Job) newResult(report platform.Report) *api.Result {
	r := &api.Result{
		Outcome: report.Outcome, PID: j.pid, ExitCode: -1, Signal: report.Signal,
		Stdout: j.streams[1].output(), Stderr: j.streams[2].output(), Binary: j.log.Binary,
		Containment: platform.Containment, Mechanism: platform.Mechanism,
		Cleanup: report.Cleanup, Leftovers: report.Leftovers, Usage: report.Usage,
		Outlived: report.Outlived || report.Outcome == api.Exited || report.Outcome == api.Signaled || report.Outcome == api.Lost,
	}
	for i := 0; j.rename != nil && i < len(r.Leftovers); i++ {
		r.Leftovers[i].Command = j.rename(r.Leftovers[i].Command)
	}
	if report.Exited {
		r.ExitCode = report.ExitCode
	}
	for fd, s := range j.streams {
		if s != nil && !s.isStandard() {
			if r.Extra == nil {
				r.Extra = map[int]api.Output{}
			}
			r.Extra[fd] = s.output()
		}
	}
	// Whether the command exited before we read its excess is a matter of
	// timing, which must not show in the outcome.
	if j.spec.OnOverflow == api.OverflowStop && r.Truncated() && (r.Outcome == api.Exited || r.Outcome == api.Signaled) {
		r.Outcome = api.OutputLimit
	}
	if *j.spec.MaxFileBytes != api.NoLimit && r.Outcome == api.Exited && r.ExitCode != 0 && endsWithTooLarge(r) {
		r.Outcome = api.FileLimit
	}
	if j.spill != nil {
		state := j.spill.Close
		if report.Cleanup == api.Kept {
			state = j.spill.Check
		}
		r.Spill = &api.Spill{Path: j.spillPath}
		r.Spill.Bytes, r.Spill.Capped, r.Spill.Err = state()
	}
	if mode := outputMode(j.spec, 1); mode == platform.Inherit || mode == platform.File {
		r.Notes = append(r.Notes, "its stdout went elsewhere, and was not captured")
	}
	if note := j.limitNote(r.Outcome); note != "" {
		r.Notes = append(r.Notes, note)
	}
	if j.sandbox != nil {
		if r.Sandbox = j.sandbox.Mechanism(); !r.OK() && r.Outcome != api.Canceled {
			r.Notes = append(r.Notes, "the sandbox allows "+j.sandbox.Allows())
		}
	}
	r.Duration = time.Since(j.called)
	return r
}

// endsWithTooLarge finds the programs that ignore SIGXFSZ, as Python, Node and Go
// do, and fail with EFBIG. The kernel tells a parent nothing of that.
func endsWithTooLarge(r *api.Result) bool {
	const reach = 4 << 10
	last := r.Stderr.Data
	if len(last) == 0 {
		last = r.Stdout.Data
	}
	return bytes.Contains(bytes.ToLower(last[max(0, len(last)-reach):]), []byte("file too large"))
}

// limitNote is empty unless the outcome is a limit's.
func (j *Job) limitNote(outcome api.Outcome) string {
	switch outcome {
	case api.MemoryLimit:
		return fmt.Sprintf("the limit is %d bytes", *j.spec.MaxMemoryBytes)
	case api.CPULimit:
		return fmt.Sprintf("the limit is %v", *j.spec.MaxCPUTime)
	case api.ProcessLimit:
		return fmt.Sprintf("the limit is %d at once", *j.spec.MaxProcesses)
	case api.FileLimit:
		return fmt.Sprintf("the limit is %d bytes for one file", *j.spec.MaxFileBytes)
	}
	return ""
}

// noteKeptEnd changes the outcome only if the kept processes passed a limit.
func (j *Job) noteKeptEnd(report platform.Report) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.keptCleanup, j.keptFate = report.Cleanup, "have ended by themselves"; j.stopAsked.Load() {
		j.keptFate = "were stopped"
	} else if report.Outcome == api.Lost {
		j.keptFate = "were lost"
	}
	if note := j.limitNote(report.Outcome); note != "" && report.Outcome != j.result.Outcome {
		final := *j.result
		final.Outcome, final.Cleanup, final.Usage = report.Outcome, report.Cleanup, report.Usage
		final.Notes = append(slices.Clip(final.Notes), note)
		final.Outlived = false
		j.result, j.keptFate = &final, ""
	}
}
