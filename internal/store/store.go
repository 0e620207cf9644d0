// Package store keeps the state of resources in a scope's annotations.
//
// Each resource has a record and, while there is something to remember, a journal, so passes over different resources
// share neither. They may share an inventory. Whatever a release has written must open in every later one:
// docs/formats.md describes the keys and formats, and golden files hold them.
package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/pkg/errors"

	"github.com/aztags/aztags/internal/armid"
	"github.com/aztags/aztags/internal/errs"
	"github.com/aztags/aztags/internal/state"
	"github.com/aztags/aztags/internal/tagset"
)

// Scope holds annotations.
type Scope interface {
	AnnotationJSON(key string) (map[string]any, error)
	UpdateAnnotationJSON(key string, content map[string]any) error
}

type flusher interface{ Flush(context.Context) error }

// Store is one pass's view of a scope. It is not safe for concurrent use.
type Store struct {
	scope        Scope
	manager      string
	inventoryKey string // empty: there is no inventory

	shared    map[string]state.Entries // a version 1 journal, until it is migrated
	inventory Inventory                // as the pass found it, with the pass's own changes
	moved     map[string]tagset.Set    // records on their way to another annotation, by key
	movers    Inventory                // the resources that those belong to
}

// Open reads what all resources share. An empty owner has no inventory.
func Open(scope Scope, manager, owner string) (s *Store, err *errs.Error) {
	s = &Store{scope: scope, manager: manager}
	if s.shared, err = read(scope, SharedJournalKey(manager), decodeSharedJournal); err == nil && owner != "" {
		s.inventoryKey = InventoryKey(manager, owner)
		s.inventory, err = read(scope, s.inventoryKey, decodeInventory)
	}
	return s, err
}

// Inventory returns the inventory, which the caller must not change. It is nil if there is no owner.
func (s *Store) Inventory() Inventory { return s.inventory }

// Record reads the record under a key.
func (s *Store) Record(key string) (tagset.Set, *errs.Error) {
	if record, moved := s.moved[key]; moved {
		return record, nil
	}
	return read(s.scope, key, decodeRecord)
}

// Journal reads a resource's journal.
func (s *Store) Journal(id armid.ID) (state.Journal, *errs.Error) {
	journal, err := read(s.scope, JournalKey(s.manager, id), decodeJournal)
	return unite(journal, s.shared[id.Key()]), err
}

// Touch sets a record that has not changed. As in CAPZ, a scope sees its record set by every pass that succeeds.
func (s *Store) Touch(key string, record tagset.Set) *errs.Error {
	if _, moved := s.moved[key]; moved || len(record) == 0 {
		return nil
	}
	return s.setRecord(key, record)
}

type content interface {
	tagset.Set | state.Journal | Inventory | map[string]state.Entries
}

// read fails permanently on bad content. A scope's own I/O error is worth retrying.
func read[T content](scope Scope, key string, decode func(map[string]any) (T, error)) (value T, failure *errs.Error) {
	annotation, err := scope.AnnotationJSON(key)
	damaged := err == nil
	if err == nil {
		if value, err = decode(annotation); err == nil {
			return value, nil
		}
	}
	var syntax *json.SyntaxError
	var mismatch *json.UnmarshalTypeError
	if failure = errs.Wrap(err); damaged || failure.Permanent || errors.As(err, &syntax) || errors.As(err, &mismatch) {
		failure = errs.Invalid(err).Advise("it is left as it is; removing it forgets which tags are ours")
	}
	return value, failure.Within(fmt.Sprintf("cannot read the annotation %q", key))
}

func (s *Store) setRecord(key string, record tagset.Set) *errs.Error {
	return s.set(key, EncodeRecord(record), nil)
}

func (s *Store) setJournal(key string, journal state.Journal) *errs.Error {
	annotation, err := encodeJournal(journal)
	return s.set(key, annotation, err)
}

// set stores an annotation, unless encoding it has failed.
func (s *Store) set(key string, annotation map[string]any, err error) *errs.Error {
	if err == nil {
		err = s.scope.UpdateAnnotationJSON(key, annotation)
	}
	if err != nil {
		return errs.Wrap(err).Within(fmt.Sprintf("cannot set the annotation %q", key))
	}
	return nil
}
