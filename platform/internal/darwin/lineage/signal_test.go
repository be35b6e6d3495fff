package lineage

import (
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

var oneTerm = []syscall.Signal{syscall.SIGTERM}

func TestPoliteSignalComesOnceAndParentsFirst(t *testing.T) {
	j := startJob(newTable(realMaxPID))
	j.lastPID = realMaxPID - 1 // so that the grandchild has the lower pid
	child := j.fork(j.command)
	grandchild := j.setsid(j.fork(child))
	var order []int
	j.between = func(call string, pid int) {
		if call == "SignalVersion" {
			order = append(order, pid)
		}
	}
	j.signal(syscall.SIGTERM)
	require.Equal(t, pidsOf(j.command, child, grandchild), order)
	for _, p := range []*proc{j.command, child, grandchild} {
		require.Equal(t, oneTerm, p.got)
	}
}

func TestReusedPIDIsNotSignalled(t *testing.T) {
	for _, moment := range []string{"Identity", "SignalVersion"} {
		t.Run("before-"+moment, func(t *testing.T) {
			j := startJob(newTable(realMaxPID))
			child := j.fork(j.command)
			members, _ := j.family.Scan()
			var stranger *proc
			j.once(moment, child.PID, 1, func() {
				j.exit(child)
				stranger = j.reuse(child.PID)
			})
			j.family.Signal(members, syscall.SIGKILL)
			require.Empty(t, stranger.got)
		})
	}
}

func TestExecDoesNotDodgeASignal(t *testing.T) {
	j := startJob(newTable(realMaxPID))
	child := j.setsid(j.fork(j.command))
	j.once("SignalVersion", child.PID, 1, func() { j.exec(child) })
	j.signal(syscall.SIGTERM)
	require.Equal(t, oneTerm, child.got)
}

func TestKillTakesWhatWasBornInTheGroupSinceTheScan(t *testing.T) {
	j := startJob(newTable(realMaxPID))
	members, _ := j.family.Scan()
	late := j.fork(j.command)
	j.family.Signal(members, syscall.SIGKILL)
	require.False(t, late.living())
}

func TestWithoutAuditTokens(t *testing.T) {
	start := func() (j *job, inGroup, outside *proc) {
		j = startJob(newTable(realMaxPID))
		j.old = true
		return j, j.fork(j.command), j.setpgid(j.fork(j.command))
	}
	t.Run("keeper-reaches-only-the-group", func(t *testing.T) {
		j, inGroup, outside := start()
		j.signal(syscall.SIGTERM)
		require.Equal(t, oneTerm, j.command.got)
		require.Equal(t, oneTerm, inGroup.got)
		j.signal(syscall.SIGKILL)
		require.Empty(t, outside.got)
		require.Equal(t, pidsOf(outside), j.members(), "it is reported")
	})
	t.Run("guard-reaches-nothing", func(t *testing.T) {
		j, inGroup, outside := start()
		j.killKeeper()
		j.signal(syscall.SIGKILL)
		require.Equal(t, pidsOf(j.command, inGroup, outside), j.members())
	})
}

func TestSurvivorStaysAMember(t *testing.T) {
	j := startJob(newTable(realMaxPID))
	anotherUsers := j.setsid(j.fork(j.command))
	anotherUsers.immortal = true
	j.signal(syscall.SIGKILL)
	j.exec(anotherUsers)
	require.Equal(t, pidsOf(anotherUsers), j.members())
}

// Processes fork, exec, detach and exit between any two calls, and there are so
// few pids that each is reused many times.
func TestRandomTablesLoseNoStrangerAndNoSessionMember(t *testing.T) {
	const seeds, maxPID, maxProcs = 400, 48, 14
	reused := 0
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		j := startJob(newTable(maxPID))
		j.old = seed%8 == 0
		step := func(string, int) {
			actors := slices.DeleteFunc(slices.Clone(j.all), func(p *proc) bool { return !p.living() || p == j.keeper })
			p := actors[random.IntN(len(actors))]
			switch action := random.IntN(9); {
			case action < 4 && len(j.procs) < maxProcs:
				j.fork(p)
			case p == j.launchd:
			case action == 4:
				j.setsid(p)
			case action == 5:
				j.setpgid(p)
			case action == 6:
				j.exec(p)
			default:
				j.exit(p)
			}
		}
		for range 8 {
			j.fork(j.command)
		}
		j.between = step
		for range 8 {
			j.signal(syscall.SIGTERM)
		}
		guard := seed%3 == 0
		if guard {
			// The guard's trust in the command's session needs real pids.
			j.notes[0].Command = false
			j.killKeeper()
		}
		j.signal(syscall.SIGTERM)
		j.signal(syscall.SIGKILL)
		j.between = func(string, int) {}
		j.signal(syscall.SIGKILL)

		reused += max(len(j.all)-maxPID, 0)
		for _, p := range j.all {
			require.True(t, p.ours || p.got == nil, "seed %d signalled a stranger", seed)
			promised := p.group == j.command.PID || !j.old && p.Session == j.command.PID
			require.False(t, !guard && promised && p.living(), "seed %d left a member", seed)
		}
	}
	require.Greater(t, reused, seeds, "the pids must wrap")
}
