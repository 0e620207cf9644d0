package plan

import (
	"time"

	"github.com/aztags/aztags/internal/state"
	"github.com/aztags/aztags/internal/tagset"
)

// returnTime is how long after a 404 a resource that shows again is still the same one.
const returnTime = 5 * time.Minute

// SeenGone returns the state of a resource that a read has shown gone. It is stamped once, if it holds anything that
// must not pass to a new resource with the same ID.
func SeenGone(s state.State, now time.Time) state.State {
	if s.Journal.Gone.IsZero() && (len(s.Record) > 0 || s.Journal.HasWrite(func(w state.Write) bool { return !w.Creation })) {
		s.Journal.Gone = now
	}
	return s
}

// noteExistence tells a resource that was only missed for a moment from a new one with the same ID, whose tags are not
// ours even if they look alike.
func (p *Plan) noteExistence() {
	if p.in.Mode == Create {
		p.keepOnlyCreation()
		return
	}
	if gone := p.journal.Gone; !gone.IsZero() && p.now.Sub(gone).Abs() > returnTime {
		p.keepOnlyCreation()
	}
	p.journal.Gone = time.Time{}
	for _, entry := range p.journal.Tags {
		for i := range entry.Writes {
			entry.Writes[i].Creation = false
		}
	}
}

func (p *Plan) keepOnlyCreation() {
	p.record, p.journal.Failed, p.journal.Refusal = tagset.Set{}, false, state.Refusal{}
	for key, entry := range p.journal.Tags {
		p.journal.Tags[key] = state.Entry{Writes: entry.Writes}
		p.dropWrites(key, func(w state.Write) bool { return !w.Creation })
	}
}
