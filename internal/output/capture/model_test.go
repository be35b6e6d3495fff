package capture

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func countLines(p []byte) int64 {
	n := int64(bytes.Count(p, newline))
	if len(p) > 0 && p[len(p)-1] != '\n' {
		n++
	}
	return n
}

// whole is the naive model: all of the output, decoded at once.
func whole(limits Limits, raw []byte) (text []byte, fits bool) {
	if text = raw; !limits.Binary {
		text, _ = unicode.UTF8.NewDecoder().Bytes(raw)
	}
	return text, int64(len(text)) <= limits.Bytes && countLines(text) <= limits.Lines
}

var markerLine = regexp.MustCompile(`(?m)^\[\.\.\. (\d+) bytes omitted \.\.\.\]\n`)

// checkAgainstModel writes raw in chunks of up to maxChunk bytes.
func checkAgainstModel(t *testing.T, limits Limits, raw []byte, random *rand.Rand, maxChunk int) {
	context := fmt.Sprintf("%+v, %d bytes: %.300q", limits, len(raw), raw)
	b := New(limits)
	var overflowed bool
	for rest := raw; len(rest) > 0; {
		chunk := bytes.Clone(rest[:min(len(rest), random.IntN(maxChunk+1))])
		rest = rest[len(chunk):]
		b.Write(chunk)
		clear(chunk)
		if now := b.Overflowed(); now || overflowed {
			if overflowed = true; !now {
				t.Fatal("an overflow was taken back:", context)
			}
		}
	}
	text, truncated := b.Finish()
	all, fits := whole(limits, raw)
	require.Equal(t, countLines(raw), b.Lines(), context)
	require.Equal(t, !fits, truncated, context)
	// One more byte may complete a character, and shrink the text by that.
	_, mayFit := whole(limits, append(bytes.Clone(raw), 0x80))
	require.Equal(t, !fits && !mayFit, overflowed, context)
	if fits {
		require.Equal(t, string(all), string(text), context)
		return
	}

	require.Equal(t, string(limits.cut(raw, raw, int64(len(raw)))), string(text), "chunking or dropping shows: %s", context)
	require.LessOrEqual(t, int64(len(text)), limits.Bytes, context)
	require.LessOrEqual(t, countLines(text), limits.Lines, context)
	require.True(t, limits.Binary || utf8.Valid(text), context)
	checkParts(t, limits, raw, all, text, context)

	if last := all[bytes.LastIndexByte(all[:len(all)-1], '\n')+1:]; limits.Keep != Head && !limits.Binary &&
		limits.Lines > 0 && int64(len(last)) <= limits.Bytes {
		require.True(t, bytes.HasSuffix(append([]byte("\n"), text...), append([]byte("\n"), last...)), "last line lost: %s", context)
	}
	if limits.Lines == none {
		require.GreaterOrEqual(t, int64(len(text)), limits.Bytes/2-2*utf8.UTFMax, "room wasted: %s", context)
	}
	if limits.Bytes == none {
		require.Equal(t, limits.Lines, countLines(text), context)
	}
}

// checkParts requires text to be a start and an end of all, around an honest marker.
func checkParts(t *testing.T, limits Limits, raw, all, text []byte, context string) {
	at := markerLine.FindSubmatchIndex(text)
	if at == nil {
		shared := 0
		for shared < len(text) && text[shared] == all[shared] && limits.Keep != Tail {
			shared++
		}
		require.True(t, bytes.HasSuffix(all, text[shared:]), context)
		require.True(t, limits.Keep != Head || shared == len(text), context)
		return
	}
	head, tail := text[:at[0]], text[at[1]:]
	if !bytes.HasPrefix(all, head) {
		head = head[:len(head)-1]
	}
	require.False(t, limits.Binary, context)
	require.True(t, bytes.HasPrefix(all, head) && bytes.HasSuffix(all, tail), context)
	require.True(t, limits.Keep != Head || len(tail) == 0, context)
	require.True(t, limits.Keep != Tail || len(head) == 0, context)
	require.NotZero(t, len(head)+len(tail), context)
	if utf8.Valid(raw) {
		require.Equal(t, strconv.Itoa(len(raw)-len(head)-len(tail)), string(text[at[2]:at[3]]), context)
	}
}

