package text

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func cleaned(t testing.TB, raw string) string {
	return convert(t, NewStream(Encoding{}, true), raw, every(len(raw)))
}

const (
	docker = "a: Waiting\nb: Waiting\n" +
		"\x1b[2A\x1b[2K\ra: 50%\r\x1b[2B\x1b[1A\x1b[2K\rb: Done\r\x1b[1B\x1b[2A\x1b[2K\ra: Done\r\x1b[2BStatus: ok\n"
	cargo = "   Compiling a\n    Building [=>  ] 1/2\r\x1b[K   Compiling b\n    Building [===>] 2/2\r\x1b[K    Finished\n"
)

func TestClean(t *testing.T) {
	for _, c := range []struct{ name, raw, want string }{
		{"plain", "a\tb  \n\n é\n\nlast ", "a\tb  \n\n é\n\nlast "},
		{"colours", "\x1b[1;31mred\x1b[m \x1b[38:2::1:2:3mrgb\x1b(B\x1b[0m\n", "red rgb\n"},
		{"grep", "a \x1b[01;31m\x1b[Kb\x1b[m\x1b[K c \n", "a b c \n"},
		{"modes", "\x1b[?25la\x1b[?2Kb\x1b[2 q\x1b=\x1b#8c\x1b[>1u", "abc"},
		{"title", "\x1b]0;✜ Ü 日本\aok", "ok"},
		{"hyperlink", "\x1b]8;;http://a/\x1b\\link\x1b]8;;\x1b\\!", "link!"},
		{"other-strings", "a\x1bPq#0é\x1b\\b\x1b_Gé✜\x1b\\c", "abc"},
		{"controls", "a\a\x00\x7fb\fc", "ab\nc"},
		{"crlf", "a \r\nb\r\r\n", "a \nb\n"},
		{"progress", "10%\r50%\r100%\n", "100%\n"},
		{"last-frame", "10%\r50%\r", "50%"},
		{"shorter-overwrite", "abcdef\rxy\n", "xycdef\n"},
		{"erased-by-spaces", "loading\r       \rok\n", "ok\n"},
		{"erase-right", "abcdef\rxy\x1b[K\n", "xy\n"},
		{"erase-left", "abcdef\x1b[3G\x1b[1K\n", "   def\n"},
		{"erase-line-keeps-column", "abc\x1b[2Kx", "   x"},
		{"erase-characters", "abcdef\r\x1b[2X", "  cdef"},
		{"delete-characters", "abcdef\x1b[4D\x1b[2P", "abef"},
		{"insert-characters", "abc\r\x1b[2@XY", "XYabc"},
		{"shifted-marks", "ae\u0301o\u0308\r\x1b[2P\x1b[@", " o\u0308"},
		{"shift-within-wide", "日本語\x1b[2G\x1b[P\x1b[3G\x1b[@", "    語"},
		{"delete-lines", "a\nb\nc\n\x1b[3A\x1b[2M", "c\n"},
		{"insert-lines", "a\nb\n\x1b[A\x1b[Lnew", "a\nnew\nb\n"},
		{"insert-too-many-lines", "a\nb\n\x1b[A\x1b[999Lnew", "a\nb\nnew"},
		{"backspace", "\b|\b/\b-\bok x\b \b", "ok"},
		{"overstrike", "b\bb_\bo", "bo"},
		{"left-and-right", "abc\x1b[2DX\x1b[3CY", "aXc  Y"},
		{"wide", "日本語\rab", "ab本語"},
		{"half-of-wide", "日本語\x1b[2Gab", " ab 語"},
		{"combining", "e\u0301e\u0301x\ry", "ye\u0301x"},
		{"tab-kept", "a\tb\rx", "x\tb"},
		{"tab-passes-over", "0123456789\r\tx", "01234567x9"},
		{"into-tab", "a\tb\rxyz", "xyz     b"},
		{"save-and-restore", "a: \x1b7 1%\n\x1b899%\x1b[s!\x1b[u.", "a: 99%.\n"},
		{"docker", docker, "a: Done\nb: Done\nStatus: ok\n"},
		{"cargo", cargo, "   Compiling a\n   Compiling b\n    Finished\n"},
		{"npm", "⠙\x1b[1G\x1b[0K⠹\x1b[1G\x1b[0Kadded 1\n", "added 1\n"},
		{"erased-frame", "top\na\nb\n\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[Gdone\n", "top\ndone\n"},
		{"erase-down", "top\na\nb\n\x1b[2F\x1b[Jdone", "top\ndone"},
		{"clear-keeps-scrollback", "one\x1b[H\x1b[2J\x1b[3Jtwo\n\x1bcthree", "one\ntwo\nthree"},
		{"huge-arguments", "a\x1b[99999999999999999999Cb\r\x1b[99999999999Bc", "a" + strings.Repeat(" ", maxJump-1) + "b\nc"},
		{"unended-string", "a\x1b]lost é\nb\n", "alost é\nb\n"},
		{"unended-sequence", "a\x1b[\nb\x1bé", "a\nbé"},
		{"cut-off-sequence", "a\x1b[3", "a"},
		{"invalid-bytes", "\x9b1m\xff\rx", "x1m\ufffd"},
	} {
		t.Run(c.name, func(t *testing.T) {
			assert.Equal(t, c.want, cleaned(t, c.raw))
			assert.Equal(t, c.want, convert(t, NewStream(Encoding{}, true), c.raw, every(1)))
		})
	}
}

