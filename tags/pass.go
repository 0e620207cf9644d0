package tags

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/tracing"
	"github.com/pkg/errors"

	"github.com/aztags/aztags/internal/errs"
	"github.com/aztags/aztags/internal/listing"
	"github.com/aztags/aztags/internal/store"
	"github.com/aztags/aztags/internal/workers"
)

type mode string

const (
	planning   mode = "Plan"
	applying   mode = "Apply"
	releasing  mode = "Release"
	putting    mode = "TagsForPut"
	forgetting mode = "Forget"
	counting   mode = "Count" // the dry run by which Apply counts its deletes
)

// pass is one run of a Service: an event loop on the caller's goroutine, which alone touches these fields, the scope and
// the caller's callbacks. Workers do nothing but Azure I/O. Each resource moves on by itself:
//
//	load → read → plan → save intent → write and confirm → save result
type pass struct {
	scope  TagScope
	config *config
	mode   mode
	lister Lister         // nil: read directly
	cache  *listing.Cache // the client's, or nil
	tracer tracing.Tracer

	only     []string // ApplyOnly's IDs
	approved approval // ApplyPlan's plan
	deletes  deleteCount

	store    *store.Store
	jobs     []*job
	report   Report
	shared   []*errs.Error        // failures that are not of any one resource
	parents  map[string]*parent   // by resource key
	listings map[string]*listings // by subscription key

	pool     *workers.Pool[*request]
	schedule schedule
	unsaved  unsaved
	progress progress
	logged   logCount
	halted   *errs.Error // why no more is started
}

func (s *Service) newPass(m mode) *pass {
	p := &pass{scope: s.scope, config: s.config, mode: m, parents: map[string]*parent{}, listings: map[string]*listings{}}
	if !s.config.directReads && m != releasing && m != putting {
		p.lister, _ = s.config.client.(Lister)
	}
	if wrapper, ok := s.config.client.(interface{ self() *AzureClient }); ok {
		p.tracer, p.cache = wrapper.self().arm.Tracer(), wrapper.self().cache
	}
	return p
}

func (p *pass) run(ctx context.Context) (Report, error) {
	ctx, end := p.observePass(ctx)
	opened := p.resolve(p.scope.TagsSpecs())
	if p.only != nil {
		p.narrow(p.only)
	}
	p.readJournals(ctx)
	p.limitDeletes(ctx)
	p.loop(ctx)
	if opened {
		p.saveRest(ctx)
	}
	err := p.conclude()
	end(err)
	return p.report, err
}

// loop returns once every job has ended, and no goroutine is left.
func (p *pass) loop(ctx context.Context) {
	p.pool = workers.New[*request](p.config.concurrency)
	defer p.pool.Close()
	p.enqueue(ctx)
	for {
		p.dispatch(ctx)
		now := time.Now()
		save, retries := p.saveTime(now), p.retryTime(now)
		if !save.IsZero() && !save.After(now) {
			p.saveGroup(ctx)
		} else if !retries.IsZero() && !retries.After(now) {
			p.schedule.retrying = true
		} else if !p.pool.Busy() {
			break
		} else if ended, ok := p.pool.Wait(earliest(save, retries, p.progressTime()), p.othersWait()); ok {
			p.handle(ctx, ended.Request, ended.GaveWay)
		}
		p.reportProgress(ctx)
	}
	for _, j := range p.jobs {
		if j.stage != ended {
			p.abort(ctx, j, cmp.Or(p.halted, errs.Wrap(errors.New("the pass ended before its turn, which is a bug in aztags"))))
		}
	}
	p.reportProgress(ctx)
}

// earliest returns the first of the times that are not zero.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// now is in whole seconds, which keeps the journal short.
func (p *pass) now() time.Time { return p.config.clock.Now().UTC().Truncate(time.Second) }

func (p *pass) dryRun() bool { return p.mode == planning || p.mode == counting }

// running reports whether more may be started.
func (p *pass) running(ctx context.Context) bool {
	if p.halted == nil && ctx.Err() != nil {
		p.halted = errs.Wrap(ctx.Err()).Within("the pass was stopped")
	}
	return p.halted == nil
}

// halt ends the pass for a cause that dooms all the rest. Writes that are under way may finish.
func (p *pass) halt(failure *errs.Error) {
	p.halted = cmp.Or(p.halted, failure)
	p.pool.CancelReads()
}

// failAll fails jobs for one shared cause, which the pass's error gives once.
func (p *pass) failAll(failure *errs.Error, jobs ...*job) {
	if i := slices.IndexFunc(p.shared, func(other *errs.Error) bool { return other.Text == failure.Text }); i >= 0 {
		failure = p.shared[i]
	} else {
		p.shared = append(p.shared, failure)
	}
	for _, j := range jobs {
		if !slices.Contains(j.failures, failure) {
			j.failures = append(j.failures, failure)
		}
	}
}

// conclude completes the report, and joins the errors.
func (p *pass) conclude() error {
	all := slices.Clone(p.shared)
	for _, j := range p.jobs {
		j.result.Outcome, j.result.Err = j.outcome(), errs.Join(j.failures)
		for _, failure := range j.failures {
			if !slices.Contains(p.shared, failure) {
				all = append(all, failure)
			}
		}
	}
	return errs.Join(all)
}
