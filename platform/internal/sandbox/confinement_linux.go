package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
)

const byLandlock = "landlock"

// confinement is Linux's part of a Sandbox.
type confinement struct {
	mechanism string
	abi       landlockABI
	// own has the folders that stand in for the host's, by the path that they cover.
	own map[string]string
	// realm is nil without namespaces.
	realm *realm

	mutex sync.Mutex
	// stage is nil before prepare, after a failure to make it again, and once closed.
	stage *stage
	// offline is the realm of the sandboxes within it that give up its network.
	offline *realm
	closed  bool
}

// Probe is quick.
func Probe() Support {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	abi, err := probeLandlock()
	if err != nil {
		return Support{Mechanism: byNothing, Reason: err.Error()}
	}
	support, reasons := Support{Mechanism: byNamespaces}, abi.lacks()
	if r, err := newRealm(false); err != nil {
		support.Mechanism, reasons = byLandlock, slices.Insert(reasons, 0, noNamespaces(err), "commands can open the user's other terminals")
	} else {
		r.leave()
	}
	support.Reason = strings.Join(reasons, "; ")
	return support
}

func noNamespaces(err error) string {
	return "user namespaces can't be used here (" + err.Error() + ")"
}

// choose picks the mechanism, once the policy is known and before anything is made.
func (s *Sandbox) choose(within *Sandbox) (err error) {
	if s.abi, err = probeLandlock(); err != nil {
		return unsupported("%v", err)
	}
	s.mechanism = byNamespaces
	why := "the sandbox that it is in has none"
	switch {
	case within == nil:
		// A shortage is no reason for a weaker mechanism.
		if s.realm, err = newRealm(s.policy.network); isRefusal(err) {
			s.mechanism, why, err = byLandlock, noNamespaces(err), nil
		}
	case within.realm == nil:
		s.mechanism = byLandlock
	case within.policy.network == s.policy.network:
		s.own = within.own
		s.realm, err = within.realm.share()
	default:
		s.own = within.own
		s.realm, err = within.shareOffline()
	}
	if err != nil {
		return fmt.Errorf("sandbox: %w", err)
	}
	s.policy.git = s.realm != nil
	if s.mechanism != byNamespaces && s.policy.require == byNamespaces {
		return unsupported("require is %q, but %s", byNamespaces, why)
	}
	return nil
}

func (s *Sandbox) shareOffline() (_ *realm, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed {
		return nil, errClosed
	}
	if s.offline == nil {
		if s.offline, err = newRealm(false); err != nil {
			return nil, err
		}
	}
	return s.offline.share()
}

// isRefusal knows the ways in which kernels, containers and security modules say no.
func isRefusal(err error) bool {
	errno, _ := errors.AsType[unix.Errno](err)
	return slices.Contains([]unix.Errno{unix.EPERM, unix.EACCES, unix.ENOSYS, unix.EINVAL, unix.ENOSPC, unix.EUSERS, unix.EROFS}, errno)
}

// prepare finishes Open, once the private folders are there.
func (s *Sandbox) prepare() error {
	if s.realm != nil && s.own == nil {
		if err := s.makeOwnFolders(); err != nil {
			return fmt.Errorf("cannot make the sandbox's private folders: %w", err)
		}
	}
	for _, path := range slices.Concat(s.policy.hide, s.policy.protect) {
		// Rules go by the host's files, and this name means another file inside.
		path = filepath.Clean(path)
		if own := s.onHost(path); s.own[path] == "" && own != path && sight(own).err == nil {
			return unsupported("it can't hide or protect %s, which lies in a private folder", printable(path))
		}
	}
	// The janitor may have been started from another path, and then this one isn't held yet.
	if fd, err := launch.OpenExecutable(s.private.executable); err == nil {
		unix.Close(fd)
	}
	s.ownTmp = s.own["/tmp"] != ""
	return s.onStage(func(*stage) error { return nil })
}

