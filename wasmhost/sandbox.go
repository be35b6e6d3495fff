package wasmhost

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/platform"
	"github.com/pinfold-dev/pinfold/wasmhost/internal/codecache"
)

// origins are where a plugin comes from, beside its policy's file. Either may be empty.
type origins struct{ module, cache string }

// openSandbox makes the one that all of a plugin's commands share.
func (g *grants) openSandbox(p *Policy, base string, from origins, host Host) (err error) {
	s, home := p.Exec.Sandbox, host.Getenv("HOME")
	rules := platform.SandboxRules{
		Dir: base, Home: home, Path: host.Getenv("PATH"), Executable: host.KeeperPath(), Exposed: g.writable,
		Write: s.Write, Read: s.Read, Hide: s.Hide, Network: &s.Network, UnixSockets: &s.UnixSockets, Require: s.Require,
	}
	// As they are spelled, so that the sandbox sees a symlink that a command has aimed.
	rules.Show = make([]string, len(p.Exec.Cwd))
	for n, tree := range p.Exec.Cwd {
		rules.Show[n], _ = absolute(base, tree) // base is absolute
	}
	if rules.Write == nil {
		rules.Write = rules.Show
	}
	var trees writable
	for _, tree := range rules.Write {
		if home != "" && strings.HasPrefix(tree+"/", "~/") {
			tree = home + tree[1:]
		} else if !filepath.IsAbs(tree) {
			tree = base + "/" + tree // not filepath.Join, whose ".." doesn't go where the kernel's does
		}
		if _, err := os.Stat(tree); err != nil {
			return fmt.Errorf("exec.sandbox.write: cannot use %s: %w", tree, errors.Unwrap(err))
		}
		trees = append(trees, tree)
	}
	if _, err := os.Stat("/dev/shm"); err == nil && platform.ProbeSandbox().Mechanism == "landlock" {
		trees = append(trees, "/dev/shm") // which is the host's there, and writable
	}
	for _, m := range p.Mounts {
		if name, _ := absolute(base, m.Host); slices.Concat(trees, g.writable).canAim(name) {
			return fmt.Errorf("mounts: the way to %s has a symlink that the plugin or its commands can change: name the folder itself", name)
		}
	}
	exposed, err := from.exposed(p.file, trees)
	if err != nil {
		return err
	}

	rules.Protect = slices.Concat(s.Protect, exposed)
	g.sandbox, err = platform.OpenSandbox(rules, nil)
	if rule, ok := errors.AsType[*platform.SandboxRuleError](err); ok {
		return fmt.Errorf("exec.sandbox.%w", rule)
	}
	if err != nil && len(exposed) > 0 && platform.ProbeSandbox().Mechanism == "landlock" {
		return fmt.Errorf("%w; the plugin's commands must not change %s, so move it out of their writable trees", err, strings.Join(exposed, " or "))
	} else if err != nil {
		return fmt.Errorf("exec.sandbox: %w", err)
	}
	return nil
}

// exposed lists what decides the plugin's next load, and lies within its commands' reach.
// The rest needs no protection, and so may be removed while the plugin runs.
func (o origins) exposed(policyFile string, trees writable) (paths []string, err error) {
	for _, file := range []string{policyFile, o.module} {
		if file != "" && trees.canReplace(file) {
			paths = append(paths, file)
		}
	}
	if o.cache == "" {
		return paths, nil
	}
	entries, err := filepath.Abs(filepath.Join(o.cache, codecache.Folder))
	switch {
	case err != nil:
		return nil, err
	case trees.liesIn(entries):
		return nil, fmt.Errorf("exec.sandbox: a writable tree lies in %s, the cache of compiled code", entries)
	case trees.canReplace(entries):
		// Or a command could make it first.
		return append(paths, entries), os.MkdirAll(entries, 0o700)
	}
	return paths, nil
}

// confine gives the sandbox for a job: the policy's, or a tighter one that the
// plugin asks for, which the gate then holds. Under a policy with none, the engine makes it.
func (i *instance) confine(spec *core.Spec, host Host) (within *platform.Sandbox, err error) {
	if within = i.plugin.grants.sandbox; within == nil {
		return nil, nil
	} else if spec.Sandbox != nil && spec.Sandbox.Off {
		return nil, deny("a plugin can't turn exec.sandbox off")
	}
	i.gate.sandbox, err = engine.OpenSandbox(spec, host, within)
	if refused, ok := errors.AsType[*core.OptionError](err); ok {
		return nil, deny("a plugin can only tighten exec.sandbox: %.500s", refused.Problem)
	}
	if spec.Sandbox = nil; i.gate.sandbox != nil {
		within = i.gate.sandbox
	}
	return within, err
}
