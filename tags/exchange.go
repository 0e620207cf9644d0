package tags

import (
	"cmp"
	"context"
	"time"

	"github.com/pkg/errors"

	"github.com/aztags/aztags/internal/azure"
	"github.com/aztags/aztags/internal/errs"
	"github.com/aztags/aztags/internal/pace"
)

// A write's first try follows the resource's read by at most a minute. It is read again if the write has not started
// after staleAfter, and given up if it then waits for a token or quota until lastTry.
const (
	staleAfter = 45 * time.Second
	lastTry    = 58 * time.Second
)

// send starts a request, unless it is doomed. It reports whether it has taken a slot.
func (p *pass) send(ctx context.Context, r *request) bool {
	q, k := r.queue, r.kind()
	switch doom := p.doom(q, k); {
	case doom != nil && r.job != nil:
		p.abort(ctx, r.job, doom)
	case doom != nil:
		r.failure = doom
		p.lookedUp(r)
	case k == writes && p.stale(r.job.work.seen):
		p.readAgain(ctx, r.job)
	default:
		if r.client, r.probe = p.config.client, p.schedule.scattered; r.job != nil {
			ctx, r.probe = r.job.work.ctx, r.job.work.probe
		}
		q.underWay[k]++
		p.schedule.underWay[k]++
		p.pool.Start(ctx, r)
		return true
	}
	return false
}

// doom returns why a queue's requests of a kind are not worth sending, or nil.
func (p *pass) doom(q *subscription, k kind) *errs.Error {
	return cmp.Or(p.schedule.down[k], q.spent[k])
}

func (p *pass) stale(seen instant) bool {
	return time.Since(seen.real) > staleAfter || p.config.clock.Since(seen.own) > staleAfter
}

// handle takes in a request that has ended.
func (p *pass) handle(ctx context.Context, r *request, gaveWay bool) {
	q, k := r.queue, r.kind()
	q.underWay[k]--
	p.schedule.underWay[k]--
	r.ended.own, p.unsaved.lastReply = p.config.clock.Now(), r.ended.real
	if r.cause == azure.Crowded && q.underWay[k] > 0 && (k == reads || r.effect == azure.Unsent) {
		// The bucket refills too slowly for so many at once, as in a sovereign cloud.
		q.limit[k], r.failure, r.cause = q.underWay[k], nil, azure.Local
		q.next[k].Push(r)
		return
	}
	if gaveWay {
		r.failure, r.cause = errs.Wrap(errors.New("no answer came while other resources waited (try again)")), azure.NoAnswer
	}
	p.learn(r, gaveWay)
	switch {
	case r.job == nil:
		p.lookedUp(r)
	case k == writes:
		p.writeEnded(ctx, r, gaveWay)
	default:
		p.readEnded(ctx, r, gaveWay)
	}
}

// learn looks in an answer, or the lack of one, for a cause that is common to many resources.
func (p *pass) learn(r *request, gaveWay bool) {
	s, q, k := &p.schedule, r.queue, r.kind()
	breaker := &s.breakers[k]
	if r.failure != nil {
		p.scatter(q)
	}
	switch {
	case r.listed.Fetched:
		breaker.Alive()
	case r.lists():
	case r.cause == azure.NoToken:
		p.halt(r.failure)
	case r.answered() && r.probe:
		breaker.Answered()
	case gaveWay && r.probe:
		breaker.GaveWay()
	case r.cause == azure.NoAnswer && r.probe:
		breaker.Failed()
		s.lastMiss[k] = r.failure
	}
	if breaker.Tripped(s.underWay[k]) && s.down[k] == nil {
		s.down[k] = s.lastMiss[k].Within("Azure answers for none of the resources that were tried, so the others wait for the next pass")
	}

	if q.throttled[k]++; r.cause != azure.QuotaSpent && r.cause != azure.Crowded {
		q.throttled[k] = 0
	} else if r.failure.After > pace.Patience || q.throttled[k] > 2*p.config.concurrency {
		q.spent[k] = cmp.Or(q.spent[k], r.failure.Within(r.id.Subscription().String()+" has no quota left, so its other resources wait for the next pass"))
	}
}
