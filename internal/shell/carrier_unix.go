//go:build unix

package shell

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/engine"
)

// printDirectory prints bash's directory as the host names it, and fails if it is gone.
const printDirectory = `{ [[ ${PWD-} == /* && $PWD -ef . ]] && \builtin printf '%s\n' "$PWD" || \builtin pwd -P; }`

func findBash(env []string) string { return engine.FindBash(env) }

// parking is where bash keeps the pipe to the host: clear of the numbers that scripts
// and bash itself pick, and under macOS's limit of 256.
const parking = 237

// carrier takes the script to one command's bash, and its report back, in memory.
// Each system has one, with these methods. Those that return a string give bash code.
type carrier struct {
	// scriptFd and reportFd are the numbers that bash gets them by. It moves
	// reportFd to parkedFd, by way of savedFd.
	scriptFd, reportFd, savedFd, parkedFd int

	theirs []*os.File
	ours   *os.File
	oursFd uintptr
	report bytes.Buffer
	read   chan struct{}
}

func newCarrier(spec *api.Spec) (*carrier, error) {
	freeAfter := func(fd int) int {
		for fd++; spec.ExtraPipes[fd] != "" || spec.Files[fd] != nil; {
			fd++
		}
		return fd
	}
	c := &carrier{scriptFd: freeAfter(2), read: make(chan struct{})}
	if c.reportFd = freeAfter(c.scriptFd); c.reportFd > 63 {
		return nil, &api.OptionError{Option: "extra_pipes", Problem: "must leave a Shell two of the descriptors 3 to 63"}
	}
	// Bash saves descriptors from 10 up, and the bootstrap's stderr comes first.
	c.savedFd = freeAfter(freeAfter(max(9, c.reportFd)))
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return nil, os.NewSyscallError("getrlimit", err)
	}
	c.parkedFd = int(min(parking, limit.Cur-1))

	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	theirs.Fd() // makes it block, as bash expects
	c.ours, c.theirs = ours, []*os.File{theirs}
	c.control(func(fd uintptr) { c.oursFd = fd })
	go func() {
		defer close(c.read)
		_, _ = c.report.ReadFrom(io.LimitReader(ours, maxReportBytes+1)) // close ends it with a deadline
		_, _ = io.Copy(io.Discard, struct{ io.Reader }{ours})
	}()
	return c, nil
}

func (c *carrier) control(use func(fd uintptr)) {
	if raw, err := c.ours.SyscallConn(); err == nil {
		_ = raw.Control(use) // only close closes it
	}
}

// send gives the job the script, and the means to report.
func (c *carrier) send(spec *api.Spec, script []byte) error {
	file, err := offer(script)
	if err != nil {
		return err
	}
	files := map[int]*os.File{c.scriptFd: file, c.reportFd: c.theirs[0]}
	maps.Copy(files, spec.Files)
	spec.Files, c.theirs = files, append(c.theirs, file)
	return nil
}

// load runs the script.
func (c *carrier) load() string { return fmt.Sprintf(loadFormat, c.scriptFd) }

// open is the script's first line. Bash can't set close-on-exec, but a saved
// descriptor has it, and so has a copy of that one.
func (c *carrier) open() string {
	return fmt.Sprintf(`{ exec %d>&%d;} %d>&-;exec %[3]d>&- %d<&-`, c.parkedFd, c.savedFd, c.reportFd, c.scriptFd)
}

// deliver runs a command with its output going to the host. The command must not fail.
func (c *carrier) deliver(command string) string {
	return fmt.Sprintf("%s >&%d%s", command, c.parkedFd, c.orReopen(command))
}

// launched is called once the job has its own copies of the files.
func (c *carrier) launched() {
	for _, file := range c.theirs {
		_ = file.Close() // it may be closed already
	}
}

// close returns the report, once bash has ended. It doesn't wait for the end of the
// pipe, which a subshell or a fork of the host may hold.
func (c *carrier) close() []byte {
	c.launched()
	defer c.ours.Close()
	_ = c.ours.SetReadDeadline(time.Now())
	<-c.read
	c.control(func(fd uintptr) {
		for n := 1; n > 0 && c.report.Len() <= maxReportBytes; {
			c.report.Grow(4096)
			rest := c.report.AvailableBuffer()
			n, _ = syscall.Read(int(fd), rest[:cap(rest)]) // it doesn't block
			c.report.Write(rest[:max(n, 0)])
		}
	})
	return c.report.Bytes()
}
