package wasmhost

import (
	"maps"
	"runtime"
	"slices"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/platform"
)

func (g *grants) checkOptions(spec *core.Spec) error {
	for _, mode := range []core.Stdio{spec.Stdin, spec.Stdout, spec.Stderr} {
		if mode != core.Pipe && mode != core.Null && mode != "" {
			return deny("stdin, stdout and stderr can be pipe or null, and never %.40s", mode)
		}
	}
	switch {
	case spec.OnLeftovers != core.Kill && spec.OnLeftovers != core.Keep:
		return deny("on_leftovers can be kill or keep, and never %.40s", spec.OnLeftovers)
	case spec.Pty != nil && !spec.Pty.Off && !g.pty:
		return deny("a terminal needs exec.pty")
	case *spec.Unattended && !g.unattended:
		return deny("unattended sets variables, so it needs exec.unattended")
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
		if spec.Shell = g.shellProgram; spec.Shell == "" && runtime.GOOS != "windows" {
			spec.Shell = "/bin/sh"
		}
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

// impose lowers a complete spec to the policy's limits, and adds its variables.
func (g *grants) impose(spec *core.Spec) {
	spec.Timeout = new(min(*spec.Timeout, milliseconds(g.limits.MaxTimeoutMs)))
	spec.Grace = new(min(*spec.Grace, milliseconds(g.limits.MaxGraceMs)))
	spec.MaxOutputBytes = new(min(*spec.MaxOutputBytes, g.limits.MaxOutputBytes))
	if g.limits.MaxCPUTimeMs < longestMs {
		spec.MaxCPUTime = new(min(*spec.MaxCPUTime, milliseconds(g.limits.MaxCPUTimeMs)))
	}
	lower := func(option **int64, limit int64) {
		if limit < unlimited {
			*option = new(min(**option, limit))
		}
	}
	lower(&spec.MaxMemoryBytes, g.limits.MaxMemoryBytes)
	lower(&spec.MaxProcesses, g.limits.MaxProcesses)
	lower(&spec.MaxFileBytes, g.limits.MaxFileBytes)

	if len(g.fixedEnv) > 0 {
		env := map[string]*string{}
		maps.Copy(env, spec.Env)
		for name, value := range g.fixedEnv {
			env[name] = &value
		}
		spec.Env = env
	}
}
