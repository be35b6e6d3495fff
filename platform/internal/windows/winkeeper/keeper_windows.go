package winkeeper

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winjob"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winpipe"
)

var (
	// ErrNotSent says that the keeper died before it got the command.
	ErrNotSent = errors.New("it ended before it got the command")
	// ErrSilent says that the keeper died after it got the command, which may have run.
	ErrSilent = errors.New("it ended before it answered")
)

// Keeper is the host's side of one keeper process.
type Keeper struct {
	// Greeted is closed when Err says whether the keeper is usable.
	Greeted chan struct{}
	Err     error

	identity identity
	// terminal is the pseudoconsole that it runs on, or zero.
	terminal windows.Handle
	pipe     *winpipe.Pipe
	expiry   *time.Timer

	// talk is held for a whole exchange, and to close the process's handle.
	talk     sync.Mutex
	process  winjob.Child
	sending  *bufio.Writer
	requests *gob.Encoder
	replies  *gob.Decoder
	closed   bool

	closing sync.Once
	dead    bool
}

func start(id identity, terminal windows.Handle) (*Keeper, error) {
	pipe, far, err := winpipe.New(winpipe.Both)
	if err != nil {
		return nil, err
	}
	defer windows.Close(far)
	// A process locks its directory, so the keeper stands in none of the user's.
	dir, _ := windows.GetSystemDirectory()
	request := winjob.Request{Program: id.path, CommandLine: commandLine, Dir: dir, Stdio: [3]windows.Handle{far}, Console: terminal}
	if terminal == 0 {
		request.Flags = windows.CREATE_NO_WINDOW
	}
	process, err := winjob.Spawn(&request)
	if err != nil {
		pipe.Close()
		return nil, err
	}
	k := &Keeper{Greeted: make(chan struct{}), identity: id, terminal: terminal, pipe: pipe, process: process, sending: bufio.NewWriter(pipe)}
	k.requests, k.replies = gob.NewEncoder(k.sending), gob.NewDecoder(pipe)
	go k.greet()
	return k, nil
}

func (k *Keeper) greet() {
	defer close(k.Greeted)
	var buffer [128]byte
	_ = k.pipe.SetReadDeadline(time.Now().Add(contract.HelloPatience))
	n, _ := k.pipe.Read(buffer[:]) // one small write arrives whole
	_ = k.pipe.SetReadDeadline(time.Time{})
	said := string(buffer[:n])
	if theirs, isKeeper := strings.CutPrefix(said, helloPrefix); !isKeeper {
		k.Err = errors.New("it doesn't answer as a pinfold keeper")
	} else if said != hello() {
		k.Err = fmt.Errorf("it is of version %s, and the library of version %s", theirs, hello()[len(helloPrefix):])
	}
}

// Spawn has the keeper create a process on its console, which also stands for
// a Stdio of zeros. The error is ErrNotSent, ErrSilent or CreateProcess's.
// Close cuts it short.
func (k *Keeper) Spawn(r winjob.Request) (winjob.Child, error) {
	k.talk.Lock()
	defer k.talk.Unlock()
	if !k.lend(&r.Job, &r.Stdio[0], &r.Stdio[1], &r.Stdio[2]) {
		return winjob.Child{}, ErrNotSent
	}
	answer, err := k.exchange(&request{Spawn: &r})
	if err != nil {
		return winjob.Child{}, err
	}
	child := winjob.Child{PID: answer.Child.PID}
	if windows.DuplicateHandle(k.process.Handle, answer.Child.Handle, windows.CurrentProcess(), &child.Handle,
		0, false, windows.DUPLICATE_SAME_ACCESS|windows.DUPLICATE_CLOSE_SOURCE) != nil {
		return winjob.Child{}, ErrSilent
	}
	return child, nil
}

// Interrupt sends Ctrl-C or Ctrl-Break, and says whom that could reach. If
// nobody, it isn't sent. Otherwise it arrives some time later, so this keeper
// must not get another job.
func (k *Keeper) Interrupt(withBreak bool) ([]uint32, error) {
	k.talk.Lock()
	defer k.talk.Unlock()
	answer, err := k.exchange(&request{Interrupt: &interrupt{withBreak}})
	return answer.Listeners, err
}

// ReadsLines says whether the keeper's console is known to be in line mode. Close cuts it short.
func (k *Keeper) ReadsLines() bool {
	k.talk.Lock()
	defer k.talk.Unlock()
	answer, _ := k.exchange(&request{InputMode: true})
	return answer.InputMode&windows.ENABLE_LINE_INPUT != 0
}

// Drain lets the keeper go. It reads the pipes until they end, and then exits.
func (k *Keeper) Drain(pipes []windows.Handle) {
	k.closing.Do(func() {
		_ = k.pipe.SetDeadline(time.Now().Add(100 * time.Millisecond))
		k.talk.Lock()
		defer k.talk.Unlock()
		for i := range pipes {
			k.lend(&pipes[i])
		}
		_ = k.send(&request{Drain: pipes}) // without a keeper, the writers get an error
		k.pipe.Close()
		windows.Close(k.process.Handle)
		k.closed = true
	})
}

// Close ends the keeper, and says whether it is known to be dead, and so can
// create no more processes. Those on its console are not affected.
func (k *Keeper) Close() (dead bool) {
	k.closing.Do(func() {
		winjob.KillChild(k.process)
		k.pipe.Close()
		k.dead = winjob.Finished(k.process.Handle, 100)
		k.talk.Lock()
		defer k.talk.Unlock()
		windows.Close(k.process.Handle)
		k.closed = true
	})
	return k.dead
}

// lend replaces each handle with a copy in the keeper. The host's own are
// never inheritable, so none leaks into a child that another thread starts.
func (k *Keeper) lend(handles ...*windows.Handle) bool {
	for _, handle := range handles {
		if k.closed || *handle != 0 && windows.DuplicateHandle(windows.CurrentProcess(), *handle, k.process.Handle, handle,
			0, false, windows.DUPLICATE_SAME_ACCESS) != nil {
			*handle = 0
			return false
		}
	}
	return true
}

func (k *Keeper) send(r *request) error {
	if k.requests.Encode(r) != nil || k.sending.Flush() != nil {
		return ErrNotSent
	}
	return nil
}

func (k *Keeper) exchange(r *request) (answer reply, err error) {
	if err := k.send(r); err != nil {
		return reply{}, err
	}
	if k.replies.Decode(&answer) != nil {
		return reply{}, ErrSilent
	}
	if answer.Errno != 0 {
		return reply{}, answer.Errno
	}
	return answer, nil
}
