// Package text turns a stream of output into UTF-8, and cleans it of what is
// meant for a terminal.
package text

import (
	"bytes"
	"strings"

	"github.com/charmbracelet/x/ansi/parser"
)

// Stream converts one stream. The pieces that it returns add up to the same
// text however the input is chunked. It is for one goroutine at a time.
type Stream struct {
	decoder decoder
	// cleaner is nil unless the text is cleaned.
	cleaner *cleaner
}

// NewStream returns a Stream for text that is read when it is complete. With
// clean it holds back the last lines, which the command may yet redraw.
func NewStream(enc Encoding, clean bool) *Stream {
	return newStream(enc, clean, redrawLines)
}

// NewLiveStream returns a Stream that holds back no finished line. With clean,
// a redraw of an earlier line comes out as a new line.
func NewLiveStream(enc Encoding, clean bool) *Stream {
	return newStream(enc, clean, 1)
}

func newStream(enc Encoding, clean bool, height int) *Stream {
	s := &Stream{decoder: decoder{encoding: enc}}
	if clean {
		s.cleaner = &cleaner{screen: screen{height: height}}
	}
	return s
}

// Convert takes the next bytes, and returns the text that is now settled:
// valid UTF-8 in whole characters. That is valid until the next call, and may
// alias raw.
func (s *Stream) Convert(raw []byte) []byte {
	text := s.decoder.decode(raw, false)
	if s.cleaner == nil {
		return text
	}
	return s.cleaner.clean(text, false)
}

// Flush ends the stream, and returns what was held back.
func (s *Stream) Flush() []byte {
	text := s.decoder.decode(nil, true)
	if s.cleaner == nil {
		return text
	}
	return s.cleaner.clean(text, true)
}

// Clean is what a cleaning Stream makes of valid UTF-8, with the spaces that end a last prompt.
func Clean(text []byte) []byte {
	s := NewStream(Encoding{}, true)
	cleaned := bytes.Clone(s.Convert(text))
	last := s.Unfinished()
	cleaned = append(cleaned, s.Flush()...)
	if bare := bytes.TrimRight(last, " "); len(bare) > 0 && bytes.HasSuffix(cleaned, bare) {
		return append(cleaned, last[len(bare):]...)
	}
	return cleaned
}

// EndsInSequence says whether text stops in the middle of an escape sequence.
func EndsInSequence(text []byte) bool {
	s := NewLiveStream(Encoding{}, true)
	s.Convert(text)
	return s.cleaner.state != parser.GroundState
}

// Unfinished returns the line that a live Stream which cleans holds back. Unlike
// a settled one, it has the spaces before the cursor, with which a prompt ends.
func (s *Stream) Unfinished() []byte {
	screen := &s.cleaner.screen
	line := screen.line(screen.row)
	text := line.appendTo(nil)
	if cursor := min(screen.col, len(line.cells)); cursor > 0 {
		text = append(text, strings.Repeat(" ", max(0, cursor-columns(text)))...)
	}
	return text
}
