package shell

import (
	"errors"
	"fmt"
	"sync"
)

// maxStateBytes bounds what a Shell remembers. A report has the state up to three
// times, and a byte may take four there.
const maxStateBytes, maxReportBytes = 16 << 20, 64 << 20

var (
	errTooLarge = fmt.Errorf("it would be larger than %d MiB", maxStateBytes>>20)
	errLate     = errors.New("a command that started later has already ended")
)

// memory holds only what commands have changed. All else comes from each job's own
// environment, so the variables that pinfold sets for one job never stick.
type memory struct {
	// home is the first directory.
	home string

	mu    sync.Mutex
	state items
	dir   string
	// started numbers the commands, and latest is the highest that has been kept.
	started, latest uint64
	oneByOne        bool
}

// moment is the memory as one command found it.
type moment struct {
	number   uint64
	state    items
	dir      string
	oneByOne bool
}

func (m *memory) begin() moment {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.started++
	return moment{m.started, m.state, m.dir, m.oneByOne}
}

func (m *memory) directory() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.dir
}

func (m *memory) goHome(gone string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.dir == gone {
		m.dir = m.home
	}
}

func (m *memory) setOneByOne(on bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.oneByOne = on
}

// change is what one command did to the state.
type change struct {
	items items
	// dir is empty unless it moved.
	dir string
	// base is its bash without the state.
	base items
}

// keep applies all of a change, or none of it. A command that ends after a later one
// may only add new names, so that it undoes nothing which that one had.
func (m *memory) keep(number uint64, c change) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if number < m.latest && !m.onlyAdds(c) {
		return errLate
	}
	if len(c.items) > 0 {
		state := m.state.with(c.items.detached())
		for key, it := range c.items {
			// An absence needs remembering only where the next bash would have the item.
			if it == (item{}) && c.base[key] == (item{}) {
				delete(state, key)
			}
		}
		if state.size() > maxStateBytes || len(state) > maxItems {
			return errTooLarge
		}
		m.state = state
	}
	if c.dir != "" {
		m.dir = c.dir
	}
	// A command that only looked, such as ls during a long install, has no state to be undone.
	if len(c.items) > 0 || c.dir != "" {
		m.latest = max(m.latest, number)
	}
	return nil
}

func (m *memory) onlyAdds(c change) bool {
	for key, it := range c.items {
		now, known := m.state[key]
		isName := key.kind == variable || key.kind == function || key.kind == alias
		same, isNew := known && now == it, !known && isName && c.base[key] == item{}
		if !same && !isNew {
			return false
		}
	}
	return c.dir == "" || c.dir == m.dir
}
