//go:build linux || darwin

package keeper

import (
	"errors"
	"os"
	"os/signal"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/internal/threads"
	"github.com/pinfold-dev/pinfold/internal/version"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/tree"
)

// keeper runs one job after another. All its work happens on one goroutine,
// which is therefore the only one that reaps.
type keeper struct {
	inbox link.Reader
	// wake becomes readable after a signal, so that none is missed between a
	// look at the children and the wait that follows.
	wake       int
	terminated atomic.Bool
	hostGone   bool
	polled     []unix.PollFd
}

func keep(int) {
	closeInherited(releaseFD)
	for fd := link.SocketFD; fd <= releaseFD; fd++ {
		unix.CloseOnExec(fd)
	}
	_ = unix.Chdir("/") // so as to hold no mount busy
	hello := link.Hello{Version: version.Number, PID: os.Getpid()}
	k := new(keeper)
	k.inbox.AcceptFiles()
	if err := errors.Join(tree.Adopt(), k.watchSignals()); err != nil {
		hello.Refusal = err.Error()
	}
	threads.Reserve(spareThreads)
	if !awaitGuard() || !send(&hello) || hello.Refusal != "" {
		return
	}
	// There is no idle timer here. One could fire as a request arrives, and the
	// host could not then tell whether its command had run.
	for !k.ending() {
		switch m := k.next().(type) {
		case nil:
			k.wait(link.Never, nil)
		case *link.Start:
			if !k.run(m) {
				return
			}
		default:
			// Meant for a job that failed or ended while the message was on its way.
		}
	}
}

// ending says that this keeper takes no further job, and ends the one that it has.
func (k *keeper) ending() bool { return k.hostGone || k.terminated.Load() }

func (k *keeper) watchSignals() error {
	wake, err := pipe()
	if err != nil {
		return err
	}
	k.wake = wake[0]
	// A channel for each, so that a flood of SIGCHLD can't crowd out a SIGTERM.
	changed, ending := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(changed, unix.SIGCHLD)
	signal.Notify(ending, endSignals...)
	go func() {
		for one := []byte{0}; ; {
			select {
			case <-changed:
			case <-ending:
				k.terminated.Store(true)
			}
			_, _ = unix.Write(wake[1], one) // a full pipe wakes just as well
		}
	}()
	return nil
}

// next returns a message that has arrived, or nil.
func (k *keeper) next() link.Message {
	m, err := k.inbox.Next()
	if err != nil {
		k.hostGone = true
	}
	return m
}

// wait sleeps until a signal, a message, the host's death, an event on one of
// the pipes, or the end of d. It fills in the pipes' Revents.
func (k *keeper) wait(d time.Duration, pipes []unix.PollFd) {
	socket, host := int32(link.SocketFD), int32(hostFD)
	if k.hostGone {
		socket, host = -1, -1 // they would be readable for ever
	}
	k.polled = append(k.polled[:0],
		unix.PollFd{Fd: int32(k.wake), Events: unix.POLLIN},
		unix.PollFd{Fd: socket, Events: unix.POLLIN},
		unix.PollFd{Fd: host, Events: unix.POLLIN})
	k.polled = append(k.polled, pipes...)
	poll(k.polled, d)
	copy(pipes, k.polled[3:])

	if k.polled[0].Revents != 0 {
		var spent [64]byte
		_, _ = unix.Read(k.wake, spent[:])
	}
	if k.polled[1].Revents != 0 {
		if err := k.inbox.Fill(link.SocketFD); err != nil && !errors.Is(err, unix.EAGAIN) {
			k.hostGone = true
		}
	}
	if k.polled[2].Revents != 0 {
		k.hostGone = true
	}
}
