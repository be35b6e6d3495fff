//go:build linux || darwin

package tree

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAStuckCommandLineHoldsUpNothingAndTakesOneThread(t *testing.T) {
	var l ledger
	stuck, freed := make(chan struct{}), make(chan struct{})
	l.describe(func(func(int, string) bool) { close(stuck); <-freed }, time.Millisecond)
	<-stuck
	l.describe(func(func(int, string) bool) { t.Error("a second reader ran") }, time.Millisecond)
	require.False(t, Aside(func() { t.Error("a second reader ran") }))

	close(freed)
	l.describe(func(yield func(int, string) bool) { yield(7, "sleep 9") }, time.Minute)
	require.Equal(t, "sleep 9", l.commandOf(7))
}

func TestTheCommandLinesOfAReportAreBounded(t *testing.T) {
	l := ledger{commands: map[int]string{}}
	total := 0
	for pid := range 1000 {
		l.commands[pid] = strings.Repeat("x", 1000)
		l.noteLeftover(pid, "x")
		total += len(l.result.Leftovers[pid].Command)
	}
	require.InDelta(t, maxCommands-500, total, 500)
}
