package text

import (
	"errors"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// decoder feeds x/text a stream whose chunks may end inside a character.
type decoder struct {
	encoding    Encoding
	transformer transform.Transformer
	// partial is the start of a character. joined and out are reused.
	partial, joined, out []byte
}

func (d *decoder) decode(raw []byte, last bool) []byte {
	if len(d.partial) > 0 {
		d.joined = append(append(d.joined[:0], d.partial...), raw...)
		raw, d.partial = d.joined, d.partial[:0]
	}
	if len(raw) == 0 {
		return nil
	}
	if !d.encoding.IsUTF8() {
		if d.transformer == nil {
			d.transformer = d.encoding.other.NewDecoder()
		}
		return d.transform(raw, last)
	}

	// Only what can still become valid waits, so the newline of "caf\xe9\n" doesn't.
	for i := max(0, len(raw)-(utf8.UTFMax-1)); i < len(raw) && !last; i++ {
		if !utf8.FullRune(raw[i:]) {
			raw, d.partial = raw[:i], append(d.partial, raw[i:]...)
		}
	}
	if Valid(raw) {
		return raw
	}
	d.out = AppendRepaired(d.out[:0], raw)
	return d.out
}

func (d *decoder) transform(raw []byte, last bool) []byte {
	d.out = d.out[:0]
	for {
		d.out = slices.Grow(d.out, len(raw)+2*utf8.UTFMax)
		written, read, err := d.transformer.Transform(d.out[len(d.out):cap(d.out)], raw, last)
		d.out, raw = d.out[:len(d.out)+written], raw[read:]
		switch {
		case errors.Is(err, transform.ErrShortDst):
			d.out = slices.Grow(d.out, cap(d.out))
		case len(raw) == 0:
			return d.out
		case errors.Is(err, transform.ErrShortSrc) && !last:
			d.partial = append(d.partial, raw...)
			return d.out
		default:
			// A decoder that waits for a byte order mark gives up on a shorter stream.
			return utf8.AppendRune(d.out, utf8.RuneError)
		}
	}
}
