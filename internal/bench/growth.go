package main

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"k8s.io/utils/clock"
	testclock "k8s.io/utils/clock/testing"

	"github.com/aztags/aztags/fake"
	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/tags"
)

const mebibyte = 1 << 20

// fleet is resources that are owned and have no other tag yet, on a fake in this process.
type fleet struct {
	az    *fake.ARM
	clock *testclock.FakeClock
	store *scope.Store
	specs []tags.TagsSpec
}

func newFleet(resources, subscriptions int, opts ...fake.Option) fleet {
	f := fleet{clock: testclock.NewFakeClock(time.Now()), store: scope.InMemory(), specs: specsOf(resources, 1)}
	f.az = fake.New(append([]fake.Option{fake.WithClock(f.clock)}, opts...)...)
	for i := range f.specs {
		f.specs[i].Scope = idIn(i%subscriptions, i)
		f.az.Put(f.specs[i].Scope, tags.Owned(cluster))
	}
	return f
}

func (f fleet) pruning(specs []tags.TagsSpec) *tags.Service {
	return serviceOf(f.az, scopeOf(f.store, specs), tags.WithClock(f.clock), tags.WithPrune("bench"))
}

// allocatedBy returns the MiB that work allocates, the fake's share included.
func (f fleet) allocatedBy(work func(fleet)) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work(f)
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc-before.TotalAlloc) / mebibyte
}

func growth(name string, work func(fleet)) row {
	small, large := newFleet(1000, 1).allocatedBy(work), newFleet(10_000, 1).allocatedBy(work)
	return row{"10,000: " + name, fmt.Sprintf("1,000: %.0f MiB allocated", small), fmt.Sprintf("%.0f MiB, %.1f times", large, large/small),
		"at most 12 times", large <= 12*small}
}

func manySubscriptions() row {
	one, many := newFleet(6000, 1).allocatedBy(rolloutAndRelease), newFleet(6000, 60).allocatedBy(rolloutAndRelease)
	return row{"6,000 in 60 subscriptions: a first rollout and its `Release`", fmt.Sprintf("in one: %.0f MiB allocated", one),
		fmt.Sprintf("%.0f MiB, %.2f times", many, many/one), "at most 1.3 times", many <= 1.3*one}
}

func rolloutAndRelease(f fleet) {
	check(f.pruning(f.specs).Reconcile(context.Background()))
	mustBeLive(f.az, f.specs)
	must(f.pruning(nil).Release(context.Background()))
	for _, spec := range f.specs {
		if left := f.az.Tags(spec.Scope); len(left) != 1 {
			log.Panicf("%s is left with %v", spec.Scope, left)
		}
	}
}

func lockAll(az *fake.ARM) (heal func()) { return az.Lock(group) }

func denyAll(az *fake.ARM) (heal func()) {
	return az.Fail("", fake.OpMerge, &fake.Error{Status: http.StatusForbidden, Code: "AuthorizationFailed"})
}

func delayAll(az *fake.ARM) (heal func()) { return az.Inject(fake.Fault{LandAfter: time.Minute}) }

func failAll(az *fake.ARM) (heal func()) {
	return az.Fail("", fake.OpMerge, &fake.Error{Status: http.StatusServiceUnavailable, Code: "ServiceUnavailable"})
}

// faultAndRecovery is two passes under a fault, and one after it.
func faultAndRecovery(fault func(*fake.ARM) (heal func())) func(fleet) {
	return func(f fleet) {
		heal := fault(f.az)
		mustFail(f.pruning(f.specs).Reconcile(context.Background()))
		mustFail(f.pruning(f.specs).Reconcile(context.Background()))
		heal()
		f.clock.Step(time.Minute)
		check(f.pruning(f.specs).Reconcile(context.Background()))
		mustBeLive(f.az, f.specs)
	}
}

func onePassEachUnderLock(f fleet) {
	lockAll(f.az)
	for i := range f.specs {
		mustFail(reconcile(f.az, f.store, f.specs[i:i+1]))
	}
}

// watchedFile adds up the size of each state file that a flush leaves.
type watchedFile struct {
	*scope.Scope
	path    string
	last    fs.FileInfo
	written int64
	flushes int
}

func (w *watchedFile) Flush(ctx context.Context) error {
	if err := w.Scope.Flush(ctx); err != nil {
		return err
	}
	now, err := os.Stat(w.path)
	if err == nil && !os.SameFile(now, w.last) {
		w.last, w.written, w.flushes = now, w.written+now.Size(), w.flushes+1
	}
	return err
}

func (w *watchedFile) String() string {
	return fmt.Sprintf("%.1f MiB written in %d flushes", float64(w.written)/mebibyte, w.flushes)
}

func fileGrowth() row {
	dir := must(os.MkdirTemp("", "aztags-bench"))
	defer func() { check(os.RemoveAll(dir)) }()
	rollout := func(n int) *watchedFile {
		// With no latency, all would be waiting at each flush, which is the easy case.
		f := newFleet(n, 1, fake.WithClock(clock.RealClock{}), fake.WithLatency(2*time.Millisecond, 0))
		path := filepath.Join(dir, fmt.Sprint(n, ".json"))
		store := must(scope.OpenFile(path))
		file := &watchedFile{Scope: scopeOf(store, f.specs), path: path}
		check(serviceOf(f.az, file, tags.WithPrune("bench")).Reconcile(context.Background()))
		check(store.Close())
		mustBeLive(f.az, f.specs)
		return file
	}
	small, large := rollout(1000), rollout(10_000)
	times := float64(large.written) / float64(small.written)
	return row{"10,000: a first rollout on the file store", "1,000: " + small.String(), fmt.Sprintf("%s, %.1f times", large, times),
		"at most 20 times", times <= 20}
}
