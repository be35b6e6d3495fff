//go:build linux || darwin

package host

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/internal/forks"
)

// keeperPID is the process above the job's, or zero before the job was sent and
// after Close. What was read under that number is the job's only if a second
// call gives it again, since the keeper goes on to other jobs.
func (p *Process) keeperPID() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.keeper == nil || !p.sent {
		return 0
	}
	return p.keeper.pid
}

// stdinState describes the job's stdin pipe, or its side of the terminal.
type stdinState struct {
	Terminal       bool
	Dev, Ino, Rdev uint64
	// Unread says that a read there would return at once.
	Unread bool
}

// stdin fails if the job has no such input, or it has been closed.
func (p *Process) stdin() (state stdinState, ok bool) {
	switch {
	case p.terminal != nil && !p.terminal.closed.Load():
		forks.Between(func() {
			whileOpen(p.terminal.file, func(fd int) { state, ok = probeTerminal(fd) })
		})
	case p.inputs[0] != nil:
		whileOpen(p.inputs[0].file, func(fd int) {
			state, ok = identify(fd)
			state.Unread = pendingBytes(fd) > 0
		})
	}
	return state, ok
}

// probeTerminal opens the command's side for a moment. Held for longer, it would
// hide that the job has let go of it.
func probeTerminal(ours int) (stdinState, bool) {
	fd, err := openTheirSide(ours, unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC)
	if err != nil {
		return stdinState{}, false
	}
	defer unix.Close(fd)
	state, ok := identify(fd)
	state.Terminal, state.Unread = true, hasInput(fd)
	return state, ok
}

// hasInput says whether a read would return at once. Unlike a count of a
// terminal's bytes, it waits for those that the kernel has yet to pass along.
func hasInput(fd int) bool {
	for {
		if ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0); !errors.Is(err, unix.EINTR) {
			return ready != 0
		}
	}
}

func identify(fd int) (stdinState, bool) {
	var stat unix.Stat_t
	err := unix.Fstat(fd, &stat)
	return stdinState{Dev: uint64(stat.Dev), Ino: stat.Ino, Rdev: uint64(stat.Rdev)}, err == nil //nolint:unconvert // narrower on macOS
}

// whileOpen calls use unless the file is closed, which it can't become meanwhile.
func whileOpen(file *os.File, use func(fd int)) {
	raw, _ := file.SyscallConn() // fails only for a nil file
	_ = raw.Control(func(fd uintptr) { use(int(fd)) })
}
