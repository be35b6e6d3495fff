// Package winkeeper gives each job a hidden console of its own.
//
// A keeper is a pinfold process that owns such a console, and creates one job's
// command on it at a time. There cmd.exe prints UTF-8, and Ctrl-C reaches the
// job alone. A new console costs a conhost.exe, so keepers wait in a pool.
// A job with a terminal gets a new keeper, whose console is that terminal.
//
// Containment doesn't rest on the keeper. It stands outside the job, and holds
// the job's handle only while it creates the command.
package winkeeper

import (
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/internal/version"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winjob"
)

// commandLine marks a process as a keeper.
const commandLine = "pinfold-keeper"

const helloPrefix = "pinfold keeper "

func hello() string { return helloPrefix + version.Number }

// request has one field set. Its handles have been copied into the keeper.
type request struct {
	Spawn     *winjob.Request
	Interrupt *interrupt
	InputMode bool
	Drain     []windows.Handle
}

type interrupt struct{ Break bool }

type reply struct {
	Errno syscall.Errno
	// Child's handle is the keeper's, for the host to take.
	Child winjob.Child
	// Listeners are the processes that an interrupt could reach.
	Listeners []uint32
	InputMode uint32
}

// A Go program that imports this package is its own keeper.
func init() {
	if len(os.Args) == 1 && os.Args[0] == commandLine {
		serve(os.Stdin)
		// Not os.Exit, whose hooks belong to the program's own run.
		syscall.Exit(0)
	}
}

// serve answers until the host hangs up or dies.
func serve(host *os.File) {
	// The keeper survives Ctrl-C by a handler, which its commands don't
	// inherit, and drops the flag to ignore it, which they would.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	stopIgnoringCtrlC()
	inputPage, _ := windows.GetConsoleCP()

	if _, err := host.WriteString(hello()); err != nil {
		return
	}
	requests, replies := gob.NewDecoder(host), gob.NewEncoder(host)
	for {
		var asked request
		if requests.Decode(&asked) != nil {
			return
		}
		var answer reply
		var err error
		switch {
		case asked.Spawn != nil:
			resetConsole(inputPage)
			answer.Child, err = spawn(asked.Spawn)
		case asked.Interrupt != nil:
			answer.Listeners, err = interruptJob(asked.Interrupt.Break)
		case asked.InputMode:
			answer.InputMode, err = inputMode()
		default:
			drain(asked.Drain)
			return
		}
		if err != nil && !errors.As(err, &answer.Errno) {
			answer.Errno = windows.ERROR_INTERNAL_ERROR
		}
		if replies.Encode(&answer) != nil {
			return
		}
	}
}

func spawn(r *winjob.Request) (winjob.Child, error) {
	// Race: the host may die meanwhile. This handle to the job is then the
	// last, so closing it ends the command.
	defer func() {
		for _, handle := range append(r.Stdio[:], r.Job) {
			if handle != 0 {
				windows.Close(handle)
			}
		}
	}()
	if r.Stdio == [3]windows.Handle{} {
		if err := openConsole(&r.Stdio); err != nil {
			return winjob.Child{}, err
		}
	}
	return winjob.Spawn(r)
}

// drain reads a released job's pipes, whose writers would otherwise fail once
// the host has gone.
func drain(pipes []windows.Handle) {
	var readers sync.WaitGroup
	for _, pipe := range pipes {
		readers.Go(func() { discard(pipe) })
	}
	readers.Wait()
}

func discard(pipe windows.Handle) {
	event, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return
	}
	buffer, size, overlapped := make([]byte, 64<<10), new(uint32), new(windows.Overlapped)
	// The kernel writes to these after ReadFile has returned.
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&buffer[0])
	pinner.Pin(overlapped)
	for err == nil {
		// The pipe is still tied to the host's completion port. The event's
		// low bit keeps our reads from being reported there.
		*overlapped = windows.Overlapped{HEvent: event | 1}
		if err = windows.ReadFile(pipe, buffer, size, overlapped); errors.Is(err, windows.ERROR_IO_PENDING) {
			err = windows.GetOverlappedResult(pipe, overlapped, size, true)
		}
	}
}
