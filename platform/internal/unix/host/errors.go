//go:build linux || darwin

package host

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
)

func isOutOfFiles(err error) bool { return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) }

func (p *Process) directoryError(err error) error {
	if isOutOfFiles(err) {
		return fmt.Errorf("cannot open the working directory: %w", err)
	}
	path := p.dir
	if path == "" {
		path = "."
	}
	return &contract.StartError{Subject: "directory", Path: path, Err: err}
}

// startError explains a keeper's Failed.
func (p *Process) startError(failure *link.Failed) error {
	err := namingLimits(failure.Errno)
	switch {
	case failure.Step == link.StepReceive:
		return fmt.Errorf("the keeper cannot take the command's descriptors: %w", err)
	case failure.Step == link.StepDirectory && failure.Detail != "":
		return p.directoryError(fmt.Errorf("%s: %w", failure.Detail, err))
	case failure.Step == link.StepDirectory:
		return p.directoryError(err)
	case failure.Step == link.StepConfine:
		return confineError(failure)
	case failure.Detail != "":
		err = fmt.Errorf("%w: %s", err, failure.Detail)
	case failure.Errno == syscall.E2BIG:
		err = fmt.Errorf("%w: the system's size limit is %s", err, argumentLimit)
	case failure.Step == link.StepExec && failure.Errno == syscall.ENOENT:
		err = fmt.Errorf("its interpreter or loader is missing: %w", err)
	case failure.Errno == syscall.ENOEXEC:
		err = fmt.Errorf("%w (a script needs a #! line)", err)
	}
	return &contract.StartError{Subject: "program", Path: p.request.Program, Err: err}
}

// isShortage says that the system lacks something for now, which is no fault of what was asked.
func isShortage(err error) bool {
	return isOutOfFiles(err) || errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ENOMEM) || errors.Is(err, unix.ENOSPC)
}

// confineError is for a terminal, a limit or a sandbox that the command could not be given.
func confineError(failure *link.Failed) error {
	err := errors.New("cannot " + failure.Detail)
	if failure.Errno != 0 {
		err = fmt.Errorf("%w: %w", err, failure.Errno)
	}
	if isShortage(err) {
		return err
	}
	return fmt.Errorf("%w: %w", contract.ErrUnsupported, err)
}

// namingLimits adds the limits that may lie behind a shortage of processes or memory.
func namingLimits(err error) error {
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ENOMEM) {
		if limits := tightLimits(); limits != nil {
			return fmt.Errorf("%w: %s", err, strings.Join(limits, ", and "))
		}
	}
	return err
}

// whyNoGreeting is for a keeper that ended as it started. The Go runtime does
// that when it can't have a thread, or its address space.
func whyNoGreeting() string {
	if limits := tightLimits(); limits != nil {
		return "ended as it started: " + strings.Join(limits, ", and ")
	}
	return "is not a pinfold keeper, or could not run: it ended without a greeting"
}
