package tags

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/tracing"
	"github.com/go-logr/logr"

	"github.com/aztags/aztags/internal/errs"
)

// Nothing in this file may pass on a tag's value, or an error's text, which can quote one.

// A pass logs only the first few resources that fail for one cause, and counts the others.
const (
	loggedOfACause = 10
	loggedCauses   = 10
)

type logCount struct {
	byCause map[string]int
	omitted int
}

func (p *pass) observePass(ctx context.Context) (context.Context, func(error)) {
	ctx, span := p.tracer.Start(ctx, "aztags."+string(p.mode), &tracing.SpanOptions{
		Kind: tracing.SpanKindInternal, Attributes: []tracing.Attribute{{Key: "aztags.manager", Value: errs.Quote(p.config.manager)}},
	})
	return ctx, func(err error) {
		log, causes := logr.FromContextOrDiscard(ctx), summarize(parts(err))
		if p.logged.omitted > 0 {
			log.Info("more resources failed than are logged", "omitted", p.logged.omitted, "errors", causes)
		}
		log.V(1).Info("tag pass ended", "operation", string(p.mode), "resources", len(p.jobs), "errors", causes)
		span.SetAttributes(tracing.Attribute{Key: "aztags.resources", Value: len(p.jobs)})
		if err != nil {
			span.SetStatus(tracing.SpanStatusError, causes)
		}
		span.End()
	}
}

func (p *pass) observeResource(ctx context.Context, j *job) (context.Context, tracing.Span) {
	if !p.tracer.Enabled() {
		return ctx, tracing.Span{}
	}
	return p.tracer.Start(ctx, "aztags.Resource", &tracing.SpanOptions{
		Kind: tracing.SpanKindInternal, Attributes: []tracing.Attribute{{Key: "aztags.scope", Value: errs.Quote(j.id.String())}},
	})
}

func (p *pass) observeResult(ctx context.Context, j *job) {
	if p.mode != counting && p.mode != putting {
		p.logResult(ctx, j)
	}
	if j.work != nil && p.tracer.Enabled() {
		endResource(j)
	}
}

func endResource(j *job) {
	span := j.work.span
	span.SetAttributes(
		tracing.Attribute{Key: "aztags.outcome", Value: string(j.outcome())},
		tracing.Attribute{Key: "aztags.changes", Value: changedNames(j.result.Changes)},
	)
	if j.failed() {
		span.SetStatus(tracing.SpanStatusError, summarize(j.failures))
	}
	span.End()
}

func (p *pass) logResult(ctx context.Context, j *job) {
	log, outcome := logr.FromContextOrDiscard(ctx), j.outcome()
	if outcome == OutcomeUnchanged {
		log = log.V(1)
	}
	if !log.Enabled() {
		return
	}
	causes := summarize(j.failures)
	wrote := slices.ContainsFunc(j.result.Changes, func(c Change) bool {
		return c.Status == StatusDone && c.Action != ActionAdopt && c.Action != ActionLeave
	})
	if j.failed() && !wrote && !p.logged.admit(causes) {
		return
	}
	log = log.WithValues("scope", errs.Quote(j.result.Scope), "outcome", string(outcome))
	for _, field := range [][2]string{{"changes", changedNames(j.result.Changes)}, {"reason", errs.Quote(j.result.Reason)}, {"errors", causes}} {
		if field[1] != "" {
			log = log.WithValues(field[0], field[1])
		}
	}
	log.Info("resource tags")
}

func (c *logCount) admit(cause string) bool {
	if c.byCause == nil {
		c.byCause = map[string]int{}
	}
	if n := c.byCause[cause]; n >= loggedOfACause || n == 0 && len(c.byCause) >= loggedCauses {
		c.omitted++
		return false
	}
	c.byCause[cause]++
	return true
}

func changedNames(changes []Change) string {
	names := make([]string, len(changes))
	for i, c := range changes {
		names[i] = fmt.Sprintf("%s %s (%s)", c.Action, c.Name, c.Status)
	}
	return errs.Quote(strings.Join(names, ", "))
}

// summarize gives the first distinct kinds, with Azure's codes.
func summarize(failures []*errs.Error) string {
	var kinds []string
	for _, failure := range failures {
		kind := "error"
		if failure.Kind != nil {
			kind = failure.Kind.Error()
		}
		if failure.Status != 0 {
			kind += fmt.Sprintf(" (%d %s)", failure.Status, failure.Code)
		}
		if len(kinds) < loggedCauses && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return strings.Join(kinds, ", ")
}
