package fake

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"net/http"
	"slices"
)

// guard is a lock or a policy.
type guard struct {
	sequence int
	locked   *Error // a lock's answer
	policy   func(tags map[string]string) error
}

// Lock puts a read-only lock on a resource, group or subscription, and returns a function that lifts it. It refuses
// every write to that and to all inside it, and the DELETE of whatever contains it.
func (a *ARM) Lock(id string) (unlock func()) {
	return a.addGuard(id, &guard{locked: &Error{Status: http.StatusConflict, Code: "ScopeLocked", Message: "The scope '" + id + "' is locked."}})
}

// AddPolicy assigns a policy to a resource, group or subscription, and returns a function that removes it. The policy
// gets the tags that each write would leave. It may change them, or deny the write by returning an error. It must not
// call the ARM.
func (a *ARM) AddPolicy(id string, policy func(tags map[string]string) error) (remove func()) {
	return a.addGuard(id, &guard{policy: policy})
}

func (g *guard) check(tags map[string]string) *Error {
	if g.locked != nil {
		return g.locked
	}
	err := g.policy(tags)
	if own := (*Error)(nil); err == nil || errors.As(err, &own) {
		return own
	}
	return &Error{Status: http.StatusForbidden, Code: "RequestDisallowedByPolicy", Message: "A policy disallows the request: " + err.Error()}
}

func (a *ARM) addGuard(id string, g *guard) (remove func()) {
	key := keyOf(cleanID(id))
	a.lock()
	defer a.mu.Unlock()
	a.sequence++
	g.sequence = a.sequence
	a.guards[key] = append(a.guards[key], g)
	return func() {
		a.lock()
		defer a.mu.Unlock()
		removeFrom(a.guards, key, g)
	}
}

// guardsOver returns the guards of a resource and of all that contains it, oldest first.
func (a *ARM) guardsOver(id string) []*guard {
	key := keyOf(id)
	guards := slices.Clone(a.guards[key])
	for outer := range ancestorsOf(key) {
		guards = append(guards, a.guards[outer]...)
	}
	slices.SortFunc(guards, func(x, y *guard) int { return cmp.Compare(x.sequence, y.sequence) })
	return guards
}

// lockOver returns the answer of the oldest lock on a resource or on what contains it, or nil.
func (a *ARM) lockOver(id string) *Error {
	for _, g := range a.guardsOver(id) {
		if g.locked != nil {
			return g.locked
		}
	}
	return nil
}

// lockInside returns the answer of the oldest lock on a resource that exists inside another, or nil.
func (a *ARM) lockInside(id string) *Error {
	outer := keyOf(id)
	if !a.ancestors[outer] {
		return nil
	}
	oldest := &guard{sequence: math.MaxInt}
	for key, guards := range a.guards {
		for _, g := range guards {
			if g.locked != nil && g.sequence < oldest.sequence && key != outer && within(key, outer) && a.lookup(key) != nil {
				oldest = g
			}
		}
	}
	return oldest.locked
}

// runGuards lets the locks and policies over a resource refuse the tags that a write would leave, or change them.
func (a *ARM) runGuards(r *resource, tags map[string]string) *Error {
	guards := a.guardsOver(r.id)
	if len(guards) == 0 {
		return nil
	}
	before := slices.Collect(maps.Keys(tags))
	for _, g := range guards {
		if err := g.check(tags); err != nil {
			return err
		}
	}
	// A policy that sets a name in another spelling has set the same tag.
	for name, value := range maps.Clone(tags) {
		if !slices.Contains(before, name) {
			delete(tags, name)
			setTag(tags, name, value, KeepOldSpelling)
		}
	}
	return nil
}
