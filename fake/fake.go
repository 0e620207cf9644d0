// Package fake is a stateful Azure Resource Manager for tests of code that handles tags.
//
// An [ARM] holds one state, and there are two ways to reach it. Its Go methods make it a tags.Client and tags.Lister.
// Over HTTP it serves the real SDK and clients in other languages, on loopback ([ARM.Serve]) or in process ([ARM.Do]),
// and there it also creates, reads, updates and deletes whole resources. Both ways keep Azure's rules, and a Go client
// gets Azure's errors as *azcore.ResponseError.
//
// A test seeds resources with [ARM.Put], edits tags as an outsider with [ARM.SetTag], and looks at [ARM.Tags] and
// [ARM.Calls]. [ARM.Inject], [ARM.Lock] and [ARM.AddPolicy] make the fake misbehave as Azure does.
//
// The fake follows Azure's documentation and public recordings. It has not been compared with a live subscription.
package fake

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// ARM is a fake Azure Resource Manager. It is safe for concurrent use.
type ARM struct {
	clock                clock.PassiveClock
	latency, pageLatency time.Duration
	quirks               Quirks
	listing              Listing

	mu          sync.Mutex
	resources   map[string]*resource          // by key
	collections map[string][]*resource        // by key, in order of creation
	ancestors   map[string]bool               // the keys that have had a resource inside them
	faults      map[faultKey][]*injectedFault // oldest first
	guards      map[string][]*guard           // by key
	sequence    int                           // of the newest fault or guard
	buckets     map[string]*bucket            // nil: no quota
	calls       []Call
	operations  []*operation // by the number in their URL
	deleting    []*resource  // those with a delayed DELETE
}

// New returns an ARM with no resources.
func New(opts ...Option) *ARM {
	a := &ARM{
		clock: clock.RealClock{}, resources: map[string]*resource{}, collections: map[string][]*resource{},
		ancestors: map[string]bool{}, faults: map[faultKey][]*injectedFault{}, guards: map[string][]*guard{},
	}
	for _, opt := range opts {
		opt(a)
	}
	return a
}

// lock takes a.mu, and lands the delayed deletions that are due. Other writes can wait until their own resource is
// looked at, but a deletion also changes the resources inside it.
func (a *ARM) lock() {
	a.mu.Lock()
	a.deleting = slices.DeleteFunc(a.deleting, func(r *resource) bool {
		a.land(r, false)
		return len(r.pending) == 0
	})
}

// Op is a kind of request.
type Op string

// The requests of the Tags API, and listings.
const (
	OpGet     Op = "Get"
	OpMerge   Op = "Merge"
	OpDelete  Op = "Delete"  // PATCH Delete
	OpReplace Op = "Replace" // PUT, or PATCH Replace
	OpClear   Op = "Clear"   // DELETE
	OpList    Op = "List"    // one page
)

// The requests that are served over HTTP alone.
const (
	OpGetResource    Op = "GetResource" // GET or HEAD of a resource or group
	OpPutResource    Op = "PutResource"
	OpPatchResource  Op = "PatchResource"
	OpDeleteResource Op = "DeleteResource"
	OpPoll           Op = "Poll" // GET of the URL that a delayed write named; its scope is that write's
)

func (op Op) reads() bool { return op == OpGet || op == OpList || op == OpGetResource || op == OpPoll }

// setsBody reports whether a request carries a resource's body.
func (op Op) setsBody() bool { return op == OpPutResource || op == OpPatchResource }

// Call is one request, by a Go method or over HTTP.
type Call struct {
	Op Op
	// Scope is the resource, or for a listing its group or subscription.
	Scope string
	// Tags are those that a write sent.
	Tags map[string]string
	// Status is the reply's, or 0 for a request that hangs.
	Status int
}

// Calls returns the requests so far, in order.
func (a *ARM) Calls() []Call {
	a.lock()
	defer a.mu.Unlock()
	calls := slices.Clone(a.calls)
	for i := range calls {
		calls[i].Tags = maps.Clone(calls[i].Tags)
	}
	return calls
}

// ResetCalls forgets the requests so far.
func (a *ARM) ResetCalls() {
	a.lock()
	defer a.mu.Unlock()
	a.calls = nil
}

// Put creates a resource, with its group and subscription, or replaces its tags. Like the other methods that act as an
// outsider, it is no call, and no rule, lock or policy applies.
func (a *ARM) Put(id string, tags map[string]string) {
	a.lock()
	defer a.mu.Unlock()
	next := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		setTag(next, name, tags[name], KeepOldSpelling)
	}
	a.seed(cleanID(id), next)
}

// Tags returns a copy of a resource's tags, or nil if it does not exist. It is never stale.
func (a *ARM) Tags(id string) map[string]string {
	a.lock()
	defer a.mu.Unlock()
	if r := a.lookup(cleanID(id)); r != nil {
		return maps.Clone(r.tags)
	}
	return nil
}

// SetTag sets one tag, as an outsider. It panics if the resource does not exist.
func (a *ARM) SetTag(id, name, value string) {
	a.editOne(id, func(tags map[string]string) { setTag(tags, name, value, a.quirks.Spelling) })
}

// DeleteTag removes one tag, as an outsider. It panics if the resource does not exist.
func (a *ARM) DeleteTag(id, name string) {
	a.editOne(id, func(tags map[string]string) { delete(tags, spellingIn(tags, name)) })
}

func (a *ARM) editOne(id string, change func(map[string]string)) {
	a.lock()
	defer a.mu.Unlock()
	r := a.mustLookup(id)
	next := maps.Clone(r.tags)
	change(next)
	a.edit(r, next)
}

// SetLocation sets a resource's location, which is "westus" at first. It panics if the resource does not exist.
func (a *ARM) SetLocation(id, location string) {
	a.lock()
	defer a.mu.Unlock()
	a.mustLookup(id).body.location = location
}

// SetManagedBy sets the ID of what manages a resource or group, such as a disk's virtual machine; "" clears it. It
// panics if the resource does not exist.
func (a *ARM) SetManagedBy(id, managedBy string) {
	a.lock()
	defer a.mu.Unlock()
	a.mustLookup(id).body.managedBy = managedBy
}

func (a *ARM) mustLookup(id string) *resource {
	r := a.lookup(cleanID(id))
	if r == nil {
		panic("fake: there is no resource " + id + ": create it with Put")
	}
	return r
}

// Remove deletes a resource, and all that is inside it.
func (a *ARM) Remove(id string) {
	a.lock()
	defer a.mu.Unlock()
	key := keyOf(cleanID(id))
	if r := a.resources[key]; r != nil {
		a.remove(r)
	}
	a.removeInside(key)
}
