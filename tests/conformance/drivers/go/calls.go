package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/platform"
)

var lastResult atomic.Pointer[core.Result]

func answer(ctx context.Context, r *request) (ok fields, body []byte, err error) {
	if r.Job != 0 {
		return answerForJob(ctx, held[*core.Job](&jobs, r.Job), r)
	}
	var spec core.Spec
	if r.Spec != nil {
		if spec, err = protocol.DecodeSpec(r.Spec, r.body); err != nil {
			return nil, nil, err
		}
	}
	run, start := core.Run, core.Start
	runner := held[*core.Runner](&runners, r.Runner)
	if runner != nil {
		run, start = runner.Run, runner.Start
	}

	switch r.Op {
	case "run":
		return describe(run(ctx, spec))
	case "start":
		job, err := start(ctx, spec)
		if err != nil {
			return nil, nil, err
		}
		jobs.Store(r.ID, job)
		ok = fields{"pid": job.PID(), "id": job.ID()}
	case "capabilities":
		found, err := core.Probe(ctx)
		return fields{"mechanism": found.Mechanism, "containment": found.Containment, "sandbox": found.Sandbox}, nil, err
	case "cancel":
		held[context.CancelFunc](&cancels, r.Target)()
	case "runner.open":
		runner, err = core.NewRunner(spec)
		runners.Store(r.ID, runner)
	case "runner.close":
		err = runner.Close()
	case "render":
		if body = []byte(lastResult.Load().Render()); r.MaxBytes.Value != nil {
			body = []byte(lastResult.Load().RenderWithin(*r.MaxBytes.Value))
		}
	case "runner.jobs":
		var listed []fields
		for _, job := range runner.Jobs() {
			listed = append(listed, fields{"id": job.ID(), "pid": job.PID()})
		}
		ok = fields{"jobs": listed}
	case "shell.open", "shell.cwd", "shell.tools", "shell.call":
		return answerForShell(ctx, spec, r)
	case "host.setenv":
		err = os.Setenv(r.Name, r.Value)
	case "host.chdir":
		err = os.Chdir(r.Path)
	}
	return ok, body, err
}

func answerForJob(ctx context.Context, job *core.Job, r *request) (ok fields, body []byte, err error) {
	timeout := core.NoTimeout
	if r.Timeout != nil {
		timeout = core.DurationOf(*r.Timeout, time.Millisecond)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	var signal syscall.Signal
	if number, isNumber := r.Signal.(float64); isNumber {
		signal = syscall.Signal(number)
	} else if r.Signal != nil {
		if signal, err = core.ParseSignal(fmt.Sprint(r.Signal)); err != nil {
			return nil, nil, err
		}
	}

	switch r.Op {
	case "job.wait":
		return describe(job.Wait(ctx))
	case "job.stop":
		options := core.StopOptions{Signal: signal}
		if r.Grace != nil {
			options.Grace = new(core.DurationOf(*r.Grace, time.Millisecond))
		}
		return describe(job.Stop(ctx, options))
	case "job.signal":
		err = job.Signal(signal)
	case "job.set_timeout":
		err = job.SetTimeout(timeout)
	case "job.write", "job.close_input":
		err = useInput(job, r)
	case "job.next":
		chunk, err := job.Next(ctx)
		if errors.Is(err, io.EOF) {
			return fields{"done": true}, nil, nil
		}
		return fields{"fd": chunk.FD, "binary": chunk.Binary}, chunk.Data, err
	case "job.read":
		found, err := job.Read(r.Cursor)
		return fields{"cursor": found.Cursor, "gap": found.Gap, "done": found.Done}, found.Data, err
	case "job.wait_for":
		var match core.Match
		if r.Pattern != "" {
			match, err = job.WaitForPattern(ctx, regexp.MustCompile(r.Pattern), r.Cursor)
		} else {
			match, err = job.WaitFor(ctx, r.Text.(string), r.Cursor)
		}
		ok = fields{"match": match.Text, "groups": match.Groups, "cursor": match.Cursor}
	case "job.drop":
		// A Go program only lets go of its pointer.
		jobs.Delete(r.Job)
	default:
		ok, err = follow(ctx, job, r)
	}
	return ok, nil, err
}

func useInput(job *core.Job, r *request) (err error) {
	if r.Text == true {
		return job.WriteText(string(r.body))
	}
	write, closeInput := job.Write, job.CloseStdin
	if r.FD != 0 {
		pipe, err := job.Input(r.FD)
		if err != nil {
			return err
		}
		write, closeInput = pipe.Write, pipe.Close
	}
	if r.Op == "job.close_input" {
		return closeInput()
	}
	_, err = write(r.body)
	return err
}

// describe reads a Result's own fields, and shares no code with the protocol's.
func describe(r *core.Result, err error) (fields, []byte, error) {
	if err != nil {
		return nil, nil, err
	}
	lastResult.Store(r)
	milliseconds := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	ok := fields{
		"outcome": r.Outcome, "ok": r.OK(), "pid": r.PID, "exit_code": nil, "signal": nil, "signal_number": nil,
		"truncated": r.Truncated(), "binary": r.Binary, "spill": nil, "duration_ms": milliseconds(r.Duration),
		"containment": r.Containment, "mechanism": r.Mechanism, "cleanup": r.Cleanup, "leftovers": r.Leftovers,
		"usage": fields{
			"cpu_ms": milliseconds(r.Usage.User + r.Usage.System), "user_ms": milliseconds(r.Usage.User),
			"system_ms": milliseconds(r.Usage.System), "peak_memory_bytes": r.Usage.PeakMemory,
		},
	}
	if ok["sandbox"] = nil; r.Sandbox != "" {
		ok["sandbox"] = r.Sandbox
	}
	if r.ExitCode != -1 {
		ok["exit_code"] = r.ExitCode
	}
	if r.Signal != 0 {
		ok["signal"], ok["signal_number"] = platform.SignalName(r.Signal), int(r.Signal)
	}
	if r.Spill != nil {
		spill := fields{"path": r.Spill.Path, "bytes": r.Spill.Bytes, "capped": r.Spill.Capped, "error": nil}
		if ok["spill"] = spill; r.Spill.Err != nil {
			spill["error"] = r.Spill.Err.Error()
		}
	}

	var body []byte
	add := func(to fields, prefix string, out core.Output) fields {
		to[prefix+"size"], to[prefix+"truncated"] = len(out.Data), out.Truncated
		to[prefix+"bytes"], to[prefix+"lines"] = out.Bytes, out.Lines
		body = append(body, out.Data...)
		return to
	}
	add(ok, "stdout_", r.Stdout)
	add(ok, "stderr_", r.Stderr)
	var extras []fields
	for fd, out := range r.Extra {
		extras = append(extras, add(fields{"fd": fd}, "", out))
	}
	ok["extra_outputs"] = extras
	return ok, body, nil
}
