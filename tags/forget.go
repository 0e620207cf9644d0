package tags

import (
	"cmp"
	"context"
	"slices"

	"github.com/aztags/aztags/internal/armid"
	"github.com/aztags/aztags/internal/errs"
	"github.com/aztags/aztags/internal/store"
)

// Forget drops all that is stored of some resources, and sends no request. It is the way out when a resource can never
// be released, as under a lock or in a subscription that is gone. Our tags stay on it, as no one's. A spec that still
// names it starts afresh in the next pass.
//
// A record under an Annotation of your own is found through the scope's specs or, with [WithPrune], the inventory.
func (s *Service) Forget(ctx context.Context, ids ...string) (err error) {
	if len(ids) == 0 {
		return nil
	}
	p := s.newPass(forgetting)
	ctx, end := p.observePass(ctx)
	defer func() { end(err) }()
	if !p.resolve(s.scope.TagsSpecs()) {
		return errs.Join(p.shared)
	}
	byID, byAnnotation := map[string][]*job{}, map[string][]*job{}
	for _, j := range p.jobs {
		byID[j.id.Key()], byAnnotation[j.spec.Annotation] = append(byID[j.id.Key()], j), append(byAnnotation[j.spec.Annotation], j)
	}
	var changes []store.Change
	var failures []*errs.Error
	members := store.Inventory{}
	for _, text := range ids {
		id, failure := parseID(text)
		if failure != nil {
			failures = append(failures, failure)
			continue
		}
		member, listed := p.store.Inventory()[id.Key()]
		derived := store.RecordKey(s.config.manager, id)
		keys := []string{derived, cmp.Or(member.Annotation, derived)}
		for _, j := range byID[id.Key()] {
			keys = append(keys, j.spec.Annotation)
		}
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			// An annotation that another resource's spec names too may hold that one's record.
			if !store.Reserved(key) && !slices.ContainsFunc(byAnnotation[key], func(j *job) bool { return j.id.Key() != id.Key() }) {
				changes = append(changes, p.erasure(id, key))
			}
		}
		if listed {
			members[id.Key()] = store.Member{}
		}
	}
	if len(changes) > 0 {
		if failure := p.store.Save(ctx, changes, members); failure != nil {
			failures = append(failures, failure)
		}
	}
	return errs.Join(failures)
}

// erasure removes a record and a journal, even if they can't be read.
func (p *pass) erasure(id armid.ID, recordKey string) store.Change {
	c := store.Change{ID: id, RecordKey: recordKey}
	var badRecord, badJournal *errs.Error
	c.Old.Record, badRecord = p.store.Record(recordKey)
	c.Old.Journal, badJournal = p.store.Journal(id)
	c.Overwrite = badRecord != nil || badJournal != nil
	return c
}
