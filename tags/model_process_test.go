package tags_test

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources"
	"github.com/stretchr/testify/require"

	"github.com/aztags/aztags/converters"
	"github.com/aztags/aztags/fake"
	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/tags"
)

const (
	// latency lets the pass finish all else before a request goes on, so that a seed always gives the same history.
	latency       = time.Millisecond
	slowFlushTime = 70 * time.Second
	passDeadline  = 4 * time.Minute
)

var errCrashed = errors.New("the process is dead")

type callKind string

const (
	planning     callKind = "Plan"
	applying     callKind = "Apply"
	applyingPlan callKind = "ApplyPlan"
	applyingOnly callKind = "ApplyOnly"
	releasing    callKind = "Release"
	putting      callKind = "TagsForPut"
	forgetting   callKind = "Forget"
)

// process is one pass's door to Azure and to the object. Once it is dead, nothing that it does has any effect.
type process struct {
	w       *world
	m       *manager
	kind    callKind
	only    string // the one resource that the call names
	creates bool   // TagsForPut, for a resource that does not exist
	mishap  mishap
	service *tags.Service
	client  tags.Client
	cancel  context.CancelFunc
	began   time.Time

	moments, flushes int
	dead, stopped    bool
	unsaved          bool // a flush failed, or never came
	changed          bool // an annotation
	sent, hadEffect  bool // a write
	spentFault       bool
	deletes          int
	visits           map[string]*visit

	report tags.Report
	err    error
}

// visit is what one pass has seen of one resource, and sent to it.
type visit struct {
	views    []view // from reads and replies
	judged   int    // how many of them the oracle has taken in
	current  int    // the first that came after the last write
	outdated bool   // a write came after the last view
	requests int
	gone     bool // says the last read

	foreign              map[string]string // values of wanted names that the manager can't take for its own
	intents              map[tag]bool      // what the pass may have saved as about to be written; true once Azure took it
	merges               []sentMerge
	deleted              map[tag]bool
	unconfirmed          map[string]bool // names whose write Azure took without showing it
	edits                []editRun
	sent, reached, taken bool // a write: by the pass, to Azure, and by Azure
	locked               bool // says the last write
}

type view struct {
	tags map[string]string // with names in lower case
	at   time.Time
}

// editRun is a call of the edit that changed something.
type editRun struct{ in, out map[string]string }

func folded(of map[string]string) map[string]string {
	out := make(map[string]string, len(of))
	for name, value := range of {
		out[strings.ToLower(name)] = value
	}
	return out
}

func (p *process) visit(id string) *visit {
	if p.visits[id] == nil {
		p.visits[id] = &visit{foreign: map[string]string{}, intents: map[tag]bool{}, deleted: map[tag]bool{}, unconfirmed: map[string]bool{}}
	}
	return p.visits[id]
}

func (v *visit) saw(live map[string]string) {
	if v.outdated {
		v.current, v.outdated = len(v.views), false
	}
	v.views = append(v.views, view{folded(live), time.Now()})
}

// latest is nil if the pass has not seen the resource.
func (v *visit) latest() map[string]string {
	if v == nil || len(v.views) == 0 {
		return nil
	}
	return v.views[len(v.views)-1].tags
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
	deeper struct{ *tags.AzureClient } // one level down, so that the process's methods win
)

func (w *world) start(m *manager, kind callKind, mishap mishap) *process {
	w.logf("%s of %s, with %+v", kind, m.name, mishap)
	p := &process{w: w, m: m, kind: kind, mishap: mishap, client: w.az, began: time.Now(), visits: map[string]*visit{}}
	var client tags.Client = fakeProcess{p, w.az}
	if w.sdk != nil {
		p.client, client = w.sdk, sdkProcess{p, deeper{w.sdk}}
	}
	obj := &object{annotations: maps.Clone(w.annotations)}
	store := scope.OnObject(obj, func(ctx context.Context) error { return p.flush(ctx, obj.annotations) })
	opts := append(m.options.list(p.edit), tags.WithClient(client), tags.WithConcurrency(1), tags.WithManager(m.name))
	var err error
	if p.service, err = tags.New(scope.New(scope.Config{ClusterName: "prod", Specs: m.specList(), Store: store}), opts...); err != nil {
		panic(err)
	}
	return p
}

