package screen

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// written returns a terminal that has had the output, and all that it answered.
func written(cols, rows int, output string) (*Terminal, *strings.Builder) {
	answers := new(strings.Builder)
	t := New(cols, rows, func(answer []byte) { answers.Write(answer) })
	t.Write([]byte(output))
	return t, answers
}

func TestTheScreenShowsWhatXtermWould(t *testing.T) {
	for name, c := range map[string]struct {
		output string
		want   Screen
	}{
		"nothing":                  {"", Screen{}},
		"lines":                    {"a\r\n\r\n b  ", Screen{Text: "a\n\n b", Row: 2, Col: 4}},
		"scrolling":                {"1\r\n2\r\n3\r\n4\r\n5", Screen{Text: "2\n3\n4\n5", Row: 3, Col: 1}},
		"wrapping":                 {"abcdefgh", Screen{Text: "abcdef\ngh", Row: 1, Col: 2}},
		"no wrapping":              {"\x1b[?7labcdefgh", Screen{Text: "abcdeh", Col: 5}},
		"colours and links":        {"\x1b[1;38:5:9m\x1b]8;;http://a/\x1b\\a\x1b]8;;\a\x1b(B\x1b[mb", Screen{Text: "ab", Col: 2}},
		"a title that holds 0x9c":  {"\x1b]0;✳ title\aa", Screen{Text: "a", Col: 1}},
		"wide at the edge":         {"日本語です", Screen{Text: "日本語\nです", Row: 1, Col: 4}},
		"wide past the edge":       {"a日本語b", Screen{Text: "a日本\n語b", Row: 1, Col: 3}},
		"wide after a full row":    {"abcdef日", Screen{Text: "abcdef\n日", Row: 1, Col: 2}},
		"marks and emoji":          {"e\u0301👩‍🔬x", Screen{Text: "e\u0301👩‍🔬x", Col: 4}},
		"a mark after a move":      {"ab\x1b[2D\u0301", Screen{Text: "ab"}},
		"bytes that aren't UTF-8":  {"a\xff\x9b\u009b2Jb", Screen{Text: "a2Jb", Col: 4}},
		"insert mode":              {"abc\r\x1b[4hx\x1b[4ly", Screen{Text: "xybc", Col: 2}},
		"repeat":                   {"─\x1b[3b", Screen{Text: "────", Col: 4}},
		"line drawing":             {"\x1b(0q\x1b(Bq\x1b)0\x0eq\x0fq", Screen{Text: "─q─q", Col: 4}},
		"zero counts as one":       {"a\r\nb\x1b[0A\x1b[0Cc", Screen{Text: "a c\nb", Col: 3}},
		"erase above":              {"aa\r\nbbbb\x1b[3D\x1b[1J", Screen{Text: "\n  bb", Row: 1, Col: 1}},
		"erase the scrollback":     {"a\x1b[3J", Screen{Text: "a", Col: 1}},
		"next line":                {"a\x1bEb", Screen{Text: "a\nb", Row: 1, Col: 1}},
		"restore after a full row": {"\x1b[sabcdef\x1b[ux", Screen{Text: "xbcdef", Col: 1}},
		"margins":                  {"top\x1b[2;3r\x1b[2H1\r\n2\r\n3", Screen{Text: "top\n2\n3", Row: 2, Col: 1}},
		"the alternate screen":     {"main\x1b[?1049h\x1b[Halt", Screen{Text: "alt", Col: 3, Alternate: true}},
		"and back":                 {"main\x1b[?47h\x1b[Halt\x1b[?47l", Screen{Text: "main", Col: 4}},
		"reset":                    {"\x1b[?1049ha\x1bcb", Screen{Text: "b", Col: 1}},
		"huge parameters":          {"\x1b[99999;99999Hx", Screen{Text: "\n\n\n     x", Row: 3, Col: 5}},
	} {
		t.Run(name, func(t *testing.T) {
			term, _ := written(6, 4, c.output)
			require.Equal(t, c.want, term.Screen())
			require.Equal(t, c.want.Alternate, term.Alternate())

			term, _ = written(6, 4, "")
			for _, character := range strings.SplitAfter(c.output, "") {
				term.Write([]byte(character))
			}
			term.Close()
			require.Equal(t, c.want, term.Screen(), "in pieces, and after the end")
		})
	}
}

func TestShrinkingKeepsTheCursorsRow(t *testing.T) {
	term, _ := written(6, 4, "1\r\n2\r\n3\r\n$ ")
	term.Resize(3, 2)
	term.Write([]byte("ls"))
	require.Equal(t, Screen{Text: "$ l\ns", Row: 1, Col: 1}, term.Screen())
}

