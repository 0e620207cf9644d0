package tags_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources"
	testclock "k8s.io/utils/clock/testing"

	"github.com/aztags/aztags/converters"
	"github.com/aztags/aztags/fake"
	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/tags"
)

// Every value says who wrote it: a manager's start with its name, and an outsider's with X. The empty value is A's,
// a final ~ marks a rewrite, and "init" marks an initial value.

var (
	errCrashed  = errors.New("the process is dead")
	sharedNames = []string{"a", "b", "c", "d"}
)

const lateBy = 45 * time.Second

// world is one resource group, its outsiders, and two managers with their records on one object.
type world struct {
	rng   *rand.Rand
	az    *fake.ARM
	sdk   *tags.AzureClient // nil: the fake's Go door
	clock *testclock.FakeClock
	seen  *tally
	log   []string

	alone       bool // no other world shares the clock
	loseIntents bool

	group    string
	ids      []string // steps act on the first three
	managers [2]*manager
	saved    map[string]string
	faults   map[string]activeFault // by resource
	oracle
}

type activeFault struct {
	fake.Fault
	remove func()
}

type manager struct {
	name               string
	specs              map[string]tags.TagsSpec // by resource
	defaults, enforced map[string]string
	inherit, ignore    []string
	yield, prune       bool
	releasing          bool
}

func newWorld(rng *rand.Rand, n int, az *fake.ARM, sdk *tags.AzureClient, clock *testclock.FakeClock, seen *tally) *world {
	w := &world{rng: rng, az: az, sdk: sdk, clock: clock, seen: seen, group: fmt.Sprint(group, n),
		saved: map[string]string{}, faults: map[string]activeFault{}, oracle: newOracle()}
	for i := range pick(rng, []int{1, 1, 1, 1, 2, 2, 2, 3, 3, 11}) {
		// Profiles hold 15 tags.
		w.ids = append(w.ids, fmt.Sprintf("%s/providers/Microsoft.Cdn/profiles/r%d", w.group, i))
		az.Put(w.ids[i], kv(marker+"=owned hidden-link:/x=Xsecret"+numbered("fill", pick(rng, []int{1, 1, 10, 11}))))
	}
	for i, name := range []string{"A", "B"} {
		m := &manager{name: name, specs: map[string]tags.TagsSpec{}, yield: rng.IntN(4) == 0, prune: rng.IntN(2) == 0}
		for _, id := range w.ids {
			m.specs[id] = tags.TagsSpec{Scope: id, Tags: w.someTags(m, 2), AlwaysManaged: rng.IntN(4) == 0}
		}
		w.managers[i] = m
	}
	return w
}

func (w *world) logf(format string, args ...any) {
	w.log = append(w.log, fmt.Sprintf("%8s ", w.clock.Since(epoch))+strings.ReplaceAll(fmt.Sprintf(format, args...), w.group+"/providers/Microsoft.Cdn/profiles/", ""))
}

func (w *world) someName() string {
	if w.rng.IntN(5) == 0 {
		return strings.ToUpper(pick(w.rng, sharedNames))
	}
	return pick(w.rng, sharedNames)
}

func (w *world) someTags(m *manager, most int) map[string]string {
	out := tags.Tags{}
	for range w.rng.IntN(most + 1) {
		value := fmt.Sprint(m.name, w.rng.IntN(3))
		if value == "A0" {
			value = ""
		}
		out.Merge(tags.Tags{w.someName(): value})
	}
	return out
}

func (w *world) step() {
	id, m := pick(w.rng, w.ids[:min(3, len(w.ids))]), w.managers[w.rng.IntN(3)/2]
	switch n := w.rng.IntN(100); {
	case n < 18:
		w.changeSpec(m, id)
	case n < 22:
		w.changeOptions(m)
	case n < 33:
		w.editAsOutsider(id)
	case n < 48:
		w.changeFault(id)
	case n < 65:
		w.pass(m, (*tags.Service).Apply, mishap{})
	case n < 87:
		w.pass(m, (*tags.Service).Apply, w.someMishap())
	case n < 91:
		w.release(m, w.someMishap())
	case n < 93:
		w.plan(m)
	case n < 96:
		w.putResource(m, id)
	default:
		w.repeat(m)
	}
}

