package tree

import "golang.org/x/sys/unix"

// childState asks the kernel, not /proc, whether pid is an unreaped child of
// ours, and whether it has exited. WNOWAIT leaves it unreaped.
func childState(pid int) (ours, exited bool) {
	var info unix.Siginfo
	if pid <= 0 || unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil) != nil {
		return false, false
	}
	const cldTrapped = 4 // a traced child's stop, which waitid reports unasked
	return true, info.Signo != 0 && info.Code != cldTrapped
}

// SignalChild signals pid if it is a living child of ours, and says whether it is.
func SignalChild(pid int, sig unix.Signal) bool {
	if ours, exited := childState(pid); !ours || exited {
		return false
	}
	// Race: it may exit now. It keeps its number until we reap it, and only
	// this goroutine reaps. A refusal (another user's process) is not lost:
	// the tree stays non-empty, and the report says so.
	_ = unix.Kill(pid, sig)
	return true
}

// signalGroup signals the group that our unreaped child leader was born to lead.
func signalGroup(leader int, sig unix.Signal) bool {
	if ours, _ := childState(leader); !ours {
		return false
	}
	// Race: none for the number, which is the unreaped leader's. The group
	// lies in the session that the leader made, which no stranger can join.
	_ = unix.Kill(-leader, sig)
	return true
}

func signalMember(m member, sig unix.Signal) {
	// Race: none. A pidfd names one process for good, and takeSnapshot proved
	// that process ours after it had opened the pidfd.
	_ = unix.PidfdSendSignal(m.pidfd, sig, nil, 0)
}
