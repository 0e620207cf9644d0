package tags

import (
	"context"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/aztags/aztags/internal/errs"
	"github.com/aztags/aztags/internal/queue"
)

// kind indexes what is kept apart for reads and writes, as Azure's quotas are.
type kind int

const (
	reads kind = iota
	writes
)

// schedule decides whose request takes a free slot. Subscriptions take turns, since each has its own quota.
type schedule struct {
	queues    []*subscription // those with jobs that have not ended
	turn      int
	underWay  [2]int
	breakers  [2]queue.Breaker
	down      [2]*errs.Error // an outage
	lastMiss  [2]*errs.Error
	written   queue.Gauge
	scattered bool
	parked    int  // jobs that wait for a parent
	retrying  bool // it is the turn of the jobs that gave way
	retries   int  // how many of those have started again, and not ended
}

// subscription is the queue of one subscription. Its lines are in the order of their precedence.
type subscription struct {
	next    [2]queue.Line[*request] // of jobs that have started
	ready   queue.Line[*job]        // whose intent is saved
	lookups queue.Line[*request]    // listings and parents, which jobs wait for
	parents queue.Line[*job]        // that children wait for
	fresh   queue.Line[*job]
	steady  queue.Line[*job] // that may need nothing, so that passes under a deadline get further each time
	refused queue.Line[*job] // whose last write failed
	gaveWay queue.Line[*job]

	jobs      []*job
	open      int // jobs that have not ended
	intents   int // jobs that wait for a save
	underWay  [2]int
	limit     [2]int // on underWay, which counts those that wait for quota too
	throttled [2]int // replies in a row
	spent     [2]*errs.Error
	written   queue.Gauge
	scattered bool
	listings  *listings
}

// readJournals reads what sets the order of the jobs.
func (p *pass) readJournals(ctx context.Context) {
	for _, j := range p.jobs {
		if j.failed() || j.stage == ended || !p.running(ctx) {
			continue
		}
		if journal, failure := p.store.Journal(j.id); failure != nil {
			j.failStuck(failure)
		} else if !journal.Empty() {
			j.journal = ptr.To(journal)
		}
	}
}

func (p *pass) enqueue(ctx context.Context) {
	bySubscription := map[string]*subscription{}
	for _, j := range p.jobs {
		if j.failed() || j.stage == ended {
			p.end(ctx, j)
			continue
		}
		key := j.id.Subscription().Key()
		if bySubscription[key] == nil {
			if p.listings[key] == nil {
				p.listings[key] = &listings{}
			}
			bySubscription[key] = &subscription{limit: [2]int{p.config.concurrency, p.config.concurrency}, listings: p.listings[key]}
			p.schedule.queues = append(p.schedule.queues, bySubscription[key])
		}
		q := bySubscription[key]
		j.queue, q.jobs, q.open = q, append(q.jobs, j), q.open+1
		q.push(j)
	}
	p.findParents()
}

func (q *subscription) push(j *job) {
	switch j.stage = waiting; {
	case j.asParent != nil:
		q.parents.Push(j)
	case j.journal != nil && j.journal.Failed:
		q.refused.Push(j)
	default:
		q.fresh.Push(j)
	}
}

// move is what a queue can do next.
type move int

const (
	nothing move = iota
	sendWrite
	sendRead
	beginWrites
	sendLookup
	startParent
	startFresh
	startSteady
	startRefused
	startAgain
)

// nextMove picks a queue's move. To learn only whether it has work for a slot, set unlimited.
func (p *pass) nextMove(q *subscription, unlimited bool) move {
	s := &p.schedule
	may := func(k kind) bool { return unlimited || q.underWay[k] < q.limit[k] }
	probing := func(k kind) bool { return s.breakers[k].Holds(s.underWay[k]) }
	switch {
	case q.next[writes].Len() > 0 && may(writes):
		return sendWrite
	case q.next[reads].Len() > 0 && may(reads):
		return sendRead
	case q.ready.Len() > 0 && may(writes) && !probing(writes):
		return beginWrites
	case !may(reads) || probing(reads) || probing(writes):
		return nothing
	case q.lookups.Len() > 0:
		return sendLookup
	case q.intents+q.ready.Len() >= max(p.config.concurrency, q.written.Count(time.Now())):
		return nothing // reads go only as far ahead as the writes can follow
	case q.parents.Len() > 0:
		return startParent
	case q.listings.pending > 0 && q.steady.Len() >= maxWaitingForListing:
		return nothing
	case q.fresh.Len() > 0:
		return startFresh
	case q.steady.Len() > 0 && q.listings.pending == 0:
		return startSteady
	case q.refused.Len() > 0 && q.steady.Len() == 0:
		return startRefused
	case q.gaveWay.Len() > 0 && s.retrying && (unlimited || s.retries < p.config.concurrency):
		return startAgain
	}
	return nothing
}

