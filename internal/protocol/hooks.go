package protocol

import "time"

// What a Config's Admit and Extensions need beyond the fields of a Request.

// Path is a field that holds a path, which need not be UTF-8.
type Path = name

// CapTimeout lowers the request's own timeout_ms, if it has one, to limit.
func (r *Request) CapTimeout(limit time.Duration) {
	if r.Timeout.value != nil {
		r.Timeout.value = new(min(*r.Timeout.value, limit))
	}
}

// CapGrace lowers the request's own grace_ms, if it has one, to limit.
func (r *Request) CapGrace(limit time.Duration) {
	if r.Grace != nil {
		r.Grace = new(min(*r.Grace, duration(limit)))
	}
}

// Handles is the number of handles that the session holds.
func (s *Session) Handles() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.handles)
}
