package lineage

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const realMaxPID = 99_998

// Each case returns the members that a scan must then find, oldest first.
func TestMembers(t *testing.T) {
	for name, build := range map[string]func(j *job) []*proc{
		"child-and-strangers": func(j *job) []*proc {
			j.fork(j.fork(j.launchd))
			j.fork(j.keeper.parent)
			return []*proc{j.command, j.fork(j.command)}
		},
		"setsid-descendants": func(j *job) []*proc {
			child := j.exec(j.setsid(j.fork(j.command)))
			return []*proc{j.command, child, j.setsid(j.fork(child))}
		},
		"setsid-orphan-of-the-command": func(j *job) []*proc {
			child := j.exec(j.setsid(j.fork(j.command)))
			j.exit(j.command)
			return []*proc{child}
		},
		"orphan-in-another-group-that-execs": func(j *job) []*proc {
			child := j.setpgid(j.fork(j.command))
			j.exit(j.command)
			j.lastID += 10 * unwrapped
			late := j.fork(child)
			j.exit(child)
			return []*proc{j.exec(late)}
		},
		"seen-before-exec-hid-its-parent": func(j *job) []*proc {
			child := j.setsid(j.fork(j.command))
			j.members()
			j.exit(j.command)
			return []*proc{j.exec(child)}
		},
		"orphan-of-a-member-that-was-seen": func(j *job) []*proc {
			child := j.fork(j.command)
			j.members()
			grandchild := j.setsid(j.fork(child))
			j.exit(child)
			return []*proc{j.command, grandchild}
		},
		"orphan-in-a-member's-session": func(j *job) []*proc {
			child := j.setsid(j.fork(j.command))
			middle := j.fork(child)
			orphan := j.fork(middle)
			j.exit(middle)
			return []*proc{j.command, child, j.exec(orphan)}
		},
		"session-outlives-its-founder": func(j *job) []*proc {
			founder := j.setsid(j.fork(j.command))
			child := j.fork(founder)
			j.members()
			j.exit(founder)
			j.members()
			middle := j.fork(child)
			orphan := j.fork(middle)
			j.exit(middle)
			return []*proc{j.command, child, orphan}
		},
		"unseen-daemon-escapes": func(j *job) []*proc {
			middle := j.setsid(j.fork(j.command))
			j.fork(middle)
			j.exit(middle)
			return []*proc{j.command}
		},
		"unseen-setsid-orphan-escapes-by-exec": func(j *job) []*proc {
			child := j.setsid(j.fork(j.command))
			j.exit(j.command)
			j.exec(child)
			return nil
		},
		"forks-and-exits-during-the-scan": func(j *job) []*proc {
			hopper, want := j.fork(j.command), make([]*proc, 1)
			j.exit(j.command)
			j.once("Identity", hopper.PID, 1, func() {
				want[0] = j.fork(hopper)
				j.exit(hopper)
			})
			return want
		},
		"unreadable-for-a-moment": func(j *job) []*proc {
			child := j.fork(j.command)
			child.hidden = true
			j.once("PIDs", 0, 2, func() { child.hidden = false })
			return []*proc{j.command, child}
		},
		"member's-pid-and-session-reused": func(j *job) []*proc {
			child := j.setsid(j.fork(j.command))
			j.members()
			j.exit(child)
			j.fork(j.reuse(child.PID))
			return []*proc{j.command}
		},
		"session-reused-during-the-scan": func(j *job) []*proc {
			anchor := j.setsid(j.fork(j.command))
			placeholder := j.fork(j.launchd)
			j.once("Identity", placeholder.PID, 1, func() {
				j.exit(anchor)
				j.exit(placeholder)
				j.fork(j.reuse(anchor.PID))
			})
			return []*proc{j.command, anchor} // the anchor was read while it lived
		},
		"stranger-execs-under-our-debugger": func(j *job) []*proc {
			stranger := j.fork(j.launchd)
			stranger.parent, stranger.Traced = j.command, true
			j.exec(stranger)
			return []*proc{j.command}
		},
		"member-in-a-session-that-no-member-made": func(j *job) []*proc {
			// As the command is, between its fork and its setsid.
			j.command.Session, j.notes = j.keeper.Session, nil
			j.fork(j.keeper.parent)
			j.killKeeper()
			return []*proc{j.command}
		},
		"guard-finds-a-command-that-was-never-noted": func(j *job) []*proc {
			j.notes = nil
			j.killKeeper()
			return []*proc{j.command, j.fork(j.command)}
		},
		"guard-finds-the-session-without-its-leader": func(j *job) []*proc {
			child := j.fork(j.command)
			j.exit(j.command)
			j.killKeeper()
			return []*proc{j.exec(child)}
		},
		"guard-finds-what-the-keeper-saw": func(j *job) []*proc {
			j.lastID += 10 * unwrapped
			child := j.setsid(j.fork(j.command))
			j.members()
			j.exit(j.command)
			j.killKeeper()
			return []*proc{j.exec(child)}
		},
		"guard-leaves-a-reused-session": func(j *job) []*proc {
			j.exit(j.command)
			j.killKeeper()
			j.fork(j.reuse(j.command.PID))
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := startJob(newTable(realMaxPID))
			want := build(j)
			members, settled := j.family.Scan()
			require.True(t, settled)
			var wantIDs, gotIDs []uint64
			for _, p := range want {
				wantIDs = append(wantIDs, p.ID)
			}
			for _, m := range members {
				gotIDs = append(gotIDs, m.ID)
			}
			require.Equal(t, wantIDs, gotIDs)
		})
	}
}

func TestReadNeverMixesTwoProcesses(t *testing.T) {
	j := startJob(newTable(realMaxPID))
	stranger := j.fork(j.launchd)
	strangersChild := j.fork(stranger)
	var heir *proc
	j.once("Details", stranger.PID, 1, func() {
		j.exit(stranger)
		j.lastPID = stranger.PID - 1
		heir = j.fork(j.command)
	})
	members := j.members()
	require.Equal(t, stranger.PID, heir.PID)
	require.NotContains(t, members, strangersChild.PID)
	require.Equal(t, pidsOf(j.command, heir), members)
}

func TestScanOfAnEndlessHopperIsBoundedAndUnsettled(t *testing.T) {
	j := startJob(newTable(realMaxPID))
	hopper := j.fork(j.command)
	j.exit(j.command)
	j.between = func(call string, pid int) {
		if call == "Identity" && pid == hopper.PID {
			old := hopper
			hopper = j.fork(old)
			j.exit(old)
		}
	}
	members, settled := j.family.Scan()
	require.Empty(t, members)
	require.False(t, settled)
}

func TestHiddenStrangerLetsTheScanSettle(t *testing.T) {
	j := startJob(newTable(realMaxPID))
	j.fork(j.launchd).hidden = true
	_, settled := j.family.Scan()
	require.True(t, settled)
}

func TestLongJobRemembersOnlyWhatIsThere(t *testing.T) {
	j := startJob(newTable(realMaxPID))
	server := j.fork(j.command)
	j.exit(j.command)
	const workers = 100
	for range workers {
		worker := j.fork(server)
		require.Equal(t, pidsOf(server, worker), j.members())
		j.exit(worker)
	}
	j.members()
	require.Len(t, j.family.known, 2)
	require.Len(t, j.family.founders, 2)
	require.Len(t, j.notes, 2+workers, "each member is noted once")
}
