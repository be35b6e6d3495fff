package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/deadline"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/wincmd"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winjob"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winkeeper"
)

// launch is what a Process needs until its command has been created.
type launch struct {
	request winjob.Request
	// program and dir are as the caller gave them, for errors.
	program, dir string
	keeperPath   string
	pinnedDir    *os.File
}

// Launch does the part of a start that depends on the calling thread and on
// the host's present state. It never waits for another process.
func Launch(c *contract.Command, remote *RemoteHost) (*Process, error) {
	if lack := lacking(c); lack != "" {
		return nil, fmt.Errorf("%w: %s", contract.ErrUnsupported, lack)
	}
	p := &Process{
		launch: new(launch), grace: c.Grace, untilEOF: c.UntilEOF, spare: c.Spare,
		deadline: c.Deadline, wake: make(chan struct{}, 1),
	}
	p.stdio.remote = remote
	if err := p.prepare(c); err != nil {
		p.abandon()
		return nil, err
	}
	return p, nil
}

// lacking says which of the command's options Windows can't honour, if any.
func lacking(c *contract.Command) string {
	switch {
	case len(c.Descriptors) > 3:
		return "extra_pipes needs descriptors above 2, which Windows doesn't pass on"
	case c.Sandbox != nil:
		return "Windows has no sandbox"
	case c.Limits.FileBytes > 0:
		return "max_file_bytes needs a limit on the size of files, which Windows lacks"
	case c.Terminal != nil && c.Spare == contract.Released:
		return "a job with pty can't be released, since Windows ends a terminal's processes with its host"
	}
	return ""
}

func (p *Process) prepare(c *contract.Command) (err error) {
	if err = p.resolve(c); err != nil {
		return err
	}
	if p.job, err = winjob.New(c.Limits); errors.Is(err, contract.ErrUnsupported) {
		return err
	} else if err != nil {
		return fmt.Errorf("cannot set up a job object: %w", err)
	}
	if err = p.stdio.open(c, p.nudge); err != nil {
		return err
	}
	p.launch.request.Job, p.launch.request.Stdio = p.job.Handle, p.stdio.far
	if p.stdio.sharesConsole {
		return nil
	}
	if c.KeeperPath == "" {
		p.launch.keeperPath, err = os.Executable()
	} else {
		p.launch.keeperPath, err = windows.FullPath(c.KeeperPath)
	}
	var console windows.Handle
	if p.stdio.terminal != nil {
		console = p.stdio.terminal.console
	}
	if err == nil {
		p.keeper, err = winkeeper.Take(p.launch.keeperPath, console)
	}
	return p.launch.keeperError(err)
}

func (p *Process) resolve(c *contract.Command) (err error) {
	l := p.launch
	var dir string
	if c.OpenDir != nil {
		dir, l.pinnedDir, err = wincmd.PinDirectory(c.OpenDir)
	} else {
		dir, err = wincmd.Directory(c.Dir)
	}
	if l.dir = cmp.Or(c.Dir, dir, "."); err != nil {
		return &contract.StartError{Subject: "directory", Path: l.dir, Err: err}
	}
	var command wincmd.Command
	if c.Argv != nil {
		l.program = cmp.Or(c.Program, c.Argv[0])
		command, err = wincmd.ForArgv(c.Program, c.Argv, dir, c.Env)
	} else {
		l.program = cmp.Or(c.Shell, wincmd.DefaultShell(c.Env))
		command, err = wincmd.ForScript(l.program, c.Script, dir, c.Env)
	}
	if err != nil {
		return &contract.StartError{Subject: "program", Path: l.program, Err: err}
	}
	p.throughCmd = command.ThroughCmd
	l.request = winjob.Request{Program: command.Program, CommandLine: command.Line, Environment: command.Environment, Dir: dir}
	return nil
}

func (l *launch) keeperError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %s: %s", contract.ErrKeeper, l.keeperPath, err.Error())
}

