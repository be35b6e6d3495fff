//go:build linux || darwin

package tree

import (
	"iter"
	"time"
)

// maxCommands bounds the bytes of all the command lines in a report, which must
// fit the socket of a host that isn't reading.
const maxCommands = 64 << 10

// helper is held by the one goroutine that may read a process's memory. Such a
// read waits for a lock of that process's, perhaps for good, and the keeper has a
// thread to spare for only one.
var helper = make(chan struct{}, 1)

// Aside runs read on the helper goroutine, unless that is taken.
func Aside(read func()) bool {
	select {
	case helper <- struct{}{}:
		go help(read)
		return true
	default:
		return false
	}
}

func help(read func()) {
	defer func() { <-helper }()
	read()
}

// Describe reads the members' command lines, for the leftovers that are noted
// afterwards: a process that has been killed has none. It takes at most patience.
func (t *Tree) Describe(patience time.Duration) {
	t.describe(t.commandLines(), patience)
}

func (l *ledger) describe(commandLines iter.Seq2[int, string], patience time.Duration) {
	late := time.NewTimer(patience)
	defer late.Stop()
	select {
	case helper <- struct{}{}:
	case <-late.C:
		return
	}
	type line struct {
		pid  int
		text string
	}
	lines, over := make(chan line, 64), make(chan struct{})
	defer close(over)
	go help(func() {
		defer close(lines)
		for pid, text := range commandLines {
			select {
			case lines <- line{pid, text}:
			case <-over:
				return
			}
		}
	})
	l.commands = map[int]string{}
	for {
		select {
		case next, more := <-lines:
			if !more {
				return
			}
			l.commands[next.pid] = next.text
		case <-late.C:
			return
		}
	}
}

// commandOf is the command line for a new leftover, while the report has room.
func (l *ledger) commandOf(pid int) string {
	command := l.commands[pid]
	if l.commandBytes += len(command); l.commandBytes > maxCommands {
		return ""
	}
	return command
}