func TestCleanAfterDecoding(t *testing.T) {
	assert.Equal(t, "b", convert(t, NewStream(mustLookup(t, "utf-16"), true), "a\x00\r\x00\x1b\x00[\x00m\x00b\x00", every(1)))
}

func TestRedrawBeyondTheWindowLosesNothing(t *testing.T) {
	lines := strings.Repeat("old\n", 1000)
	up := func(n int) string { return fmt.Sprintf("%s\x1b[%dAnew\x1b[%[2]dE", lines, n) }
	assert.Equal(t, lines[:4*(1001-redrawLines)]+"new\n"+lines[:4*(redrawLines-2)], cleaned(t, up(redrawLines-1)))
	assert.Equal(t, lines+"new\n", cleaned(t, up(redrawLines)))
}

func TestOverlongLinesAndSequencesLoseNothing(t *testing.T) {
	long := strings.Repeat("xé", maxSequence)
	for raw, want := range map[string]string{
		"a\n" + long + "\r\nb":       "a\n" + long + "\nb",
		long + "\r\x1b[Knew":         long + "\nnew",
		"a\r" + long + "\n":          long + "\n",
		"a\nb\n\x1b[2A" + long:       long + "\nb\n",
		"\x1b]" + long:               long,
		"\x1b]" + long[:9000] + "\a": "",
	} {
		for _, size := range []int{7, len(raw)} {
			assert.True(t, want == convert(t, NewStream(Encoding{}, true), raw, every(size)), "%.20q", raw)
		}
	}
}

func TestLiveHoldsOnlyTheUnfinishedLine(t *testing.T) {
	s := NewLiveStream(Encoding{}, true)
	assert.Equal(t, "ready\n", string(s.Convert([]byte("\x1b[32mready\x1b[0m\r\n1%"))))
	assert.Empty(t, s.Convert([]byte("\r50%")))
	assert.Equal(t, "100%\n", string(s.Convert([]byte("\r100%\n"))))
	assert.Equal(t, "a: Waiting\nb: Waiting\na: 50%\nb: Done\na: Done\nStatus: ok\n", string(s.Convert([]byte(docker))))
	assert.Empty(t, s.Flush())
}

func TestEndlessOutputStaysInFlatMemory(t *testing.T) {
	for start, unit := range map[string]string{"": "x", "\x1b]": "x", "\x1b[": "1", "a\r": "x", "b\ra": "\u0301", "\r": "a line\n", "a": "\r50%"} {
		s, chunk := NewStream(Encoding{}, true), bytes.Repeat([]byte(unit), 16<<10/len(unit))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s.Convert([]byte(start))
		for range 128 {
			s.Convert(chunk)
		}
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20), "%q", start+unit)
	}
}

func TestPlainPrefixAgreesWithIsPlain(t *testing.T) {
	for b := range 256 {
		for at := range 53 {
			p := bytes.Repeat([]byte{"\n\xff~\t "[at%5]}, 53)
			p[at] = byte(b)
			require.Equal(t, map[bool]int{true: 53, false: at}[isPlain(byte(b))], plainPrefix(p))
		}
	}
}

// TestCleanAgainstModel compares with a naive terminal, on moves that stay on its screen.
func TestCleanAgainstModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	trailing := regexp.MustCompile(`(?m) +$`)
	tidy := func(s string) string { return strings.TrimRight(trailing.ReplaceAllString(s, ""), "\n") }
	for range 1000 {
		raw, rows, row, col := "", [][]rune{nil}, 0, 0
		for range 40 {
			switch n := 1 + random.IntN(4); random.IntN(17) {
			case 0, 1:
				if raw, row, col = raw+"\n", row+1, 0; row == len(rows) {
					rows = append(rows, nil)
				}
			case 2:
				raw, col = raw+"\r\x1b[1m", 0
			case 3:
				raw, col = raw+"\b", max(0, col-1)
			case 4:
				raw, col = raw+fmt.Sprintf("\x1b[%dC", n), col+n
			case 5:
				raw, row = raw+fmt.Sprintf("\x1b[%dA", n), max(0, row-n)
			case 6:
				if row+n < len(rows) {
					raw, row = raw+fmt.Sprintf("\x1b[%dB", n), row+n
				}
			case 7:
				raw += fmt.Sprintf("\x1b[%dK", n%3)
				for i := range rows[row] {
					if []bool{i >= col, i <= col, true}[n%3] {
						rows[row][i] = ' '
					}
				}
			case 8:
				raw += fmt.Sprintf("\x1b[%dP", n)
				rows[row] = slices.Delete(rows[row], min(col, len(rows[row])), min(col+n, len(rows[row])))
			case 9:
				raw += fmt.Sprintf("\x1b[%d@", n)
				rows[row] = slices.Insert(rows[row], min(col, len(rows[row])), []rune("    "[:n])...)
			case 10:
				if row+n < len(rows) {
					raw, rows, col = raw+fmt.Sprintf("\x1b[%dM", n), slices.Delete(rows, row, row+n), 0
				}
			case 11:
				if row+1 < len(rows) {
					raw, rows, col = raw+fmt.Sprintf("\x1b[%dL", n), slices.Insert(rows, row, make([][]rune, n)...), 0
				}
			default:
				for range n {
					for len(rows[row]) <= col {
						rows[row] = append(rows[row], ' ')
					}
					rows[row][col] = []rune("abcé█ ")[random.IntN(6)]
					raw, col = raw+string(rows[row][col]), col+1
				}
			}
		}
		var want string
		for _, row := range rows {
			want += string(row) + "\n"
		}
		require.Equal(t, tidy(want), tidy(cleaned(t, raw)), "%q", raw)
	}
}

