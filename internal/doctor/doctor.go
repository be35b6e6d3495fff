// Package doctor proves each feature on this machine, through package core. Its
// commands are this executable in a role, so it needs no other program but bash.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/pinfold-dev/pinfold/core"
)

// Status is a check's verdict.
type Status string

// The verdicts.
const (
	OK          Status = "ok"
	Failed      Status = "failed"
	Unsupported Status = "unsupported"
)

// Check is what was found of one feature.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Detail says what was seen, or why not.
	Detail string `json:"detail"`
}

// patience bounds a check that hangs. One that works takes a fraction of a second.
const patience = 20 * time.Second

// feature has a proof, which says what it saw.
type feature struct {
	name  string
	prove func(*exam) (seen string, err error)
}

// Examine runs all the checks, side by side. Role is a command that calls Play with its further arguments.
func Examine(ctx context.Context, role []string) []Check {
	features := []feature{
		{"cleanup", (*exam).cleanup}, {"terminal", (*exam).terminal}, {"processes", (*exam).processes},
		{"shell", (*exam).shell}, {"sandbox", (*exam).sandbox},
		{"max_memory_bytes", (*exam).memoryLimit}, {"max_cpu_time", (*exam).cpuLimit},
		{"max_processes", (*exam).processLimit}, {"max_file_bytes", (*exam).fileLimit},
	}
	checks := make([]Check, len(features))
	var running sync.WaitGroup
	for i, f := range features {
		running.Go(func() { checks[i] = f.check(ctx, role) })
	}
	running.Wait()
	return checks
}

func (f feature) check(ctx context.Context, role []string) Check {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	e := &exam{ctx: ctx, role: role}
	seen, err := f.prove(e)
	for _, undo := range e.undo {
		undo()
	}
	if err == nil {
		return Check{f.name, OK, seen}
	}
	reason := strings.Join(strings.Fields(err.Error()), " ")
	if errors.Is(err, core.ErrUnsupported) {
		reason = strings.TrimPrefix(reason, core.ErrUnsupported.Error()+": ")
		return Check{f.name, Unsupported, strings.TrimPrefix(reason, f.name+": ")}
	}
	return Check{f.name, Failed, reason}
}

// exam is one check under way.
type exam struct {
	ctx  context.Context
	role []string
	undo []func()
}

func (e *exam) argv(words ...string) []string {
	return append(e.role[:len(e.role):len(e.role)], words...)
}

// folder makes one that goes with the check. A machine with no place for it has no fault of pinfold's.
func (e *exam) folder() (string, error) {
	path, err := os.MkdirTemp("", "pinfold-doctor-")
	if err != nil {
		return "", fmt.Errorf("%w: the check needs a temporary folder: %w", core.ErrUnsupported, err)
	}
	e.undo = append(e.undo, func() { os.RemoveAll(path) })
	return path, nil
}

// start begins a job that ends with the check.
func (e *exam) start(spec core.Spec) (*core.Job, error) {
	job, err := core.Start(e.ctx, spec)
	if err == nil {
		e.undo = append(e.undo, func() {
			_, _ = job.Stop(context.WithoutCancel(e.ctx), core.StopOptions{Grace: new(time.Duration(0))}) // the verdict is in
		})
	}
	return job, err
}

// unexpected tells of a result that should have been another.
func unexpected(wanted string, result *core.Result) error {
	return fmt.Errorf("expected %s, but got: %s", wanted, result.RenderWithin(600))
}
