//go:build linux || darwin

package keeper

import (
	"slices"
	"time"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/tree"
)

// longRest is enough between two measurements, unless they take a quarter of that.
const longRest = 250 * time.Millisecond

// memory follows what a job holds, with shared pages counted once. Samples are
// cheap, and bound it: it is at least the largest member's, and at most the sum.
// Measuring it walks every page, so that is done aside, and only when the upper
// bound is past the limit or well past the peak.
type memory struct {
	limit int64
	// peak is the most that the job is known to have held.
	peak int64
	// measured is the last measurement, and grown the most that can have come since it began.
	measured, grown int64
	measure         func(pid int) (int64, bool)
	// pending delivers the measurement that is under way, which began when grown was grownBefore.
	pending     chan measurement
	grownBefore int64
	last        measurement
	// rising says that the last one was well past the highest before it. The next
	// then needs no rest, since that can't go on for long.
	rising  bool
	highest int64
}

type measurement struct {
	bytes int64
	ended time.Time
	took  time.Duration
}

func held(load tree.Load) int64 {
	if load.Borrowed || load.Ended {
		return 0
	}
	return load.Memory
}

func wellPast(peak int64) int64 { return peak + peak/32 + 1<<20 }

// grow takes a member as it was, or zero if it is new, and as it is. Writing to
// a shared page takes memory, and shows only as a fault.
func (m *memory) grow(before, now tree.Load) {
	m.grown += max(held(now)-held(before), now.Faulted-before.Faulted, 0)
}

// judge updates peak, and returns how much the job can certainly still take.
func (m *memory) judge(loads []tree.Load) (room int64) {
	select {
	case m.last = <-m.pending:
		m.measured, m.grown, m.pending = m.last.bytes, m.grown-m.grownBefore, nil
		m.rising = m.measured > wellPast(m.highest)
		m.highest, m.peak = max(m.highest, m.measured), max(m.peak, m.measured)
	default:
	}
	var sum int64
	for _, load := range loads {
		sum += held(load)
		m.peak = max(m.peak, held(load))
	}
	most := min(sum, m.measured+m.grown)
	rested := time.Since(m.last.ended)
	urgent := m.limit > 0 && most > m.limit && rested >= m.last.took
	newPeak := most > wellPast(m.peak) && (m.rising || rested >= min(thrift*m.last.took, max(4*m.last.took, longRest)))
	if m.pending == nil && (urgent || newPeak) {
		members, peak, done := slices.Clone(loads), m.peak, make(chan measurement, 1)
		if tree.Aside(func() { done <- m.measureAll(members, peak) }) {
			m.pending, m.grownBefore = done, m.grown
		}
	}
	return m.limit - most
}

// measureAll confirms a result above peak with a second pass. A member that ends
// during a pass leaves its share to the others, which is then counted twice.
func (m *memory) measureAll(members []tree.Load, peak int64) measurement {
	start := time.Now()
	pass := func() (sum int64) {
		for _, member := range members {
			if held(member) == 0 {
				continue
			}
			share, ok := m.measure(member.PID)
			if !ok {
				share = member.Memory
			}
			sum += share
		}
		return sum
	}
	bytes := pass()
	if bytes > peak {
		bytes = min(bytes, pass())
	}
	return measurement{bytes, time.Now(), time.Since(start)}
}
