package tags

import (
	"context"
	"maps"

	"github.com/pkg/errors"

	"github.com/aztags/aztags/converters"
	"github.com/aztags/aztags/internal/errs"
	"github.com/aztags/aztags/internal/plan"
	"github.com/aztags/aztags/internal/tagset"
)

// TagsForPut returns the complete set of tags for a request that creates or replaces a whole resource: other people's
// tags kept, ours up to date, and on creation the ownership marker. It saves the intent, so that the next pass writes
// nothing and the tags are ours to remove later. The spec should be one of the scope's.
//
// For a resource that exists, pass its tags as just read. For one that does not, pass nil and false: the SDK also
// gives nil for a resource with no tags, which must not be marked as ours by mistake.
//
// A resource that fails the ownership check or is outside the boundary gets its live tags back, and a contested tag
// keeps its live value. After an error, send nothing.
func (s *Service) TagsForPut(ctx context.Context, spec TagsSpec, live map[string]*string, exists bool) (_ map[string]*string, err error) {
	p := s.newPass(putting)
	ctx, end := p.observePass(ctx)
	defer func() { end(err) }()
	p.resolve([]TagsSpec{spec})
	p.readJournals(ctx)
	p.loop(ctx) // it reads the parents, and leaves the job loaded
	j, out := p.jobs[0], tagset.Set(converters.MapToTags(live)).Clone()
	if !j.failed() {
		if p.planPut(j, out.Clone(), exists); !j.failed() {
			p.savePut(ctx, j)
		}
		if !j.failed() && j.work.plan.Skipped() == plan.NotSkipped {
			out = j.work.plan.Tags(true).Tags
		}
		endResource(j)
	}
	if err := p.conclude(); err != nil {
		return nil, err
	}
	return converters.TagsToMap(out), nil
}

func (p *pass) planPut(j *job, live tagset.Set, exists bool) {
	if j.work.parentFailure != nil {
		j.fail(j.work.parentFailure)
		return
	}
	in := p.inputOf(j, live)
	if in.Mode = plan.Put; !exists {
		in.Mode = plan.Create
	}
	if !exists && (j.cluster != "" || p.config.owns == nil && !j.spec.AlwaysManaged) {
		if err := in.Rules.Check(in.Marker, markerValue); err != nil {
			j.fail(errs.Invalid(err).Within("the ownership marker " + errs.Name(in.Marker)))
			return
		}
		maps.Copy(live, Owned(j.cluster))
	}
	j.work.plan = plan.New(in)
	for _, problem := range j.work.plan.Problems() {
		if !errors.Is(problem, ErrContested) {
			j.fail(problem)
		}
	}
}

func (p *pass) savePut(ctx context.Context, j *job) {
	w := j.work
	next := w.plan.State()
	_, relisted := p.memberChange(j, !next.Empty())
	if !w.plan.Writes() && !relisted && next.Equal(w.stored) {
		return
	}
	if !p.running(ctx) {
		j.fail(p.halted)
	} else if _, failure := p.save(ctx, []update{updateOf(j, next, false)}, next.Empty()); failure != nil {
		j.fail(failure)
	}
}
