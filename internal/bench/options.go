package main

import (
	"strings"
	"time"

	"github.com/aztags/aztags/fake"
	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/tags"
)

// steadyWithLocks measures the second pass over resources of which some need a write, and are locked.
func steadyWithLocks() row {
	secondPass := func(opts ...tags.Option) cost {
		az, specs, store := nothingToDo.azure(), nothingToDo.specs(), nothingToDo.store()
		const locked = 120
		for _, spec := range specs[:locked] {
			spec.Tags["tag-name-0"] = "new"
			az.Lock(spec.Scope)
		}
		mustFail(reconcile(az, store, specs, opts...))
		az.ResetCalls()
		return measure(az, specs[locked:], func(endpoint fake.Endpoint) { mustFail(reconcile(newClient(endpoint), store, specs, opts...)) })
	}
	without, with := secondPass(), secondPass(tags.WithRetryPermanentAfter(time.Hour))
	return row{"1,000, steady, of which 12% are locked, with `WithRetryPermanentAfter`", "without it: " + without.String(), with.String(),
		"at most 3 requests", with.requests <= 3}
}

func steadyWithAllOptions() row {
	opts := []tags.Option{
		tags.WithDefaults(tags.Tags{"default": "1"}), tags.WithEnforced(tags.Tags{"enforced": "1"}), tags.WithIgnore("ignored*"),
		tags.WithInherit("team"), tags.WithInheritNearest("cost-center"), tags.WithYield(), tags.WithPrune("bench"),
		tags.WithMaxDeletes(nothingToDo.resources), tags.WithRestore(), tags.WithRetryPermanentAfter(time.Hour),
		tags.WithEdit(func(_ string, t tags.Tags) { t.Rename("dept", "department") }),
		tags.WithBoundary(func(_ string, live tags.Tags) bool { return live.HasOwned(cluster) }),
	}
	az, specs, store := nothingToDo.azure(), nothingToDo.specs(), scope.InMemory()
	subscription, _, _ := strings.Cut(group, "/resourceGroups")
	az.SetTag(subscription, "cost-center", "7")
	az.SetTag(group, "team", "web")
	for _, spec := range specs {
		az.SetTag(spec.Scope, "dept", "sales")
	}
	check(reconcile(az, store, specs, opts...))
	az.ResetCalls()
	const parents = 2
	plain := nothingToDo.onePass()
	ours := measure(az, specs, func(endpoint fake.Endpoint) { check(reconcile(newClient(endpoint), store, specs, opts...)) })
	return row{"1,000, nothing to do, with every option", "with none: " + plain.String(), ours.String(),
		"a read more for each of the 2 parents", ours.requests <= plain.requests+parents}
}
