package engine

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pinfold-dev/pinfold/internal/hostpath"
	"github.com/pinfold-dev/pinfold/platform"
)

// Host is the state of the caller that a command starts from. The zero value is this Go program.
type Host struct {
	// Env is its environment, as NAME=value. Nil is os.Environ at the call.
	Env []string
	// Dir is its directory. Empty is this process's.
	Dir string
	// Keeper is its pinfold executable. Empty is the running program.
	Keeper string
	// Remote is set if it is another process, and Thread is then the id of
	// its calling thread.
	Remote *platform.RemoteHost
	Thread int

	// home outlasts Narrow.
	home string
}

// Environment is Env, or else this process's.
func (h Host) Environment() []string {
	if h.Env == nil {
		return os.Environ()
	}
	return h.Env
}

// Getenv is empty for a variable that isn't set.
func (h Host) Getenv(wanted string) string {
	for _, entry := range h.Environment() {
		if len(entry) > len(wanted) && entry[len(wanted)] == '=' && platform.EnvKey(entry[:len(wanted)]) == wanted {
			return entry[len(wanted)+1:]
		}
	}
	return ""
}

// KeeperPath is the executable that holds its jobs by default. Empty is the running program.
func (h Host) KeeperPath() string { return cmp.Or(h.Absolute(h.Getenv("PINFOLD_KEEPER")), h.Keeper) }

func (h Host) homeFolder() string { return cmp.Or(h.home, h.Getenv("HOME")) }

// Narrow returns the host with only the variables that pass, and with the same keeper and home folder.
func (h Host) Narrow(passes func(name string) bool) Host {
	h.Env = h.Environment()
	all := h.Env
	h.Keeper, h.home, h.Env = h.KeeperPath(), h.homeFolder(), []string{}
	for _, entry := range all {
		if name, _, _ := strings.Cut(entry, "="); passes(name) {
			h.Env = append(h.Env, entry)
		}
	}
	return h
}

// Absolute resolves a path that is used later, perhaps after a chdir. An empty one stays so.
func (h Host) Absolute(path string) string {
	if path != "" && h.Dir == "" && !filepath.IsAbs(path) {
		h.Dir, _ = os.Getwd() // without one, using the path gives the error
	}
	return hostpath.Resolve(h.Dir, path)
}

// FindBash returns the Unix system's bash, or else the first in the PATH of env, or "".
func FindBash(env []string) string {
	if runtime.GOOS == "windows" {
		return ""
	}
	isProgram := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
	}
	if isProgram("/bin/bash") {
		return "/bin/bash"
	}
	for dir := range strings.SplitSeq("/usr/bin:/usr/local/bin:"+Host{Env: env}.Getenv("PATH"), ":") {
		// A relative entry would let the working directory choose the shell.
		if path := filepath.Join(dir, "bash"); filepath.IsAbs(dir) && isProgram(path) {
			return path
		}
	}
	return ""
}
