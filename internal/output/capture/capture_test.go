package capture

import (
	"bytes"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const none = math.MaxInt64

func capture(limits Limits, input string) (string, bool) {
	b := New(limits)
	b.Write([]byte(input))
	text, truncated := b.Finish()
	return string(text), truncated
}

func numbered(from, to int) string {
	var s strings.Builder
	for i := from; i <= to; i++ {
		fmt.Fprintf(&s, "line %d\n", i)
	}
	return s.String()
}

func TestCuts(t *testing.T) {
	log := numbered(1, 100)
	wide := strings.Repeat("a", 500) + strings.Repeat("z", 500)
	for _, c := range []struct {
		name        string
		limits      Limits
		input, want string
	}{
		{"both-ends", Limits{Bytes: 70, Lines: none}, log, "line 1\nline 2\n[... 753 bytes omitted ...]\nline 98\nline 99\nline 100\n"},
		{"head", Limits{Bytes: 50, Lines: none, Keep: Head}, log, "line 1\nline 2\nline 3\n[... 771 bytes omitted ...]\n"},
		{"tail", Limits{Bytes: 50, Lines: none, Keep: Tail}, log, "[... 775 bytes omitted ...]\nline 99\nline 100\n"},
		{"marker-is-a-line", Limits{Bytes: none, Lines: 4}, log, "line 1\n[... 768 bytes omitted ...]\nline 99\nline 100\n"},
		{"two-lines", Limits{Bytes: none, Lines: 2}, log, "line 1\nline 100\n"},
		{"one-line", Limits{Bytes: none, Lines: 1}, log, "line 100\n"},
		{"one-line-of-head", Limits{Bytes: none, Lines: 1, Keep: Head}, log, "line 1\n"},
		{"last-line-before-marker", Limits{Bytes: 37, Lines: none}, log, "line 1\nline 2\nline 99\nline 100\n"},
		{"last-line-stays-whole", Limits{Bytes: 12, Lines: none}, log, "line 100\n"},
		{"huge-line", Limits{Bytes: 40, Lines: none}, wide, "aaaaa\n[... 990 bytes omitted ...]\nzzzzz"},
		{"huge-line-no-marker", Limits{Bytes: 6, Lines: none}, wide, "aaazzz"},
		{"binary", Limits{Bytes: 50, Lines: none, Binary: true}, "\xff" + wide, "\xff" + wide[:24] + wide[975:]},
		{"replacements-count", Limits{Bytes: 8, Lines: none, Keep: Head}, "\xff\xff\xff", "\ufffd\ufffd"},
		{"no-bytes", Limits{Lines: none}, "a", ""},
		{"no-lines", Limits{Bytes: none}, "a", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			text, truncated := capture(c.limits, c.input)
			assert.Equal(t, c.want, text)
			assert.True(t, truncated)
		})
	}
}

func TestOutputOfExactlyTheLimit(t *testing.T) {
	for input, want := range map[string]string{
		"": "", "a\nb\n": "a\nb\n", "\ufeffé\r\nx": "\ufeffé\r\nx", "a\x00b\xff": "a\x00b\ufffd", "\xf0\x9f\x98": "\ufffd",
	} {
		text, truncated := capture(Limits{Bytes: int64(len(want)), Lines: countLines([]byte(want))}, input)
		assert.Equal(t, want, text)
		assert.False(t, truncated, "%q", input)
	}
}

func TestEmojiAtEveryLimit(t *testing.T) {
	for limit := int64(1); limit <= 300; limit++ {
		for _, keep := range []Keep{HeadTail, Head, Tail} {
			text, _ := capture(Limits{Bytes: limit, Lines: none, Keep: keep}, strings.Repeat("😀", 200))
			require.True(t, utf8.ValidString(text))
			require.NotContains(t, text, "\ufffd")
			require.LessOrEqual(t, int64(len(text)), limit)
			require.Equal(t, limit >= 4, strings.Contains(text, "😀"))
		}
	}
}

func TestLongLogKeepsItsEndsInFlatMemory(t *testing.T) {
	chunk := []byte(numbered(1, 6000))
	for _, limits := range []Limits{{Bytes: 1 << 20, Lines: none}, {Bytes: 60, Lines: none}, {Bytes: none, Lines: 2000}} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		b := New(limits)
		b.Write([]byte("begin\n"))
		for range 50 << 20 / len(chunk) {
			b.Write(chunk)
		}
		b.Write([]byte("FAILED: 1 test\n"))
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(3<<20))
		text, _ := b.Finish()
		assert.True(t, bytes.HasPrefix(text, []byte("begin\n")))
		assert.True(t, bytes.HasSuffix(text, []byte("\nFAILED: 1 test\n")))
	}
}

func TestShortOutputCostsOneSmallBlock(t *testing.T) {
	input := []byte("hi\n")
	assert.LessOrEqual(t, testing.AllocsPerRun(10, func() {
		b := New(Limits{Bytes: 1 << 20, Lines: none})
		b.Write(input)
		if text, _ := b.Finish(); cap(text) > minBlock {
			t.Errorf("capacity %d", cap(text))
		}
	}), 2.0)
}

func BenchmarkStream(b *testing.B) {
	const total = 256 << 20
	for _, c := range []struct {
		name, unit string
		chunk      int
		limits     Limits
	}{
		{"ascii", numbered(1, 9), 64 << 10, Limits{Bytes: 1 << 20, Lines: none}},
		{"non-ascii", "日本語😀\n", 64 << 10, Limits{Bytes: 1 << 20, Lines: none}},
		{"invalid", "\xff\xe2\x82", 64 << 10, Limits{Bytes: 1 << 20, Lines: none}},
		{"tiny-writes", "tick\n", 16, Limits{Bytes: 1 << 20, Lines: none}},
		{"line-limit", "y\n", 64 << 10, Limits{Bytes: none, Lines: 2000}},
		{"unlimited", numbered(1, 9), 64 << 10, Limits{Bytes: none, Lines: none}},
	} {
		chunk := bytes.Repeat([]byte(c.unit), c.chunk)[:c.chunk]
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(total)
			b.ReportAllocs()
			for b.Loop() {
				buffer := New(c.limits)
				for range total / c.chunk {
					buffer.Write(chunk)
					buffer.Overflowed()
				}
				buffer.Finish()
			}
		})
	}
	b.Run("floor", func(b *testing.B) {
		chunk, ring := make([]byte, 64<<10), make([]byte, 1<<20)
		b.SetBytes(total)
		for b.Loop() {
			for i := 0; i < total; i += len(chunk) {
				copy(ring[i%len(ring):], chunk)
				bytes.Count(chunk, newline)
			}
		}
	})
}

func TestAResultSharesNoMemoryWithLaterBuffers(t *testing.T) {
	for _, limit := range []int64{maxBlock, math.MaxInt64} {
		for _, binary := range []bool{false, true} {
			finish := func(letter string) []byte {
				b := New(Limits{Bytes: limit, Lines: math.MaxInt64, Keep: Tail, Binary: binary})
				b.Write(bytes.Repeat([]byte(letter), maxBlock))
				if limit == maxBlock {
					b.Write(bytes.Repeat([]byte(letter), 3*maxBlock))
				}
				kept, _ := b.Finish()
				return kept
			}
			first := finish("x")
			finish("z")
			require.Zero(t, bytes.Count(first, []byte("z")))
		}
	}
}
