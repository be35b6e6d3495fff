//go:build linux || darwin

package sandbox

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Sandbox is made once, for any number of jobs. It is safe for concurrent use.
type Sandbox struct {
	policy  *policy
	private *privateFolders
	// ownTmp says that what commands write to /tmp is private too.
	ownTmp  bool
	closing sync.Once
	// confinement is this system's part.
	confinement
}

// Open makes a sandbox. If within is set, the rules take from it what they
// leave open, and may only tighten it. The two then share their private
// folders and their loopback, and may be closed in either order.
func Open(rules Rules, within *Sandbox) (_ *Sandbox, err error) {
	// Rights and namespaces belong to threads.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s := new(Sandbox)
	var outer *policy
	if within != nil {
		outer = within.policy
	}
	if s.policy, err = newPolicy(rules, outer); err != nil {
		return nil, err
	}
	if err = s.choose(within); err == nil {
		if within != nil {
			s.private, err = within.private.share()
		} else {
			s.private, err = newPrivateFolders(s.policy.temporary, rules.Executable)
		}
	}
	if err == nil {
		s.policy.private = s.private.writable()
		err = s.prepare()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Env gives the variables, as NAME=value, that point to its private folders.
func (s *Sandbox) Env() []string {
	tmp, cache := s.private.tmp(), s.private.cache()
	// npm knows no XDG_CACHE_HOME, and Go only on Linux and without a GOCACHE. zsh knows no TMPDIR.
	env := []string{"TMPDIR=" + tmp, "TMPPREFIX=" + tmp + "/zsh", "XDG_CACHE_HOME=" + cache, "GOCACHE=" + cache + "/go-build", "npm_config_cache=" + cache + "/npm"}
	if runtime.GOOS == "darwin" {
		// Without these caches, each use of Xcode's tools takes seconds.
		env = append(env, "xcrun_db="+cache+"/xcrun_db", "CLANG_MODULE_CACHE_PATH="+cache+"/clang")
	}
	return env
}

// Allows says in one line what it allows, in words that follow "the sandbox allows".
func (s *Sandbox) Allows() string {
	write := s.policy.writeTrees()
	var read, hide, protect []string
	for p := s.policy; p != nil; p = p.outer {
		if read == nil {
			read = p.read
		}
		hide, protect = append(hide, p.hide...), append(protect, p.protect...)
	}
	private := "$TMPDIR"
	if s.ownTmp {
		private = "a private /tmp that is thrown away"
	}
	line := "writing to " + names(write, private)
	if protect = append(protect, s.alsoProtected(write)...); len(protect) > 0 {
		line += ", but not " + names(protect)
	}
	if read == nil {
		line += "; reading all but " + names(hide, "the user's keys")
	} else if line += "; reading those, " + names(read, "the system's files"); len(hide) > 0 {
		line += ", but not " + names(hide)
	}
	if s.policy.network {
		line += "; the network"
	} else {
		line += "; no network"
	}
	if !s.policy.unixSockets {
		line += "; no outside sockets"
	}
	// In a container, root is often given a user's folder, and expects to write there.
	for _, tree := range write {
		var stat unix.Stat_t
		if unix.Geteuid() == 0 && unix.Stat(tree, &stat) == nil && stat.Uid != 0 {
			return line + fmt.Sprintf("; no rights of root in %s, which belongs to user %d", printable(tree), stat.Uid)
		}
	}
	return line
}

// Close removes its private folders, but waits only briefly for that. Its jobs should be gone.
func (s *Sandbox) Close() {
	s.closing.Do(func() {
		s.release()
		if s.private != nil {
			s.private.leave()
		}
	})
}

// names lists a few paths, and then more, as a sentence does.
func names(paths []string, more ...string) string {
	const most = 4
	var words []string
	for _, path := range paths[:min(len(paths), most)] {
		words = append(words, printable(path))
	}
	if len(paths) > most {
		words = append(words, fmt.Sprint(len(paths)-most, " more"))
	}
	words = append(words, more...)
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return words[0]
}

// printable keeps a path on one line, and in UTF-8.
func printable(path string) string {
	if quoted := strconv.Quote(path); len(quoted) != len(path)+2 {
		return quoted
	}
	return path
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: sandbox: "+format, append([]any{ErrUnsupported}, args...)...)
}
