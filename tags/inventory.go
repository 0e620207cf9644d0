package tags

import "github.com/aztags/aztags/internal/store"

// The inventory is one annotation, so a pass writes it at most twice, however many resources it has. The first flush
// that must add a resource adds all that may follow, and the last flush removes those of which nothing is stored.

// members returns the changes to the inventory that a flush needs.
func (p *pass) members(updates []update, last bool) store.Inventory {
	members := store.Inventory{}
	if p.config.pruneOwner == "" {
		return members
	}
	set := func(j *job, listed bool) {
		delete(members, j.id.Key())
		if member, changed := p.memberChange(j, listed); changed {
			members[j.id.Key()] = member
		}
	}
	if last {
		for _, j := range p.jobs {
			if _, ahead := p.unsaved.joined[j.id.Key()]; j.holds == holdsNothing || j.holds == notLoaded && ahead {
				set(j, false)
			}
		}
	}
	for _, u := range updates {
		if listed := !u.change.New.Empty(); listed || last {
			set(u.job, listed)
		}
	}
	return members
}

// joinAhead adds to members, if the flush changes the inventory anyway, the jobs whose turn is still to come. It returns
// those that it added and that were not listed, which are none if the store is short of room.
func (p *pass) joinAhead(members store.Inventory, last bool) store.Inventory {
	if last || len(members) == 0 || p.unsaved.joined != nil || p.unsaved.tight {
		return nil
	}
	ahead := store.Inventory{}
	for _, j := range p.jobs {
		_, needed := members[j.id.Key()]
		if member, changed := p.memberChange(j, true); changed && !needed && j.stage != ended {
			if _, listed := p.store.Inventory()[j.id.Key()]; !listed {
				ahead[j.id.Key()] = member
			}
			members[j.id.Key()] = member
		}
	}
	return ahead
}
