//go:build linux || darwin

// Package keeper is the two processes that stand between a host and a job:
//
//	host ── guard ── keeper ── command ── its descendants
//
// The keeper starts commands, holds their deadlines and ends them. The guard
// ends the job if the keeper is killed. Any program that imports this package
// becomes one or the other when it is started under that name.
package keeper

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
)

const (
	hostFD = link.HostFD
	// releaseFD takes a byte that tells the guard to leave the job alone.
	releaseFD = link.ToGuardFD
)

// spareThreads is the most that the runtime can want beyond those that it has at
// the start: two for Go code, one for each of three goroutines in a system call,
// and one that waits for a timer. A job may leave its user no room for another,
// and the runtime would then end the very processes that must end that job.
const spareThreads = 6

// endSignals ask a guard or a keeper to end its job properly, and then exit.
var endSignals = []os.Signal{unix.SIGTERM, unix.SIGINT, unix.SIGHUP}

func init() {
	if len(os.Args) != 1 {
		return
	}
	var role func(host int)
	switch os.Args[0] {
	case link.GuardName:
		role = guard
	case link.KeeperName:
		role = keep
	default:
		return
	}
	// A child belongs to the thread that starts it, and has that thread's rights.
	runtime.LockOSThread()
	// Otherwise anyone could make a set-user-id program run commands for them.
	host, ok := peerWithOurRights(link.SocketFD)
	if !ok {
		os.Stderr.WriteString(os.Args[0] + " is started by pinfold, not by hand\n")
		unix.Exit(2)
	}
	setName(os.Args[0])
	role(host)
	// Not os.Exit, whose hooks belong to the program that we never became.
	unix.Exit(0)
}

// send writes messages to the host, and says whether that worked. The socket
// blocks, but one job's messages are far smaller than its buffer.
func send(messages ...link.Message) bool {
	frame := make([]byte, 0, 128)
	for _, m := range messages {
		frame = link.Append(frame, m)
	}
	for len(frame) > 0 {
		n, err := link.Send(link.SocketFD, frame, nil)
		if err != nil {
			return false
		}
		frame = frame[n:]
	}
	return true
}
