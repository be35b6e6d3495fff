//go:build linux || darwin

package sandbox

import (
	"bufio"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
)

// The janitor is a child of the host that removes the private folders if the host
// dies. Like a keeper, it is the pinfold executable under another name. The host
// sends it "+path" or "-path", each ended by a NUL.
const janitorName = "pinfold-janitor"

// janitorIdle lets one janitor serve a series of sandboxes that each last for one command.
const janitorIdle = time.Second

func init() {
	if len(os.Args) == 1 && os.Args[0] == janitorName {
		sweepAfterHost()
		unix.Exit(0) // not os.Exit, whose hooks belong to the program that we never became
	}
}

func sweepAfterHost() {
	// What ends the host by a signal to all must leave us the time to do our work.
	signal.Ignore(unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	_ = unix.Chdir("/") // so as to hold no mount busy
	go func() {
		// The socket's end alone won't do: a fork of the host can hold it open.
		if awaitParent() {
			_ = unix.Shutdown(0, unix.SHUT_RD)
		}
	}()
	folders := map[string]bool{}
	for orders := bufio.NewReader(os.Stdin); ; {
		order, err := orders.ReadString(0)
		if err != nil || len(order) < 2 {
			break
		}
		if path := order[1 : len(order)-1]; order[0] == '+' && strings.HasPrefix(filepath.Base(path), folderPrefix) {
			folders[path] = true
		} else {
			delete(folders, path)
		}
	}
	// A job that is still in its grace can write as fast as we remove.
	for pause := time.Millisecond; pause < time.Minute; pause *= 2 {
		if maps.DeleteFunc(folders, func(path string, _ bool) bool { return remove(path) == nil }); len(folders) == 0 {
			return
		}
		time.Sleep(pause)
	}
}

// janitorLink is the host's side.
type janitorLink struct {
	sync.Mutex
	folders map[string]bool
	// process is nil while there is none.
	process *os.Process
	socket  int
	idle    *time.Timer
}

var janitor janitorLink

func (j *janitorLink) watch(path, executable string) error {
	j.Lock()
	defer j.Unlock()
	if j.folders == nil {
		j.folders = map[string]bool{}
	}
	j.folders[path] = true
	if j.process != nil && j.tell('+', path) == nil {
		return nil
	}
	j.dismiss() // someone has killed it
	err := j.start(executable)
	for path := range j.folders {
		if err == nil {
			err = j.tell('+', path)
		}
	}
	if err != nil {
		delete(j.folders, path)
		return fmt.Errorf("cannot start %s: %w", janitorName, err)
	}
	return nil
}

func (j *janitorLink) forget(path string) {
	j.Lock()
	defer j.Unlock()
	if delete(j.folders, path); j.process == nil {
		return
	}
	_ = j.tell('-', path) // at worst it removes what is gone
	if j.idle == nil {
		j.idle = time.AfterFunc(janitorIdle, CloseIdle)
	}
	j.idle.Reset(janitorIdle)
}

// CloseIdle ends the janitor, if no sandbox needs it.
func CloseIdle() {
	janitor.Lock()
	defer janitor.Unlock()
	if len(janitor.folders) == 0 {
		janitor.dismiss()
	}
}

func (j *janitorLink) start(executable string) error {
	cmd := launch.Command{Argv: []string{janitorName}, Env: []string{"GOMAXPROCS=1"}, Session: true}
	if executable == "" {
		// The program's other packages may be initialised before ours, and expect its environment.
		cmd.Env = append(cmd.Env, os.Environ()...)
	}
	ends, err := socketPair()
	if err != nil {
		return err
	}
	defer unix.Close(ends[1])
	cmd.Files = []int{ends[1], ends[1], ends[1]}
	pid, err := startPinfold(executable, cmd)
	if err != nil {
		unix.Close(ends[0])
		return err
	}
	// Race: none. It can't end in good order before we hang up, so the number is its own.
	j.process, _ = os.FindProcess(pid) // never fails on Unix
	j.socket = ends[0]
	// One that has been stopped must not hold us up for ever.
	return unix.SetsockoptTimeval(j.socket, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 1})
}

func (j *janitorLink) tell(order byte, path string) error {
	for {
		// So short a message goes whole or not at all.
		if _, err := unix.SendmsgN(j.socket, []byte(string(order)+path+"\x00"), nil, nil, unix.MSG_NOSIGNAL); err != unix.EINTR { //nolint:errorlint // straight from the system
			return err
		}
	}
}

func (j *janitorLink) dismiss() {
	if j.process == nil {
		return
	}
	_ = unix.Shutdown(j.socket, unix.SHUT_WR) // also for the copies in our forks
	unix.Close(j.socket)
	go j.process.Wait() //nolint:errcheck // the host's own wait may come first
	j.process = nil
}
