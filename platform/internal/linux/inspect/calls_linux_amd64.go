package inspect

import "golang.org/x/sys/unix"

// The older forms of ppoll, pselect6 and epoll_pwait.
const sysPoll, sysSelect, sysEpollWait = unix.SYS_POLL, unix.SYS_SELECT, unix.SYS_EPOLL_WAIT
