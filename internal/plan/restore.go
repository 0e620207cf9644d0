package plan

import (
	"slices"

	"github.com/aztags/aztags/internal/fold"
	"github.com/aztags/aztags/internal/state"
	"github.com/aztags/aztags/internal/tagset"
)

func (p *Plan) savedValue(name string) *string { return p.journal.Tags[fold.Key(name)].Saved }

// saveLiveValue keeps someone else's value of a tag that is about to be ours. A value that is saved already is brought
// up to date even without the option, so that an older one is never given back.
func (p *Plan) saveLiveValue(name string) {
	key := fold.Key(name)
	entry := p.journal.Tags[key]
	if (p.in.Restore || entry.Saved != nil) && !tagset.IsHidden(name) {
		value, _ := p.live.Get(name)
		entry.Saved = &value
		p.journal.Tags.Set(key, entry)
	}
}

// keepSavedValues saves what our unconfirmed Merges overwrite, and forgets what there is no more reason to give back:
// the tag is not ours and won't be, or someone has removed it.
func (p *Plan) keepSavedValues() {
	for key, entry := range p.journal.Tags {
		merging := slices.ContainsFunc(entry.Writes, func(w state.Write) bool { return w.Op == state.Merge })
		// The reply to one write may show an earlier one, which is not in the record yet.
		landed := slices.ContainsFunc(entry.Writes, func(w state.Write) bool { return w.Op == state.Merge && p.live.Holds(key, w.Value) })
		switch isLive := p.live.Has(key); {
		case merging && isLive && !p.ours(key) && !landed:
			p.saveLiveValue(key)
		case merging && !isLive || !merging && !p.record.Has(key):
			entry.Saved = nil
			p.journal.Tags.Set(key, entry)
		}
	}
}
