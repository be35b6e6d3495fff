package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/option"
	"github.com/pinfold-dev/pinfold/internal/output"
	"github.com/pinfold-dev/pinfold/internal/output/spill"
	"github.com/pinfold-dev/pinfold/internal/output/text"
	"github.com/pinfold-dev/pinfold/platform"
)

func newJob(r *Runner, id int, spec *api.Spec, called time.Time) *Job {
	return &Job{
		runner: r, id: id, script: spec.Command, argv: slices.Clone(spec.Argv), spec: spec, called: called,
		started: make(chan struct{}), done: make(chan struct{}), gone: make(chan struct{}),
	}
}

// launch leaves the job to the caller only if it fails.
func (j *Job) launch(caller context.Context, call *Call) error {
	encoding, _ := textEncoding(j.spec) // it has been checked
	stdin := encoding.NewEncoder()
	command, err := j.prepare(call, stdin)
	if err != nil {
		return err
	}
	j.openOutput(command.Descriptors, encoding, call)
	holds := call.Hold > 0 && j.live == nil && j.idle == nil && j.terminal == nil && j.spillPath == ""
	command.Brief = holds && call.AsRun

	var tooLate api.Outcome
	if caller.Err() != nil {
		tooLate = api.Canceled
	} else if call.Elapsed >= *j.spec.Timeout {
		tooLate = api.TimedOut
	} else {
		j.process, err = platform.Launch(command, call.Host.Remote)
	}
	call.release()
	if err != nil {
		return err
	}
	j.openInputs(command.Descriptors, encoding, stdin, call.AsRun)
	if tooLate != "" {
		j.neverStarted(tooLate, nil)
		return nil
	}
	// What a job keeps outlives the call, but not the Runner.
	j.unwatchCaller = context.AfterFunc(caller, j.Cancel)
	j.unwatchRunner = context.AfterFunc(j.runner.closing, j.Cancel)
	j.runner.list(j, true)

	// There are two routes. A short job ends on the caller's thread, and any other gets goroutines.
	if holds && j.process.EndsWithin(call.Hold, func(fd int, chunk []byte) { j.streams[fd].accept(chunk) }) {
		j.supervise(true)
	} else {
		go j.supervise(false)
	}
	return nil
}

// prepare puts the sandbox and the Runner's layer around the command.
func (j *Job) prepare(call *Call, stdin text.Encoder) (_ *platform.Command, err error) {
	spec := j.spec
	if spec.InputIsText {
		if spec.Input, err = stdin.Encode(spec.Input); err != nil {
			return nil, option.Bad("input", "%v", err)
		}
	}
	call.OriginalEnv = call.Host.Environment()
	call.Host.Env = call.OriginalEnv
	j.spillPath = call.Host.Absolute(*spec.Spill)
	within := cmp.Or(call.Within, j.runner.sandbox)
	if j.ownSandbox, err = OpenSandbox(spec, call.Host, within); err != nil {
		return nil, err
	}
	j.sandbox, call.Confined = cmp.Or(j.ownSandbox, within), j.ownSandbox != nil
	call.Host.Env = inheritedEnv(spec, call.OriginalEnv, j.sandbox)
	if layer := j.runner.layer; layer != nil {
		finish, err := layer(spec, call)
		if err != nil {
			return nil, err
		}
		j.finish, j.rename = finish, call.Rename
	}
	command := newCommand(spec, call, j.called)
	command.Sandbox = j.sandbox
	return command, nil
}

func (j *Job) openOutput(modes []platform.Mode, encoding text.Encoding, call *Call) {
	spec := j.spec
	isLive := spec.Live != nil || spec.LiveAll
	j.log = output.NewLog(spec.Encoding == rawEncoding, !call.AsRun || isLive || spec.OnLeftovers == api.Keep || hasTerminal(spec))
	if *spec.IdleTimeout != api.NoTimeout {
		j.idle = &idleClock{limit: *spec.IdleTimeout}
		j.log.OnHold = j.idle.hold
	}
	j.streams = make([]*stream, len(modes))
	var live []*output.Lane
	for fd, mode := range modes {
		if mode == platform.OutputPipe {
			j.streams[fd] = newStream(j, fd, encoding)
		}
		if spec.LiveAll && (j.streams[fd] != nil || fd == 1 || fd == 2) || slices.Contains(spec.Live, fd) {
			live = append(live, j.liveLane(fd))
		}
	}
	if isLive {
		j.live = j.log.NewReader(live...)
		j.live.Binary, j.live.Lines = spec.LiveFormat == api.LiveBytes, spec.LiveFormat == api.LiveLines
	}
	if hasTerminal(spec) {
		j.terminal = newTerminal(j)
		j.terminal.passive = call.Relayed
	}
}

