package core

import (
	"bytes"
	"slices"
)

// promptReach is how much of the latest output is searched for a prompt. That
// happens under the ring's lock, so it is little enough for any pattern.
const promptReach = 1 << 10

// unfinishedLine is what cleaning holds back from the ring, since it may yet be
// overwritten. It goes in early only if a wait is for it, as for a prompt.
type unfinishedLine struct {
	text []byte
	// shown is the text as it was when it went in.
	shown []byte
}

// beyondShown is what to add to the ring for it to end with text, which starts
// where the line does. What the ring has can't be overwritten, so both are kept.
func (l *unfinishedLine) beyondShown(text []byte) []byte {
	if rest, ok := bytes.CutPrefix(text, l.shown); ok {
		return rest
	}
	// A line that was edited loses its last spaces as it ends.
	if rest, ok := bytes.CutPrefix(text, bytes.TrimRight(l.shown, " ")); ok && bytes.HasPrefix(rest, []byte{'\n'}) {
		return rest
	}
	return append([]byte{'\n'}, text...)
}

// appendCleaned is append for a stream that also has an unfinished line.
func (r *ring) appendCleaned(fd int, settled, unfinished []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	line := &r.unfinished[fd]
	if len(settled) > 0 {
		r.write(fd, line.beyondShown(settled))
		line.shown = nil
	}
	line.text = append(line.text[:0], unfinished...)
	r.showIfSought(fd, r.searches...)
}

// showIfSought lets the unfinished line in if it completes a match. mu is held.
func (r *ring) showIfSought(fd int, searches ...*search) {
	line := &r.unfinished[fd]
	if len(line.text) == 0 || bytes.Equal(line.text, line.shown) {
		return
	}
	news := line.beyondShown(line.text)
	latest := news[max(0, len(news)-promptReach):]
	completes := func(s *search) bool {
		var window []byte
		for _, part := range r.written(fd, r.read(max(s.from, r.total-int64(promptReach-len(latest))))) {
			window = append(window, part...)
		}
		bounds, _ := s.find(append(window, latest...)) // it fails only on long texts
		return bounds != nil && bounds[1] > len(window)
	}
	if slices.ContainsFunc(searches, completes) {
		r.write(fd, news)
		line.shown = bytes.Clone(line.text)
	}
}
