package wasmhost

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pinfold-dev/pinfold/core"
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
func (i *instance) admit(r *protocol.Request) error {
	g := i.plugin.grants
	switch {
	case r.ID == 0:
		return protocol.Errorf(protocol.KindInvalid, "a plugin's request needs an id")
	case r.Host != nil:
		return deny("a plugin can't describe the host")
	case r.Runner != 0:
		return deny("a plugin never gets a Runner")
	}
	if field := unknownInRequest.setIn(r); field != "" {
		return deny("no policy grants the request's field %s", field)
	}
	switch r.Op {
	case "run", "start":
		return i.admitLaunch(r)
	case "capabilities":
		if !g.shell && len(g.commands) == 0 {
			return deny("capabilities runs a job, and the policy has no exec.allow or exec.shell")
		}
		r.Caller = i.turn.host
		return nil
	case "job.set_timeout":
		r.CapTimeout(max(time.Until(i.gate.deadlines[r.Job].at), time.Nanosecond))
		return nil
	case "job.stop":
		r.CapGrace(milliseconds(g.limits.MaxGraceMs))
		return nil
	case "hello", "cancel", "render", "job.wait", "job.signal", "job.write",
		"job.close_input", "job.next", "job.discard", "job.read", "job.wait_for", "job.drop":
		return nil
	}
	return deny("no policy grants the request %s", r.Op)
}

func (i *instance) admitLaunch(r *protocol.Request) (err error) {
	g, gate := i.plugin.grants, i.gate
	if r.Spec == nil {
		return protocol.Errorf(protocol.KindInvalid, "spec is missing")
	}
	spec := r.Spec.WithDefaults(r.Op == "run" || r.AsRun)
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
	spec.Host = i.turn.host.Narrow(func(name string) bool { return g.env[platform.EnvKey(name)] })
	spec.Timeout = new(min(*spec.Timeout, milliseconds(g.limits.MaxTimeoutMs)))
	spec.Grace = new(min(*spec.Grace, milliseconds(g.limits.MaxGraceMs)))
	spec.MaxOutputBytes = new(min(*spec.MaxOutputBytes, g.limits.MaxOutputBytes))
	if r.Document {
		// The host would escape, to six times its size, what the guest can never take.
		spec.MaxOutputBytes = new(min(*spec.MaxOutputBytes, g.limits.MemoryMB<<20))
	}

	if held := gate.session.Handles(); r.Op == "start" && int64(held) >= g.limits.MaxJobs+spareHandles {
		return deny("the plugin holds %d jobs, which is limits.max_jobs and %d more: use job.drop", held, spareHandles)
	}
	if gate.reserved = i.plugin.jobs.reserve(g.limits.MaxJobs); !gate.reserved {
		return deny("limits.max_jobs is %d, and that many are running", g.limits.MaxJobs)
	}
	r.Spec, r.Launched = &spec, func(job *core.Job) {
		gate.reserved = false
		i.plugin.jobs.settle(job)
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
func endKept(job *core.Job, overdue <-chan time.Time) {
	select {
	case <-job.Gone():
	case <-overdue:
		<-job.Done()
		_, _ = job.Stop(context.Background(), core.StopOptions{}) // its only error here is that the job never started
	}
}

func (g *grants) checkOptions(spec *core.Spec) error {
	switch field := unknownInSpec.setIn(spec); field {
	case "":
	case "Shell":
		return deny("a plugin can't choose the shell; exec.shell_program does")
	case "KeeperPath":
		return deny("a plugin never gets keeper_path")
	default:
		return deny("no policy grants the option %s", field)
	}
	for _, mode := range []core.Stdio{spec.Stdin, spec.Stdout, spec.Stderr} {
		if mode != core.Pipe && mode != core.Null && mode != "" {
			return deny("stdin, stdout and stderr can be pipe or null, and never %.40s", mode)
		}
	}
	switch {
	case spec.OnLeftovers != core.Kill && spec.OnLeftovers != core.Keep:
		return deny("on_leftovers can be kill or keep, and never %.40s", spec.OnLeftovers)
	case *spec.Spill != "":
		return deny("a plugin never gets spill")
	case len(spec.ExtraPipes) > maxExtraPipes:
		return deny("a plugin gets at most %d extra_pipes", maxExtraPipes)
	}
	listed := func(name string) bool { return g.setEnv[platform.EnvKey(name)] }
	if unlisted := slices.DeleteFunc(slices.Collect(maps.Keys(spec.Env)), listed); len(unlisted) > 0 {
		return deny("exec.set_env does not list %.80q", slices.Min(unlisted))
	}
	return nil
}

func (g *grants) chooseProgram(spec *core.Spec) error {
	if spec.Command != "" {
		if !g.shell {
			return deny("a command string needs exec.shell")
		}
		spec.Shell = g.shellProgram
		if spec.Argv == nil {
			return nil
		}
	}
	if len(spec.Argv) == 0 {
		return protocol.Errorf(protocol.KindInvalid, "command or argv must be given")
	}
	for _, allowed := range g.commands {
		n := len(allowed.argv)
		if (len(spec.Argv) == n || allowed.more && len(spec.Argv) > n) && slices.Equal(spec.Argv[:n], allowed.argv) {
			spec.Program = allowed.program
			return nil
		}
	}
	return deny("exec.allow does not list %.100q", spec.Argv[:min(len(spec.Argv), 20)])
}
