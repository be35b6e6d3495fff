//go:build linux || darwin

package host

import (
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/hostcheck"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
)

const defaultShell = "/bin/sh"

// RemoteHost is the process that started this one to run commands for it.
type RemoteHost = hostcheck.Remote

// WatchHost takes the parent process, whose id is pid, as the host.
func WatchHost(pid int, stdio [3]*os.File) (*RemoteHost, error) { return hostcheck.Watch(pid, stdio) }

// Launch does the part of a start that depends on the calling thread and on
// the host's present state. It never waits for another process.
func Launch(cmd *contract.Command, remote *RemoteHost) (_ *Process, err error) {
	// Privileges belong to threads. The one that is read must be the one that
	// starts a keeper.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer func() {
		if err != nil {
			hostcheck.Forget()
		}
	}()

	glance, err := hostcheck.Look()
	if err != nil {
		return nil, err
	}
	p := newProcess(cmd)
	p.remote = remote
	if p.request.Size() > link.MaxFrame/2 {
		return nil, p.startError(&link.Failed{Step: link.StepExec, Errno: syscall.E2BIG})
	}
	p.request.Umask = glance.Umask()
	if p.remote != nil {
		if p.request.Umask, err = p.remote.Check(cmd, glance); err != nil {
			return nil, err
		}
	}
	if err = p.openFiles(cmd); err == nil {
		err = p.findKeeper(cmd.KeeperPath, glance)
	}
	if err != nil {
		p.freeUnstarted()
		return nil, err
	}
	return p, nil
}

func newProcess(cmd *contract.Command) *Process {
	argv, program := cmd.Argv, cmd.Program
	if argv == nil {
		argv = []string{cmd.Shell, "-c", cmd.Script}
		if cmd.Shell == "" {
			argv[0] = defaultShell
		}
		// A shell would take it for options. Unlike "--", a space suits every shell.
		if cmd.Script[0] == '-' || cmd.Script[0] == '+' {
			argv[2] = " " + cmd.Script
		}
	}
	if program == "" {
		program = argv[0]
	}
	var quiet time.Duration
	if cmd.Brief {
		quiet = contract.QuietStart
	}
	return &Process{
		request: &link.Start{
			Program: program, Argv: argv, Env: cmd.Env,
			Grace: cmd.Grace, UntilEOF: cmd.UntilEOF, Spare: cmd.Spare, Quiet: quiet,
			Terminal: cmd.Terminal != nil, Limits: cmd.Limits,
		},
		dir:      cmd.Dir,
		grace:    cmd.Grace,
		deadline: cmd.Deadline,
		inputs:   make([]*input, len(cmd.Descriptors)),
		outputs:  make([]*Output, len(cmd.Descriptors)),
	}
}

// findKeeper sends the request to an idle keeper, or else starts a new one,
// which gets it after its Hello.
func (p *Process) findKeeper(path string, glance hostcheck.Glance) error {
	for p.keeper = pool.take(path, glance); p.keeper != nil; p.keeper = pool.take(path, glance) {
		if p.tryIdleKeeper(glance) {
			return nil
		}
		p.keeper.retire()
	}
	// The host may have left the /proc that we hold, and must keep no way back to it.
	hostcheck.Forget()
	state, err := hostcheck.Current()
	if err == nil {
		pool.retireUnlike(state)
		p.keeper, err = startKeeper(path, state)
	}
	return err
}

// tryIdleKeeper reads the rest of the thread's rights while the keeper prepares the start.
// Race: none. A keeper runs only what has been confirmed, so after false nothing has run or will.
func (p *Process) tryIdleKeeper(glance hostcheck.Glance) bool {
	if p.sendRequest() != nil {
		return false
	}
	state, err := glance.Complete()
	if err != nil {
		return false
	}
	defer pool.retireUnlike(state)
	return p.keeper.state.SameRights(state) && p.keeper.sharesSandbox() && p.confirm() == nil
}