// release undoes as much of choose and prepare as was done.
func (s *Sandbox) release() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stage.close()
	if s.stage, s.closed = nil, true; s.realm != nil {
		s.realm.leave()
	}
	if s.offline != nil {
		s.offline.leave()
	}
}

// onStage calls use with a stage that fits the calling thread and the file system as they are now.
func (s *Sandbox) onStage(use func(*stage) error) (err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed {
		return errClosed
	}
	host, err := currentHost()
	if err != nil {
		return fmt.Errorf("sandbox: %w", err)
	}
	if s.stage == nil || !s.stage.current(host) {
		s.stage.close()
		// Another try helps if a path was swapped while we built on it.
		for range 3 {
			if s.stage, err = s.newStage(host); !errors.Is(err, errSwapped) {
				break
			}
		}
		if err != nil {
			return err
		}
	}
	return use(s.stage)
}

// Mechanism names what enforces it.
func (s *Sandbox) Mechanism() string { return s.mechanism }

// alsoWritable names the host's trees that the mechanism has to leave open.
func (s *Sandbox) alsoWritable() []string {
	if s.realm == nil {
		return []string{"/dev/shm"}
	}
	return nil
}

// alsoProtected names what the mechanism protects by itself in these writable trees.
func (s *Sandbox) alsoProtected(write []string) []string {
	isRepository := func(tree string) bool { return unix.Access(tree+"/.git", unix.F_OK) == nil }
	if s.realm == nil || !slices.ContainsFunc(write, isRepository) {
		return nil
	}
	return []string{".git/hooks", ".git/config"}
}

// Entry gives what a keeper needs to start a command that has the given descriptors:
// a plan, and descriptors that the caller sends along and then closes. The calling thread is locked.
func (s *Sandbox) Entry(given ...int) (encoded string, files []int, err error) {
	launch.PinExecutables()
	err = s.onStage(func(st *stage) error {
		grants, err := st.grantsFor(given)
		if err != nil {
			return err
		}
		rules := st.rules
		if grants != nil {
			if rules, err = st.ruleset.make(grants); err != nil {
				return fmt.Errorf("sandbox: %w", err)
			}
			defer unix.Close(rules)
		}
		for _, fd := range append([]int{rules}, st.entrance...) {
			copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
			if err != nil {
				closeAll(files)
				return fmt.Errorf("cannot open the sandbox's descriptors: %w", err)
			}
			files = append(files, copied)
		}
		encoded = st.plan
		return nil
	})
	if err != nil {
		return "", nil, err
	}
	return encoded, files, nil
}

// OpenTerminal returns the master of a new terminal that has a name inside the sandbox, which may be nil.
func (s *Sandbox) OpenTerminal() (master int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	if s == nil || s.realm == nil {
		return unix.Open("/dev/ptmx", flags, 0)
	}
	err = s.onStage(func(st *stage) error {
		master, err = openHow(st.root, "/dev/ptmx", &unix.OpenHow{Flags: flags, Resolve: unix.RESOLVE_IN_ROOT})
		return err
	})
	return master, err
}

// Outside gives the host's path for one that a command sees. They differ for what is in the sandbox's
// own /tmp and /dev/shm. If it finds nothing there, path comes back with the error. The sandbox may be nil.
func (s *Sandbox) Outside(path string) (string, error) {
	if s == nil || len(s.own) == 0 || !filepath.IsAbs(path) {
		return path, nil
	}
	target, _, err := (&survey{onHost: s.onHost}).resolve(path)
	if err != nil {
		return path, err
	}
	return s.onHost(target), nil
}

// onHost is Outside for a clean path, with no regard to links.
func (s *Sandbox) onHost(path string) string {
	for covered, folder := range s.own {
		if beneath(path, covered) && !s.showsThrough(path, covered) {
			return folder + path[len(covered):]
		}
	}
	return path
}
