package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aztags/aztags/fake"
	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/tags"
)

// workload is work that aztags and the baseline each do on a new Azure.
type workload struct {
	resources, stride int
	quota             bool
	driftEvery        int  // an outsider has changed a tag on every so many resources
	newValue          bool // every resource wants one new value
}

func (w workload) azure() *fake.ARM {
	opts := []fake.Option{fake.WithLatency(20*time.Millisecond, 200*time.Millisecond)}
	if w.quota {
		opts = append(opts, fake.WithQuota())
	}
	az := azureWith(w.resources, opts...)
	for i := 0; w.driftEvery > 0 && i < w.resources; i += w.driftEvery {
		az.SetTag(idOf(i), "tag-name-0", "drifted")
	}
	return az
}

func (w workload) specs() []tags.TagsSpec {
	specs := specsOf(w.resources, max(w.stride, 1))
	for _, spec := range specs {
		if w.newValue {
			spec.Tags["tag-name-0"] = "new"
		}
	}
	return specs
}

// store has the records of the passes before the work.
func (w workload) store() *scope.Store {
	return record(scope.InMemory(), w.resources, specsOf(w.resources, max(w.stride, 1)))
}

func (w workload) oneByOne() cost {
	specs := w.specs()
	return measure(w.azure(), specs, func(endpoint fake.Endpoint) { oneByOne(endpoint, specs) })
}

func (w workload) onePass() cost {
	specs, store := w.specs(), w.store()
	return measure(w.azure(), specs, func(endpoint fake.Endpoint) { check(reconcile(newClient(endpoint), store, specs)) })
}

func (w workload) run() (baseline, ours cost, times float64) {
	baseline, ours = w.oneByOne(), w.onePass()
	return baseline, ours, baseline.took.Seconds() / ours.took.Seconds()
}

var (
	nothingToDo    = workload{resources: 1000}
	allChanged     = workload{resources: 1000, newValue: true}
	steadyBaseline = sync.OnceValue(nothingToDo.oneByOne)
)

func steady() row {
	baseline, ours := steadyBaseline(), nothingToDo.onePass()
	times := baseline.took.Seconds() / ours.took.Seconds()
	return row{"1,000 resources, nothing to do", baseline.String(), fmt.Sprintf("%s, %.0f times as fast", ours, times),
		"at most 3 requests; 50 times as fast", ours.requests <= 3 && times >= 50}
}

func drifted() row {
	baseline, ours, _ := workload{resources: 1000, driftEvery: 100}.run()
	return row{"1,000, of which 1% drifted", baseline.String(), ours.String(), "at most 25 requests", ours.requests <= 25}
}

func changed() row {
	baseline, ours, times := allChanged.run()
	return row{"1,000, all changed, no quota", baseline.String(), fmt.Sprintf("%s, %.1f times as fast", ours, times),
		"at most 2,002 requests; 14 times as fast", ours.requests <= 2002 && times >= 14}
}

// someHung times a pass until every resource that answers is done, and then ends it.
func someHung() row {
	clean, az, specs, store := allChanged.onePass(), allChanged.azure(), allChanged.specs(), allChanged.store()
	var healthy []tags.TagsSpec
	for i, spec := range specs {
		if i%100 == 0 {
			az.Inject(fake.Fault{Scope: spec.Scope, Hang: true})
		} else {
			healthy = append(healthy, spec)
		}
	}
	ours := measure(az, healthy, func(endpoint fake.Endpoint) {
		ctx, stop := context.WithTimeout(context.Background(), time.Minute)
		defer stop()
		mustFail(serviceOf(newClient(endpoint), scopeOf(store, specs), tags.WithProgress(func(done, _ int) {
			if done >= len(healthy) {
				stop()
			}
		})).Reconcile(ctx))
	})
	times := ours.took.Seconds() / clean.took.Seconds()
	return row{"1,000, all changed, of which 1% hang, no quota", fmt.Sprintf("with no fault: %.2f s", clean.took.Seconds()),
		fmt.Sprintf("the others done in %.2f s, %.2f times", ours.took.Seconds(), times), "at most 1.3 times", times <= 1.3}
}

func cached() row {
	baseline, specs, store := steadyBaseline(), nothingToDo.specs(), nothingToDo.store()
	ours := measure(nothingToDo.azure(), specs, func(endpoint fake.Endpoint) {
		client := newClient(endpoint, tags.WithListingCache(time.Minute))
		for i := range specs {
			check(reconcile(client, store, specs[i:i+1]))
		}
	})
	return row{"1,000 passes of one resource, with the cache", baseline.String(), ours.String(), "at most 50 requests", ours.requests <= 50}
}

func underQuota() row {
	// Both spend their time waiting, so they can run side by side.
	w := workload{resources: 1000, newValue: true, quota: true}
	var baseline cost
	var wg sync.WaitGroup
	wg.Go(func() { baseline = w.oneByOne() })
	ours := w.onePass()
	wg.Wait()
	measured := ours.String()
	if ours.throttled == 0 {
		measured += ", none throttled"
	}
	return row{"1,000, all changed, under Azure's buckets", baseline.String(), measured,
		"at most 96 s; under 1% throttled; none fails", ours.took <= 96*time.Second && ours.throttled*100 < ours.requests}
}

func amongStrangers() row {
	baseline, ours, _ := workload{resources: 100_000, stride: 3333}.run()
	return row{"30 of ours among 100,000 in one group", baseline.String(), ours.String(), "at most 35 requests", ours.requests <= 35}
}
