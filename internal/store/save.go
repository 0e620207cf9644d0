package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/aztags/aztags/internal/armid"
	"github.com/aztags/aztags/internal/errs"
	"github.com/aztags/aztags/internal/state"
	"github.com/aztags/aztags/internal/tagset"
)

// Change takes one resource from the state that is stored to another.
type Change struct {
	ID        armid.ID
	RecordKey string
	Old, New  state.State
	// Overwrite sets both annotations whatever Old says, for state that could not be read.
	Overwrite bool
}

// Save makes the changes, to resources and to the inventory, and flushes the scope. If that fails, it takes them back,
// so that the scope never claims what is not durable.
//
// A scope may store each update by itself, so the order is safe at any crash: the inventory names a resource for as
// long as anything is stored of it, and a tag of ours is in its record or its journal at each moment.
func (s *Store) Save(ctx context.Context, changes []Change, members Inventory) *errs.Error {
	if err := s.migrate(); err != nil {
		return err
	}
	joining, leaving := Inventory{}, Inventory{}
	maps.Copy(joining, s.movers)
	for key, member := range members {
		if member == (Member{}) {
			leaving[key] = member
		} else {
			joining[key] = member
		}
	}
	t := &transaction{store: s}
	t.moveRecords(func(record tagset.Set) bool { return len(record) > 0 })
	t.inventory(joining)
	t.moveRecords(func(record tagset.Set) bool { return len(record) == 0 })
	for _, c := range changes {
		t.resource(c)
	}
	t.inventory(leaving)
	if f, ok := s.scope.(flusher); ok && t.err == nil {
		if err := f.Flush(ctx); err != nil {
			t.err = errs.Wrap(err).Within("cannot save the annotations")
		}
	}
	if t.err != nil {
		t.takeBack()
		return t.err
	}
	s.moved, s.movers = nil, nil
	s.inventory.apply(members)
	return nil
}

// transaction is updates that can be taken back. After the first error it makes no more.
type transaction struct {
	store *Store
	undo  []func() *errs.Error
	err   *errs.Error
}

// takeBack stops at an error, which leaves the scope as a crash at that step would.
func (t *transaction) takeBack() {
	for _, undo := range slices.Backward(t.undo) {
		if undo() != nil {
			return
		}
	}
}

func (t *transaction) record(key string, from, to tagset.Set) {
	if t.err != nil {
		return
	}
	if t.err = t.store.setRecord(key, to); t.err == nil {
		t.undo = append(t.undo, func() *errs.Error { return t.store.setRecord(key, from) })
	}
}

func (t *transaction) journal(id armid.ID, from, to state.Journal) {
	if t.err != nil {
		return
	}
	key := JournalKey(t.store.manager, id)
	if t.err = t.store.setJournal(key, to); t.err == nil {
		t.undo = append(t.undo, func() *errs.Error { return t.store.setJournal(key, from) })
	}
}

func (t *transaction) resource(c Change) {
	journal := c.Old.Journal
	if c.Overwrite || !maps.Equal(c.Old.Record, c.New.Record) {
		// A record must not call a tag ours before the value to give back is stored.
		if early := withSavedValues(journal, c.New.Journal); !early.Equal(journal) {
			t.journal(c.ID, journal, early)
			journal = early
		}
		t.record(c.RecordKey, c.Old.Record, c.New.Record)
	}
	if c.Overwrite || !journal.Equal(c.New.Journal) {
		t.journal(c.ID, journal, c.New.Journal)
	}
}

func withSavedValues(journal, from state.Journal) state.Journal {
	journal = journal.Clone()
	for name, source := range from.Tags {
		if entry := journal.Tags[name]; source.Saved != nil {
			entry.Saved = source.Saved
			journal.Tags[name] = entry
		}
	}
	return journal
}

func (t *transaction) inventory(changes Inventory) {
	if t.err != nil || len(changes) == 0 {
		return
	}
	var undo Inventory
	if undo, t.err = t.store.changeInventory(changes); t.err == nil {
		t.undo = append(t.undo, func() *errs.Error {
			_, err := t.store.changeInventory(undo)
			return err
		})
	}
}

// changeInventory reads the annotation afresh, because concurrent passes share it.
func (s *Store) changeInventory(changes Inventory) (undo Inventory, failure *errs.Error) {
	defer lock(s.inventoryKey)()
	inventory, failure := read(s.scope, s.inventoryKey, decodeInventory)
	if failure != nil {
		return nil, failure
	}
	undo = inventory.apply(changes)
	annotation, err := encodeInventory(inventory)
	return undo, s.set(s.inventoryKey, annotation, err)
}

// Growth returns by about how many bytes a change makes the annotations grow, with its line in the inventory.
func (s *Store) Growth(c Change) int {
	size := func(st state.State) int {
		n := 0
		journal, _ := encodeJournal(st.Journal) // what can't be encoded fails in Save
		for key, annotation := range map[string]map[string]any{c.RecordKey: EncodeRecord(st.Record), JournalKey(s.manager, c.ID): journal} {
			if text, err := json.Marshal(annotation); err == nil && len(annotation) > 0 {
				n += len(key) + len(text)
			}
		}
		return n
	}
	growth := size(c.New) - size(c.Old)
	if _, listed := s.inventory[c.ID.Key()]; s.inventory != nil && !listed && !c.New.Empty() {
		growth += len(c.ID.String()) + len(`"":{"alwaysManaged":true},`)
	}
	return growth
}
