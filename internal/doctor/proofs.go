package doctor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pinfold-dev/pinfold/core"
)

// cleanup doesn't take the result's word. The child has a pipe, which ends only when it does.
func (e *exam) cleanup() (string, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return "", err
	}
	result, err := core.Run(e.ctx, core.Spec{Argv: e.argv("detach"), Files: map[int]*os.File{1: theirs}})
	theirs.Close()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer ours.Close()
		_, _ = io.Copy(io.Discard, ours)
	}()
	if err != nil {
		return "", err
	}
	if !result.OK() || len(result.Leftovers) == 0 {
		return "", unexpected("a detached child that is found and ended", result)
	}
	select {
	case <-ended:
		return fmt.Sprintf("a detached child was ended, and the cleanup is %s", result.Cleanup), nil
	case <-time.After(2 * time.Second):
		return "", fmt.Errorf("a detached child lives on, although the cleanup is %s", result.Cleanup)
	}
}

func (e *exam) terminal() (string, error) {
	job, err := e.start(core.Spec{Argv: e.argv("ask"), Pty: &core.Terminal{Cols: 91, Rows: 23}})
	if err != nil {
		return "", err
	}
	if _, err := job.WaitFor(e.ctx, "name?", 0); err != nil {
		return "", fmt.Errorf("no prompt came: %w", err)
	}
	if err := errors.Join(job.WriteText("doctor"), job.Press("enter")); err != nil {
		return "", err
	}
	result, err := job.Wait(e.ctx)
	if err != nil {
		return "", fmt.Errorf("the program didn't take the line: %w", err)
	}
	const answer = "hello doctor, on 91x23"
	if screen, _ := job.Screen(); !result.OK() || !strings.Contains(screen.Text, answer) {
		return "", unexpected(strconv.Quote(answer)+" on the screen", result)
	}
	return "a program asked, was typed to, and answered on the screen", nil
}

func (e *exam) processes() (string, error) {
	job, err := e.start(core.Spec{Argv: e.argv("listen")})
	if err != nil {
		return "", err
	}
	said, err := job.WaitForPattern(e.ctx, regexp.MustCompile(`port \d+;|no port;`), 0)
	if err != nil {
		return "", err
	}
	listed, err := job.Processes()
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(listed, func(p core.Process) bool { return p.PID == job.PID() && p.Command != "" }) {
		return "", fmt.Errorf("the command, pid %d, isn't among the job's processes: %v", job.PID(), listed)
	}
	var port int
	if _, err := fmt.Sscanf(said.Text, "port %d", &port); err != nil {
		return "a job's process was listed; this machine has no loopback to listen on", nil //nolint:nilerr // as it says
	}
	progress, err := job.Progress(e.ctx, core.ProgressOptions{Wait: new(time.Duration(0))})
	if err != nil {
		return "", err
	}
	if !slices.Contains(progress.Ports, port) {
		return "a job's process was listed; this system doesn't show its port", nil
	}
	return "a job's process and its port were listed", nil
}

func (e *exam) shell() (string, error) {
	dir, err := e.folder()
	if err == nil {
		err = os.Mkdir(filepath.Join(dir, "inner"), 0o700)
	}
	if err != nil {
		return "", err
	}
	shell, err := core.NewShell(core.Spec{Cwd: dir})
	if err != nil {
		return "", err
	}
	defer shell.Close()
	result, err := shell.Run(e.ctx, core.Spec{Command: `cd inner; word=kept; tell() { echo "$word in ${PWD##*/}"; }`})
	if err == nil && result.OK() {
		result, err = shell.Run(e.ctx, core.Spec{Command: "tell"})
	}
	if err != nil {
		return "", err
	}
	if !strings.Contains(result.Stdout.String(), "kept in inner") {
		return "", unexpected(`"kept in inner"`, result)
	}
	return "a directory, a variable and a function lasted to the next command", nil
}

func (e *exam) sandbox() (string, error) {
	inside, err := e.folder()
	if err != nil {
		return "", err
	}
	outside, err := e.folder()
	if err != nil {
		return "", err
	}
	allowed, forbidden := filepath.Join(inside, "file"), filepath.Join(outside, "file")
	// With everything readable, a private /tmp could still hide these two.
	rules := &core.Sandbox{Read: []string{"/", e.role[0], outside}}
	result, err := core.Run(e.ctx, core.Spec{Argv: e.argv("write", allowed, forbidden), Cwd: inside, Sandbox: rules})
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(forbidden); err == nil {
		return "", fmt.Errorf("%s let a command write outside its directory", result.Sandbox)
	}
	if _, err := os.Stat(allowed); err != nil || result.ExitCode != writeFailed {
		return "", unexpected("a write inside that works, and one outside that fails", result)
	}
	return result.Sandbox + " allowed a write inside, and refused one outside", nil
}

func (e *exam) memoryLimit() (string, error) {
	return e.trip(core.Spec{Argv: e.argv("grow"), MaxMemoryBytes: new(int64(mostMemory / 4))}, core.MemoryLimit)
}

func (e *exam) cpuLimit() (string, error) {
	return e.trip(core.Spec{Argv: e.argv("spin"), MaxCPUTime: new(100 * time.Millisecond)}, core.CPULimit)
}

func (e *exam) processLimit() (string, error) {
	return e.trip(core.Spec{Argv: e.argv("multiply"), MaxProcesses: new(int64(1))}, core.ProcessLimit)
}

func (e *exam) trip(spec core.Spec, limit core.Outcome) (string, error) {
	result, err := core.Run(e.ctx, spec)
	if err != nil {
		return "", err
	}
	if result.Outcome != limit || result.Cleanup == core.Incomplete {
		return "", unexpected(string(limit), result)
	}
	return "a job that passed it ended with " + string(limit), nil
}

func (e *exam) fileLimit() (string, error) {
	dir, err := e.folder()
	if err != nil {
		return "", err
	}
	const limit = fileSize / 4
	path := filepath.Join(dir, "file")
	result, err := core.Run(e.ctx, core.Spec{Argv: e.argv("write", path), MaxFileBytes: new(int64(limit))})
	if err != nil {
		return "", err
	}
	if file, err := os.Stat(path); result.OK() || err == nil && file.Size() > limit || err != nil {
		return "", unexpected("a file that stops at the limit", result)
	}
	return "a file stopped growing at it", nil
}