var pieces = append(strings.Split("a|word |é|日|\u0301|\xff|\t|\n|\n|\r|\b|\a|\x18|\x1b|[|]|P|\\|;|7|8|M|2|200|?|m|K|"+
	"\x1b[A|\x1b[127A|\x1b[3B|\x1b[2000C|\x1b[3D|\x1b[K|\x1b[1K|\x1b[2K|\x1b[J|\x1b[H|\x1b[2X|\x1b[1m|\x1b7|\x1b8|"+
	"\x1b[2P|\x1b[3@|\x1b[2M|\x1b[L|\x1b[100L", "|"),
	strings.Repeat("line\n", redrawLines-1), strings.Repeat("\n", 4*redrawLines))

func checkCleaning(t *testing.T, raw string, next func() int) {
	for _, stream := range []func(Encoding, bool) *Stream{NewStream, NewLiveStream} {
		want := convert(t, stream(Encoding{}, true), raw, every(len(raw)))
		if got := convert(t, stream(Encoding{}, true), raw, next); got != want {
			t.Fatalf("chunking shows in %.2000q", raw)
		}
		require.Len(t, want, plainPrefix([]byte(want)), "a control is left of %.2000q", raw)
	}
}

func TestCleaningIgnoresChunking(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	long := []string{strings.Repeat("x", maxLine-3), strings.Repeat("\t", maxLine/tabWidth), strings.Repeat("\u0301", maxMarks/2)}
	for run := range 600 {
		var raw strings.Builder
		for range 60 {
			if raw.WriteString(pieces[random.IntN(len(pieces))]); run%10 == 0 && random.IntN(20) == 0 {
				raw.WriteString(long[random.IntN(len(long))])
			}
		}
		checkCleaning(t, raw.String(), func() int { return random.IntN(2 << (run % 7)) })
	}
}

// FuzzCleaning takes bytes from 0x80 up for whole pieces, to get far with short inputs.
func FuzzCleaning(f *testing.F) {
	f.Add([]byte(docker+cargo), uint8(0))
	f.Fuzz(func(t *testing.T, script []byte, size uint8) {
		var raw []byte
		for _, b := range script {
			switch {
			case b < 0x80:
				raw = append(raw, b)
			case b == 0xff:
				raw = append(raw, strings.Repeat("x", maxLine-3)...)
			default:
				raw = append(raw, pieces[int(b)%len(pieces)]...)
			}
		}
		checkCleaning(t, string(raw), every(int(size)+1))
	})
}

func BenchmarkClean(b *testing.B) {
	oneLiner := regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	for _, c := range []struct{ name, unit string }{
		{"plain", "2027-01-01 12:00:00 INFO an ordinary line of a log, of an ordinary length\n"},
		{"short-lines", "y\n"},
		{"crlf", "2027-01-01 12:00:00 INFO an ordinary line of a log, of an ordinary length\r\n"},
		{"colours", "\x1b[2m12:00:00\x1b[0m \x1b[1;32mINFO\x1b[0m an ordinary line of a log, with colours\n"},
		{"progress", "\r\x1b[32m 45%\x1b[0m [==================>                     ] 450/1000"},
		{"blocks", "\r\x1b[32m 45%\x1b[0m |██████████████████▌                     | 450/1000"},
		{"wide", "\r\x1b[32m 45%\x1b[0m ダウンロード中です ⠙ 450/1000"},
		{"docker", docker},
	} {
		chunk := bytes.Repeat([]byte(c.unit), 64<<10/len(c.unit))
		for _, way := range []struct {
			name    string
			convert func([]byte) []byte
		}{
			{"pinfold", NewStream(Encoding{}, true).Convert},
			{"regexp", func(p []byte) []byte { return oneLiner.ReplaceAll(p, nil) }},
		} {
			b.Run(c.name+"/"+way.name, func(b *testing.B) {
				b.SetBytes(int64(len(chunk)))
				for b.Loop() {
					way.convert(chunk)
				}
			})
		}
	}
}
