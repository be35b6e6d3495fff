package screen

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func colouredLines(n int) []byte {
	var lines []byte
	for i := range n {
		lines = fmt.Appendf(lines, "\x1b[32mok\x1b(B\x1b[m \x1b[1;34mtest %d\x1b[0m passed, and took no time to speak of\x1b[K\r\n", i)
	}
	return lines
}

func TestOnlyTheScreenAndTheCursorNeedAnEmulator(t *testing.T) {
	term, _ := written(120, 40, "\x1b[H\x1b[2J\x1b[c"+string(colouredLines(50_000)))
	_, _ = term.Keys([]string{"up"})
	term.Close()
	require.Nil(t, term.emulator)
	require.Less(t, cap(term.script.text), 8<<10)
	require.Contains(t, term.Screen().Text, "ok test 49999 passed")
	require.Nil(t, term.emulator, "a closed terminal keeps only the text")
}

var pieces = []string{
	"a", "some text", "日本", "\r\n", "\r\n", "\r\n", "\r\n", "\n", "\r", "\t", "\b", "\x1b[K", "\x1b[2@", "\x1b[3G", "\x1b[31m", "\x1b[4b",
	"\x1b[2A", "\x1b[H", "\x1b[9B", "\x1b7", "\x1b8", "\x1b[2;3r", "\x1b[r", "\x1b[?1049h", "\x1b[?1049l", "\x1b[?7l", "\x1b[?7h",
	"\x1b[?6h", "\x1b[!p", "\x1b[4h", "\x1b[4l", "\x1bM", "\x1b[L", "\x1b[J", "\x1b[1J", "\x1bH", "\x1b(0", "\x1b(B", "\x1bc", "\x1b[6n",
}

func TestDroppingWhatScrollsOffChangesNothing(t *testing.T) {
	const plain = 16
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		cols, rows := 1+random.IntN(12), 1+random.IntN(5)
		lazy, _ := written(cols, rows, "")
		eager, _ := written(cols, rows, "")
		var output string
		for range 150 {
			piece := pieces[random.IntN(plain)]
			if random.IntN(20) == 0 {
				piece = pieces[random.IntN(len(pieces))]
			}
			output += piece
			lazy.Write([]byte(piece))
			eager.Write([]byte(piece))
			eager.play()
		}
		require.Equal(t, eager.Screen(), lazy.Screen(), "%d by %d: %q", cols, rows, output)
	}
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestNoOutputGrowsMemory(t *testing.T) {
	const size = 4 << 20
	for name, c := range map[string]struct{ start, repeated string }{
		"endless OSC":        {"\x1b]0;", "title"},
		"endless DCS":        {"\x1bPq", "#0;2"},
		"endless parameters": {"\x1b[", "1;"},
		"endless marks":      {"e", "\u0301\u0301\u0301\u0301"},
		"marks in each cell": {"", "e" + strings.Repeat("\u0301", 2000) + "%d"},
		"links":              {"", "\x1b]8;;" + strings.Repeat("x", 2000) + "%d\aa"},
		"modes":              {"", "\x1b[?%dh"},
	} {
		t.Run(name, func(t *testing.T) {
			before := liveBytes()
			term, _ := written(120, 40, c.start)
			for i, n := 0, 0; n < size; i++ {
				piece := strings.ReplaceAll(c.repeated, "%d", fmt.Sprint(i))
				if piece == c.repeated {
					piece = strings.Repeat(piece, 1000)
				}
				term.Write([]byte(piece))
				n += len(piece)
			}
			term.Screen()
			require.Less(t, liveBytes()-before, int64(7<<20))
			runtime.KeepAlive(term)
		})
	}
}

func TestOtherCallsGetTheirTurnAndCloseEndsAWrite(t *testing.T) {
	started, returned := make(chan struct{}), make(chan struct{})
	term := New(500, 200, func([]byte) { close(started) })
	go func() {
		defer close(returned)
		term.Write([]byte("\x1b[c" + strings.Repeat("x\x1b[999999999b\x1b[2J", 4<<20))) // hours of work
	}()
	<-started
	term.Screen()
	term.Resize(80, 24)
	term.Close()
	<-returned
	require.Less(t, term.Screen().Row, 24)
}

func FuzzNoOutputBreaksTheEmulator(f *testing.F) {
	f.Add([]byte(strings.Join(pieces, "")), []byte{5, 3, 1, 1, 9, 2})
	f.Add([]byte("\x1b[9;9H\x1b7\x1b[?1049h👩‍🔬\x1b[?1049l\x1b8\x1bH日\x1b[2P\x1b[9Z\x1b]4;1;?\a\x1bP$qm\x1b\\"), []byte{9, 9, 2, 2, 0, 0})
	f.Fuzz(func(t *testing.T, output, sizes []byte) {
		cols, rows := 8, 4
		term, _ := written(cols, rows, "")
		for i := 0; i+1 < min(len(sizes), 8); i += 2 {
			term.Write(output)
			cols, rows = 1+int(sizes[i]%12), 1+int(sizes[i+1]%6)
			term.Resize(cols, rows)
		}
		term.Write(output)
		screen := term.Screen()
		require.False(t, term.emulator.faulted)
		require.True(t, screen.Row < rows && screen.Col < cols, "the cursor is on the screen")
		require.Less(t, strings.Count(screen.Text, "\n"), rows)
		require.False(t, strings.ContainsFunc(screen.Text, func(r rune) bool { return r < ' ' && r != '\n' }))
	})
}

func BenchmarkColouredLines(b *testing.B) {
	lines := colouredLines(250_000)
	b.SetBytes(int64(len(lines)))
	for b.Loop() {
		term, _ := written(120, 40, "")
		for reader := bytes.NewBuffer(lines); reader.Len() > 0; {
			term.Write(reader.Next(4096))
		}
		term.Screen()
	}
}