func (w *world) changeSpec(m *manager, id string) {
	s, named := m.specs[id]
	if named && m.prune && w.rng.IntN(4) == 0 {
		delete(m.specs, id)
		w.logf("%s drops %s", m.name, id)
		return
	}
	s.Scope, s.Tags, s.Initial = id, w.someTags(m, 4), nil
	if w.rng.IntN(6) == 0 {
		s.Initial = map[string]string{w.someName(): m.name + "init"}
	}
	if w.rng.IntN(15) == 0 {
		s.Tags["bad/name"] = m.name + "1"
	}
	if key := fmt.Sprint("example.com/", m.name, w.rng.IntN(3)); m.prune && w.rng.IntN(4) == 0 &&
		!slices.ContainsFunc(m.specList(), func(other tags.TagsSpec) bool { return other.Annotation == key }) {
		s.Annotation = key
	}
	m.specs[id] = s
	w.logf("%s wants %+v", m.name, s)
}

func (w *world) changeOptions(m *manager) {
	m.defaults, m.enforced, m.inherit, m.ignore = w.someTags(m, 1), w.someTags(m, 1), nil, nil
	if w.rng.IntN(2) == 0 {
		m.inherit = []string{map[string]string{"A": "a", "B": "b"}[m.name]}
	}
	if name := w.someName(); w.rng.IntN(3) == 0 && len(m.enforced) == 0 {
		m.ignore = []string{name + pick(w.rng, []string{"", "*"})}
	}
	w.logf("%s has defaults %v, enforced %v, inherit %v, ignore %v", m.name, m.defaults, m.enforced, m.inherit, m.ignore)
}

func (w *world) editAsOutsider(id string) {
	name := w.someName()
	switch n := w.rng.IntN(20); {
	case n < 3:
		name, value := "a", fmt.Sprint("Agroup", w.rng.IntN(2))
		if n == 0 {
			name, value = "b", "B"+value[1:]
		}
		w.az.SetTag(w.group, name, value)
	case w.az.Tags(id) == nil:
		w.az.Put(id, tags.Owned("prod"))
	case n < 11:
		w.az.SetTag(id, name, fmt.Sprint("X", len(w.log)))
	case n < 17:
		w.az.DeleteTag(id, name)
	case n < 18:
		w.az.Remove(id)
	default:
		w.az.SetTag(id, marker, pick(w.rng, []string{"shared", "owned"}))
	}
	w.logf("an outsider leaves %s with %v, and the group with %v", id, w.az.Tags(id), w.az.Tags(w.group))
}

func (w *world) changeFault(id string) {
	if w.rng.IntN(12) == 0 {
		id = w.group
	}
	if old, ok := w.faults[id]; ok {
		old.remove()
		delete(w.faults, id)
		w.logf("the fault on %s ends", id)
		if w.rng.IntN(2) == 0 {
			return
		}
	}
	throttled := &fake.Error{Status: 429, Code: "SubscriptionRequestsThrottled", RetryAfter: time.Minute}
	if w.sdk != nil {
		throttled.Code = "RetryableErrorDueToAnotherOperation" // a shared pause would wait for a clock that stands still
	}
	faults := []fake.Fault{
		{Err: errDenied}, {Op: fake.OpMerge, Err: errDenied}, {Op: fake.OpMerge, Err: errOutage}, {Op: fake.OpDelete, Err: errOutage},
		{Op: fake.OpMerge, Err: throttled}, {LandAfter: lateBy}, {LandAfter: lateBy}, {LandAfter: lateBy, LoseReply: true},
		{LoseReply: true}, {StaleReply: true}, {StaleFor: lateBy}, {Drop: true},
	}
	var f activeFault
	switch n := w.rng.IntN(len(faults) + 4); {
	case id == w.group:
		f.Fault = fake.Fault{Scope: id, Err: errDenied}
		f.remove = w.az.Inject(f.Fault)
	case n < len(faults):
		f.Fault = faults[n]
		f.Scope = id
		f.remove = w.az.Inject(f.Fault)
	case n == len(faults):
		f.remove = w.az.Lock(id)
	case n == len(faults)+1:
		f.remove = w.az.AddPolicy(id, func(t map[string]string) error {
			if _, ok := tags.Tags(t).Get("d"); ok {
				return errors.New("d is forbidden")
			}
			return nil
		})
	default:
		f.remove = w.az.AddPolicy(id, func(t map[string]string) error {
			for name, value := range t {
				if strings.EqualFold(name, "c") && strings.HasSuffix(value, "1") && !strings.HasPrefix(value, "X") {
					t[name] += "~"
				}
			}
			return nil
		})
	}
	w.faults[id] = f
	w.logf("%s gets the fault %+v (none: a lock or a policy)", id, f.Fault)
}

