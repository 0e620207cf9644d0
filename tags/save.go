package tags

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/aztags/aztags/internal/errs"
	"github.com/aztags/aztags/internal/state"
	"github.com/aztags/aztags/internal/store"
)

const (
	// saveTimeout bounds the last save, which runs even when the caller's context has ended.
	saveTimeout = 10 * time.Second

	// A flush may rewrite everything, so both the group that shares one and the wait for it grow with the pass.
	smallestGroup   = 200
	shortestLinger  = time.Second
	lingerPerJob    = 2 * time.Millisecond
	longestLinger   = 20 * time.Second
	groupsInAPass   = 4
	resultsPerGroup = 2
)

// unsaved is what waits for a flush. A job takes at most two: one for its intent, and one for its result.
type unsaved struct {
	intents   []*job
	since     time.Time // the oldest of them began to wait
	results   []update
	lastReply time.Time

	joined store.Inventory // those that the pass has put into the inventory ahead of their turn; nil: none yet
	tight  bool            // the store has been short of room
	full   bool            // intents wait for the room that confirmed writes give back
}

// update is one job's part of a flush.
type update struct {
	job    *job
	change store.Change
	intent bool
}

func updateOf(j *job, next state.State, intent bool) update {
	return update{job: j, intent: intent, change: store.Change{ID: j.id, RecordKey: j.spec.Annotation, Old: j.work.stored, New: next}}
}

func (p *pass) awaitSave(j *job) {
	if len(p.unsaved.intents) == 0 {
		p.unsaved.since = time.Now()
	}
	p.unsaved.intents = append(p.unsaved.intents, j)
	j.queue.intents++
}

// remember queues the state of a job that has ended, if it is news.
func (p *pass) remember(j *job, next state.State) {
	if _, relisted := p.memberChange(j, !next.Empty()); relisted && !next.Empty() || !next.Equal(j.work.stored) {
		p.unsaved.results = append(p.unsaved.results, updateOf(j, next, false))
	} else if j.outcome() == OutcomeUnchanged {
		if failure := p.store.Touch(j.spec.Annotation, next.Record); failure != nil {
			j.fail(failure)
		}
	}
}

// saveTime returns when to flush next, or zero if that can't be told yet. Intents wait until they are a full group, or
// until writes would otherwise stand still. Results go with the next intents, or once the pass has gone quiet.
func (p *pass) saveTime(now time.Time) time.Time {
	u, s := &p.unsaved, &p.schedule
	group := max(smallestGroup, len(p.jobs)/groupsInAPass)
	linger := min(max(shortestLinger, time.Duration(len(p.jobs))*lingerPerJob), longestLinger)
	switch {
	case p.halted != nil || len(u.intents) == 0 && (len(u.results) == 0 || !p.pool.Busy()):
		return time.Time{}
	case len(u.intents) == 0 && len(u.results) < resultsPerGroup*group:
		return u.lastReply.Add(linger)
	case len(u.intents) == 0 || !p.pool.Busy():
		return now
	case u.full && (s.underWay[writes] > 0 || !p.pool.Free()):
		return u.since.Add(longestLinger)
	case u.full || len(u.intents) >= min(group, max(p.config.concurrency, s.written.Count(now))):
		return now
	case !slices.ContainsFunc(s.queues, func(q *subscription) bool { return q.intents > 0 && q.ready.Len() == 0 }):
		return time.Time{}
	case p.pool.Free():
		moreReads := p.pool.Expected(func(r *request) bool { return r.kind() == reads })
		return earliest(u.since.Add(linger), cmp.Or(moreReads, now))
	}
	return u.since.Add(linger)
}

