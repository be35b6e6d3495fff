package shell

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/engine"
)

// msysRuntime tells Git's bash and MSYS2's from the bash.exe of Windows itself.
// That one is WSL's, whose processes no Job Object holds.
const msysRuntime = `usr\bin\msys-2.0.dll`

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// rootOf gives the folder that is / to a bash.
func rootOf(bash string) string { return strings.TrimSuffix(filepath.Dir(filepath.Dir(bash)), `\usr`) }

func findBash(env []string) string {
	host := engine.Host{Env: env}
	var roots []string
	for _, dir := range filepath.SplitList(host.Getenv("PATH")) {
		// PATH has Git's cmd or bin, or its mingw64\bin or usr\bin.
		above := filepath.Dir(filepath.Clean(dir))
		roots = append(roots, above, filepath.Dir(above))
	}
	roots = append(roots, host.Getenv("ProgramFiles")+`\Git`, host.Getenv("LOCALAPPDATA")+`\Programs\Git`)
	// The first is Git's launcher, which puts all its tools in PATH.
	for _, place := range []string{`bin\bash.exe`, `usr\bin\bash.exe`} {
		for _, root := range roots {
			// A relative entry would let the working directory choose the shell.
			if bash := filepath.Join(root, place); filepath.IsAbs(root) && exists(filepath.Join(root, msysRuntime)) && exists(bash) {
				return bash
			}
		}
	}
	return ""
}

// locateHere takes a bare name for Git's bash, since PATH has only WSL's as a rule.
func locateHere(program string, host engine.Host) (string, error) {
	bash := filepath.Clean(host.Absolute(program))
	if filepath.Base(program) == program {
		bash = findBash(host.Environment())
	}
	if bash == "" || !exists(filepath.Join(rootOf(bash), msysRuntime)) {
		return "", fmt.Errorf("%w: a Shell on Windows needs the bash of Git or MSYS2, and %s names neither", api.ErrUnsupported, program)
	}
	return bash, nil
}

// forHost gives the state's variables for a program that bash doesn't start.
// Git Bash has PATH in its own form, and converts it only for its own children.
func forHost(bash string, env map[string]*string) map[string]*string {
	if env["PATH"] == nil {
		return env
	}
	root := rootOf(bash)
	dirs := strings.Split(*env["PATH"], ":")
	for i, dir := range dirs {
		switch {
		case len(dir) >= 2 && dir[0] == '/' && (len(dir) == 2 || dir[2] == '/'): // a drive
			dir = dir[1:2] + `:\` + dir[2:]
		case strings.HasPrefix(dir+"/", "/tmp/"):
			dir = os.TempDir() + dir[len("/tmp"):]
		case dir == "/bin":
			dir = root + "/usr/bin"
		case strings.HasPrefix(dir, "/") && !strings.HasPrefix(dir, "//"):
			dir = root + dir
		}
		dirs[i] = filepath.Clean(dir)
	}
	env["PATH"] = new(strings.Join(dirs, ";"))
	return env
}
