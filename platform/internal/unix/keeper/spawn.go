//go:build linux || darwin

package keeper

import (
	"errors"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
)

// defaultPath serves a command whose environment has no PATH.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// spawn starts the command, and closes files except the read ends that it returns.
func spawn(request *link.Start, files []int) (pid int, readEnds []int, failure *link.Failed) {
	given := 1 + len(request.Targets)
	defer func() {
		for _, fd := range files[:len(files)-len(readEnds)] {
			unix.Close(fd)
		}
	}()
	if len(files) != given+request.Outputs {
		// The kernel drops the descriptors that don't fit under our limit.
		return 0, nil, failed(link.StepReceive, unix.EMFILE)
	}

	// The directory and the umask are the whole process's, and no other
	// goroutine uses either.
	if err := unix.Fchdir(files[0]); err != nil {
		return 0, nil, failed(link.StepDirectory, err)
	}
	defer unix.Chdir("/") //nolint:errcheck // only so as to hold no mount busy
	if request.Umask >= 0 {
		unix.Umask(request.Umask)
	}

	program, err := lookUp(request.Program, request.Env)
	if err != nil {
		return 0, nil, failed(link.StepLookup, err)
	}
	cmd := launch.Command{
		Program: program, Argv: request.Argv, Env: request.Env,
		Files: slices.Repeat([]int{launch.Closed}, slices.Max(request.Targets)+1),
		// A session of its own has no terminal but the one given, and `kill 0` stays inside it.
		Session: true, Terminal: request.Terminal, FileBytes: request.Limits.FileBytes,
	}
	for i, target := range request.Targets {
		cmd.Files[target] = files[1+i]
	}
	pid, err = launch.Start(&cmd)
	if stopped, ok := errors.AsType[*launch.Error](err); ok && (stopped.Step == launch.StepExec || stopped.Step == launch.StepFork || stopped.Step == launch.StepFiles) {
		// Exec has the same errors for a program's interpreter as for the program.
		if missing := unix.Stat(program, new(unix.Stat_t)); missing != nil {
			return 0, nil, failed(link.StepLookup, missing)
		}
		return 0, nil, failed(link.StepExec, err)
	} else if ok {
		return 0, nil, &link.Failed{Step: link.StepConfine, Errno: stopped.Errno, Detail: stopped.Step}
	} else if err != nil {
		return 0, nil, &link.Failed{Step: link.StepConfine, Errno: unix.ENOTSUP, Detail: err.Error()}
	}
	return pid, files[given:], nil
}

func failed(step link.Step, err error) *link.Failed {
	errno, _ := errors.AsType[syscall.Errno](err)
	return &link.Failed{Step: step, Errno: errno}
}

// lookUp finds a program as execvp does, in the command's own PATH and from
// its own directory.
func lookUp(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	path := defaultPath
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			path = value
			break
		}
	}
	problem := unix.ENOENT
	for dir := range strings.SplitSeq(path, ":") {
		if dir == "" {
			dir = "."
		}
		var stat unix.Stat_t
		file := dir + "/" + name
		if unix.Stat(file, &stat) != nil || stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			continue
		}
		if unix.Faccessat(unix.AT_FDCWD, file, unix.X_OK, unix.AT_EACCESS) == nil {
			return file, nil
		}
		problem = unix.EACCES
	}
	return "", problem
}
