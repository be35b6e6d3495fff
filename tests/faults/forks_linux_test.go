package faults

import (
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
)

func TestForksOfTheHostDelayNoJob(t *testing.T) {
	group(t)
	for _, transport := range transports {
		for _, pool := range []string{"cold", "warm"} {
			subtest(t, transport+"-"+pool, func(t *testing.T) {
				require.NoError(t, python(transport, "-W", "ignore", hostScript("forking.py"), pool).Run())
			})
		}
	}
}

// forkAndSleep makes a copy of this process that runs no handler, and no more of Go.
//
//go:nosplit
//go:norace
func forkAndSleep(life *unix.Timespec) int {
	pid, _ := unix.RawSyscallNoError(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0)
	if pid == 0 {
		unix.RawSyscallNoError(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(life)), 0, 0)
		unix.RawSyscallNoError(unix.SYS_EXIT_GROUP, 0, 0, 0)
	}
	return int(pid)
}

// Each job starts a guard, and no pipe may be open meanwhile on which the start waits.
func TestForksOfAGoHostDelayNoStart(t *testing.T) {
	isolated(t, func(t *testing.T) {
		var jobs sync.WaitGroup
		for range 8 {
			jobs.Go(func() {
				for range 8 {
					result, err := core.Run(t.Context(), core.Spec{Argv: fixture(""), Timeout: new(patience)})
					if assert.NoError(t, err) {
						assert.Equal(t, core.Exited, result.Outcome)
					}
					core.CloseIdleKeepers()
				}
			})
		}
		var forks []int
		for range 100 {
			forks = append(forks, forkAndSleep(&unix.Timespec{Sec: 50}))
			time.Sleep(time.Millisecond)
		}
		jobs.Wait()
		for _, fork := range forks {
			require.Equal(t, "S", look(fork).State, "the jobs waited for a fork's end")
			send(t, unix.SIGKILL, fork)
		}
	})
}
