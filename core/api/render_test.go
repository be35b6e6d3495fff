package api

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func wrote(text string) Output {
	return Output{Data: []byte(text), Bytes: int64(len(text)), Lines: int64(strings.Count(text, "\n"))}
}

func TestRender(t *testing.T) {
	const exited = "[the command exited with code 0]\n"
	var frames strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&frames, "\r\x1b[32m%d of 1999\x1b[0m", i)
	}
	for want, result := range map[string]Result{
		"[no output]\n" + exited:                      {Outcome: Exited, Extra: map[int]Output{3: wrote("private")}},
		"1999 of 1999\n" + exited:                     {Outcome: Exited, Stdout: wrote(frames.String())},
		"1\n2\n" + exited:                             {Outcome: Exited, Stdout: wrote("1\x002\x00")},
		"hi\n" + exited:                               {Outcome: Exited, Stdout: wrote("h\x00i\x00\n\x00")},
		"a\tb\nc\n" + exited:                          {Outcome: Exited, Stdout: wrote("a\x1fb\x1ec")},
		"[stdout: 9 bytes of binary data]\n" + exited: {Outcome: Exited, Stdout: wrote(strings.Repeat("\x00", 9))},
		"./a\n./b\n" + exited:                         {Outcome: Exited, Stdout: wrote("./a\x00./b\x00")},
		"a\n[stderr]\nb\n[the command exited with code 3]\n[kept 1 leftover process: node a\\nb (pid 7)]\n": {
			Outcome: Exited, ExitCode: 3, Stdout: wrote("a"), Stderr: wrote("b\u0085\n"),
			Cleanup: Kept, Outlived: true, Leftovers: []Leftover{{PID: 7, Name: "MainThread", Command: "node a\nb"}},
		},
		"a\n[stdout was cut: in full it has 2 lines and 90 bytes]\n[the whole output is in /log]\n[the command timed out, and was stopped after 1.5s]\n": {
			Outcome: TimedOut, Duration: 1500 * time.Millisecond, Spill: &Spill{Path: "/log", Bytes: 90},
			Stdout:  Output{Data: []byte("a\n"), Truncated: true, Bytes: 90, Lines: 2},
			Cleanup: Verified, Leftovers: []Leftover{{PID: 1, Name: "x"}},
		},
		"[stdout: 1 byte of binary data]\n" + exited + "[the output could not be saved to /log: full]\n": {
			Outcome: Exited, Binary: true, Stdout: wrote("\xff"), Spill: &Spill{Path: "/log", Err: errors.New("full")},
		},
		"[stdout: 20 bytes of binary data]\nall done\n" + exited: {Outcome: Exited, Stdout: wrote("ELF\x00\uFFFD\uFFFD\nall done\n")},
	} {
		require.Equal(t, want, result.Render())
	}
}

func TestRenderKeepsItsBoundBothEndsAndTheStatus(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	flood := func(name string) Output {
		filler := []string{"é\x1b[1mx\x07\n", "😀", "\x1b[900Cx\n", "\u009b\x7f\n"}[random.IntN(4)]
		return wrote("first of " + name + "\n" + strings.Repeat(filler, random.IntN(1<<random.IntN(15))) + "\nlast of " + name + "\n")
	}
	for range 300 {
		r := Result{Outcome: Exited, ExitCode: 7, Stdout: flood("out"), Stderr: flood("err"), Notes: []string{"a\x1bnote"}}
		bound := random.Int64N(1 << random.IntN(17))
		text := r.RenderWithin(bound)
		require.LessOrEqual(t, int64(len(text)), bound)
		require.True(t, utf8.ValidString(text))
		require.False(t, strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }))
		if bound >= 40 {
			require.Contains(t, text, "exited with code 7")
		}
		for _, line := range []string{"first of out\n", "last of out\n", "first of err\n", "last of err\n"} {
			require.True(t, bound < 800 || strings.Contains(text, line), "%d lacks %q", bound, line)
		}
	}
}
