package text

import (
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// Encoder turns the UTF-8 texts for one pipe into the job's encoding, so that a
// byte order mark comes only once. It is for one goroutine at a time.
type Encoder struct{ transformer transform.Transformer }

// NewEncoder returns one that has seen no text.
func (e Encoding) NewEncoder() Encoder {
	if e.IsUTF8() {
		return Encoder{}
	}
	return Encoder{continued{e.other.NewEncoder()}}
}

// continued keeps its state from one transform.Bytes to the next.
type continued struct{ transform.Transformer }

func (continued) Reset() {}

// Encode may return text itself. Its error reads on from the name of the text.
func (e Encoder) Encode(text []byte) ([]byte, error) {
	if e.transformer == nil || len(text) == 0 {
		return text, nil
	}
	encoded, read, err := transform.Bytes(e.transformer, text)
	if err != nil {
		lacking, _ := utf8.DecodeRune(text[read:])
		return nil, fmt.Errorf("has the character %#U, which the job's encoding lacks", lacking)
	}
	return encoded, nil
}