// saveGroup flushes all that waits. No write is sent unless its intent is saved, and a store that fails ends the pass.
func (p *pass) saveGroup(ctx context.Context) {
	u := &p.unsaved
	intents := u.intents
	updates := slices.Clone(u.results)
	for _, j := range intents {
		updates = append(updates, updateOf(j, j.work.plan.State(), true))
	}
	left, failure := p.save(ctx, updates, false)
	if failure != nil && len(left) == 0 {
		if p.running(ctx) {
			p.halt(failure)
		}
		return
	}
	u.intents, u.results = nil, nil
	for _, j := range intents {
		j.queue.intents--
	}
	// What did not fit gets another try, as long as others get through and then give room back.
	hope := len(intents) > countIntents(left) || p.schedule.underWay[writes] > 0 && time.Since(u.since) < longestLinger
	u.full = hope && countIntents(left) > 0
	for _, l := range left {
		switch {
		case !l.intent:
			p.failAll(failure, l.job)
		case hope:
			p.awaitSave(l.job)
		default:
			p.abort(ctx, l.job, failure)
		}
	}
}

func countIntents(updates []update) (n int) {
	for _, u := range updates {
		if u.intent {
			n++
		}
	}
	return n
}

// saveRest saves what is left. A release flushes even with nothing to save, which exposes a stale read of the record.
func (p *pass) saveRest(ctx context.Context) {
	results := p.unsaved.results
	if p.dryRun() || p.mode != releasing && len(results) == 0 && !p.store.Moving() && len(p.members(nil, true)) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	left, failure := p.save(ctx, results, true)
	if failure == nil {
		return
	}
	if len(left) == 0 {
		if left = results; p.mode == releasing {
			p.failAll(failure, p.jobs...)
		}
	}
	p.failAll(failure)
	for _, l := range left {
		p.failAll(failure, l.job)
	}
}

// save flushes updates. Where the store has too little room, it saves those that fit, and returns the others with the
// store's error. An error with none left means that nothing was saved.
func (p *pass) save(ctx context.Context, updates []update, last bool) (left []update, failure *errs.Error) {
	for {
		changes, members := make([]store.Change, len(updates)), p.members(updates, last)
		for i, u := range updates {
			changes[i] = u.change
		}
		ahead := p.joinAhead(members, last)
		err := p.store.Save(ctx, changes, members)
		var noRoom *errs.NoRoom
		switch {
		case err == nil:
			p.saved(updates, ahead)
			return left, failure
		case !errors.As(err, &noRoom):
			return nil, err
		}
		if p.unsaved.tight, failure = true, cmp.Or(failure, err); len(ahead) > 0 {
			failure = nil
			continue
		}
		fit, rest := p.shed(updates, noRoom.Excess)
		if len(rest) == 0 {
			return nil, failure
		}
		if updates, left = fit, append(left, rest...); len(updates) == 0 && !last {
			return left, failure
		}
	}
}

func (p *pass) saved(updates []update, ahead store.Inventory) {
	if len(ahead) > 0 {
		p.unsaved.joined = ahead
	}
	for _, u := range updates {
		j := u.job
		if j.holds = holdingOf(u.change.New); u.intent {
			j.work.stored, j.work.flushed = u.change.New, true
			j.queue.ready.Push(j)
		}
	}
}

// shed picks updates to leave out, until they free some bytes. Intents go before results, since no write rests on them
// yet; then those that Azure refused last time; then the largest.
func (p *pass) shed(updates []update, bytes int) (fit, rest []update) {
	growth := make(map[*job]int, len(updates))
	for _, u := range updates {
		growth[u.job] = p.store.Growth(u.change)
	}
	rank := func(u update) int {
		switch {
		case !u.intent:
			return 2
		case u.change.Old.Journal.Failed:
			return 0
		}
		return 1
	}
	updates = slices.Clone(updates)
	slices.Reverse(updates) // among equals, the first in the specs stays
	slices.SortStableFunc(updates, func(a, b update) int { return cmp.Or(rank(a)-rank(b), growth[b.job]-growth[a.job]) })
	for _, u := range updates {
		if bytes > 0 && growth[u.job] > 0 {
			rest, bytes = append(rest, u), bytes-growth[u.job]
		} else {
			fit = append(fit, u)
		}
	}
	slices.Reverse(fit)
	return fit, rest
}
