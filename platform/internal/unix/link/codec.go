package link

import (
	"encoding/binary"
	"errors"
	"slices"
)

const (
	headerSize = 4
	// MaxFrame is well above the most that any system lets exec take.
	MaxFrame = 32 << 20
)

// ErrMalformed is the error for bytes that are no message.
var ErrMalformed = errors.New("malformed message")

// Append adds m's frame to buf.
func Append(buf []byte, m Message) []byte {
	if request, ok := m.(*Start); ok {
		buf = slices.Grow(buf, request.Size()) // a large environment would be copied at every doubling
	}
	start := len(buf)
	c := codec{out: append(buf, 0, 0, 0, 0)}
	m.fields(&c)
	binary.LittleEndian.PutUint32(c.out[start:], uint32(len(c.out)-start-headerSize))
	return c.out
}

// Parse reads the first frame of buf, and returns its size. The message is nil
// if the frame isn't whole yet.
func Parse(buf []byte) (Message, int, error) {
	if len(buf) < headerSize {
		return nil, 0, nil
	}
	length := binary.LittleEndian.Uint32(buf)
	if length == 0 || length > MaxFrame {
		return nil, 0, ErrMalformed
	}
	size := headerSize + int(length)
	if len(buf) < size {
		return nil, 0, nil
	}
	kind := int(buf[headerSize])
	if kind >= len(kinds) {
		return nil, 0, ErrMalformed
	}
	// One copy of the frame backs all its strings.
	c := codec{reading: true, in: string(buf[headerSize+1 : size])}
	m := kinds[kind]()
	m.fields(&c)
	if c.failed || c.in != "" {
		return nil, 0, ErrMalformed
	}
	return m, size, nil
}

// codec reads fields from in, or writes them to out.
type codec struct {
	reading, failed bool
	in              string
	out             []byte
}

func (c *codec) kind(kind byte) {
	if !c.reading {
		c.out = append(c.out, kind)
	}
}

func number[T ~int | ~int64 | ~uintptr](c *codec, v *T) {
	if !c.reading {
		c.out = binary.AppendVarint(c.out, int64(*v))
		return
	}
	value, size := binary.Varint([]byte(c.in[:min(len(c.in), binary.MaxVarintLen64)]))
	if size <= 0 {
		c.failed = true
		return
	}
	*v, c.in = T(value), c.in[size:]
}

// length carries a count of things that take at least a byte each, so a
// damaged count can't ask for more memory than the frame could fill.
func length(c *codec, n int) int {
	number(c, &n)
	if c.reading && (c.failed || n < 0 || n > len(c.in)) {
		c.failed = true
		return 0
	}
	return n
}

func flag(c *codec, v *bool) {
	n := 0
	if *v {
		n = 1
	}
	number(c, &n)
	if c.reading {
		*v = n != 0
	}
}

func text[T ~string](c *codec, v *T) {
	n := length(c, len(*v))
	if c.reading {
		*v, c.in = T(c.in[:n]), c.in[n:]
	} else {
		c.out = append(c.out, *v...)
	}
}

func list[T any](c *codec, v *[]T, each func(*codec, *T)) {
	n := length(c, len(*v))
	if c.reading && n > 0 {
		*v = make([]T, n)
	}
	for i := range n {
		each(c, &(*v)[i])
	}
}
