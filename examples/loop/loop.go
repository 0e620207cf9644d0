package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/utils/clock"

	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/tags"
)

type loop struct {
	*settings
	stdin          io.Reader
	stdout, stderr io.Writer
	showProgress   bool
	colour         bool
	clock          clock.Clock

	store   *scope.Store
	client  *tags.AzureClient
	manager string
	passed  bool // a pass has begun
}

// run returns the exit code.
func (l *loop) run(ctx context.Context) int {
	for {
		err := l.pass(ctx)
		switch {
		case err != nil && ctx.Err() != nil:
			return exitInterrupted
		case errors.Is(err, errOtherResources):
			return exitUsage
		case err == nil && (l.interval == 0 || l.release):
			return exitOK
		case l.interval == 0 && tags.IsPermanent(err):
			return exitPermanent
		case l.interval == 0:
			return exitRetry
		}
		wait := l.interval
		if after, ok := tags.RetryAfter(err); ok {
			wait = min(wait, after)
		}
		select {
		case <-l.clock.After(wait):
		case <-ctx.Done():
			if l.release {
				return exitInterrupted
			}
			return exitOK
		}
	}
}

func (l *loop) pass(ctx context.Context) error {
	svc, err := l.service(ctx)
	if err != nil {
		say(l.stderr, "loop: %v\n", err)
		return err
	}
	l.passed = true
	pass := svc.Apply
	switch {
	case l.release:
		pass = svc.Release
	case l.dryRun:
		pass = svc.Plan
	case l.plan != nil:
		pass = func(ctx context.Context) (tags.Report, error) { return svc.ApplyPlan(ctx, *l.plan) }
	}
	report, err := pass(ctx)
	if l.showProgress {
		say(l.stderr, "\r\x1b[K")
	}
	if ctx.Err() != nil && err != nil {
		say(l.stderr, "loop: stopped; the next run goes on from here\n")
		if !l.json {
			report.Results = slices.DeleteFunc(report.Results, func(r tags.Result) bool { return errors.Is(r.Err, context.Canceled) })
		}
	} else if err != nil && len(report.Results)+len(report.Pruned) == 0 {
		say(l.stderr, "loop: %v\n", err)
	}
	err = errors.Join(err, l.print(report))
	if l.savePlan != "" && (err == nil || ctx.Err() == nil) {
		if saveErr := savePlan(l.savePlan, report); saveErr != nil {
			say(l.stderr, "loop: %v\n", saveErr)
			return errors.Join(err, saveErr)
		}
		say(l.stderr, "loop: the plan is saved; to apply it, run again with -apply-plan in place of -save-plan\n")
	}
	return err
}

func (l *loop) print(report tags.Report) error {
	if l.json {
		return json.NewEncoder(l.stdout).Encode(report)
	}
	diff := report.String()
	if l.colour {
		diff = coloured(diff)
	}
	_, err := fmt.Fprintln(l.stdout, diff)
	return err
}

func (l *loop) service(ctx context.Context) (*tags.Service, error) {
	ids, err := l.selected(ctx)
	if err == nil && l.plan != nil {
		err = checkResources(l.plan, ids, l.prune)
	}
	if err != nil {
		return nil, err
	}
	specs := make([]tags.TagsSpec, len(ids))
	for i, id := range ids {
		specs[i] = tags.TagsSpec{Scope: id, Tags: l.tags, AlwaysManaged: l.cluster == ""}
	}
	return tags.New(scope.New(scope.Config{ClusterName: l.cluster, Specs: specs, Store: l.store}), l.options(ids)...)
}

func (l *loop) options(ids []string) []tags.Option {
	manager := l.manager
	if l.tags == nil && !l.release {
		manager += "-edit" // a manager with no records, so that a run that only edits removes none of our tags
	}
	opts := []tags.Option{tags.WithClient(l.client), tags.WithManager(manager), tags.WithClock(l.clock), tags.WithInherit(l.inherit...)}
	if l.prune {
		opts = append(opts, tags.WithPrune("loop"))
	}
	if l.prune && len(l.groups) > 0 && !l.release {
		opts = append(opts, tags.WithBoundary(spareUnlisted(l.groups, ids)))
	}
	if l.maxDeletes != nil {
		opts = append(opts, tags.WithMaxDeletes(*l.maxDeletes))
	}
	if l.restore {
		opts = append(opts, tags.WithRestore())
	}
	if !l.edit.empty() {
		opts = append(opts, tags.WithEdit(l.edit.apply))
	}
	if l.showProgress {
		opts = append(opts, tags.WithProgress(func(done, total int) { say(l.stderr, "\r%d of %d resources", done, total) }))
	}
	return opts
}