// run runs a pass over all of a manager's specs, and judges it.
func (w *world) run(m *manager, kind callKind, mishap mishap) *process {
	p := w.start(m, kind, mishap)
	p.run(func(ctx context.Context) (tags.Report, error) {
		switch kind {
		case planning:
			return p.service.Plan(ctx)
		case applyingPlan:
			return p.service.ApplyPlan(ctx, *m.plan)
		case releasing:
			return p.service.Release(ctx)
		default:
			return p.service.Apply(ctx)
		}
	})
	return p
}

func (p *process) run(call func(context.Context) (tags.Report, error)) {
	var ctx context.Context
	ctx, p.cancel = context.WithTimeout(context.Background(), cmp.Or(p.mishap.deadline, passDeadline+latency/4))
	defer p.cancel()
	p.w.forgetOldRewrites()
	p.report, p.err = call(ctx)
	if p.stopped = ctx.Err() != nil; p.stopped && !p.dead {
		p.w.met("stopped pass")
	}
	if p.w.logf("  %s", p.report); len(p.report.Results) == 0 {
		p.w.logf("  error: %v", p.err)
	}
	p.judgePass()
	p.w.az.ResetCalls()
}

// survives counts a moment. The caller holds the lock.
func (p *process) survives(moment string) bool {
	p.moments++
	if !p.dead && p.moments == p.mishap.crashAt {
		p.dead, p.unsaved = true, true
		p.w.met("crash " + moment)
		p.w.logf("  crash %s", moment)
	}
	if p.dead || p.moments == p.mishap.cancelAt {
		p.cancel()
	}
	return !p.dead
}

