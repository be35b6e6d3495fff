package launch

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Gate lets a start go on once Socket has a byte, which stays unread. The start
// fails if Socket ends or Abort becomes readable before that.
type Gate struct{ Socket, Abort int }

// pass can't be interrupted, since the child has all signals blocked.
func (g *Gate) pass(s *Script) {
	const step = "get the word to go on"
	watched := &[...]unix.PollFd{{Fd: int32(g.Socket), Events: unix.POLLIN}, {Fd: int32(g.Abort), Events: unix.POLLIN}}
	s.Call(step, unix.SYS_PPOLL, s.Pointer(unsafe.Pointer(watched)), s.Int(len(watched)))
	oneByte := &unix.Msghdr{Iov: &unix.Iovec{Base: new(byte), Len: 1}, Iovlen: 1}
	s.Call(step, unix.SYS_RECVMSG, s.Int(g.Socket), s.Pointer(unsafe.Pointer(oneByte)), s.Int(unix.MSG_PEEK|unix.MSG_DONTWAIT))
	// The socket's end is no error, so a call that must fail stands for it.
	s.calls[len(s.calls)-1].skip = 1
	s.Call(step, unix.SYS_CLOSE, s.Int(-1))
}
