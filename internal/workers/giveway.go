package workers

import (
	"slices"
	"time"
)

const (
	// A request is overdue once it takes several times as long as the slowest recent answer of its kind, and at least
	// this long. The shortest time holds only if a later request has been answered: else it may be we who are slow.
	leastWhenOvertaken = 400 * time.Millisecond
	leastOtherwise     = 2 * time.Second
	leastUnmeasured    = 5 * time.Second

	leastExpected = 200 * time.Millisecond
)

// timing is how long answers have taken lately.
type timing struct {
	reads, writes measure
	newest        time.Time // the start of the latest request that was answered
}

type measure struct {
	known   bool
	slowest time.Duration // it fades with each answer
	gaveWay int           // while no answer is known
}

func (t *timing) of(traits Traits) *measure {
	if traits.Write {
		return &t.writes
	}
	return &t.reads
}

func (t *timing) note(traits Traits, start, end time.Time, answered, gaveWay bool) {
	m := t.of(traits)
	switch {
	case answered && traits.Patience < Forever:
		m.known, m.slowest = true, max(end.Sub(start), m.slowest-m.slowest/50)
		if start.After(t.newest) {
			t.newest = start
		}
	case gaveWay:
		m.gaveWay++
	}
}

// Forever is the Patience of a request that never gives way, and whose time says nothing about that of others.
const Forever = 24 * time.Hour

// overdue returns when a request counts as hung.
func (p *Pool[R]) overdue(c *call[R]) time.Time {
	m := p.times.of(c.traits)
	patience := min(4*m.slowest, m.slowest+10*time.Second)
	switch {
	case !m.known:
		patience = max(leastUnmeasured<<min(m.gaveWay/p.slots, 2), 4*p.times.reads.slowest) // perhaps everything is slow
	case p.times.newest.Before(c.since):
		patience = max(patience, leastOtherwise)
	default:
		patience = max(patience, leastWhenOvertaken)
	}
	return c.since.Add(max(patience, c.traits.Patience))
}

// makeWay cancels one overdue request, or returns when to look again. The oldest of them, one for 16 slots, may stay:
// if they were only slow, their answers teach us to wait longer.
func (p *Pool[R]) makeWay() (next time.Time) {
	if slices.ContainsFunc(p.holding, func(c *call[R]) bool { return c.gaveWay }) {
		return next // its slot is about to be free
	}
	now, mayStay := time.Now(), (p.slots+8)/16
	for _, c := range p.holding {
		switch due := p.overdue(c); {
		case due.After(now):
			if next.IsZero() || due.Before(next) {
				next = due
			}
		case mayStay > 0:
			mayStay--
		default:
			c.gaveWay = true
			c.cancel()
			return time.Time{}
		}
	}
	return next
}

// Expected returns until when the requests that pass a test, if all is well with them, may still be under way. For one
// that waits for quota, that is Forever from now.
func (p *Pool[R]) Expected(test func(R) bool) (until time.Time) {
	holding := make(map[*call[R]]bool, len(p.holding))
	for _, c := range p.holding {
		holding[c] = true
	}
	for c := range p.calls {
		if !test(c.request) {
			continue
		}
		if !holding[c] {
			return time.Now().Add(Forever)
		}
		if at := c.since.Add(max(2*p.times.of(c.traits).slowest, leastExpected)); at.After(until) {
			until = at
		}
	}
	return until
}
