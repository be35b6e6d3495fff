package core

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestRender(t *testing.T) {
	for want, result := range map[string]Result{
		"[no output]\n[the command exited with code 0]\n": {Outcome: Exited, Cleanup: Verified},
		"a\n[stderr]\nb\n[the command exited with code 3]\n[kept 1 leftover process: a\\nb (pid 7)]\n": {
			Outcome: Exited, ExitCode: 3, Stdout: Output{Data: []byte("a")}, Stderr: Output{Data: []byte("b\n")},
			Cleanup: Kept, Leftovers: []Leftover{{PID: 7, Name: "a\nb"}},
		},
		"a\n[stdout was cut: in full it has 2 lines and 90 bytes]\n[the whole output is in /log]\n" +
			"[the command timed out, and was stopped after 1.5s]\n[ended 2 leftover processes: x (pid 1), y (pid 2)]\n": {
			Outcome: TimedOut, Duration: 1500 * time.Millisecond, Spill: &Spill{Path: "/log", Bytes: 90},
			Stdout:  Output{Data: []byte("a\n"), Truncated: true, Bytes: 90, Lines: 2},
			Cleanup: Verified, Leftovers: []Leftover{{PID: 1, Name: "x"}, {PID: 2, Name: "y"}},
		},
		"[descriptor 3 was cut: in full it has 1 line and 9 bytes]\n[the command exited with code 0]\n": {
			Outcome: Exited, Extra: map[int]Output{3: {Truncated: true, Bytes: 9, Lines: 1}}, Spill: &Spill{Path: "/log"},
		},
		"[stdout: 1 byte of binary data]\n[the output could not be saved to /log: full]\n[the command exited with code 0]\n": {
			Outcome: Exited, Stdout: Output{Data: []byte{0xff}, Bytes: 1}, Spill: &Spill{Path: "/log", Err: errors.New("full")},
		},
	} {
		require.Equal(t, want, result.Render())
	}
}
