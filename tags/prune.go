package tags

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aztags/aztags/internal/store"
)

// resolveInventory adds a job for each resource in the inventory that no spec names. It also keeps each record with its
// resource, when a spec names another annotation, or takes the annotation of a resource that has left.
func (p *pass) resolveInventory(byID, byAnnotation map[string]*job) {
	inventory, prune := p.store.Inventory(), p.prunes()
	var moves []store.Move
	var affected, pruned []*job
	for _, key := range slices.Sorted(maps.Keys(inventory)) {
		member, j := inventory[key], byID[key]
		if member.Annotation == "" && j != nil && j.derived {
			continue
		}
		derivedKey := store.RecordKey(p.config.manager, member.ID)
		from := cmp.Or(member.Annotation, derivedKey)
		taker := byAnnotation[from]
		if j == nil || j.failed() {
			named := j != nil
			j = &job{
				id: member.ID, cluster: member.Cluster, release: true, derived: member.Annotation == "",
				spec: TagsSpec{Annotation: from, AlwaysManaged: member.AlwaysManaged}, result: &Result{Scope: member.ID.String()},
			}
			if taker != nil && !taker.failed() {
				j.spec.Annotation, j.derived = derivedKey, true
			}
			if prune && !named {
				pruned = append(pruned, j)
			}
		}
		if from != j.spec.Annotation {
			moves, affected = append(moves, store.Move{From: from, To: j.spec.Annotation, Member: j.asMember()}), append(affected, j)
			if taker != nil {
				affected = append(affected, taker)
			}
		}
	}
	p.report.Pruned = slices.Grow(p.report.Pruned, len(pruned))[:len(pruned)]
	for i, j := range pruned {
		p.report.Pruned[i], j.result = *j.result, &p.report.Pruned[i]
	}
	p.jobs = append(p.jobs, pruned...)
	if failure := p.store.Move(moves); failure != nil {
		p.failAll(failure, affected...)
	}
}

// prunes reports whether the specs can be trusted to name all that is wanted. An empty list may be a fault of the
// caller's, and an ID that does not parse may be a slip for one in the inventory.
func (p *pass) prunes() bool {
	sweeps := (p.mode == planning || p.mode == applying) && p.only == nil
	return p.mode == releasing || sweeps && len(p.jobs) > 0 && !slices.ContainsFunc(p.jobs, func(j *job) bool { return !j.hasID() })
}

func (j *job) asMember() store.Member {
	member := store.Member{ID: j.id, AlwaysManaged: j.spec.AlwaysManaged}
	if !member.AlwaysManaged {
		member.Cluster = j.cluster
	}
	if !j.derived {
		member.Annotation = j.spec.Annotation
	}
	return member
}

// memberChange returns a job's line in the inventory, or none if it is not to be listed, and whether that is a change.
func (p *pass) memberChange(j *job, listed bool) (store.Member, bool) {
	old, wasListed := p.store.Inventory()[j.id.Key()]
	if !listed || p.config.pruneOwner == "" {
		return store.Member{}, wasListed
	}
	member := j.asMember()
	if wasListed {
		member.ID = old.ID // another spelling is no change
	}
	return member, member != old
}
