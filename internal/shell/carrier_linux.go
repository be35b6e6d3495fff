package shell

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const loadFormat = `. /proc/self/fd/%d`

// offer returns a file in memory, which bash reads with one call.
func offer(script []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("pinfold", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "the Shell's state")
	if _, err := file.Write(script); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// orReopen reaches the pipe after a command has closed every descriptor. A sandbox
// refuses it. The number is the pipe's until the job has ended.
func (c *carrier) orReopen(command string) string {
	return fmt.Sprintf("||{ [[ -p /proc/%d/fd/%d ]]&&%s >>/proc/%[1]d/fd/%d;}", os.Getpid(), c.oursFd, command)
}
