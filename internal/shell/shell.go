// Package shell carries bash's state from job to job. There is no long-lived bash:
// each command's own takes the state in, and reports what it has become.
package shell

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/hostpath"
	"github.com/pinfold-dev/pinfold/internal/option"
)

// Shell is a Runner with a memory. It is safe for concurrent use.
type Shell struct {
	runner *engine.Runner
	bash   string
	memory memory
}

// New takes its first directory from defaults, or else from the host.
func New(defaults api.Spec, host engine.Host) (_ *Shell, err error) {
	s := &Shell{bash: defaults.Shell}
	switch {
	case s.bash == "":
		if s.bash = findBash(host.Environment()); s.bash == "" {
			return nil, fmt.Errorf("%w: a Shell needs bash, and none was found", api.ErrUnsupported)
		}
	case !isBash(s.bash):
		return nil, option.Bad("shell", "must be a bash for a Shell, not %q", s.bash)
	default:
		if s.bash, err = locate(s.bash, host); err != nil {
			return nil, err
		}
	}
	if defaults.OpenCwd != nil {
		return nil, option.Bad("cwd", "must be a path for a Shell, not an open directory")
	}
	defaults.Cwd = tidy(host.Absolute(cmp.Or(defaults.Cwd, ".")))
	defaults.OnLeftovers = cmp.Or(defaults.OnLeftovers, api.Keep)
	if cmp.Or(defaults.Stderr, api.Pipe) == api.Pipe && defaults.Files[2] == nil {
		defaults.Merge = cmp.Or(defaults.Merge, new(true))
	}
	s.memory.home, s.memory.dir = defaults.Cwd, defaults.Cwd
	if s.runner, err = engine.NewRunner(defaults, host, s.shape); err != nil {
		return nil, err
	}
	return s, nil
}

func isBash(program string) bool { return strings.Contains(filepath.Base(program), "bash") }

// locate fixes the program now, so that neither a cd nor the state's PATH can change it.
func locate(program string, host engine.Host) (string, error) {
	if bash, err := locateHere(program, host); bash != "" || err != nil {
		return bash, err
	}
	if filepath.Base(program) != program {
		return host.Absolute(program), nil
	}
	for _, dir := range filepath.SplitList(host.Getenv("PATH")) {
		path := filepath.Join(dir, program)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && filepath.IsAbs(dir) {
			return path, nil
		}
	}
	return "", &api.StartError{Subject: "program", Path: program, Err: syscall.ENOENT}
}

// tidy cleans a path without changing where it leads: "link/.." need not be ".".
func tidy(path string) string {
	if strings.Contains(path, "..") {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			return real
		}
		return path
	}
	return filepath.Clean(path)
}

// Runner runs the Shell's jobs.
func (s *Shell) Runner() *engine.Runner { return s.runner }

// Cwd is where the next command starts.
func (s *Shell) Cwd() string { return s.memory.directory() }

// Close ends the Shell's jobs, and what they kept.
func (s *Shell) Close() error { return s.runner.Close() }

// shape is the Runner's Layer.
func (s *Shell) shape(spec *api.Spec, call *engine.Call) (finish func(*api.Result), err error) {
	from := s.memory.begin()
	if err := s.place(spec, call.Given, from.dir); err != nil {
		return nil, err
	}
	if given := call.Given; given.Merge == nil && slices.Contains(given.Live, 2) && !slices.Contains(given.Live, 1) {
		spec.Merge = new(false) // or its only reader would get nothing
	}
	// What the call itself sets is above the state, for this job.
	state := from.state
	if len(call.Given.Env) > 0 {
		state = maps.Clone(state)
		maps.DeleteFunc(state, func(k key, _ item) bool {
			_, given := call.Given.Env[k.name]
			return given && k.kind == variable
		})
	}
	bash := s.bash
	if own := call.Given.Shell; spec.Argv != nil || own != "" && !isBash(own) {
		setEnv(spec, forHost(s.bash, state.environment()))
		return nil, nil
	} else if own != "" {
		if bash, err = locate(own, call.Host); err != nil {
			return nil, err
		}
	}
	c := &command{memory: &s.memory, from: from, confined: call.Confined}
	if err := c.prepare(spec, call, bash, state); err != nil {
		return nil, err
	}
	return c.finish, nil
}

// place starts the job in the Shell's directory. A call's own relative cwd starts there too.
func (s *Shell) place(spec, given *api.Spec, dir string) error {
	if given.OpenCwd != nil {
		return nil
	}
	if !filepath.IsAbs(given.Cwd) {
		if given.Cwd != "" && given.Sandbox != nil {
			return option.Bad("cwd", "must be absolute in a Shell's command that has a sandbox of its own")
		}
		if err := s.checkDirectory(dir); err != nil {
			return err
		}
	}
	spec.Cwd = tidy(cmp.Or(hostpath.Resolve(dir, given.Cwd), dir))
	// Bash keeps the links in a PWD that leads to its directory.
	setEnv(spec, map[string]*string{"PWD": &spec.Cwd})
	return nil
}

func (s *Shell) checkDirectory(dir string) error {
	if dir == s.memory.home {
		return nil // the launch says what is wrong with it
	}
	outside, err := s.runner.Sandbox().Outside(dir)
	if err == nil {
		// With the dot, it must also be a directory that can be entered.
		if _, err = os.Stat(outside + string(filepath.Separator) + "."); err == nil {
			return nil
		}
		err = errors.Unwrap(err)
	}
	s.memory.goHome(dir)
	return &api.StartError{Subject: "directory", Path: dir, Err: fmt.Errorf(
		"%w. The Shell's directory is gone, so nothing ran, and the Shell is back in %s", err, s.memory.home)}
}

// setEnv replaces the spec's map, which it shares.
func setEnv(spec *api.Spec, variables map[string]*string) {
	env := make(map[string]*string, len(spec.Env)+len(variables))
	maps.Copy(env, spec.Env)
	maps.Copy(env, variables)
	spec.Env = env
}
