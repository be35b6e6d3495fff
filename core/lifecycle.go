package core

import (
	"context"
	"io"
	"sync"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/internal/output/spill"
	"github.com/pinfold-dev/pinfold/platform"
)

func newJob(spec *Spec, modes []platform.Mode, called time.Time, mode LaunchMode) *Job {
	j := &Job{
		spec: spec, modes: modes, called: called,
		streams: make([]*stream, len(modes)), inputs: make([]*input, len(modes)),
		spillPath: spec.Host.absolute(*spec.Spill),
		started:   make(chan struct{}), done: make(chan struct{}), gone: make(chan struct{}),
		reported: make(chan struct{}),
	}
	if *spec.IdleTimeout != NoTimeout {
		j.idle = &idleClock{limit: *spec.IdleTimeout}
	}
	if !mode.AsRun {
		j.ring = &ring{binary: spec.Encoding == rawEncoding}
	}
	if spec.Live != nil || spec.LiveAll {
		j.live = newLiveQueue(spec, modes, j.idle)
	}
	for fd, mode := range modes {
		if mode == platform.OutputPipe {
			j.streams[fd] = newStream(j, fd)
		}
	}
	return j
}

// attend sees a launched job to its end, on this thread if that comes soon.
func (j *Job) attend(caller, runner context.Context, process *platform.Process, mode LaunchMode) {
	j.process = process
	// What a job keeps outlives the call, but not the Runner.
	j.unwatchCaller = context.AfterFunc(caller, j.Cancel)
	j.unwatchRunner = context.AfterFunc(runner, j.Cancel)
	for fd, kind := range j.modes {
		if kind == platform.InputPipe {
			j.inputs[fd] = newInput(process.Input(fd))
		}
	}
	if data := j.spec.Input; data != nil {
		j.spec.Input = nil
		write := func(pipe io.Writer) { _, _ = pipe.Write(data) } // a command need not read its input
		if mode.CopyInput {
			lent := &loan{rest: data}
			defer lent.repay()
			write = lent.writeTo
		}
		j.inputs[0].feed(write, j.spec.Stdin != Pipe)
	}
	if mode.AsRun {
		j.eachInput((*input).finish) // a run's caller has no way to write
	}

	switch {
	case mode.HoldThread > 0 && j.endsWithin(mode.HoldThread):
		j.supervise()
	case mode.HoldThread == 0 && mode.AsRun && j.isSimple() && spareThread.TryLock():
		go func() {
			j.endsWithin(1500 * time.Microsecond)
			spareThread.Unlock()
			j.supervise()
		}()
	default:
		go j.supervise()
	}
}

// spareThread stands in for a caller that can't lend its own, for one job at a
// time. Nothing else would read that job's pipes during its quiet start.
var spareThread sync.Mutex

// isSimple says that nothing needs the job to be under way before its output is taken.
func (j *Job) isSimple() bool { return j.live == nil && j.idle == nil && j.spillPath == "" }

func (j *Job) endsWithin(d time.Duration) bool {
	return j.isSimple() && j.process.EndsWithin(d, func(fd int, chunk []byte) { j.streams[fd].accept(chunk) })
}

// supervise is the job's life after its launch. One that is over already needs
// no goroutines for its pipes.
func (j *Job) supervise() {
	pid, err := j.process.AwaitStart()
	if err != nil {
		j.unwatchCaller()
		j.neverStarted(err)
		return
	}
	j.pid = pid
	close(j.started)
	// Only now, so that a failed start leaves an existing file as it was.
	if j.spillPath != "" {
		j.spill = spill.Create(j.spillPath, *j.spec.MaxSpillBytes)
	}
	j.idle.start(func() { j.stop(IdleTimedOut) })
	var pumps sync.WaitGroup
	over := j.endsWithin(0)
	if !over {
		j.eachStream(func(s *stream) { pumps.Go(s.copyAll) })
	}

	report := j.process.Wait()

	j.idle.stop()
	j.unwatchCaller()
	j.eachInput((*input).abandon)
	// What is left in the pipes is bounded, so it need not wait for a reader.
	j.live.stopHoldingBack()
	close(j.reported)
	j.eachStream(func(s *stream) { j.process.Output(s.fd).Finish() })
	if over {
		j.eachStream((*stream).copyAll)
	}
	pumps.Wait()

	j.markEnded()
	if report.Cleanup != Kept {
		j.process.Close()
		j.publish(j.newResult(report))
		j.leave()
		return
	}
	j.process.Keep()
	j.publish(j.newResult(report))
	go func() {
		j.eachStream(func(s *stream) { pumps.Go(func() { j.process.Output(s.fd).Copy(func([]byte) {}) }) })
		j.keptCleanup = j.process.Wait().Cleanup
		j.eachStream(func(s *stream) { j.process.Output(s.fd).Finish() })
		pumps.Wait()
		j.process.Close()
		j.leave()
	}()
}

// neverStarted ends a job that ran nothing: for err, or else for a cancel.
func (j *Job) neverStarted(err error) {
	j.markEnded()
	j.startErr = err
	close(j.started)
	j.eachStream((*stream).end)
	var result *Result
	if err == nil {
		result = j.newResult(platform.Report{Outcome: Canceled, Cleanup: Verified})
	}
	j.publish(result)
	j.leave()
}

func (j *Job) markEnded() {
	j.ending.Lock()
	defer j.ending.Unlock()
	j.ended = true
}

func (j *Job) publish(result *Result) {
	j.result.Store(result)
	j.ring.end()
	close(j.done)
}

// leave says that the job has no process left to stop.
func (j *Job) leave() {
	if j.unwatchRunner != nil {
		j.unwatchRunner()
	}
	close(j.gone)
	j.onGone()
}

func (j *Job) stop(cause Outcome) { j.stopWith(cause, syscall.SIGTERM, *j.spec.Grace) }

func (j *Job) stopWith(cause Outcome, sig syscall.Signal, grace time.Duration) {
	if sig == syscall.SIGKILL {
		grace = 0 // also in a stop that is under way, whose first signal stands
	}
	if j.process != nil {
		j.process.Stop(cause, sig, grace)
		j.live.noteStop(grace)
	}
}

func (j *Job) eachStream(do func(*stream)) {
	for _, s := range j.streams {
		if s != nil {
			do(s)
		}
	}
}

func (j *Job) eachInput(do func(*input)) {
	for _, in := range j.inputs {
		if in != nil {
			do(in)
		}
	}
}
