package keeper

import (
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Go's monitor thread wakes every 70 µs for as long as a short command runs,
// which is a tenth of that command's CPU time. Only the timer slack that the
// thread is born with can slow it down, so a keeper is started with more.

// slackVariable tells a keeper the host's slack, which its commands must have.
const slackVariable = "PINFOLD_TIMER_SLACK"

// withMonitorsSlack calls start with a keeper's environment, on this thread, which is locked.
func withMonitorsSlack(start func(env []string)) {
	hosts, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	// A real-time thread has zero, which can't be asked for.
	if err != nil || hosts <= 0 || setSlack(max(hosts, int(time.Millisecond))) != nil {
		hosts = 0
	}
	// First, since Go takes the first of a name, and the host may have one.
	start(append([]string{slackVariable + "=" + strconv.Itoa(hosts)}, os.Environ()...))
	if hosts > 0 {
		_ = setSlack(hosts) // it has just worked
	}
}

// restoreSlack is for the keeper's own thread, which holds deadlines and starts commands.
func restoreSlack() error {
	if hosts, _ := strconv.Atoi(os.Getenv(slackVariable)); hosts > 0 {
		return setSlack(hosts)
	}
	return nil
}

func setSlack(nanoseconds int) error {
	return unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(nanoseconds), 0, 0, 0)
}