// AwaitStart returns the command's pid, or zero if the job was stopped or lost
// before that was known. After an error nothing has run, and all is freed.
func (p *Process) AwaitStart() (int, error) {
	err := p.create()
	if errors.Is(err, winkeeper.ErrNotSent) {
		// It never got the command, so this can't run it twice.
		if p.keeper, err = p.keeper.Replace(); err == nil {
			p.keeperSpent, p.mayStillSpawn = false, false
			err = p.create()
		} else {
			err = p.launch.keeperError(err)
		}
	}
	switch errno, refused := err.(windows.Errno); { //nolint:errorlint // only CreateProcess's error is bare
	case refused && errno == windows.ERROR_DIRECTORY:
		err = &contract.StartError{Subject: "directory", Path: p.launch.dir, Err: err}
	case refused:
		err = &contract.StartError{Subject: "program", Path: p.launch.program, Err: err}
	case errors.Is(err, winkeeper.ErrNotSent):
		err = p.launch.keeperError(err)
	}
	if err != nil {
		p.abandon()
		return 0, err
	}
	p.endLaunch()
	if t := p.stdio.terminal; t != nil && p.command.Handle != 0 {
		t.keeper.Store(p.keeper)
	}
	return int(p.command.PID), nil
}

// create leaves p.command zero if the job is stopped or its keeper lost first.
func (p *Process) create() (err error) {
	if p.keeper == nil {
		if p.checkDeadline(); !p.orders().stopping() {
			p.command, err = winjob.Spawn(&p.launch.request)
		}
		return err
	}
	if !p.awaitGreeting() {
		return nil
	}
	if p.keeper.Err != nil {
		p.keeperSpent = true
		return p.launch.keeperError(p.keeper.Err)
	}
	return p.createThroughKeeper()
}

// awaitGreeting is false if the job is stopped first.
func (p *Process) awaitGreeting() bool {
	if t := p.stdio.terminal; t != nil {
		defer t.answerGreeting(p.stdio.outputs[1])()
	}
	for greeted := false; ; greeted = p.sleep(p.orders().deadline, p.keeper.Greeted) {
		if p.checkDeadline(); p.orders().stopping() || greeted {
			return !p.orders().stopping()
		}
	}
}

// createThroughKeeper is bounded even if CreateProcess hangs, as it can on a
// network share or behind a virus scanner.
func (p *Process) createThroughKeeper() (err error) {
	var child winjob.Child
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		child, err = p.keeper.Spawn(p.launch.request)
	}()
	for {
		p.checkDeadline()
		orders := p.orders()
		limit := orders.deadline
		if orders.stopping() {
			limit = orders.killAt.Add(100 * time.Millisecond)
		}
		if p.sleep(limit, answered) {
			break
		}
		if orders.stopping() && deadline.Passed(limit) {
			p.keeperSpent = true
			p.keeper.Close()
			<-answered
			break
		}
	}
	p.command = child
	if errors.Is(err, winkeeper.ErrSilent) || errors.Is(err, winkeeper.ErrNotSent) {
		p.keeperSpent, p.mayStillSpawn = true, !p.keeper.Close()
		if errors.Is(err, winkeeper.ErrSilent) || p.orders().stopping() {
			p.Stop(contract.Lost, syscall.SIGKILL, 0)
			return nil
		}
	}
	return err
}

func (p *Process) endLaunch() {
	p.stdio.closeFar()
	if p.launch.pinnedDir != nil {
		p.launch.pinnedDir.Close()
	}
	p.launch = nil
}

// abandon frees a job that never ran.
func (p *Process) abandon() {
	p.endLaunch()
	p.stdio.relays.finish()
	if p.stdio.input != nil {
		p.stdio.input.Close()
	}
	closePipes(p.stdio.takeOutputs())
	p.free(true)
}

// CloseIdleKeepers ends the helper processes that wait for a next job.
func CloseIdleKeepers() { winkeeper.CloseIdle() }
