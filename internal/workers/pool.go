// Package workers runs requests on goroutines of their own, a few at a time, for an event loop on the caller's.
//
// A request holds a slot while it is under way. It steps aside while it waits for quota, and one that hangs while
// others wait is cancelled to give way, so that neither a throttled subscription nor a sick resource holds up the rest.
package workers

import (
	"context"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"github.com/aztags/aztags/internal/pace"
)

// Request is some I/O.
type Request interface {
	// Do runs on a worker, and keeps its own result. It reports whether the other side answered.
	Do(ctx context.Context) (answered bool)
	Traits() Traits
}

// Traits say how to treat a request that is slow.
type Traits struct {
	Write bool // writes take longer than reads, so each kind is measured by itself
	// Patience is the least time that the request gets before it must give way.
	Patience time.Duration
}

// Pool is the requests of one event loop, which alone may call it.
type Pool[R Request] struct {
	slots     int
	events    chan event[R]
	calls     map[*call[R]]bool // all that have not ended
	holding   []*call[R]        // those with a slot, oldest first
	returning []event[R]        // those that wait to have one again
	times     timing
}

type call[R Request] struct {
	request R
	traits  Traits
	events  chan<- event[R]
	cancel  context.CancelFunc
	ended   <-chan struct{}
	since   time.Time // it took its slot
	gaveWay bool
}

// event is a worker's word to the loop: it has ended, has stepped aside, or wants a slot again.
type event[R Request] struct {
	call     *call[R]
	ended    time.Time // zero: it has not
	answered bool
	rethrow  func()
	resume   chan struct{}
}

// New returns a Pool with some slots.
func New[R Request](slots int) *Pool[R] {
	return &Pool[R]{slots: slots, events: make(chan event[R], 2*min(slots, 512)), calls: map[*call[R]]bool{}}
}

// Free reports whether a request may start.
func (p *Pool[R]) Free() bool { return len(p.holding) < p.slots }

// Busy reports whether any request has not ended.
func (p *Pool[R]) Busy() bool { return len(p.calls) > 0 }

// Start runs a request in a free slot.
func (p *Pool[R]) Start(ctx context.Context, request R) {
	ctx, cancel := context.WithCancel(ctx)
	c := &call[R]{request: request, traits: request.Traits(), events: p.events, cancel: cancel, ended: ctx.Done()}
	p.calls[c] = true
	p.hold(c)
	go func() {
		end := event[R]{call: c, rethrow: runtime.Goexit} // as a mock does when it fails a test
		defer func() {
			if value := recover(); value != nil {
				logr.FromContextOrDiscard(ctx).Info("panic in a tag pass", "stack", string(debug.Stack()))
				end.rethrow = func() { panic(value) }
			}
			end.ended = time.Now()
			c.events <- end
		}()
		end.answered, end.rethrow = request.Do(pace.WithSlot(ctx, c)), nil
	}()
}

// Aside implements pace.Slot, on the worker.
func (c *call[R]) Aside(wait func()) {
	tell := func(e event[R]) {
		select {
		case c.events <- e:
		case <-c.ended:
		}
	}
	tell(event[R]{call: c})
	wait()
	resume := make(chan struct{})
	tell(event[R]{call: c, resume: resume})
	select {
	case <-resume:
	case <-c.ended:
	}
}

func (p *Pool[R]) hold(c *call[R]) {
	if c.since = time.Now(); !slices.Contains(p.holding, c) {
		p.holding = append(p.holding, c)
	}
}

// Ended is a request that has ended.
type Ended[R Request] struct {
	Request R
	// GaveWay says that it was cancelled, and had no answer by then.
	GaveWay bool
}

// Wait blocks until a request ends, something else has changed, or wake has come; a zero wake never does. Only in the
// first case does it return true. If others wait for a slot, a request that is overdue gives way. A worker's panic is
// raised here, with its own value.
func (p *Pool[R]) Wait(wake time.Time, othersWait bool) (Ended[R], bool) {
	if len(p.events) == 0 && !p.Free() && (othersWait || len(p.returning) > 0) {
		if next := p.makeWay(); !next.IsZero() && (wake.IsZero() || next.Before(wake)) {
			wake = next
		}
	}
	var alarm <-chan time.Time
	if !wake.IsZero() && len(p.events) == 0 {
		timer := time.NewTimer(time.Until(wake))
		defer timer.Stop()
		alarm = timer.C
	}
	select {
	case e := <-p.events:
		return p.take(e)
	case <-alarm:
		return Ended[R]{}, false
	}
}

func (p *Pool[R]) take(e event[R]) (Ended[R], bool) {
	c, ended := e.call, !e.ended.IsZero()
	p.holding = slices.DeleteFunc(p.holding, func(other *call[R]) bool { return other == c })
	if e.resume != nil {
		p.returning = append(p.returning, e)
	}
	if ended {
		c.cancel()
		delete(p.calls, c)
		p.times.note(c.traits, c.since, e.ended, e.answered, c.gaveWay)
	}
	for len(p.returning) > 0 && p.Free() {
		if next := p.returning[0]; p.calls[next.call] {
			p.hold(next.call)
			close(next.resume)
		}
		p.returning = p.returning[1:]
	}
	if e.rethrow != nil {
		e.rethrow()
	}
	return Ended[R]{Request: c.request, GaveWay: c.gaveWay && !e.answered}, ended
}

// CancelReads cancels the reads that are under way.
func (p *Pool[R]) CancelReads() {
	for c := range p.calls {
		if !c.traits.Write {
			c.cancel()
		}
	}
}

// Close cancels all that is under way, and waits for it, so that no goroutine is left.
func (p *Pool[R]) Close() {
	for c := range p.calls {
		c.cancel()
	}
	for len(p.calls) > 0 {
		if e := <-p.events; !e.ended.IsZero() {
			delete(p.calls, e.call)
		}
	}
}
