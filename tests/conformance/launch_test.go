package conformance

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// A launch is the surroundings in which a host starts.
type launch struct {
	*site
	// state is the case's Host.
	state string
	// dir is the host's directory, and holds the files "stdout" and "stderr".
	dir                   string
	env                   []string
	stdin, stdout, stderr *os.File
	// silentStdin stays open and empty, so a command that wrongly gets the
	// host's stdin never ends.
	silentStdin *os.File
	terminal    *os.File
	// finish checks and frees what the launch holds.
	finish []func() error
}

func newLaunch(s *site, state string, env []string) (*launch, error) {
	dir, err := s.tempDir()
	if err != nil {
		return nil, err
	}
	l := &launch{site: s, state: state, dir: dir}
	l.env = slices.Concat(os.Environ(), env, []string{"PATH=" + s.searchPath(), "FROM_HOST=inherited", "ALSO_FROM_HOST=too"})

	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	l.finish = append(l.finish, reader.Close, writer.Close)
	l.stdin, l.silentStdin = reader, reader
	files := map[string]**os.File{"stdout": &l.stdout, "stderr": &l.stderr}
	if state == "with-input" {
		files["stdin"] = &l.stdin
		if err := os.WriteFile(filepath.Join(dir, "stdin"), []byte("the host's input\n"), 0o644); err != nil {
			return nil, err
		}
	}
	for name, file := range files {
		if *file, err = os.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644); err != nil {
			return nil, err
		}
		l.finish = append(l.finish, (*file).Close)
	}
	return l, l.prepareState()
}

func (l *launch) command(argv []string) *exec.Cmd {
	if actions := l.stateActions(); actions != nil {
		if l.uid != 0 {
			actions = append(actions, fmt.Sprint("user=", l.uid))
		}
		argv = slices.Concat([]string{l.built("tests/fixture")}, actions, []string{"exec"}, argv)
	} else {
		argv = l.asUser(argv...)
	}
	process := exec.Command(argv[0], argv[1:]...)
	process.Dir, process.Env = l.dir, l.env
	process.Stdin, process.Stdout, process.Stderr = l.stdin, l.stdout, l.stderr
	l.enterState(process)
	return process
}

// printed is what the host has written to "stdout" or "stderr".
func (l *launch) printed(stream string) string {
	text, _ := os.ReadFile(filepath.Join(l.dir, stream))
	return string(text)
}

func (l *launch) close() error {
	var errs []error
	for _, finish := range l.finish {
		errs = append(errs, finish())
	}
	return errors.Join(errs...)
}