func randomOutput(random *rand.Rand, size int) []byte {
	pieces := []string{"a", "bc", "\n", "é", "€", "😀", "\ufffd", "\r\n", "\x00", "some longer words ",
		"\xff", "\x80", "\xc3", "\xe2\x82", "\xf0\x9f", "\xf0\x9f\x98", "\xed\xa0\x80", "\xc0\xaf", "\xf4\x90"}
	pieces = pieces[:1+random.IntN(len(pieces))]
	random.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	pieces = pieces[:1+random.IntN(len(pieces))]
	var raw []byte
	for len(raw) < size {
		raw = append(raw, pieces[random.IntN(len(pieces))]...)
	}
	return raw
}

func TestAgainstModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, scale := range []struct{ size, runs int }{{8, 1500}, {150, 2500}, {2000, 400}, {400_000, 3}} {
		for range scale.runs {
			raw := randomOutput(random, random.IntN(scale.size))
			limits := Limits{Bytes: none, Lines: none, Keep: Keep(random.IntN(3)), Binary: random.IntN(5) == 0}
			if random.IntN(5) > 0 {
				limits.Bytes = random.Int64N(int64(2*len(raw)>>random.IntN(4)) + 2)
			}
			if random.IntN(3) == 0 {
				limits.Lines = random.Int64N(countLines(raw) + 3)
			}
			checkAgainstModel(t, limits, raw, random, 1+scale.size>>random.IntN(9))
		}
	}
}

// Blocks of 32, 32, 64 and 128 bytes are kept or dropped whole.
func TestCutsAtBlockEdges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, unit := range []string{"a😀😀😀😀😀😀😀😀", "a", "abc\n", "abcde\n"} {
		for _, size := range []int{65, 129, 130} {
			raw := bytes.Repeat([]byte(unit), size)[:size]
			for n := range int64(70) {
				for _, keep := range []Keep{HeadTail, Head, Tail} {
					checkAgainstModel(t, Limits{Bytes: n, Lines: none, Keep: keep}, raw, random, 1)
					checkAgainstModel(t, Limits{Bytes: none, Lines: n, Keep: keep}, raw, random, 1)
				}
			}
		}
	}
}

func FuzzAgainstModel(f *testing.F) {
	f.Add([]byte("12345678\na line that is longer than the room\nend"), uint16(45), uint8(200), uint8(0), uint8(1))
	f.Add([]byte("a\n\xf0\x9f\x98b\n€"), uint16(5), uint8(2), uint8(0), uint8(1))
	f.Add([]byte(numbered(1, 40)), uint16(90), uint8(200), uint8(3), uint8(7))
	f.Fuzz(func(t *testing.T, raw []byte, maxBytes uint16, maxLines, mode, chunk uint8) {
		if bytes.Contains(raw, []byte("omitted")) {
			t.Skip("the checks would take it for the marker")
		}
		limits := Limits{Bytes: int64(maxBytes), Lines: int64(maxLines), Keep: Keep(mode % 3), Binary: mode > 200}
		if maxLines > 100 {
			limits.Lines = none
		}
		checkAgainstModel(t, limits, raw, rand.New(rand.NewPCG(0, uint64(chunk))), int(chunk)+1)
	})
}

func TestTheMostCharactersFit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		raw := randomOutput(random, random.IntN(200))
		all, _ := whole(Limits{}, raw)
		room := random.IntN(len(all) + 1)
		to, from := room, len(all)-room
		for to < len(all) && !utf8.RuneStart(all[to]) {
			to--
		}
		for from < len(all) && !utf8.RuneStart(all[from]) {
			from++
		}
		start, _ := whole(Limits{}, raw[:fittingStart(raw, int64(room))])
		end, _ := whole(Limits{}, raw[fittingEnd(raw, int64(room)):])
		require.Equal(t, string(all[:to]), string(start), "%d of %q", room, raw)
		require.Equal(t, string(all[from:]), string(end), "%d of %q", room, raw)
	}
}