func (m *manager) specList() []tags.TagsSpec {
	var specs []tags.TagsSpec
	for _, id := range slices.Sorted(maps.Keys(m.specs)) {
		specs = append(specs, m.specs[id])
	}
	return specs
}

// mishap is what befalls one pass. Its moments are those before and after each request and flush, counted from 1.
type mishap struct{ crashAt, failFlush int }

func (w *world) someMishap() mishap {
	if w.rng.IntN(4) == 0 {
		return mishap{failFlush: 1 + w.rng.IntN(2)}
	}
	return mishap{crashAt: 1 + w.rng.IntN(6+6*len(w.ids))}
}

// process is one pass's door to Azure and to the object. Once it is dead, nothing that it does has any effect.
type process struct {
	*world
	client tags.Client
	m      *manager
	mishap
	mu               sync.Mutex // requests come from the pass's workers, and flushes from its caller
	moments, flushes int
	dead, unsaved    bool
	changed          bool // an annotation
	wrote            bool // with an effect, perhaps
	reads            map[string]map[string]string
	views            map[string]map[string]string // the latest read or reply
	maybeTaken       map[tagAt]bool
	merges           []sentMerge
}

func (p *process) survives(moment string) bool {
	if p.moments++; !p.dead && p.moments == p.crashAt {
		p.dead, p.unsaved = true, true
		p.seen.add("crash " + moment)
		p.logf("  crash %s", moment)
	}
	return !p.dead
}

func (p *process) GetAtScope(ctx context.Context, id string) (armresources.TagsResource, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.survives("before a request") {
		return armresources.TagsResource{}, errCrashed
	}
	reply, err := p.client.GetAtScope(ctx, id)
	if !p.survives("after a request") {
		return armresources.TagsResource{}, errCrashed
	}
	if err == nil {
		p.reads[id] = converters.MapToTags(reply.Properties.Tags)
		p.views[id] = p.reads[id]
	}
	return reply, err
}

func (p *process) UpdateAtScope(ctx context.Context, id string, patch armresources.TagsPatchResource) (armresources.TagsResource, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.survives("before a request") {
		return armresources.TagsResource{}, errCrashed
	}
	before := p.az.Tags(id)
	reply, err := p.client.UpdateAtScope(ctx, id, patch)
	p.logf("  %s %s %v: error %t, now %s", *patch.Operation, id, converters.MapToTags(patch.Properties.Tags), err != nil, text(p.az.Tags(id)))
	p.judgeWrite(id, patch, before, reply, err)
	if err == nil {
		p.views[id] = converters.MapToTags(reply.Properties.Tags)
	}
	if !p.survives("after a request") {
		return armresources.TagsResource{}, errCrashed
	}
	return reply, err
}

// The two kinds of client list without the process's knowledge, since a listing has no effect to lose.
type (
	fakeProcess struct {
		*process
		tags.Lister
	}
	sdkProcess struct {
		*process
		deeper
	}
	deeper struct{ *tags.AzureClient }
)

func (w *world) start(m *manager, mishap mishap) (*process, *tags.Service) {
	p := &process{world: w, client: w.az, m: m, mishap: mishap, reads: map[string]map[string]string{},
		views: map[string]map[string]string{}, maybeTaken: map[tagAt]bool{}}
	var client tags.Client = fakeProcess{p, w.az}
	if w.sdk != nil {
		p.client, client = w.sdk, sdkProcess{p, deeper{w.sdk}}
	}
	obj := &object{annotations: maps.Clone(w.saved)}
	store := scope.OnObject(obj, func(context.Context) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.survives("before a flush") {
			return errCrashed
		}
		if p.flushes++; p.flushes == p.failFlush {
			p.unsaved = true
			w.seen.add("failed flush")
			return errors.New("conflict")
		}
		if !w.loseIntents || p.wrote {
			p.changed = p.changed || !maps.Equal(w.saved, obj.annotations)
			w.saved = maps.Clone(obj.annotations)
		}
		if !p.survives("after a flush") {
			return errCrashed
		}
		return nil
	})
	opts := []tags.Option{
		tags.WithClient(client), tags.WithClock(w.clock), tags.WithConcurrency(1), tags.WithManager(m.name),
		tags.WithDefaults(m.defaults), tags.WithEnforced(m.enforced), tags.WithInherit(m.inherit...), tags.WithIgnore(m.ignore...),
	}
	if m.yield {
		opts = append(opts, tags.WithYield())
	}
	if m.prune {
		opts = append(opts, tags.WithPrune("ns/object"))
	}
	svc, err := tags.New(scope.New(scope.Config{ClusterName: "prod", Specs: m.specList(), Store: store}), opts...)
	if err != nil {
		panic(violation(err.Error()))
	}
	return p, svc
}

