package text

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// convert feeds raw to s in chunks of the sizes that next gives.
func convert(t testing.TB, s *Stream, raw string, next func() int) string {
	var all []byte
	keep := func(piece []byte) {
		if !utf8.Valid(piece) {
			t.Fatalf("invalid piece %q of %.200q", piece, raw)
		}
		all = append(all, piece...)
	}
	for rest := raw; rest != ""; {
		chunk := []byte(rest[:min(len(rest), next())])
		rest = rest[len(chunk):]
		keep(s.Convert(chunk))
		clear(chunk)
	}
	keep(s.Flush())
	return string(all)
}

func every(size int) func() int { return func() int { return size } }

func mustLookup(t testing.TB, name string) Encoding {
	enc, err := Lookup(name)
	require.NoError(t, err)
	return enc
}

var samples = []struct {
	names     []string
	raw, want string
}{
	{[]string{"utf-8", "utf8", "UTF_8", "cp65001"}, "\xef\xbb\xbf\xe2\x82\xac\x00\xff\xe2\x82", "\ufeff€\x00\ufffd\ufffd"},
	{[]string{"utf-8-sig", "utf_8_sig"}, "\xef\xbb\xbfa", "a"},
	{[]string{"utf-8-sig"}, "a", "a"},
	{[]string{"ascii", "US-ASCII", "us_ascii"}, "a\x80", "a\ufffd"},
	{[]string{"latin-1", "latin1", "latin_1", "ISO-8859-1", "iso8859_1", "iso88591", "binary"}, "\x80\xe9", "\u0080é"},
	{[]string{"iso8859-15", "latin9"}, "\xa4", "€"},
	{[]string{"cp1252", "windows-1252", "windows_1252", "1252"}, "\x80\xe9", "€é"},
	{[]string{"cp1251"}, "\xe4\xe0", "да"},
	{[]string{"koi8_r", "KOI8-R"}, "\xc4\xc1", "да"},
	{[]string{"cp437", "ibm437", "437"}, "\x9b", "¢"},
	{[]string{"cp850"}, "\x9b", "ø"},
	{[]string{"mac_roman"}, "\x8e", "é"},
	{[]string{"gbk", "cp936", "gb2312", "GB18030"}, "\xd6\xd0\xce\xc4\xd6", "中文\ufffd"},
	{[]string{"gb18030"}, "\x94\x39\xfc\x36", "😀"},
	{[]string{"cp932", "shift_jis", "Shift-JIS", "sjis", "windows-31j"}, "\x93\xfa\x95\x5c", "日表"},
	{[]string{"euc_jp"}, "\xc6\xfc", "日"},
	{[]string{"iso2022_jp"}, "\x1b$BF|\x1b(Ba", "日a"},
	{[]string{"hz"}, "~{VP~}a", "中a"},
	{[]string{"euc-kr", "euc_kr", "cp949"}, "\xc7\xd1", "한"},
	{[]string{"big5", "cp950"}, "\xa4\xa4", "中"},
	{[]string{"utf-16", "utf16", "utf-16le", "utf_16_le", "utf16le", "ucs2"}, "a\x00\x3d\xd8\x00\xde\n", "a😀\ufffd"},
	{[]string{"utf-16"}, "\xff\xfea\x00", "a"},
	{[]string{"utf-16"}, "\xfe\xff\x00a", "a"},
	{[]string{"utf-16"}, "a", "\ufffd"},
	{[]string{"utf-16le"}, "\xff\xfea\x00", "\ufeffa"},
	{[]string{"utf-16-be", "UTF-16BE"}, "\x00a", "a"},
	{[]string{"utf-32", "utf-32le", "utf_32_le"}, "a\x00\x00\x00", "a"},
	{[]string{"utf-32"}, "\x00\x00\xfe\xff\x00\x00\x00a", "a"},
	{[]string{"utf-32-be"}, "\x00\x01\xf6\x00", "😀"},
}

func TestEncodings(t *testing.T) {
	for _, c := range samples {
		for _, name := range c.names {
			for _, size := range []int{1, 2, 3, 100} {
				assert.Equal(t, c.want, convert(t, NewStream(mustLookup(t, name), false), c.raw, every(size)), name)
			}
			assert.Empty(t, NewStream(mustLookup(t, name), true).Flush(), name)
		}
	}
	assert.True(t, mustLookup(t, "UTF_8").IsUTF8())
	assert.False(t, mustLookup(t, "ascii").IsUTF8())
}

func TestUnknownEncodings(t *testing.T) {
	for _, name := range []string{"", "klingon", "bytes", "hex", "utf-7", "cp", "cp99", "iso-2022-kr", "replacement"} {
		_, err := Lookup(name)
		assert.EqualError(t, err, `unknown encoding "`+name+`"`)
	}
}

func checkDecoding(t *testing.T, name, raw string, next func() int) {
	enc := mustLookup(t, name)
	want := convert(t, NewStream(enc, false), raw, every(len(raw)))
	require.Equal(t, want, convert(t, NewStream(enc, false), raw, next), "%s: %q", name, raw)
	if enc.IsUTF8() {
		reference, err := unicode.UTF8.NewDecoder().String(raw)
		require.NoError(t, err)
		require.Equal(t, reference, want)
	}
}

func TestDecodingIgnoresChunking(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range samples {
		alphabet := c.raw + c.raw + "\x00\n0\x80\x8f\xd8\xdc\xf0\xfe\xff"
		for range 200 {
			raw := make([]byte, random.IntN(24))
			for i := range raw {
				raw[i] = alphabet[random.IntN(len(alphabet))]
			}
			checkDecoding(t, c.names[0], string(raw), func() int { return random.IntN(5) })
		}
	}
}

func FuzzDecoding(f *testing.F) {
	for i, c := range samples {
		f.Add(c.raw, uint8(i), uint8(0))
	}
	f.Fuzz(func(t *testing.T, raw string, sample, size uint8) {
		checkDecoding(t, samples[int(sample)%len(samples)].names[0], raw, every(int(size)+1))
	})
}

func TestValidUTF8IsNotCopied(t *testing.T) {
	s, raw := NewStream(Encoding{}, false), []byte("日本語\n")
	assert.Same(t, &raw[0], &s.Convert(raw)[0])
	assert.Zero(t, testing.AllocsPerRun(10, func() { s.Convert(raw) }))
}

func TestInvalidByteHoldsBackNoLine(t *testing.T) {
	assert.Equal(t, "caf\ufffd\n", string(NewLiveStream(Encoding{}, false).Convert([]byte("caf\xe9\n"))))
}

func BenchmarkDecode(b *testing.B) {
	for _, c := range []struct{ name, encoding, unit string }{
		{"ascii", "utf-8", "an ordinary line of a log\n"},
		{"non-ascii", "utf-8", "日本語のログ 😀\n"},
		{"invalid", "utf-8", "caf\xe9 \xff\n"},
		{"gbk", "gbk", "log \xd6\xd0\xce\xc4\n"},
		{"cp1252", "cp1252", "a line of a caf\xe9\n"},
		{"utf-16", "utf-16", "a\x00\x2d\x4e\n\x00"},
	} {
		b.Run(c.name, func(b *testing.B) {
			s, chunk := NewStream(mustLookup(b, c.encoding), false), bytes.Repeat([]byte(c.unit), 64<<10/len(c.unit))
			b.SetBytes(int64(len(chunk)))
			for b.Loop() {
				s.Convert(chunk)
			}
		})
	}
}
