package wasmhost

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/pinfold-dev/pinfold/internal/hostpath"
	"github.com/pinfold-dev/pinfold/platform"
)

// grants is a Policy with its programs found and its folders opened, so that
// nothing which happens after the load can change what it means.
type grants struct {
	limits   Limits
	commands []command
	// shell allows command strings, for shellProgram or else the system's shell.
	shell        bool
	shellProgram string
	trees        []folder
	mounts       []folder
	// writable has the mounts that are so.
	writable writable
	// sandbox is nil if the policy has none.
	sandbox         *platform.Sandbox
	fixedEnv        map[string]string
	unattended, pty bool
	// env and setEnv hold names in the form of platform.EnvKey.
	env, setEnv map[string]bool
}

type command struct {
	argv    []string
	more    bool
	program string
}

type folder struct {
	root *os.Root
	// top is the folder itself, in which most commands start.
	top *os.File
	// path has no symlink in it.
	path     string
	guest    string
	writable bool
}

func resolve(policy *Policy, from origins, host Host) (*grants, error) {
	var p Policy
	if policy != nil {
		p = *policy
	}
	p.Limits = p.Limits.withDefaults()
	g := &grants{
		limits: p.Limits, shell: p.Exec.Shell, unattended: p.Exec.Unattended, pty: p.Exec.Pty,
		env: nameSet(p.Exec.Env), setEnv: nameSet(p.Exec.SetEnv), fixedEnv: maps.Clone(p.Exec.FixedEnv),
	}
	err := p.check()
	if err == nil {
		err = g.open(&p, from, host)
	}
	if err == nil {
		return g, nil
	}
	g.close()
	if errors.Is(err, platform.ErrUnsupported) {
		return nil, failure(Unsupported, "policy: %v", err)
	}
	return nil, failure(Invalid, "policy: %v", err)
}

func nameSet(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[platform.EnvKey(name)] = true
	}
	return set
}

func (g *grants) open(p *Policy, from origins, host Host) error {
	base, err := absolute(host.Dir, p.Dir)
	if err != nil {
		return err
	}
	for _, name := range p.Exec.Cwd {
		tree, err := openFolder(base, name)
		if err != nil {
			return fmt.Errorf("exec.cwd: %w", err)
		}
		g.trees = append(g.trees, tree)
	}
	for _, m := range p.Mounts {
		mounted, err := openFolder(base, m.Host)
		if err != nil {
			return fmt.Errorf("mounts: %w", err)
		}
		mounted.guest, mounted.writable = path.Clean(m.Guest), m.Writable
		if g.mounts = append(g.mounts, mounted); m.Writable {
			g.writable = append(g.writable, mounted.path)
		}
	}
	for _, m := range g.mounts {
		if !m.writable && g.writable.canWrite(m.path) {
			return fmt.Errorf("mounts: %s can't be read-only, because a writable mount holds it", m.path)
		}
	}
	if p.file != "" && g.writable.canReplace(p.file) {
		return fmt.Errorf("a writable mount covers %s, so the plugin could grant itself more: move the policy out of the mount, or mount a subfolder", p.file)
	}
	for _, argv := range p.Exec.Allow {
		allowed := command{argv: slices.Clone(argv), more: argv[len(argv)-1] == moreArguments}
		if allowed.more {
			allowed.argv = allowed.argv[:len(argv)-1]
		}
		if allowed.program, err = g.findProgram(argv[0], base, host); err != nil {
			return fmt.Errorf("exec.allow: %w", err)
		}
		g.commands = append(g.commands, allowed)
	}
	if p.Exec.ShellProgram != "" {
		// The name stays, since a shell behaves by it.
		if g.shellProgram, err = lookUp(p.Exec.ShellProgram, base, host); err != nil {
			return fmt.Errorf("exec.shell_program: %w", err)
		}
	}
	if p.Exec.Sandbox != nil {
		return g.openSandbox(p, base, from, host)
	}
	return nil
}

// absolute gives name as seen from dir, or from this process's directory.
func absolute(dir, name string) (string, error) {
	name = hostpath.Resolve(dir, cmp.Or(name, "."))
	if !filepath.IsAbs(name) && filepath.Separator == '/' {
		current, err := syscall.Getwd() // one system call, where os.Getwd makes two to find $PWD
		return filepath.Join(current, name), err
	}
	return filepath.Abs(name)
}

func openFolder(base, name string) (f folder, err error) {
	if name, err = absolute(base, name); err == nil {
		f.path, err = filepath.EvalSymlinks(name)
	}
	if err == nil {
		f.root, err = os.OpenRoot(f.path + "/.") // the dot keeps it from waiting at a named pipe
	}
	if err == nil {
		if f.top, err = f.root.Open("."); err != nil {
			f.root.Close()
		}
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot open %s: %w", name, cause.Err)
	}
	return f, err
}

// inside gives an absolute, clean path relative to the folder, if it lies there.
func (f folder) inside(name string) (string, bool) {
	relative, err := filepath.Rel(f.path, name)
	return relative, err == nil && filepath.IsLocal(relative)
}

func (g *grants) findProgram(name, base string, host Host) (string, error) {
	found, err := lookUp(name, base, host)
	if err != nil {
		return "", err
	}
	program, err := filepath.EvalSymlinks(found)
	if err == nil && g.writable.canWrite(program) {
		err = fmt.Errorf("%s lies in a writable mount, where the plugin could replace it", program)
	}
	return program, err
}

// lookUp skips the relative entries of PATH, which mean wherever the host is.
func lookUp(name, base string, host Host) (string, error) {
	if filepath.Base(name) != name {
		name, err := absolute(base, name)
		if err != nil {
			return "", err
		}
		return exec.LookPath(name)
	}
	for _, dir := range filepath.SplitList(host.Getenv("PATH")) {
		if filepath.IsAbs(dir) {
			if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return found, nil
			}
		}
	}
	return "", fmt.Errorf("the program %q is not in PATH", name)
}

func (g *grants) close() {
	for _, f := range slices.Concat(g.trees, g.mounts) {
		f.top.Close()
		f.root.Close()
	}
	if g.sandbox != nil {
		g.sandbox.Close()
	}
}