func (w *world) run(m *manager, how func(*tags.Service, context.Context) (tags.Report, error), mishap mishap) (*process, tags.Report, error) {
	w.logf("a pass of %s (yield %t, prune %t) with %+v", m.name, m.yield, m.prune, mishap)
	p, svc := w.start(m, mishap)
	report, err := how(svc, context.Background())
	p.judgePass(report, err)
	return p, report, err
}

func (w *world) pass(m *manager, how func(*tags.Service, context.Context) (tags.Report, error), mishap mishap) *process {
	p, report, _ := w.run(m, how, mishap)
	p.requireTrueSuccesses(report)
	return p
}

func (w *world) release(m *manager, mishap mishap) {
	w.logf("release")
	m.releasing = true
	defer func() { m.releasing = false }()
	w.pass(m, (*tags.Service).Release, mishap)
}

func (w *world) plan(m *manager) {
	p, svc := w.start(m, mishap{})
	if _, _ = svc.Plan(context.Background()); p.flushes > 0 || p.wrote {
		panic(violation("a plan wrote"))
	}
}

// putResource replaces or creates a whole resource, as a controller that owns it does.
func (w *world) putResource(m *manager, id string) {
	s, named := m.specs[id]
	if !named || w.unsettled(id) {
		return
	}
	w.logf("%s puts %s", m.name, id)
	p, svc := w.start(m, w.someMishap())
	before := w.az.Tags(id)
	out, err := svc.TagsForPut(context.Background(), s, converters.TagsToMap(before), before != nil)
	if p.noteHandOvers(); err != nil || p.dead || w.rng.IntN(4) == 0 {
		return
	}
	w.seen.add("TagsForPut")
	w.az.Put(id, converters.MapToTags(out))
	w.logf("  now %s", text(w.az.Tags(id)))
	p.requireNoHarm(id, before, w.az.Tags(id))
}

// repeat runs passes until one has no effect on Azure. The next must then change no annotation.
func (w *world) repeat(m *manager) {
	last := w.pass(m, (*tags.Service).Apply, mishap{})
	if last.wrote {
		last = w.pass(m, (*tags.Service).Apply, mishap{})
	}
	if last.wrote || !w.alone {
		return
	}
	timeless := !strings.Contains(fmt.Sprint(w.saved), `"at"`) && !slices.ContainsFunc(w.ids, w.unsettled)
	if timeless && w.sdk == nil && len(w.ids) < 10 {
		w.clock.Step(pick(w.rng, []time.Duration{time.Second, 2 * time.Hour}))
	}
	before := fmt.Sprint(w.saved)
	// A pass that reads news, in place of a stale listing or after a late write, is no repetition.
	if p := w.pass(m, (*tags.Service).Apply, mishap{}); p.changed && !p.readNews(last) {
		panic(violation(fmt.Sprintf("hot loop: a repeated pass changed\n%s\nto\n%v", before, w.saved)))
	}
	if len(w.faults) > 0 {
		w.seen.add("repeated pass under a fault")
	}
}

func (p *process) readNews(since *process) bool {
	for id, read := range p.reads {
		if old, ok := since.reads[id]; !ok || !maps.Equal(old, read) {
			return true
		}
	}
	return false
}

// heal ends every fault, and all that would keep the managers from converging.
func (w *world) heal() {
	w.logf("heal")
	for id, f := range w.faults {
		f.remove()
		delete(w.faults, id)
	}
	for _, id := range w.ids {
		if w.az.Tags(id) == nil {
			w.az.Put(id, nil)
		}
		w.az.SetTag(id, marker, "owned")
		for name := range kv(numbered("fill", 11)) {
			w.az.DeleteTag(id, name)
		}
	}
	for i, m := range w.managers {
		others := func(name, _ string) bool {
			return slices.Index(sharedNames, strings.ToLower(name))%2 != i
		}
		maps.DeleteFunc(m.defaults, others)
		maps.DeleteFunc(m.enforced, others)
		for _, s := range m.specs {
			maps.DeleteFunc(s.Tags, others)
			maps.DeleteFunc(s.Initial, others)
		}
	}
}

func (w *world) applyAll() {
	for _, m := range w.managers {
		w.pass(m, (*tags.Service).Apply, mishap{})
	}
}
