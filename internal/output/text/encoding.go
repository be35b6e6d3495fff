package text

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Encoding is what a command writes. The zero value is UTF-8.
type Encoding struct {
	other encoding.Encoding
}

// IsUTF8 reports whether decoding only has to replace invalid bytes.
func (e Encoding) IsUTF8() bool { return e.other == nil }

// Lookup finds an encoding by its IANA or WHATWG name, or as Python or Node
// spells it.
func Lookup(name string) (Encoding, error) {
	if name == "utf-8" || name == "utf8" {
		return Encoding{}, nil
	}
	switch found := find(name); found {
	// WHATWG's stand-in for encodings that it bans would turn all output into one U+FFFD.
	case nil, encoding.Replacement:
		return Encoding{}, fmt.Errorf("unknown encoding %q", name)
	case unicode.UTF8:
		return Encoding{}, nil
	default:
		return Encoding{found}, nil
	}
}

func find(name string) encoding.Encoding {
	key := strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))

	switch key {
	case "utf8sig":
		return unicode.UTF8BOM
	// Without a mark the standards say big-endian, but programs write little-endian.
	case "utf16", "u16":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case "utf32", "u32":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case "utf32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case "utf32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	}
	spellings := []string{name, registeredName(key), strings.ReplaceAll(name, "_", "-")}
	// IANA goes first, since WHATWG takes Latin-1 and ASCII to mean Windows-1252.
	for _, spelling := range spellings {
		if found, _ := ianaindex.IANA.Encoding(spelling); found != nil {
			return found
		}
	}
	for _, spelling := range spellings {
		if found, _ := htmlindex.Get(spelling); found != nil {
			return found
		}
	}
	return nil
}

// registeredName spells key, which is in lower case and has no separators, as
// one of the registries does.
func registeredName(key string) string {
	switch key {
	case "u8", "utf":
		return "utf-8"
	case "utf16le", "ucs2":
		return "utf-16le"
	case "utf16be":
		return "utf-16be"
	case "ascii", "usascii", "646":
		return "us-ascii"
	case "latin", "binary", "8859", "iso8859":
		return "latin1"
	case "latin7", "l7":
		return "iso-8859-13"
	case "latin9", "l9":
		return "iso-8859-15"
	case "shiftjis", "sjis", "mskanji":
		return "shift_jis"
	case "eucjp", "ujis":
		return "euc-jp"
	case "iso2022jp":
		return "iso-2022-jp"
	case "euckr", "uhc", "ksc5601", "ksx1001":
		return "euc-kr"
	case "euccn":
		return "gbk"
	case "hz", "hzgb":
		return "hz-gb-2312"
	case "big5hkscs", "big5tw", "hkscs":
		return "big5"
	case "koi8r", "koi8u":
		return "koi8-" + key[len("koi8"):]
	case "macroman":
		return "macintosh"
	case "maccyrillic":
		return "x-mac-cyrillic"
	case "tis620":
		return "tis-620"
	}
	if part, ok := strings.CutPrefix(key, "iso8859"); ok {
		return "iso-8859-" + part
	}
	for _, prefix := range []string{"cp", "windows", "ms", "ibm", ""} {
		if number, ok := strings.CutPrefix(key, prefix); ok && strings.Trim(number, "0123456789") == "" {
			return codePageName(number)
		}
	}
	return key
}

func codePageName(number string) string {
	switch number {
	case "858":
		return "ibm00858"
	case "932":
		return "shift_jis"
	case "936":
		return "gbk"
	case "949":
		return "euc-kr"
	case "950":
		return "big5"
	case "1140":
		return "ibm01140"
	case "1200":
		return "utf-16le"
	case "1201":
		return "utf-16be"
	case "54936":
		return "gb18030"
	case "65001":
		return "utf-8"
	case "874", "1250", "1251", "1252", "1253", "1254", "1255", "1256", "1257", "1258":
		return "windows-" + number
	}
	return "ibm" + number
}
