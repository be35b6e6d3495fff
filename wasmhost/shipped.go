package wasmhost

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/pinfold-dev/pinfold/internal/hostpath"
)

// Ships says whether name is that of a plugin, with its policy, that comes with
// pinfold. A file of such a name is written "./git", so a project can't stand in for one.
func Ships(name string) bool { return name == "bash" || name == "git" }

// Open loads a plugin by the two names that a user gives. Each is a file, from
// the host's directory, or a name that Ships. An empty policy grants nothing.
func Open(ctx context.Context, module, policy string, options Options) (*Plugin, error) {
	found, err := FindPolicy(policy, options.Host)
	if err != nil {
		return nil, err
	}
	if !Ships(module) {
		module = hostpath.Resolve(options.Host.Dir, module)
	}
	return LoadFile(ctx, module, found, options)
}

// FindPolicy is ReadPolicy from the host's directory. It also takes a name that
// Ships, whose paths then start at that directory. The empty name gives nil.
func FindPolicy(name string, host Host) (*Policy, error) {
	switch {
	case name == "":
		return nil, nil
	case !Ships(name):
		return ReadPolicy(hostpath.Resolve(host.Dir, name))
	}
	file, err := shippedFile(name+".json", host)
	if err != nil {
		return nil, err
	}
	policy, err := ReadPolicy(file)
	if err == nil {
		policy.Dir = ""
	}
	return policy, err
}

// shippedFile looks beside the pinfold executable, and where a prefix has it.
func shippedFile(name string, host Host) (string, error) {
	executable, err := host.KeeperPath(), error(nil)
	if executable == "" {
		if executable, err = os.Executable(); err != nil {
			return "", err
		}
	}
	dir := filepath.Dir(withoutSymlinks(executable))
	for _, folder := range []string{"plugins", "../share/pinfold/plugins"} {
		if file, err := filepath.EvalSymlinks(filepath.Join(dir, folder, name)); err == nil {
			return file, nil
		}
	}
	return "", &fs.PathError{Op: "find the plugins that ship with pinfold, at", Path: filepath.Join(dir, "plugins", name), Err: syscall.ENOENT}
}
