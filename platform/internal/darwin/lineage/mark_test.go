package lineage

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func (j *job) confine() *job {
	allowed, _ := Mark(j.command.ID)
	j.command.sandbox = func(service string) bool { return service == allowed }
	return j
}

// daemon leaves a process with no parent or session that leads to the job.
func (j *job) daemon() *proc {
	middle := j.setsid(j.fork(j.command))
	daemon := j.fork(middle)
	j.exit(middle)
	return j.exec(daemon)
}

func denyAll(string) bool { return false }

func TestTheMarkFindsADaemon(t *testing.T) {
	plain := startJob(newTable(realMaxPID))
	plain.daemon()
	require.Equal(t, pidsOf(plain.command), plain.members(), "without a sandbox it is lost")

	j := startJob(newTable(realMaxPID)).confine()
	first := j.daemon()
	require.Equal(t, pidsOf(j.command, first), j.members())
	second := j.daemon()
	j.killKeeper()
	require.Equal(t, pidsOf(j.command, first, second), j.members(), "the guard knows the mark too")
}

func TestOtherSandboxesAreNoMark(t *testing.T) {
	j := startJob(newTable(realMaxPID)).confine()
	j.fork(j.launchd)
	j.fork(j.launchd).sandbox = denyAll
	j.fork(j.launchd).sandbox = func(string) bool { return true }
	other := &job{table: j.table, command: j.setsid(j.fork(j.launchd))}
	other.confine().daemon()
	require.Equal(t, pidsOf(j.command), j.members())
}

func TestAStrangerThatChangesBetweenQuestionsIsNoMember(t *testing.T) {
	for nth := 1; nth <= 3; nth++ {
		j := startJob(newTable(realMaxPID)).confine()
		entering := j.fork(j.launchd)
		j.once("MayLookUp", entering.PID, nth, func() { entering.sandbox = denyAll })
		require.Equal(t, pidsOf(j.command), j.members())

		exiting := j.fork(j.launchd)
		exiting.sandbox = denyAll
		j.fork(exiting)
		j.once("MayLookUp", exiting.PID, nth, func() { exiting.Zombie = true })
		require.Equal(t, pidsOf(j.command), j.members())
	}
}

func TestTheHostSeesWhatTheCommandHasLeft(t *testing.T) {
	j := startJob(newTable(realMaxPID)).confine()
	j.fork(j.launchd)
	server, daemon := j.fork(j.command), j.daemon()
	j.exit(j.command)
	j.exec(server).sandbox = nil
	seen := Observe(j.table, j.keeper.PID)
	require.Equal(t, []Process{server.Process, daemon.Process}, seen)

	j.reap(j.command)
	require.Empty(t, Observe(j.table, j.keeper.PID))
}
