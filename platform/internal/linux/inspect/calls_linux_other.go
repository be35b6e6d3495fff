//go:build linux && !amd64

package inspect

// arm64 has only ppoll, pselect6 and epoll_pwait, so these match no call.
const sysPoll, sysSelect, sysEpollWait = -10, -11, -12