func TestQueriesAreAnsweredAndAnswersAreNotQueries(t *testing.T) {
	for query, want := range map[string]string{
		"ab\r\nc\x1b[6n":               "\x1b[2;2R",
		"\x1b[999;999H\x1b[?6n":        "\x1b[?24;80;1R",
		"\x1b[5n":                      "\x1b[0n",
		"\x1b[c\x1b[>c":                "\x1b[?62;22c\x1b[>1;10;0c",
		"\x1b[>q":                      "\x1bP>|pinfold\x1b\\",
		"\x1b[18t\x1b[14t":             "\x1b[8;24;80t\x1b[4;384;640t",
		"\x1b[?1h\x1b[?1$p\x1b[4$p":    "\x1b[?1;1$y\x1b[4;2$y",
		"\x1b[?7$p\x1b[?2027$p":        "\x1b[?7;1$y\x1b[?2027;0$y",
		"\x1b]10;?;?\a":                "\x1b]10;rgb:ffff/ffff/ffff\x1b\\\x1b]11;rgb:0000/0000/0000\x1b\\",
		"\x1b]4;9;?\x1b\\":             "\x1b]4;9;rgb:ffff/0000/0000\x1b\\",
		"\x1bP$qm\x1b\\\x1bP+q4\x1b\\": "\x1bP0$r\x1b\\\x1bP0+r\x1b\\",
		"\x1b]52;c;?\a\x1b[21t":        "", // neither a clipboard nor a title, which a program could have typed
	} {
		_, answers := written(80, 24, query)
		require.Equal(t, want, answers.String(), "%q", query)
		_, echoed := written(80, 24, want)
		require.Empty(t, echoed.String(), "%q", want)
	}
}

func TestFullScreenTellsDrawingFromLines(t *testing.T) {
	const top = "\x1b[?25l\x1b[H\x1b[2Jload\r\ntasks\x1b[J"
	for output, want := range map[string]bool{
		"lines\r\n\x1b[1A\x1b[2Kspinner": false,
		"\x1b[?1049h":                    true,
		"\x1b[?1049h\x1b[5Hx\x1b[?1049l": false,
		top:                              true,
		top + "\x1b[Hload\r\ntasks":      true,
		top + "\x1b[25;1H\r\n$ ":         false,
		"a\x1b[Hb":                       true,
		"a\x1b[H\x1b[2J\x1b[3J$ ":        false, // clear
		"a\x1b[2J\x1b[3J\x1b[Hwatching":  false, // tsc
		"a\x1b[1;1H\x1b[0Jready":         false, // Node's console.clear
		"a\x1b7\x1b[24;0f50%\x1b8b":      false, // apt
	} {
		term, _ := written(80, 24, output)
		require.Equal(t, want, term.FullScreen(), "%q", output)
	}
}

func TestKeysFollowTheModes(t *testing.T) {
	term, _ := written(80, 24, "")
	for name, want := range map[string]string{
		"a": "a", "A": "A", "é": "é", "+": "+", "alt++": "\x1b+", "space": " ", "Enter": "\r", "escape": "\x1b", "backspace": "\x7f",
		"ctrl+c": "\x03", "Ctrl+C": "\x03", "ctrl+space": "\x00", "ctrl+\\": "\x1c", "alt+x": "\x1bx", "ctrl+alt+a": "\x1b\x01",
		"shift+a": "A", "shift+tab": "\x1b[Z", "up": "\x1b[A", "ctrl+left": "\x1b[1;5D", "page_down": "\x1b[6~",
		"f1": "\x1bOP", "f5": "\x1b[15~", "shift+f5": "\x1b[15;2~",
	} {
		typed, err := term.Keys([]string{name})
		require.NoError(t, err)
		require.Equal(t, want, string(typed), name)
	}
	term.Write([]byte("\x1b[?1h"))
	typed, _ := term.Keys([]string{"up", "home", "delete"})
	require.Equal(t, "\x1bOA\x1bOH\x1b[3~", string(typed))

	for _, name := range []string{"", "hello", "ctrl", "ctrl+", "f13", "ctrl+é", "shift+1", "hyper+a", "\xff"} {
		typed, err := term.Keys([]string{"a", name})
		require.ErrorContains(t, err, fmt.Sprintf("%q", name))
		require.ErrorContains(t, err, "pagedown")
		require.Empty(t, typed)
	}
}
