package faults

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/tests/internal/client"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
)

// The stages of a job's life.
const (
	idle      = "idle"
	running   = "running"
	lingering = "lingering"
	inGrace   = "in-grace"
	kept      = "kept"
	released  = "released"
)

// stageLength is the timeout of a running job, and the grace of one that is in it.
const stageLength = time.Second

// scene is a host whose job has reached a stage. The job has a leftover, in a
// session of its own, that only SIGKILL ends.
type scene struct {
	*testing.T
	host                  *client.Host
	stage                 string
	runner, job           int
	keeper, guard, server int
	// result is the reply to a wait that was sent before the fault.
	result <-chan client.Reply
}

func atEachStage(t *testing.T, hostName string, fault func(s *scene, sig unix.Signal)) {
	group(t)
	for _, sig := range []unix.Signal{unix.SIGKILL, unix.SIGSTOP, unix.SIGTERM} {
		for _, stage := range []string{idle, running, lingering, inGrace, kept, released} {
			subtest(t, unix.SignalName(sig)+"-"+stage, func(t *testing.T) {
				s := reach(t, hostName, stage)
				fault(s, sig)
				require.Equal(t, "x", read("started"), "the command ran again")
			})
		}
	}
}

func reach(t *testing.T, hostName, stage string) *scene {
	host, err := client.Open(hostName)
	require.NoError(t, err)
	s := &scene{T: t, host: host, stage: stage}
	s.runner, _ = s.call("runner.open", client.Fields{"spec": client.Fields{"grace_ms": grace.Milliseconds()}})
	spec := client.Fields{"argv": fixture("mark=started session [ count=asked mark=ready hang ] await=go")}
	if policy := map[string]string{kept: "keep", released: "release"}[stage]; policy != "" {
		spec["on_leftovers"] = policy
	}
	var command client.Result
	s.job, command = s.call("start", client.Fields{"spec": spec, "runner": s.runner})
	s.keeper, s.guard = holders(t, command.PID)
	s.server = look(s.guard).Parent
	awaitMarks(t, "ready", 1)
	_, s.result = host.Send("job.wait", client.Fields{"job": s.job}, nil)

	switch stage {
	case idle:
		s.call("job.stop", client.Fields{"job": s.job, "grace_ms": 0})
	case running:
		s.call("job.set_timeout", client.Fields{"job": s.job, "timeout_ms": stageLength.Milliseconds()})
	case lingering:
		// Only a call with a timeout is promised a bound.
		s.call("job.set_timeout", client.Fields{"job": s.job, "timeout_ms": 2 * stageLength.Milliseconds()})
		touch(t, "go")
		awaitReaped(t, command.PID)
	case inGrace:
		host.Send("job.stop", client.Fields{"job": s.job, "grace_ms": stageLength.Milliseconds()}, nil)
		awaitMarks(t, "asked", 1)
	default:
		touch(t, "go")
		require.Equal(t, stage, s.await(s.result).Cleanup)
	}
	return s
}

// limit bounds everything that the fault leads to.
const limit = 2*stageLength + grace + allowance

func (s *scene) await(replies <-chan client.Reply) client.Result {
	s.Helper()
	return s.awaitWithin(limit, replies)
}

func (s *scene) awaitWithin(limit time.Duration, replies <-chan client.Reply) client.Result {
	s.Helper()
	select {
	case reply := <-replies:
		require.Nil(s, reply.Error)
		return reply.Result
	case <-time.After(limit):
		s.Fatalf("no reply within %v; the processes are %v", limit, pidns.Table())
		return client.Result{}
	}
}

// call is for requests whose speed is not under test.
func (s *scene) call(op string, fields client.Fields) (int, client.Result) {
	s.Helper()
	id, reply := s.host.Send(op, fields, nil)
	return id, s.awaitWithin(patience, reply)
}

func (s *scene) underWay() bool {
	return s.stage == running || s.stage == lingering || s.stage == inGrace
}

// usual is the outcome that the stage leads to when nothing interferes.
func (s *scene) usual() string {
	return map[string]string{running: "timed_out", lingering: "exited", inGrace: "canceled"}[s.stage]
}

// requireResult checks the result of a job that was under way. On a busy machine
// a short stage may be over before the fault lands, so the usual result is right too.
func (s *scene) requireResult(outcome, cleanup string) (unharmed bool) {
	s.Helper()
	if !s.underWay() {
		return false
	}
	result := s.await(s.result)
	if result.Cleanup == "verified" {
		require.Empty(s, named("fixture"), "verified, but still running")
	}
	got := result.Outcome + " " + result.Cleanup
	if got != s.usual()+" verified" || s.stage == running {
		require.Equal(s, outcome+" "+cleanup, got)
	}
	return result.Outcome != "lost"
}

// requireJobEnds waits for the end of the job's processes, unless they were released.
func (s *scene) requireJobEnds() {
	s.Helper()
	if s.stage != released {
		awaitNone(s.T, limit, "fixture")
	}
}

// requireRecovery closes the Runner in time, and then runs one more job.
func (s *scene) requireRecovery() {
	s.Helper()
	_, closed := s.host.Send("runner.close", client.Fields{"runner": s.runner}, nil)
	s.await(closed)
	_, result := s.call("run", client.Fields{"spec": client.Fields{"argv": fixture("mark=again")}})
	require.Equal(s, "exited verified x", fmt.Sprint(result.Outcome, " ", result.Cleanup, " ", read("again")))
}

// requireNothingLeft ends the host, and requires that all else follows.
func (s *scene) requireNothingLeft() {
	s.Helper()
	s.host.HangUp()
	select {
	case <-s.host.Exited:
	case <-time.After(patience):
		s.Fatal("the host didn't exit")
	}
	if s.stage == released {
		// What was released has outlived every fault, without a signal.
		awaitNone(s.T, limit, "pinfold")
		survivors := named("fixture")
		require.Len(s, survivors, 1)
		require.Empty(s, read("asked"))
		send(s.T, unix.SIGKILL, survivors[0].PID)
	}
	awaitNone(s.T, limit, "fixture", "pinfold", "pinfold-keeper", "pinfold-guard")
}

func (s *scene) awaitDeath(pid int) {
	s.Helper()
	within(s.T, limit, "a death", func() bool {
		// The first thread is a zombie while the others still hold the descriptors.
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		return strings.Contains("Z", look(pid).State) && len(threads) <= 1
	})
}
