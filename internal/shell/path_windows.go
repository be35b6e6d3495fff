package shell

import (
	"os"
	"path/filepath"
	"strings"
)

// forHost gives the state's variables for a program that bash doesn't start.
// Git Bash has PATH in its own form, and converts it only for its own children.
func forHost(bash string, env map[string]*string) map[string]*string {
	if env["PATH"] == nil {
		return env
	}
	root := strings.TrimSuffix(filepath.Dir(filepath.Dir(bash)), `\usr`)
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
