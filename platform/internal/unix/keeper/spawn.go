//go:build linux || darwin

package keeper

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/sandbox"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
)

// defaultPath serves a command whose environment has no PATH.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// place is where a command starts: in a sandbox, or in the open.
type place interface {
	Stat(path string) (isDir bool, err error)
	Start(*launch.Command) (pid int, err error)
}

type theOpen struct{}

func (theOpen) Stat(path string) (isDir bool, err error) {
	var stat unix.Stat_t
	err = unix.Stat(path, &stat)
	return stat.Mode&unix.S_IFMT == unix.S_IFDIR, err
}

func (theOpen) Start(cmd *launch.Command) (int, error) { return launch.Start(cmd) }

// spawn starts the command, and closes its files except the read ends that it returns.
func (k *keeper) spawn(request *link.Start) (pid int, readEnds []int, failure *link.Failed) {
	files := k.inbox.TakeFiles()
	defer func() {
		for _, fd := range files {
			if !slices.Contains(readEnds, fd) {
				unix.Close(fd)
			}
		}
	}()
	given := 1 + len(request.Targets)
	if len(files) != given+request.Outputs+request.SandboxFiles {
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

	var where place = theOpen{}
	if request.Sandbox != "" {
		inside, err := sandbox.Enter(request.Sandbox, files[given+request.Outputs:], files[0])
		if err != nil {
			return 0, nil, startFailed(err)
		}
		defer inside.Close()
		where = inside
	}
	cmd := launch.Command{
		Program: request.Program, Argv: request.Argv, Env: request.Env,
		Files: slices.Repeat([]int{launch.Closed}, slices.Max(request.Targets)+1),
		// A session of its own has no terminal but the one given, and `kill 0` stays inside it.
		Session: true, Terminal: request.Terminal, FileBytes: request.Limits.FileBytes,
	}
	for i, target := range request.Targets {
		cmd.Files[target] = files[1+i]
	}
	if !k.inbox.HasMore() && !k.holdUntilConfirmed(&cmd) {
		return 0, nil, failed(link.StepReceive, unix.EPIPE)
	}
	if pid, failure = start(where, cmd); failure != nil {
		if request.Sandbox != "" && failure.Step == link.StepLookup && isInTheOpen(&cmd) {
			failure.Detail = "the sandbox hides it; name its folder in read or write"
		}
		return 0, nil, failure
	}
	return pid, files[given:][:request.Outputs], nil
}

func startFile(where place, cmd *launch.Command) (int, *link.Failed) {
	pid, err := where.Start(cmd)
	if err == nil {
		return pid, nil
	}
	failure := startFailed(err)
	// Exec has the same errors for a program's interpreter as for the program.
	if _, missing := where.Stat(cmd.Program); failure.Step == link.StepExec && missing != nil {
		return 0, failed(link.StepLookup, missing)
	}
	return 0, failure
}

// start finds a program as execvp does. Only exec can tell what a sandbox lets it run.
func start(where place, cmd launch.Command) (int, *link.Failed) {
	if strings.Contains(cmd.Program, "/") {
		return startFile(where, &cmd)
	}
	problem := unix.ENOENT
	for file := range filesInPath(where, cmd.Program, cmd.Env) {
		cmd.Program = file
		// After a failure nothing has run, so the command still starts at most once.
		if pid, failure := startFile(where, &cmd); failure == nil || failure.Step != link.StepExec || failure.Errno != unix.EACCES {
			return pid, failure
		}
		problem = unix.EACCES
	}
	return 0, failed(link.StepLookup, problem)
}

// filesInPath looks in the command's own PATH, and from its own directory.
func filesInPath(where place, name string, env []string) iter.Seq[string] {
	path := defaultPath
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			path = value
			break
		}
	}
	return func(yield func(string) bool) {
		for dir := range strings.SplitSeq(path, ":") {
			file := cmp.Or(dir, ".") + "/" + name
			if isDir, err := where.Stat(file); err == nil && !isDir && !yield(file) {
				return
			}
		}
	}
}

func isInTheOpen(cmd *launch.Command) bool {
	if strings.Contains(cmd.Program, "/") {
		return unix.Access(cmd.Program, unix.X_OK) == nil
	}
	return slices.ContainsFunc(slices.Collect(filesInPath(theOpen{}, cmd.Program, cmd.Env)), func(file string) bool {
		return unix.Access(file, unix.X_OK) == nil
	})
}

func startFailed(err error) *link.Failed {
	stopped, ok := errors.AsType[*launch.Error](err)
	if !ok {
		return &link.Failed{Step: link.StepConfine, Detail: "start the command: " + err.Error()}
	}
	switch stopped.Step {
	case launch.StepFork, launch.StepFiles, launch.StepExec:
		return failed(link.StepExec, err)
	case launch.StepDirectory:
		return &link.Failed{Step: link.StepDirectory, Errno: stopped.Errno, Detail: "the sandbox doesn't show it"}
	}
	return &link.Failed{Step: link.StepConfine, Errno: stopped.Errno, Detail: stopped.Step}
}

func failed(step link.Step, err error) *link.Failed {
	errno, _ := errors.AsType[syscall.Errno](err)
	return &link.Failed{Step: step, Errno: errno}
}
