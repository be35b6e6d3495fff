package faults

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/tests/internal/client"
)

func TestHostSignalled(t *testing.T) { atEachStage(t, "c", signalHost) }

func TestHostOfAServerSignalled(t *testing.T) { atEachStage(t, "asyncio-stdio", signalHost) }

func signalHost(s *scene, sig unix.Signal) {
	host := s.host.Process.Process.Pid
	send(s.T, sig, host)
	if sig != unix.SIGSTOP {
		s.requireJobEnds()
		s.requireNothingLeft()
		return
	}
	// The keeper holds the deadline, and a stopped host is not a dead one.
	if s.stage == kept {
		require.Len(s, named("fixture"), 1)
	} else {
		s.requireJobEnds()
	}
	send(s.T, unix.SIGCONT, host)
	s.requireResult(s.usual(), "verified")
	s.requireRecovery()
	s.requireNothingLeft()
}

func TestKeeperSignalled(t *testing.T) {
	atEachStage(t, "c", func(s *scene, sig unix.Signal) {
		send(s.T, sig, s.keeper)
		s.requireResult(s.afterKeeper(sig), "verified")
		s.requireJobEnds()
		s.awaitDeath(s.keeper)
		s.awaitDeath(s.guard)
		s.requireRecovery()
		s.requireNothingLeft()
	})
}

// afterKeeper is the outcome of a job whose keeper got sig.
func (s *scene) afterKeeper(sig unix.Signal) string {
	switch {
	case sig != unix.SIGTERM:
		return "lost"
	case s.stage == running:
		return "canceled"
	}
	return s.usual()
}

func TestGuardSignalled(t *testing.T) {
	atEachStage(t, "c", func(s *scene, sig unix.Signal) {
		send(s.T, sig, s.guard)
		if sig == unix.SIGTERM {
			s.requireResult(s.afterKeeper(sig), "verified")
			s.awaitDeath(s.guard)
		} else {
			s.requireResult(s.usual(), "verified")
		}
		s.requireRecovery()
		s.requireNothingLeft()
	})
}

func TestKeeperAndGuardSignalled(t *testing.T) {
	atEachStage(t, "c", func(s *scene, sig unix.Signal) {
		pooled := s.stage == idle
		if sig == unix.SIGKILL {
			send(s.T, unix.SIGSTOP, s.guard) // or it might end the job between the two kills
			send(s.T, sig, s.keeper)
			send(s.T, sig, s.guard)
			s.awaitDeath(s.guard)
			s.awaitDeath(s.keeper)
			// Nothing holds the job now, and the result must say so.
			s.requireResult("lost", "unverified")
			if s.stage == kept {
				_, result := s.call("job.stop", client.Fields{"job": s.job})
				require.Equal(s, "unverified", result.Cleanup)
			}
			for _, orphan := range named("fixture") {
				if s.stage != released {
					send(s.T, unix.SIGKILL, orphan.PID)
				}
			}
		} else {
			send(s.T, sig, s.guard)
			send(s.T, sig, s.keeper)
			// The job may have ended first.
			pooled = s.requireResult(s.afterKeeper(sig), "verified") || pooled
		}
		if sig == unix.SIGTERM {
			s.awaitDeath(s.guard)
		}
		if sig == unix.SIGSTOP && pooled {
			// A frozen keeper takes the request, and must never get to run it.
			_, reply := s.host.Send("run", client.Fields{"runner": s.runner, "spec": client.Fields{"argv": fixture("mark=maybe"), "timeout_ms": stageLength.Milliseconds()}}, nil)
			result := s.await(reply)
			require.Contains(s, []string{"timed_out", "lost"}, result.Outcome)
			require.Equal(s, "verified", result.Cleanup)
			require.NoFileExists(s, "maybe")
		}
		s.requireRecovery()
		s.requireNothingLeft()
	})
}

func TestServerSignalled(t *testing.T) {
	group(t)
	for _, host := range []string{"asyncio-stdio", "node-stdio"} {
		t.Run(host, func(t *testing.T) { atEachStage(t, host, signalServer) })
	}
}

func signalServer(s *scene, sig unix.Signal) {
	require.Equal(s, "pinfold", look(s.server).Name)
	send(s.T, sig, s.server)
	if sig != unix.SIGSTOP || s.stage != kept {
		s.requireJobEnds()
	}
	switch sig {
	case unix.SIGSTOP:
		// The job has ended on time, but its result waits for the server.
		send(s.T, unix.SIGCONT, s.server)
		s.requireResult(s.usual(), "verified")
	case unix.SIGKILL:
		s.requireResult("lost", "unverified")
		awaitReaped(s.T, s.server)
	default:
		s.requireResult(s.afterKeeper(sig), "verified")
		awaitReaped(s.T, s.server)
	}
	s.requireRecovery()
	s.requireNothingLeft()
}

func TestHostKilledWhileKeeperAndGuardAreStopped(t *testing.T) {
	onBothKernels(t, func(t *testing.T) {
		s := reach(t, "c", kept)
		send(t, unix.SIGSTOP, s.guard)
		send(t, unix.SIGSTOP, s.keeper)
		send(t, unix.SIGKILL, s.host.Process.Process.Pid)
		s.requireNothingLeft()
	})
}

func TestHostKilledAfterItsGuard(t *testing.T) {
	onBothKernels(t, func(t *testing.T) {
		s := reach(t, "c", kept)
		send(t, unix.SIGKILL, s.guard)
		s.awaitDeath(s.guard)
		send(t, unix.SIGKILL, s.host.Process.Process.Pid)
		s.requireNothingLeft()
	})
}

// The fork is libc's own, so Python's handlers don't close anything in it.
const forkingHost = `
import ctypes, os, sys, pinfold
job = pinfold.start(sys.argv[1:], grace=0.2)
job.wait_for("ready")
libc = ctypes.PyDLL(None)
if libc.fork() == 0:
    libc.sleep(50)
    libc._exit(0)
os.kill(os.getpid(), 9)
`

func TestHostKilledWhileItsForkHoldsTheSocket(t *testing.T) {
	group(t)
	for _, transport := range transports {
		t.Run(transport, func(t *testing.T) {
			onBothKernels(t, func(t *testing.T) {
				host := python(transport, append([]string{"-c", forkingHost}, fixture("session [ deaf print=ready hang ] hang")...)...)
				require.EqualError(t, host.Run(), "signal: killed")
				awaitNone(t, grace+allowance, "fixture", "pinfold", "pinfold-keeper", "pinfold-guard")
				require.Len(t, named(filepath.Base(client.Python())), 1, "the fork must still live")
			})
		})
	}
}
