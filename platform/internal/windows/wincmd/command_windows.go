package wincmd

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
)

// Command is ready for CreateProcess.
type Command struct {
	Program     string
	Line        string
	Environment []uint16
	// ThroughCmd says that Program is a cmd.exe which only runs a string or a batch file for us.
	ThroughCmd bool
}

// ForArgv runs argv in dir. If program is set, it is the file, and argv[0] is
// not looked up.
func ForArgv(program string, argv []string, dir string, env []string) (Command, error) {
	var err error
	if program != "" {
		program = Absolute(program, dir)
		_, err = attributes(program)
	} else {
		program, err = find(argv[0], dir, env)
	}
	if err != nil {
		return Command{}, err
	}
	return forFile(program, argv, dir, env)
}

// DefaultShell is %COMSPEC%: the command's, or else the host's.
func DefaultShell(env []string) string {
	shell, _ := getenv(env, "COMSPEC")
	if shell == "" {
		shell = os.Getenv("COMSPEC")
	}
	if shell == "" {
		return SystemCmd()
	}
	return shell
}

// ForScript has a shell run the script as typed.
func ForScript(shell, script, dir string, env []string) (Command, error) {
	program, err := find(shell, dir, env)
	if err != nil {
		return Command{}, err
	}
	argv := []string{program, "-c", script}
	switch name := baseName(program); {
	case name == "cmd":
		line, err := cmdLine(program, "", script)
		if err != nil {
			return Command{}, err
		}
		return forCmd(program, line, dir, env)
	case name == "powershell", name == "pwsh":
		argv = []string{program, "-NoLogo", "-NoProfile", "-NonInteractive", "-Command", script}
	case isPosixShell(program) && usesCygwin(program):
		if err := checkLength(script, maxLine-len(scriptVariable), "Windows"); err != nil {
			return Command{}, err
		}
		env = append(slices.Clip(env), scriptVariable+"="+script)
		argv[2] = `eval "unset ` + scriptVariable + `; ${` + scriptVariable + `?}"`
	}
	return forFile(program, argv, dir, env)
}

// find falls back on a path as it was given, so that Windows can run the
// file, or say why it can't.
func find(name, dir string, env []string) (string, error) {
	program, err := lookUp(name, dir, env)
	if err != nil && strings.ContainsAny(name, `\/:`) {
		program = Absolute(name, dir)
		if _, missing := attributes(program); missing == nil {
			return program, nil
		}
	}
	return program, err
}

func forFile(program string, argv []string, dir string, env []string) (Command, error) {
	// CreateProcess would hand a batch file's line to cmd.exe unguarded.
	if ext := extension(program); ext == ".cmd" || ext == ".bat" {
		cmd := SystemCmd()
		line, err := batchLine(cmd, program, argv[1:])
		if err != nil {
			return Command{}, err
		}
		return forCmd(cmd, line, dir, env)
	}
	if usesCygwin(program) {
		line, err := cygwinLine(argv[1:])
		if err != nil {
			return Command{}, err
		}
		// Git's launcher skips the first word by Windows' rules, and both read this one alike.
		return assemble(program, `"`+filepath.ToSlash(program)+`" `+line, env)
	}
	if baseName(program) == "cmd" {
		// It would take the slashes of C:/Windows/System32/cmd.exe for switches.
		argv = append([]string{filepath.FromSlash(argv[0])}, argv[1:]...)
	}
	return assemble(program, windows.ComposeCommandLine(argv), env)
}

func forCmd(cmd, line, dir string, env []string) (Command, error) {
	if strings.HasPrefix(dir, `\\`) {
		return Command{}, refuse(syscall.EINVAL, "cmd.exe can't start in the UNC path %s, and would run in the Windows folder instead", dir)
	}
	command, err := assemble(cmd, line, env)
	command.ThroughCmd = true
	return command, err
}

func assemble(program, line string, env []string) (Command, error) {
	if err := checkLength(line, maxLine, "Windows"); err != nil {
		return Command{}, err
	}
	block, err := environmentBlock(env)
	return Command{Program: program, Line: line, Environment: block}, err
}