func (p *process) flush(ctx context.Context, annotations map[string]string) error {
	w := p.w
	if p.flushes++; p.flushes == p.mishap.slowFlush {
		w.met("slow flush")
		select {
		case <-time.After(slowFlushTime + latency/8):
		case <-ctx.Done():
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !p.survives("before a flush") {
		return errCrashed
	}
	err := ctx.Err()
	if p.flushes == p.mishap.failFlush {
		w.met("failed flush")
		err = []error{tags.ErrConflict, errors.New("the store is down")}[len(w.log)%2]
	}
	if err != nil {
		p.unsaved = true
		w.logf("  a flush fails")
		return err
	}
	if !maps.Equal(w.annotations, annotations) && (!w.history.loseIntents || p.sent) {
		w.annotations, p.changed = maps.Clone(annotations), true
		w.logf("  saved %v", w.annotations)
	}
	if !p.survives("after a flush") {
		return errCrashed
	}
	return nil
}

func (p *process) edit(id string, t tags.Tags) {
	p.w.mu.Lock()
	defer p.w.mu.Unlock()
	in := folded(t)
	if _, ok := in["hidden-link:/x"]; ok {
		p.w.failf("the edit is shown a hidden tag of %s", id)
	}
	p.m.options.edit.apply(t)
	if out := folded(t); !maps.Equal(in, out) {
		p.visit(id).edits = append(p.visit(id).edits, editRun{in, out})
	}
}

// exchange is what became of one call of the client.
type exchange struct {
	reply  armresources.TagsResource
	err    error
	fault  fake.Fault
	tries  int // that reached the fake
	status int // of the first; 0: none came
}

type exchangeKey struct{}

// watchedTransport tells a call's exchange of the real client's tries.
type watchedTransport struct{ az *fake.ARM }

func (t watchedTransport) Do(req *http.Request) (*http.Response, error) {
	x, watched := req.Context().Value(exchangeKey{}).(*exchange)
	watched = watched && req.Context().Err() == nil
	resp, err := t.az.Do(req)
	if watched {
		if x.tries++; x.tries == 1 && err == nil {
			x.status = resp.StatusCode
		}
	}
	return resp, err
}

func watchedClient(t *testing.T, az *fake.ARM) *tags.AzureClient {
	t.Helper()
	options := nowhere.ClientOptions()
	options.Transport = watchedTransport{az}
	options.Retry.MaxRetries, options.Retry.RetryDelay = 1, time.Microsecond
	client, err := tags.NewClient(nowhere, tags.WithARMOptions(options), tags.WithListingCache(3*time.Minute))
	require.NoError(t, err)
	return client
}

// request sends one request between two moments. It calls before and after with the lock held.
func (p *process) request(ctx context.Context, id string, op fake.Op, before func(),
	send func(context.Context) (armresources.TagsResource, error), after func(*exchange),
) (armresources.TagsResource, error) {
	w := p.w
	time.Sleep(latency)
	w.mu.Lock()
	defer w.mu.Unlock()
	if !p.survives("before a request") || ctx.Err() != nil {
		return armresources.TagsResource{}, ctx.Err()
	}
	p.judgeRequest(id)
	before()
	x, f := &exchange{}, w.faults[id]
	w.mu.Unlock()
	x.reply, x.err = send(context.WithValue(ctx, exchangeKey{}, x))
	w.mu.Lock()
	if answer := (*azcore.ResponseError)(nil); w.sdk == nil {
		if x.tries = 1; errors.As(x.err, &answer) {
			x.status = answer.StatusCode
		}
	}
	if x.tries > 0 && f.strikes(op) {
		x.fault = f.fault
		p.noteFault(id, f)
	}
	after(x)
	if !p.survives("after a request") {
		return armresources.TagsResource{}, errCrashed
	}
	return x.reply, x.err
}

func (p *process) noteFault(id string, f activeFault) {
	switch {
	case f.fault.Reply != nil:
		p.w.met("foreign reply")
	case f.fault.Hang && f.fault.LoseReply:
		p.w.met("hung after the effect")
	case f.fault.Hang:
		p.w.met("hung before the effect")
	}
	if f.once {
		p.spentFault = true
		p.w.endFault(id)
	}
}

func (p *process) GetAtScope(ctx context.Context, id string) (armresources.TagsResource, error) {
	send := func(ctx context.Context) (armresources.TagsResource, error) { return p.client.GetAtScope(ctx, id) }
	return p.request(ctx, id, fake.OpGet, func() {}, send, func(x *exchange) {
		v := p.visit(id)
		switch v.gone = x.status == http.StatusNotFound && (x.fault.Scope == "" || errors.Is(x.fault.Err, errFalseGone)); {
		case x.err != nil:
			p.noteFailedRead(id)
			p.w.logf("  Get %s fails (%d)", id, x.status)
		case x.fault.Reply != nil:
			p.w.failf("a foreign reply is taken for the tags of %s", id)
		default:
			v.saw(converters.MapToTags(x.reply.Properties.Tags))
			p.w.logf("  Get %s: %v", id, v.latest())
		}
	})
}

func (p *process) UpdateAtScope(ctx context.Context, id string, patch armresources.TagsPatchResource) (armresources.TagsResource, error) {
	var write judgedWrite
	op, sent := fake.Op(*patch.Operation), folded(converters.MapToTags(patch.Properties.Tags))
	before := func() {
		p.w.logf("  %s %s %v", op, id, sent)
		write = p.judgeWrite(id, op, sent)
	}
	send := func(ctx context.Context) (armresources.TagsResource, error) {
		return p.client.UpdateAtScope(ctx, id, patch)
	}
	return p.request(ctx, id, op, before, send, func(x *exchange) {
		p.w.logf("    error %t (%d), and now %v", x.err != nil, x.status, p.w.az.Tags(id))
		p.noteWrite(id, write, x)
	})
}

// learntMoreThan reports whether a pass read news, in place of a stale listing or after a late write, or got further
// before the quota was spent.
func (p *process) learntMoreThan(earlier *process) bool {
	now := allResults(p.report)
	for _, old := range allResults(earlier.report) {
		gotItsTurn := func(r tags.Result) bool { return r.Scope == old.Scope && !errors.Is(r.Err, tags.ErrThrottled) }
		if earlier.missedItsTurn(old) && slices.ContainsFunc(now, gotItsTurn) {
			return true
		}
	}
	for id, v := range p.visits {
		if old := earlier.visits[id]; v.requests > 0 && (old == nil || old.requests == 0 || !maps.Equal(old.latest(), v.latest()) || v.reached && !old.reached) {
			return true
		}
	}
	return false
}

// missedItsTurn reports whether the pass gave up on a resource because others had spent the quota.
func (p *process) missedItsTurn(result tags.Result) bool {
	return errors.Is(result.Err, tags.ErrThrottled) && !p.visit(result.Scope).sent
}
