package tags

import (
	"context"
	"maps"

	"github.com/aztags/aztags/internal/armid"
	"github.com/aztags/aztags/internal/listing"
	"github.com/aztags/aztags/internal/plan"
	"github.com/aztags/aztags/internal/tagset"
	"github.com/aztags/aztags/internal/workers"
)

// maxWaitingForListing bounds how many jobs are loaded only to wait for a listing.
const maxWaitingForListing = 1000

// listings is what a pass has listed of one subscription. A listing may be stale, so it only ever shows that there is
// nothing to do: every other resource is read directly.
type listings struct {
	asked   bool
	pending int
	found   map[string]listing.Snapshot // by resource key

	groups *parent // stands for the listing of the groups that resources inherit from; nil: not asked for
	tooFew bool    // those groups are not worth one
	cache  *listing.Cache
}

// endsOrWaitsByListing ends a job that its listing shows idle. One that is not listed yet, or at all, lets those that
// surely need a write go first. It reports false if it is the job's turn to be read.
func (p *pass) endsOrWaitsByListing(ctx context.Context, j *job) bool {
	q, w := j.queue, j.work
	if !j.direct && !q.listings.asked {
		q.listings.asked = true
		var ids []armid.ID
		for _, other := range q.jobs {
			// The count of deletes passes over many jobs, which the pass that follows must find listed.
			if !other.release && other.asParent == nil && (other.stage < started || p.mode == counting) {
				ids = append(ids, other.id)
			}
		}
		p.list(q, toList, ids, nil)
	}
	if listed, ok := q.listings.found[j.id.Key()]; ok && !j.direct {
		if p.mode != counting {
			delete(q.listings.found, j.id.Key())
		}
		// A listing omits the tags of some types, and an edit would find nothing to do in them.
		tags := listed.Tags()
		if idle := plan.New(p.inputOf(j, tags)); idle.Idle() && (len(tags) > 0 || len(p.config.edits) == 0) {
			w.plan = idle
			p.finish(ctx, j)
			return true
		}
		return false
	}
	if j.asParent != nil || p.mode == putting || w.deferred && (j.direct || q.listings.pending == 0) {
		return false
	}
	w.deferred = true
	q.steady.Push(j)
	return true
}

func (p *pass) list(q *subscription, why purpose, ids []armid.ID, awaited *parent) {
	l := q.listings
	if l.cache == nil {
		if l.cache = p.cache; l.cache == nil {
			l.cache = listing.NewForPass()
		}
	}
	l.pending++
	q.lookups.Push(&request{purpose: why, queue: q, parent: awaited, ids: ids, lister: p.lister, cache: l.cache, patience: workers.Forever})
}

func (p *pass) listed(r *request) {
	l := r.queue.listings
	if l.pending--; l.found == nil {
		l.found = r.listed.Found
	} else {
		maps.Copy(l.found, r.listed.Found)
	}
	for _, members := range r.listed.Groups {
		p.list(r.queue, toListGroup, members, nil)
	}
}

// listedParent returns the cached or listed tags of a parent that has no job, or a listing to wait for, or neither.
func (p *pass) listedParent(j *job, id armid.ID) (tagset.Set, *parent) {
	if p.cache != nil {
		if tags, ok := p.cache.Recent(id); ok {
			return tags.Tags(), nil
		}
	}
	l := j.queue.listings
	if l.groups == nil && !l.tooFew && id == id.Group() {
		p.listGroups(j)
	}
	if l.groups != nil && !l.groups.known {
		return nil, l.groups
	}
	if tags, ok := l.found[id.Key()]; ok {
		return tags.Tags(), nil
	}
	return nil, nil
}

// listGroups lists the parents, if there are many and this job has been tagged before, so that it may need nothing.
func (p *pass) listGroups(j *job) {
	if record, _ := p.store.Record(j.spec.Annotation); len(record) == 0 { // load reports a failure
		return
	}
	l := j.queue.listings
	seen := map[string]bool{"": true}
	var groups []armid.ID
	for _, other := range j.queue.jobs {
		if group := other.id.Group(); !seen[group.Key()] && group != other.id && p.parents[group.Key()] == nil {
			seen[group.Key()], groups = true, append(groups, group)
		}
	}
	if l.tooFew = len(groups) < listing.MinDemand; !l.tooFew {
		l.groups = &parent{}
		p.list(j.queue, toList, groups, l.groups)
	}
}
