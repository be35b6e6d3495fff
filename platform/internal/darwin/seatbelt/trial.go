//go:build linux || darwin

package seatbelt

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// Enter has confine apply the profile to this process, and then tries it: a
// write and a connection must fail, and another write must work. Seatbelt has no
// documentation, so without this a profile that it read otherwise would fail open.
func (p *Plan) Enter(confine func() error) error {
	connect := func() error { return unix.EPERM }
	if !p.Network {
		sockets, address, err := listen()
		defer closeAll(sockets)
		if err != nil {
			return fmt.Errorf("its self-test can't listen: %w", err)
		}
		connect = func() error { return unix.Connect(sockets[1], address) }
	}
	if err := confine(); err != nil {
		return err
	}
	if err := write(p.Open); err != nil {
		return fmt.Errorf("in its self-test, a write that must work gave: %w", err)
	}
	return cmp.Or(refused("a write", write(p.Closed)), refused("a connection", connect()))
}

// refused takes the result of an attempt, and fails unless a sandbox has refused it.
func refused(attempt string, result error) error {
	switch {
	case errors.Is(result, unix.EPERM), errors.Is(result, unix.EACCES):
		return nil
	case result == nil:
		return errors.New("in its self-test, " + attempt + " that must fail worked")
	}
	return fmt.Errorf("in its self-test, %s that must be refused gave: %w", attempt, result)
}

func write(folder string) error {
	path := folder + "/.trial-" + rand.Text()
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err == nil {
		unix.Close(fd)
		_ = unix.Unlink(path) // at worst it goes with the sandbox
	}
	return err
}

// listen makes a server on the loopback, and a socket that could connect to it.
func listen() (sockets []int, address unix.Sockaddr, err error) {
	for range 2 {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		if err != nil {
			return sockets, nil, err
		}
		sockets = append(sockets, fd)
	}
	if err = cmp.Or(unix.Bind(sockets[0], &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}), unix.Listen(sockets[0], 1)); err == nil {
		address, err = unix.Getsockname(sockets[0])
	}
	return sockets, address, err
}

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}
