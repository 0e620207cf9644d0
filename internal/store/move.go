package store

import (
	"maps"
	"slices"

	"github.com/aztags/aztags/internal/errs"
	"github.com/aztags/aztags/internal/tagset"
)

// Move takes a resource's record to another annotation.
type Move struct {
	From, To string
	Member   Member // the resource, as the inventory is to list it
}

// Move stages moves, which Record sees at once and the next Save makes. They may form a ring, so all are made or none.
// Where one record takes another's place, only a scope that stores a flush as a whole makes that safe at a crash.
func (s *Store) Move(moves []Move) *errs.Error {
	moved, movers, records := map[string]tagset.Set{}, Inventory{}, map[string]tagset.Set{}
	for _, m := range moves {
		for _, key := range []string{m.From, m.To} {
			var err *errs.Error
			if records[key], err = s.Record(key); err != nil {
				return err
			}
		}
		moved[m.From] = nil
	}
	for _, m := range moves {
		merged := tagset.Set{}
		if _, vacated := moved[m.To]; !vacated {
			merged = records[m.To].Clone()
		}
		merged.Merge(records[m.From])
		moved[m.To], movers[m.Member.ID.Key()] = merged, m.Member
	}
	s.moved, s.movers = moved, movers
	s.inventory.apply(movers)
	return nil
}

// Moving reports whether moves wait for a Save.
func (s *Store) Moving() bool { return len(s.moved) > 0 }

// moveRecords sets those of the moved records that pass a test.
func (t *transaction) moveRecords(test func(tagset.Set) bool) {
	for _, key := range slices.Sorted(maps.Keys(t.store.moved)) {
		if record := t.store.moved[key]; t.err == nil && test(record) {
			var old tagset.Set
			old, t.err = read(t.store.scope, key, decodeRecord)
			t.record(key, old, record)
		}
	}
}
