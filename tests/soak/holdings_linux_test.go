package soak

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
	"github.com/pinfold-dev/pinfold/tests/internal/procs"
)

// holdings is what one process holds, with memory in MiB.
type holdings struct{ descriptors, threads, memory int }

// census has the most that any one process of each kind holds, between jobs.
type census map[string]holdings

// descriptorsPerKeeper are a host's socket to it, and the hold on its guard.
const descriptorsPerKeeper = 2

func takeCensus(faces []*face) census {
	kinds := map[int]string{os.Getpid(): "go"}
	for _, f := range faces {
		if f.pid != 0 {
			kinds[f.pid] = f.name
		}
	}
	table, keepers := pidns.Table(), map[int]int{}
	for _, p := range table {
		switch {
		case p.Name == "pinfold-guard":
			keepers[p.Parent]++
			kinds[p.PID] = "guard"
		case p.Name == "pinfold-keeper":
			kinds[p.PID] = "keeper"
		case p.Name == "pinfold" && kinds[p.PID] == "":
			kinds[p.PID] = "server of " + kinds[p.Parent]
		}
	}
	found := census{}
	for pid, kind := range kinds {
		// The pool's size follows the load, and not the number of jobs so far.
		now, most := measure(pid), found[kind]
		now.descriptors -= descriptorsPerKeeper * keepers[pid]
		found[kind] = holdings{max(now.descriptors, most.descriptors), max(now.threads, most.threads), max(now.memory, most.memory)}
	}
	return found
}

func measure(pid int) holdings {
	held := procs.MeasureOne(pid)
	return holdings{held.Descriptors, held.Threads, held.Memory >> 10}
}

// holdsATerminal leaves out the restless host's forks, which can't know of one that was being opened.
func holdsATerminal(p pidns.Process) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.PID))
	isFork := slices.ContainsFunc(pidns.Table(), func(parent pidns.Process) bool { return parent.PID == p.Parent && parent.Name == p.Name })
	return !isFork && slices.ContainsFunc(descriptors, func(descriptor string) bool {
		target, _ := os.Readlink(descriptor)
		return strings.HasSuffix(target, "/ptmx")
	})
}

// findTraces lists the mounts, and what the temporary folder holds.
func findTraces(t *testing.T) []string {
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	require.NoError(t, err)
	entries, err := filepath.Glob(filepath.Join(os.TempDir(), "*"))
	require.NoError(t, err)
	return append(entries, string(mounts))
}

// checkFlat compares the least of the late rounds with the most of the early
// ones. A leak raises the floor, where a collector only makes teeth. The margins
// are for what follows the most jobs that have ever run at once.
func checkFlat(t *testing.T, rounds []census) {
	early, late := rounds[:len(rounds)/2-1], rounds[len(rounds)-2:]
	for kind, last := range rounds[len(rounds)-1] {
		var before holdings
		for _, round := range early {
			h := round[kind]
			before = holdings{max(h.descriptors, before.descriptors), max(h.threads, before.threads), max(h.memory, before.memory)}
		}
		h := late[0][kind]
		after := holdings{min(h.descriptors, last.descriptors), min(h.threads, last.threads), min(h.memory, last.memory)}
		t.Logf("%-24s descriptors %2d -> %2d, threads %2d -> %2d, MiB %3d -> %3d",
			kind, before.descriptors, after.descriptors, before.threads, after.threads, before.memory, after.memory)
		assert.LessOrEqual(t, after.descriptors, before.descriptors+10, "descriptors of %s", kind)
		assert.LessOrEqual(t, after.threads, before.threads+12, "threads of %s", kind)
		assert.LessOrEqual(t, after.memory, before.memory*3/2+16, "memory of %s", kind)
	}
}