// supervise is the job's life after its launch. One that is over needs no goroutines for its pipes.
func (j *Job) supervise(over bool) {
	pid, err := j.process.AwaitStart()
	if err != nil {
		j.neverStarted("", err)
		return
	}
	j.pid = pid
	// Only now, so that a failed start leaves an existing file as it was.
	if j.spillPath != "" {
		j.spill = spill.Create(j.spillPath, *j.spec.MaxSpillBytes, j.sandbox.Writable()...)
	}
	close(j.started)
	j.terminal.follow()
	j.idle.start(func() { j.stop(api.IdleTimedOut) })
	report := j.copyUntilReport(over, func() {
		j.idle.stop()
		j.unwatchCaller()
		j.dropInputs()
	})
	j.markEnded()
	if report.Cleanup != api.Kept {
		j.process.Close()
		j.eachStream((*stream).end)
		j.leave(j.newResult(report))
		return
	}

	j.process.Keep()
	j.eachStream((*stream).flush)
	if j.live != nil {
		j.live.Seal()
	}
	j.log.Pace(true)
	j.publish(j.newResult(report))
	close(j.done)
	go func() {
		report := j.copyUntilReport(false, func() {})
		j.process.Close()
		j.eachStream((*stream).end)
		j.noteKeptEnd(report)
		j.leave(nil)
	}()
}

// copyUntilReport returns when the pipes have given all that came before the report.
func (j *Job) copyUntilReport(over bool, reported func()) platform.Report {
	var pumps sync.WaitGroup
	if !over {
		j.eachStream(func(s *stream) { pumps.Go(s.copy) })
	}
	report := j.process.Wait()
	j.reported.Store(true)
	reported()
	// What is left in the pipes is bounded, so it need not wait for a reader.
	j.log.Pace(false)
	j.eachStream(func(s *stream) { j.process.Output(s.fd).Finish() })
	if over {
		j.eachStream((*stream).copy)
	}
	pumps.Wait()
	return report
}

// neverStarted ends a job that ran nothing: for err, or else with an outcome.
func (j *Job) neverStarted(outcome api.Outcome, err error) {
	j.markEnded()
	j.startErr = err
	close(j.started)
	j.dropInputs()
	j.eachStream((*stream).end)
	var result *api.Result
	if err == nil {
		result = j.newResult(platform.Report{Outcome: outcome, Cleanup: api.Verified})
	} else if j.finish != nil {
		j.finish(nil)
	}
	j.leave(result)
}

func (j *Job) markEnded() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.ended = true
}

func (j *Job) publish(result *api.Result) {
	if j.finish != nil {
		j.finish(result)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.result = result
}

// leave frees a job that has no process left. The result is nil if it has been published, or there is none.
func (j *Job) leave(result *api.Result) {
	if result != nil {
		j.publish(result)
	}
	for _, unwatch := range []func() bool{j.unwatchCaller, j.unwatchRunner} {
		if unwatch != nil {
			unwatch()
		}
	}
	if j.spill != nil {
		_, _, _ = j.spill.Close() // the result has told of it
	}
	if j.ownSandbox != nil {
		j.ownSandbox.Close()
	}
	j.runner.list(j, false)
	j.terminal.end()
	if j.log != nil {
		j.log.End()
	}
	close(j.gone)
	if !Happened(j.done) {
		close(j.done)
	}
	j.runner.pending.Done()
}

func (j *Job) eachStream(do func(*stream)) {
	for _, s := range j.streams {
		if s != nil {
			do(s)
		}
	}
}
