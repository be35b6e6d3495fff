//go:build linux || darwin

package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/internal/forks"
	"github.com/pinfold-dev/pinfold/internal/version"
	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/hostcheck"
	_ "github.com/pinfold-dev/pinfold/platform/internal/unix/keeper" // lets a Go program be its own keeper
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
)

// sendPatience bounds a write to a keeper that has stopped reading.
const sendPatience = 500 * time.Millisecond

// keeperLink is the host's hold on one guard and its keeper.
type keeperLink struct {
	// fd is the socket. Only an idle link's may change, and only abandon closes
	// it, after which nobody has the link.
	fd int
	// file holds fd while Go's poller watches it, and is otherwise nil.
	file  *os.File
	inbox link.Reader
	frame []byte
	guard guardHandle

	path      string
	state     hostcheck.State
	born      time.Time
	idleSince time.Time
	greeted   bool
	pid       int
}

// startKeeper starts a guard on the calling thread, and doesn't wait for it.
func startKeeper(path string, state hostcheck.State) (*keeperLink, error) {
	var ours, theirs int
	var err error
	// A fork that held their end would hide the death of both guard and keeper.
	forks.Between(func() {
		if ours, theirs, err = socketPair(); err == nil {
			forks.Mark(theirs, true)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("cannot make a keeper's socket: %w", err)
	}
	defer closeMarked(theirs)
	guard, err := startGuard(path, theirs)
	if err != nil {
		unix.Close(ours)
		forgetExecutable(path)
		return nil, keeperStartError(path, err)
	}
	_ = unix.SetNonblock(ours, true) // can't fail on a new socket
	k := &keeperLink{fd: ours, guard: guard, path: path, state: state, born: time.Now()}
	// The poller may open its own descriptors now. The job's still fill any of 0, 1 and 2 that the host has closed.
	k.watched()
	return k, nil
}

// watched gives the socket to Go's poller, for a goroutine that must wait on it.
// Its first call for a job is under Process.mu, or before anyone else has the job.
func (k *keeperLink) watched() *os.File {
	if k.file == nil {
		k.file = os.NewFile(uintptr(k.fd), "keeper")
	}
	return k.file
}

// unwatch takes an idle link's socket back, since every message on a watched
// one also wakes the poller's thread. The poller lets go only of what is closed.
func (k *keeperLink) unwatch() {
	if k.file == nil {
		return
	}
	if fd, err := duplicate(k.file); err == nil {
		k.file.Close()
		k.fd, k.file = fd, nil
	}
}

// guardEnvironment is what a guard and its keeper need to run.
func guardEnvironment(path string) []string {
	// Two threads for Go code: the signal relay must run while the other polls.
	// And a small heap, which many jobs would otherwise grow to 4 MiB.
	env := []string{"GOMAXPROCS=2", "GOGC=25"}
	if path == "" {
		// The program's other packages may be initialised before ours, and
		// expect the environment that the program has.
		env = append(env, os.Environ()...)
	}
	return env
}

// keeperStartError tells a shortage, which is the system's, from a bad keeper.
func keeperStartError(path string, err error) error {
	if isShortage(err) {
		return fmt.Errorf("cannot start a keeper: %w", namingLimits(err))
	}
	if errors.Is(err, contract.ErrUnsupported) {
		return err
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = errno
	}
	return keeperError(path, "cannot be started: "+err.Error())
}

func keeperError(path, problem string) error {
	if path == "" {
		path = "this program"
	}
	return fmt.Errorf("%w: %s %s", contract.ErrKeeper, path, problem)
}

// knownKeepers holds the paths whose keepers have greeted this host.
var knownKeepers sync.Map

func isKnownKeeper(path string) bool {
	_, known := knownKeepers.Load(path)
	return known || path == ""
}

// greet checks a new keeper's first message.
func (k *keeperLink) greet(m link.Message, err error) error {
	var problem string
	switch m := m.(type) {
	case *link.Failed:
		return keeperStartError(k.path, m.Errno)
	case *link.Hello:
		if m.Version != version.Number {
			problem = "is version " + m.Version + " of pinfold, but this is version " + version.Number
			break
		}
		if m.Refusal != "" {
			return fmt.Errorf("%w: %s", contract.ErrUnsupported, m.Refusal)
		}
		k.greeted, k.pid = true, m.PID
		knownKeepers.Store(k.path, true)
		return nil
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		problem = "did not answer in time"
	} else if problem == "" {
		problem = whyNoGreeting()
	}
	forgetExecutable(k.path)
	return keeperError(k.path, problem)
}

// send writes one message. If it fails, the keeper can never get the whole of it.
func (k *keeperLink) send(m link.Message, files []int) error {
	const largestKept = 64 << 10
	frame := link.Append(k.frame[:0], m)
	if cap(frame) <= largestKept {
		k.frame = frame
	}
	sent, err := link.Send(k.fd, frame, files)
	if errors.Is(err, unix.EAGAIN) {
		err = k.sendPatiently(frame, files)
	} else if err == nil && sent < len(frame) {
		err = k.sendPatiently(frame[sent:], nil)
	}
	if err != nil {
		// No later message may complete this one. The keeper takes the end of
		// the stream as the host's death, and ends its job.
		k.hangUp()
	}
	return err
}

// sendPatiently writes what a full socket didn't take.
func (k *keeperLink) sendPatiently(frame []byte, files []int) (err error) {
	socket := k.watched()
	defer socket.SetWriteDeadline(time.Time{}) //nolint:errcheck // it stays open while we hold the keeper
	raw, _ := socket.SyscallConn()             // fails only for a nil file
	late := raw.Write(func(fd uintptr) bool {
		for len(frame) > 0 {
			var sent int
			if sent, err = link.Send(int(fd), frame, files); errors.Is(err, unix.EAGAIN) {
				_ = socket.SetWriteDeadline(time.Now().Add(sendPatience))
				return false
			} else if err != nil {
				break
			}
			frame, files = frame[sent:], nil
		}
		return true
	})
	return cmp.Or(late, err)
}

// receiveNow returns a message that has arrived, or nil.
func (k *keeperLink) receiveNow() (link.Message, error) {
	for {
		if m, err := k.inbox.Next(); m != nil || err != nil {
			return m, err
		}
		if err := k.inbox.Fill(k.fd); errors.Is(err, unix.EAGAIN) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// receive parks the goroutine until a message comes or the read deadline passes.
func (k *keeperLink) receive() (m link.Message, err error) {
	attempt := func(uintptr) bool {
		m, err = k.receiveNow()
		return m != nil || err != nil
	}
	raw, _ := k.watched().SyscallConn() // fails only for a nil file
	// If the host itself was held up, the deadline has passed but the message is there.
	if late := raw.Read(attempt); late != nil && !attempt(0) {
		return nil, late
	}
	return m, err
}

// hangUp ends the stream for the keeper, even if a fork of the host holds the socket.
func (k *keeperLink) hangUp() { _ = unix.Shutdown(k.fd, unix.SHUT_WR) }

// retire lets go of a keeper that is empty, and so exits at once.
func (k *keeperLink) retire() {
	leaving.add(k.abandon())
}

// abandon lets the keeper go. It exits when it is empty, and its guard then, and
// the channel is closed when the guard has been reaped.
func (k *keeperLink) abandon() <-chan struct{} {
	hostcheck.Forget()
	k.hangUp()
	k.guard.signal(unix.SIGCONT) // a stopped guard would never exit
	socket := k.watched()
	_ = socket.SetReadDeadline(time.Time{})
	reaped := make(chan struct{})
	go func() {
		var scrap [256]byte
		for {
			if _, err := socket.Read(scrap[:]); err != nil {
				break
			}
		}
		socket.Close()
		k.guard.reap()
		close(reaped)
	}()
	return reaped
}
