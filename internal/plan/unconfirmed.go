package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/aztags/aztags/internal/errs"
	"github.com/aztags/aztags/internal/fold"
	"github.com/aztags/aztags/internal/state"
)

const (
	landingTime = 5 * time.Minute // how long a write is expected to show
	claimTime   = time.Hour       // how long a value that we stopped sending is ours if it shows

	firstLook = 15 * time.Second // the least time between looks at a pending write
	laterLook = time.Minute      // and the most
)

// recall settles the unconfirmed writes against the live tags.
func (p *Plan) recall() {
	// A record from another tool may spell one name twice. The spelling whose value is live counts.
	spellings := make(map[string]bool, len(p.record))
	for _, name := range p.record.Names() {
		value, kept := p.record[name]
		if key := fold.Key(name); !spellings[key] {
			spellings[key] = true
		} else if kept && p.live.Holds(name, value) {
			p.record.Put(name, value)
		} else {
			delete(p.record, name)
		}
	}
	expired := func(w state.Write) bool {
		return (w.Fate == state.Unknown || w.Fate == state.Lapsed) && p.now.Sub(w.At) > claimTime
	}
	for key := range p.journal.Tags {
		p.dropWrites(key, expired)
		p.claim(key)
		p.lapse(key)
		p.dropWrites(key, expired) // what has only now lapsed, or been overtaken, may be old enough too
	}
}

func (p *Plan) dropWrites(key string, test func(state.Write) bool) {
	entry := p.journal.Tags[key]
	entry.Writes = slices.DeleteFunc(entry.Writes, test)
	p.journal.Tags.Set(key, entry)
}

// disown sees that a value is not taken for ours when it shows.
func (p *Plan) disown(key, value string) {
	p.dropWrites(key, func(w state.Write) bool { return w.Op == state.Merge && w.Value == value })
}

// onItsWay reports whether a write is still expected to show.
func (p *Plan) onItsWay(w state.Write) bool {
	return w.MayLand() && (w.Fate != state.Unknown || p.now.Sub(w.At) < landingTime)
}

// claim moves the effect of a tag's unconfirmed writes that are now live into the record.
func (p *Plan) claim(key string) {
	entry := p.journal.Tags[key]
	var rest []state.Write
	for _, w := range entry.Writes {
		switch {
		case !shows(p.live, key, w.Op, w.Value):
			rest = append(rest, w)
		case w.Op == state.Merge:
			if spelling, _, _ := p.live.Find(key); !p.record.Holds(key, w.Value) {
				p.record.Put(spelling, w.Value)
			}
			rest = overtaken(rest)
		case w.Op.Deletes() && p.record.Holds(key, w.Value), w.Op == state.Restore && !p.ours(key):
			p.record.Remove(key)
		}
	}
	entry.Writes = rest
	p.journal.Tags.Set(key, entry)
}

// overtaken stops expecting writes that a later one has passed. A Merge among them may yet land, and is then ours.
func overtaken(writes []state.Write) []state.Write {
	writes = slices.DeleteFunc(writes, func(w state.Write) bool { return w.Op != state.Merge })
	for i, w := range writes {
		if w.Fate == state.Accepted {
			writes[i].Fate = state.Unknown
		}
	}
	return writes
}

// lapse gives up on a tag's accepted writes that have had their time, and backs off from the one that is still wanted.
func (p *Plan) lapse(key string) {
	entry := p.journal.Tags[key]
	var rest []state.Write
	for _, w := range entry.Writes {
		if w.At.After(p.now.Add(claimTime)) {
			w.At = p.now // it was stamped by a wrong clock
		}
		if w.Fate == state.Accepted && p.now.Sub(w.At) >= landingTime {
			if p.stillWants(key, w.Op, w.Value) {
				entry.BackOff = pause(wrote(entry.BackOff, w.Op, w.Value, w.At), p.now)
			}
			if w.Fate = state.Lapsed; w.Op != state.Merge {
				continue
			}
		}
		rest = append(rest, w)
	}
	entry.Writes = rest
	if b := entry.BackOff; !b.IsZero() && (!p.stillWants(key, b.Op, b.Value) || over(b, p.now)) {
		entry.BackOff = state.BackOff{}
	}
	p.journal.Tags.Set(key, entry)
}