// dispatch fills the free slots.
func (p *pass) dispatch(ctx context.Context) {
	s := &p.schedule
	for idle := 0; p.running(ctx) && idle < len(s.queues) && p.pool.Free(); {
		s.turn %= len(s.queues)
		q := s.queues[s.turn]
		if q.open == 0 {
			s.queues = slices.Delete(s.queues, s.turn, s.turn+1)
			continue
		}
		m := p.nextMove(q, false)
		if idle++; m != nothing {
			idle = 0
		}
		if p.makeMove(ctx, q, m) {
			s.turn++
		}
	}
}

// makeMove reports whether the queue's turn is over.
func (p *pass) makeMove(ctx context.Context, q *subscription, m move) bool {
	switch m {
	case nothing:
		return true
	case sendWrite:
		return p.send(ctx, q.next[writes].Pop())
	case sendRead:
		return p.send(ctx, q.next[reads].Pop())
	case sendLookup:
		return p.send(ctx, q.lookups.Pop())
	case beginWrites:
		p.proceed(ctx, q.ready.Pop())
	case startParent:
		p.start(ctx, q.parents.Pop())
	case startFresh:
		p.start(ctx, q.fresh.Pop())
	case startSteady:
		if _, ok := ctx.Deadline(); ok && q.steady.Len() > smallestGroup {
			q.scatter() // so that passes which can't read them all don't always miss the same
		}
		p.start(ctx, q.steady.Pop())
	case startRefused:
		p.start(ctx, q.refused.Pop())
	case startAgain:
		j := q.gaveWay.Pop()
		j.work.retried, p.schedule.retries = true, p.schedule.retries+1
		p.read(j, toPlan)
	}
	return false
}

func (p *pass) othersWait() bool {
	return p.halted == nil && !p.pool.Free() &&
		slices.ContainsFunc(p.schedule.queues, func(q *subscription) bool { return p.nextMove(q, true) != nothing })
}

// retryTime returns when the jobs that gave way get their second try: once no healthy one is left for them to hold up.
// It is zero if that can't be told yet.
func (p *pass) retryTime(now time.Time) time.Time {
	s := &p.schedule
	if s.retrying || p.halted != nil || s.parked > 0 || !p.pool.Free() {
		return time.Time{}
	}
	gaveWay := 0
	for _, q := range s.queues {
		if q.next[reads].Len()+q.next[writes].Len()+q.ready.Len()+q.intents+q.fresh.Len()+q.steady.Len()+q.refused.Len() > 0 {
			return time.Time{}
		}
		gaveWay += q.gaveWay.Len()
	}
	if gaveWay == 0 {
		return time.Time{}
	}
	if expected := p.pool.Expected(func(*request) bool { return true }); expected.After(now) {
		return expected
	}
	return now
}

// scatter reorders the jobs that wait, once some resource has used a turn and got nowhere.
func (p *pass) scatter(q *subscription) {
	if s := &p.schedule; !s.scattered {
		s.scattered = true
		for _, other := range s.queues {
			other.scatter()
		}
	}
	q.scatter()
}

func (q *subscription) scatter() {
	if q.scattered {
		return
	}
	q.scattered = true
	// The seed is from the clock, so that a test in virtual time is repeatable. A prime stirs its round numbers.
	seed := uint64(time.Now().UnixMicro()) % 1_000_003 * 2_654_435_761
	for _, line := range []*queue.Line[*job]{&q.fresh, &q.steady, &q.refused} {
		line.Scatter(seed)
	}
}
