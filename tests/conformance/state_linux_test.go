package conformance

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
)

// stateActions are the fixture's, on the way to a host in l.state.
func (l *launch) stateActions() []string {
	switch l.state {
	case "pid-1":
		return []string{"mount-proc"}
	case "ignoring-signals":
		// HUP, INT, QUIT, USR1, PIPE, TERM, CHLD and TTOU.
		return []string{"ignore=1,2,3,10,13,15,17,22"}
	case "unable-to-kill-others":
		return []string{fmt.Sprint("drop-capability=", unix.CAP_KILL)}
	case "few-descriptors":
		return []string{"max-files=500"}
	case "blocking-signals":
		return []string{"block=1,2,3,10,13,15,17,22"}
	}
	return nil
}

func (l *launch) prepareState() error {
	switch l.state {
	case "pid-1":
		if err := l.command([]string{"true"}).Run(); err != nil {
			return missingError{fmt.Errorf("no PID namespace: %w", err)}
		}
	case "in-a-terminal":
		return l.openTerminal()
	}
	return nil
}

func (l *launch) enterState(process *exec.Cmd) {
	// In a group of its own, a wrong `kill 0` ends the host and not the tests.
	attributes := &syscall.SysProcAttr{Setpgid: true}
	// Every host holds a descriptor that isn't close-on-exec, as real ones do.
	process.ExtraFiles = []*os.File{nil, nil, nil, nil, l.silentStdin}
	switch l.state {
	case "pid-1":
		attributes.Cloneflags = unix.CLONE_NEWPID
		if os.Getuid() != 0 {
			attributes.Cloneflags |= unix.CLONE_NEWUSER
			attributes.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
			attributes.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
		}
	case "in-a-terminal":
		process.Stdin, process.ExtraFiles[0] = l.terminal, l.terminal
		attributes = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 3}
	}
	process.SysProcAttr = attributes
}

// openTerminal types a line into a new terminal. At the end that line must be
// unread, the settings the same, and the screen empty.
func (l *launch) openTerminal() error {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		return missingError{err}
	}
	keyboard := int(master.Fd())
	number, err := unix.IoctlGetUint32(keyboard, unix.TIOCGPTN)
	if err := errors.Join(err, unix.IoctlSetPointerInt(keyboard, unix.TIOCSPTLCK, 0)); err != nil {
		return err
	}
	if l.terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		return err
	}
	terminal := int(l.terminal.Fd())
	settings, err := unix.IoctlGetTermios(terminal, unix.TCGETS)
	if err != nil {
		return err
	}
	settings.Lflag &^= unix.ECHO
	if err := unix.IoctlSetTermios(terminal, unix.TCSETS, settings); err != nil {
		return err
	}
	const typed = "typed by the user\n"
	_, err = master.WriteString(typed)

	untouched := func() error {
		now, err := unix.IoctlGetTermios(terminal, unix.TCGETS)
		if err != nil {
			return err
		}
		unread, _ := unix.IoctlGetInt(terminal, unix.TIOCINQ)
		shown, _ := unix.IoctlGetInt(keyboard, unix.TIOCINQ)
		if *now != *settings || unread != len(typed) || shown != 0 {
			return fmt.Errorf("the terminal has %d of %d bytes unread, shows %d, and went from %v to %v", unread, len(typed), shown, settings, now)
		}
		return nil
	}
	l.finish = append(l.finish, untouched, l.terminal.Close, master.Close)
	return err
}

// joinGroup puts a process in the group that the host leads.
func joinGroup(process *exec.Cmd, hostPID int) {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: hostPID}
}

func holdings(pid int) map[string]int {
	h := procs.Measure(pid)
	own, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return map[string]int{
		"processes": h.Processes, "zombies": h.Zombies, "descriptors": h.Descriptors, "threads": h.Threads,
		"memory_mib": h.Memory >> 10, "peak_memory_mib": h.PeakMemory >> 10, "own_descriptors": len(own),
	}
}

func isLocked(path string) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil, nil
}