// noteIntents puts the Merges about to be sent into the journal, and closes the writes that are sent no more. No other
// write needs an entry yet: the record holds a tag until it is seen gone, and the other values are never ours.
func (p *Plan) noteIntents() {
	merging := map[string]*step{}
	for _, s := range slices.Concat(p.patches...) {
		switch s.op {
		case state.Merge:
			merging[s.key()] = s
		case state.EditSet:
			p.record.Remove(s.name())
			p.disown(s.key(), s.value)
		case state.Restore:
			p.disown(s.key(), s.value)
		}
	}
	for key := range p.journal.Tags {
		p.closeWrites(key, merging[key])
	}
	for key, s := range merging {
		entry, intent := p.journal.Tags[key], state.Write{Value: s.value, Creation: p.in.Mode == Create}
		i := slices.IndexFunc(entry.Writes, func(w state.Write) bool { return s.is(w.Op, w.Value) })
		switch {
		case i < 0:
			entry.Writes = append(entry.Writes, intent)
		case entry.Writes[i].Fate != state.Refused || p.putting():
			s.tried = true
			entry.Writes = append(slices.Delete(entry.Writes, i, i+1), intent)
		}
		p.journal.Tags.Set(key, entry)
	}
}

// closeWrites starts the clock on a tag's open writes other than the one being sent, and drops those refused.
func (p *Plan) closeWrites(key string, sending *step) {
	entry := p.journal.Tags[key]
	var rest []state.Write
	for _, w := range entry.Writes {
		switch {
		case sending != nil && sending.is(w.Op, w.Value):
		case w.Fate == state.Refused:
			continue
		case w.Fate == state.Open:
			w.Fate, w.At = state.Unknown, p.now
		}
		rest = append(rest, w)
	}
	entry.Writes = rest
	p.journal.Tags.Set(key, entry)
}

// CoveredBy reports whether the writes are safe to send with only this state stored: after a crash, a later pass would
// know ours for ours, take no other for ours, and give back the right values.
func (p *Plan) CoveredBy(stored state.State) bool {
	return !slices.ContainsFunc(slices.Concat(p.patches...), func(s *step) bool {
		entry, saved := stored.Journal.Tags[s.key()], p.savedValue(s.name())
		journaled := slices.ContainsFunc(entry.Writes, func(w state.Write) bool { return w.Op == state.Merge && w.Value == s.value })
		switch s.op {
		case state.Merge:
			return !journaled || (saved == nil) != (entry.Saved == nil) || saved != nil && *saved != *entry.Saved
		case state.EditSet, state.Restore:
			return journaled || stored.Record.Holds(s.name(), s.value)
		}
		return false
	})
}

// Problems returns why the resource is not as desired, apart from failed requests. That includes writes on their way;
// a release also waits for those whose fate is unknown.
func (p *Plan) Problems() []*errs.Error {
	if p.skip != NotSkipped || p.putting() {
		return p.problems
	}
	var awaited []string
	after := laterLook
	for _, key := range slices.Sorted(maps.Keys(p.journal.Tags)) {
		for _, w := range p.journal.Tags[key].Writes {
			if w.Fate == state.Accepted || p.in.Mode == Release && w.Fate == state.Unknown && p.onItsWay(w) {
				spelling, _, _ := p.wanted.Find(key)
				awaited = append(awaited, cmp.Or(spelling, key))
				age := p.now.Sub(w.At)
				after = min(after, max(age, firstLook), landingTime-age)
			}
		}
	}
	text := ": the write is pending: Azure does not show it yet (try again later)"
	if len(awaited)+len(p.problems)+len(p.unknown) == 0 {
		held := patch(p.steps).where(func(s *step) bool { return s.change.Status == Held })
		awaited, text = held.tags().Names(), ": the edit waits for another write to settle (try again later)"
	}
	if len(awaited) == 0 {
		return p.problems
	}
	return append(slices.Clip(p.problems), errs.Retryable(errs.ErrPending, after, errs.Names(slices.Compact(awaited))+text))
}
