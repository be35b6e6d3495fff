package wasmhost

import (
	"context"
	"maps"
	"time"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/platform"
)

const (
	// spareHandles is how many ended jobs an instance may hold on to, with their output.
	spareHandles  = 64
	maxExtraPipes = 4
)

func deny(format string, args ...any) error { return onWire(denial(format, args...)) }

// admit is the policy. It refuses a request, or changes it to what is granted.
func (i *instance) admit(x *protocol.Exchange, r protocol.Request) error {
	g := i.plugin.grants
	switch {
	case x.ID == 0:
		return protocol.Errorf(protocol.KindInvalid, "a plugin's request needs an id")
	case x.Host != nil:
		return deny("a plugin can't describe the host")
	}
	switch field := unknownField(r, isRequestField); field {
	case "":
	case "Runner":
		return deny("a plugin never gets a Runner")
	default:
		return deny("no policy grants the request's field %s", field)
	}
	switch r := r.(type) {
	case *protocol.Run:
		return i.admitLaunch(x, &r.Launch, true, r.Document)
	case *protocol.Start:
		return i.admitLaunch(x, &r.Launch, r.AsRun, false)
	case *protocol.Capabilities:
		if !g.shell && len(g.commands) == 0 {
			return deny("capabilities runs a job, and the policy has no exec.allow or exec.shell")
		}
		x.Caller = i.turn.host
	case *protocol.JobSetTimeout:
		if r.Timeout.Value != nil {
			r.Timeout.Value = new(min(*r.Timeout.Value, max(time.Until(i.gate.deadlines[r.Job].at), time.Nanosecond)))
		}
	case *protocol.JobStop:
		if r.Grace != nil {
			r.Grace = new(min(*r.Grace, protocol.Duration(milliseconds(g.limits.MaxGraceMs))))
		}
	case *protocol.Hello, *protocol.Cancel, *protocol.Render, *protocol.JobWait, *protocol.JobSignal, *protocol.JobWrite,
		*protocol.JobCloseInput, *protocol.JobNext, *protocol.JobDiscard, *protocol.JobRead, *protocol.JobWaitFor, *protocol.JobDrop,
		*protocol.JobLeave, *protocol.JobPress, *protocol.JobResize, *protocol.JobScreen, *protocol.JobProgress, *protocol.JobProcesses:
	default:
		return deny("no policy grants the request %s", x.Op)
	}
	return nil
}

func (i *instance) admitLaunch(x *protocol.Exchange, r *protocol.Launch, asRun, document bool) (err error) {
	g, gate := i.plugin.grants, i.gate
	if r.Spec == nil {
		return protocol.Errorf(protocol.KindInvalid, "spec is missing")
	}
	switch field := unknownField(r.Spec, isSpecField); field {
	case "":
	case "Shell":
		return deny("a plugin can't choose the shell; exec.shell_program does")
	case "KeeperPath":
		return deny("a plugin never gets keeper_path")
	case "Descriptors":
		return deny("a plugin never gets the host's files or descriptors")
	default:
		return deny("no policy grants the option %s", field)
	}
	spec := engine.Complete(r.Spec.Spec, core.Spec{Unattended: &g.unattended}, asRun)
	if err := g.checkOptions(&spec); err != nil {
		return err
	}
	if err := g.chooseProgram(&spec); err != nil {
		return err
	}
	if spec.Cwd, gate.cwd, err = g.openDirectory(i.turn.host.Dir, spec.Cwd); err != nil {
		return err
	}
	spec.OpenCwd = gate.cwd
	x.Caller = i.turn.host.Narrow(func(name string) bool { return g.env[platform.EnvKey(name)] })
	g.impose(&spec)
	if document {
		// The host would escape, to six times its size, what the guest can never take.
		spec.MaxOutputBytes = new(min(*spec.MaxOutputBytes, g.limits.MemoryMB<<20))
	}

	if held := gate.session.Handles(); r.Op == "start" && int64(held) >= g.limits.MaxJobs+spareHandles {
		return deny("the plugin holds %d jobs, which is limits.max_jobs and %d more: use job.drop", held, spareHandles)
	}
	if r.Within, err = i.confine(&spec, x.Caller); err != nil {
		return err
	}
	if gate.reserved = i.plugin.jobs.reserve(g.limits.MaxJobs); !gate.reserved {
		return deny("limits.max_jobs is %d, and that many are running", g.limits.MaxJobs)
	}
	r.Spec.Spec, r.Launched = spec, func(job *engine.Job) {
		gate.reserved = false
		i.plugin.jobs.settle(job)
		if tightened := gate.sandbox; tightened != nil {
			gate.sandbox = nil
			i.plugin.tightened.Go(func() {
				<-job.Gone()
				tightened.Close()
			})
		}
		longest := milliseconds(g.limits.MaxTimeoutMs)
		if r.Op == "start" {
			maps.DeleteFunc(gate.deadlines, func(_ uint64, d deadline) bool { return isOver(d.job) })
			gate.deadlines[r.ID] = deadline{job, time.Now().Add(longest)}
		}
		if spec.OnLeftovers == core.Keep {
			go endKept(job, time.After(longest))
		}
	}
	return nil
}

// endKept bounds what a job keeps, which its own timeout doesn't.
// Race: it waits for the result first, so a job that is timing out keeps that
// outcome. Stop does nothing to a job that is gone.
func endKept(job *engine.Job, overdue <-chan time.Time) {
	select {
	case <-job.Gone():
	case <-overdue:
		<-job.Done()
		_, _ = job.Stop(context.Background(), core.StopOptions{}) // its only error here is that the job never started
	}
}
