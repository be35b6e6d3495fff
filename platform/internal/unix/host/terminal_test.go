//go:build linux || darwin

package host

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
)

func onTerminal(text string) *contract.Command {
	cmd := script(text)
	cmd.Terminal = &contract.Size{Cols: 80, Rows: 24}
	return cmd
}

func (j *job) endInput() { require.NoError(j.t, j.terminal.EndOfInput()) }

// received starts a reader in those modes, lets typing go on, and returns what the reader printed.
func received(t *testing.T, modes, reader string, typing func(j *job)) string {
	cmd := onTerminal("stty -echo " + modes + "; echo ready; (" + reader + ") >got")
	cmd.Dir = t.TempDir()
	j := start(t, cmd)
	j.awaitText("ready")
	typing(j)
	j.end()
	got, err := os.ReadFile(filepath.Join(cmd.Dir, "got"))
	require.NoError(t, err)
	return string(got)
}

func TestTerminalIsTheCommandsOwn(t *testing.T) {
	j := start(t, onTerminal(`trap 'stty size; exit 0' WINCH; test -t 0 -a -t 1 -a -t 2 && stty size >/dev/tty; `+awaitGo))
	j.awaitText("24 80")
	j.Resize(contract.Size{Cols: 100, Rows: 30})
	require.Equal(t, "24 80\r\n30 100\r\n", j.end())
	j.Resize(contract.Size{Cols: 1, Rows: 1})
}

func TestTerminalLosesNothingAtAQuickExit(t *testing.T) {
	for round := range 100 {
		// The short one fits in the terminal, so all of it can be read after the exit.
		j, size := (*job)(nil), 30000
		switch round % 3 {
		case 0:
			j = start(t, onTerminal("printf %030000d 7"))
		case 1:
			j = startUnread(t, onTerminal("printf %030000d 7"))
			require.True(t, j.EndsWithin(patience, func(_ int, chunk []byte) { j.take(chunk) }))
		default:
			j, size = startUnread(t, onTerminal(fmt.Sprintf("printf %%0%dd 7", longestLine*3/2))), longestLine*3/2
			if size < 4096 {
				j.copy() // macOS holds the exit until the output is read
			}
		}
		require.Equal(t, size, len(j.end()), "round %d", round)
	}
}

func TestTerminalIsReadAfterEveryoneHasClosedIt(t *testing.T) {
	j := startUnread(t, onTerminal(`exec <&- >&- 2>&-; sleep 0.1; printf %030000d 7 >/dev/tty`))
	j.EndsWithin(20*time.Millisecond, func(_ int, chunk []byte) { j.take(chunk) })
	j.copy()
	require.Equal(t, 30000, len(j.end()))
}

func TestFinishedTerminalsLeaveNothingOpen(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a finalizer would hide a leak
	run := func() (keeper, open int) {
		j := start(t, onTerminal(":"))
		keeper = j.keeperPID()
		j.end()
		entries, _ := os.ReadDir("/dev/fd")
		return keeper, len(entries)
	}
	keeper, before := run()
	for range 1000 {
		same, open := run()
		require.Equal(t, keeper, same)
		require.LessOrEqual(t, open, before)
	}
	eventually(t, "the keeper to close its copy", func() bool {
		held, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", keeper))
		return !slices.ContainsFunc(held, func(path string) bool {
			target, _ := os.Readlink(path)
			return strings.HasPrefix(target, "/dev/pt")
		})
	})
}

func TestLongLinesArriveWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for _, length := range []int{6000, longestLine - 1, longestLine, longestLine + 1, 0, 2 * longestLine, 100_000} {
		text.WriteString(strings.Repeat("x", length) + "\n")
	}
	text.WriteString(strings.Repeat("aé世😀\t", 3000) + "\n" + strings.Repeat("y", longestLine))
	for name, longestWrite := range map[string]int{"one-write": 0, "long-writes": 5000, "short-writes": 40} {
		t.Run(name, func(t *testing.T) {
			got := received(t, "", "cat", func(j *job) {
				for rest := text.String(); rest != ""; {
					n := len(rest)
					if longestWrite > 0 {
						n = min(n, 1+random.IntN(longestWrite))
					}
					j.write(rest[:n])
					rest = rest[n:]
				}
				j.endInput()
			})
			require.True(t, got == text.String(), "%d bytes of %d", len(got), text.Len())
		})
	}
}

func TestLineIsHandedOverBetweenCharacters(t *testing.T) {
	modes := &unix.Termios{Lflag: unix.ICANON}
	modes.Cc[unix.VEOF] = 4
	for shift := range utf8.UTFMax {
		text := []byte(strings.Repeat("a", shift) + strings.Repeat("😀", longestLine))
		n := new(typedLine).add(modes, text)
		require.True(t, utf8.Valid(text[:n]) && n <= longestLine && n > longestLine-utf8.UTFMax, "at %d", n)
	}
}

// A hand-over of an empty line would be the end of input.
func TestEditingKeysInALongLine(t *testing.T) {
	full := strings.Repeat("x", longestLine)
	for name, c := range map[string]struct{ typed, want string }{
		"kill":       {full + "\x15ab\n", "ab\n"},
		"erase-word": {full + "\x17ab\n", "ab\n"},
		"erase":      {full + "\x7fabc\n", full[1:] + "abc\n"},
		"erase-rune": {"a世\x7fb\n", "ab\n"},
		"return":     {full + "\r" + full + "\r", full + "\n" + full + "\n"},
		"quoted":     {full + "\x16\x04\x16\n" + full + "\n", full + "\x04\n" + full + "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			got := received(t, "", "cat", func(j *job) {
				j.write(c.typed + "end\n")
				j.endInput()
			})
			require.True(t, got == c.want+"end\n", "%d bytes, which end in %q", len(got), got[max(0, len(got)-10):])
		})
	}
}

func TestRawModeGetsOnlyWhatWasTyped(t *testing.T) {
	text := strings.Repeat("x", 20000)
	require.True(t, text+"\x04" == received(t, "raw", "head -c 20001", func(j *job) {
		j.write(text)
		j.endInput()
	}))
}

func TestEndOfInput(t *testing.T) {
	t.Run("after-part-of-a-line", func(t *testing.T) {
		// Like Python's, this loop reads again after a line that had no end.
		require.Equal(t, "part.", received(t, "", `while read word || [ -n "$word" ]; do printf "$word."; done`, func(j *job) {
			j.write("part")
			j.endInput()
		}))
	})
	t.Run("leaves-the-terminal-open", func(t *testing.T) {
		require.Equal(t, "one\n-two\n", received(t, "", "cat; printf -; cat", func(j *job) {
			for _, line := range []string{"one\n", "two\n"} {
				j.write(line)
				j.endInput()
			}
		}))
	})
}
