package text

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
)

// Encoding is what a command writes. The zero value is UTF-8.
type Encoding struct {
	other encoding.Encoding
}

// IsUTF8 reports whether decoding only has to replace invalid bytes.
func (e Encoding) IsUTF8() bool { return e.other == nil }

// Lookup finds an encoding by name.
func Lookup(name string) (Encoding, error) {
	if strings.EqualFold(name, "utf-8") || strings.EqualFold(name, "utf8") {
		return Encoding{}, nil
	}
	found, _ := ianaindex.IANA.Encoding(name)
	if found == nil {
		found, _ = htmlindex.Get(name)
	}
	switch found {
	case nil, encoding.Replacement:
		return Encoding{}, fmt.Errorf("unknown encoding %q", name)
	case unicode.UTF8:
		return Encoding{}, nil
	}
	return Encoding{found}, nil
}
