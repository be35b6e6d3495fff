package wasmhost

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pinfold-dev/pinfold/platform"
)

const (
	policyVersion = 1
	// moreArguments, last in an entry of Exec.Allow, stands for any more.
	moreArguments = "..."
)

// Policy lists all that a plugin may do. The zero Policy grants nothing.
type Policy struct {
	// Version is that of the format. It is 1, and may be left out.
	Version int     `json:"version"`
	Exec    Exec    `json:"exec"`
	Mounts  []Mount `json:"mounts"`
	Limits  Limits  `json:"limits"`
	// Dir anchors the policy's relative paths. ReadPolicy sets it to the file's
	// folder. Empty is the host's directory at the load.
	Dir string `json:"-"`

	// file is where ReadPolicy found it.
	file string
}

// Exec grants commands. Without a Sandbox they have all the user's rights.
type Exec struct {
	// Allow lists exact argvs. A last element "..." allows any more arguments.
	// Each program is found when the plugin loads, in the host's PATH.
	Allow [][]string `json:"allow"`
	// Shell allows command strings, and so any program.
	Shell bool `json:"shell"`
	// ShellProgram runs them. The default is /bin/sh, or %COMSPEC% on Windows.
	ShellProgram string `json:"shell_program"`
	// Cwd lists the trees that a command may start in. With none, none starts.
	Cwd []string `json:"cwd"`
	// Env names the host's variables that commands inherit.
	Env []string `json:"env"`
	// SetEnv names the variables that the plugin may set or unset.
	SetEnv []string `json:"set_env"`
	// FixedEnv sets variables for every command. The plugin can't change them.
	FixedEnv map[string]string `json:"fixed_env"`
	// Unattended gives commands the variables of the option of that name.
	Unattended bool `json:"unattended"`
	// Pty lets the plugin run commands on a terminal of their own.
	Pty bool `json:"pty"`
	// Sandbox confines every command. The plugin can only tighten it.
	Sandbox *Sandbox `json:"sandbox"`
}

// Sandbox has the keys of the option of that name. Its relative paths start
// where the policy's others do.
type Sandbox struct {
	// Write is Exec.Cwd if it is nil, and an empty list is read-only.
	Write       []string `json:"write,omitzero"`
	Read        []string `json:"read,omitzero"`
	Hide        []string `json:"hide,omitzero"`
	Protect     []string `json:"protect,omitzero"`
	Network     bool     `json:"network"`
	UnixSockets bool     `json:"unix_sockets"`
	Require     string   `json:"require"`
}

// Mount shows the plugin a folder, which it can't leave by ".." or a symlink.
type Mount struct {
	Host string `json:"host"`
	// Guest is the absolute path at which the plugin sees it.
	Guest    string `json:"guest"`
	Writable bool   `json:"writable"`
}

// check finds what is wrong with a policy on any machine.
func (p *Policy) check() error {
	if p.Version != 0 && p.Version != policyVersion {
		return versionError(p.Version)
	}
	if err := p.Exec.check(); err != nil {
		return err
	}
	taken := map[string]bool{}
	for _, mount := range p.Mounts {
		switch guest := path.Clean(mount.Guest); {
		case mount.Host == "":
			return errors.New("mounts: host is missing")
		case !path.IsAbs(guest):
			return fmt.Errorf("mounts: guest must be an absolute path, not %q", mount.Guest)
		case taken[guest]:
			return fmt.Errorf("mounts: two folders are at %q", guest)
		default:
			taken[guest] = true
		}
	}
	return p.Limits.check()
}

func (e *Exec) check() error {
	for _, argv := range e.Allow {
		if len(argv) == 0 || argv[0] == "" || argv[0] == moreArguments {
			return fmt.Errorf("exec.allow: %q names no program", argv)
		}
		if slices.Contains(argv[:len(argv)-1], moreArguments) {
			return fmt.Errorf("exec.allow: in %q, %q can only come last", argv, moreArguments)
		}
	}
	if e.ShellProgram != "" && !e.Shell {
		return errors.New("exec.shell_program needs exec.shell")
	}
	if slices.Contains(e.Cwd, "") {
		return errors.New(`exec.cwd: a path is empty; write "." for the policy's own folder`)
	}
	fixed := slices.Sorted(maps.Keys(e.FixedEnv))
	for _, name := range slices.Concat(e.Env, e.SetEnv, fixed) {
		if name == "" || strings.ContainsAny(name, "=*\x00") {
			return fmt.Errorf("exec.env, exec.set_env and exec.fixed_env take whole names of variables, not %q", name)
		}
	}
	settable := nameSet(e.SetEnv)
	for _, name := range fixed {
		if settable[platform.EnvKey(name)] {
			return fmt.Errorf("exec.fixed_env sets %q, so exec.set_env can't list it", name)
		}
		if strings.ContainsRune(e.FixedEnv[name], 0) {
			return fmt.Errorf("exec.fixed_env: the value of %q contains a NUL byte", name)
		}
	}
	if s := e.Sandbox; s != nil {
		if slices.Contains(slices.Concat(s.Write, s.Read, s.Hide, s.Protect), "") {
			return errors.New(`exec.sandbox: a path is empty; write "." for the policy's own folder`)
		}
		if s.Require != "" && s.Require != "namespaces" {
			return fmt.Errorf(`exec.sandbox.require can only be "namespaces", not %.40q`, s.Require)
		}
	}
	return nil
}
