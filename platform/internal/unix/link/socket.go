//go:build linux || darwin

package link

import (
	"errors"
	"io"
	"slices"

	"golang.org/x/sys/unix"
)

// maxDescriptors is Linux's SCM_MAX_FD, and above what any Start carries.
const maxDescriptors = 253

// TakeOver is the signal that makes a guard kill its keeper and end the job.
const TakeOver = unix.SIGUSR1

// Reader gathers messages, and the descriptors that come with them.
type Reader struct {
	buf     []byte
	taken   int
	control []byte
	files   []int
}

// AcceptFiles lets descriptors in. Without it the kernel closes them.
func (r *Reader) AcceptFiles() { r.control = make([]byte, unix.CmsgSpace(4*maxDescriptors)) }

// Fill reads once from the socket, without waiting. It returns EAGAIN if
// nothing is there.
func (r *Reader) Fill(socket int) error {
	if r.taken > 0 {
		r.buf, r.taken = r.buf[:copy(r.buf, r.buf[r.taken:])], 0
	}
	if len(r.buf) == cap(r.buf) {
		r.buf = slices.Grow(r.buf, max(512, len(r.buf)))
	}
	n, controlSize, _, _, err := unix.Recvmsg(socket, r.buf[len(r.buf):cap(r.buf)], r.control, receiveFlags)
	if errors.Is(err, unix.EINTR) {
		return unix.EAGAIN
	}
	if err != nil {
		return err
	}
	if n == 0 {
		return io.EOF
	}
	r.buf = r.buf[:len(r.buf)+n]
	if controlSize > 0 {
		// What can't be parsed shows as too few files for the Start.
		controls, _ := unix.ParseSocketControlMessage(r.control[:controlSize])
		for i := range controls {
			files, _ := unix.ParseUnixRights(&controls[i])
			closeOnExec(files)
			r.files = append(r.files, files...)
		}
	}
	return nil
}

// Next returns the next whole message, or nil.
func (r *Reader) Next() (Message, error) {
	m, size, err := Parse(r.buf[r.taken:])
	r.taken += size
	return m, err
}

// HasMore says that bytes have come after the last message.
func (r *Reader) HasMore() bool { return r.taken < len(r.buf) }

// TakeFiles hands over the descriptors that have arrived.
func (r *Reader) TakeFiles() []int {
	files := r.files
	r.files = nil
	return files
}

// Send writes what the socket takes of frame, with files on its first byte.
// A closed peer gives an error, and no SIGPIPE.
func Send(socket int, frame []byte, files []int) (int, error) {
	var control []byte
	if len(files) > 0 {
		control, frame = unix.UnixRights(files...), frame[:min(len(frame), mostWithFiles)]
	}
	for {
		n, err := unix.SendmsgN(socket, frame, control, nil, unix.MSG_NOSIGNAL)
		if !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
