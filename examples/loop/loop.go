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
}

// run returns the exit code.
func (l *loop) run(ctx context.Context) int {
	for {
		err := l.pass(ctx)
		switch {
		case err != nil && ctx.Err() != nil:
			return exitInterrupted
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
	pass := svc.Apply
	if l.release {
		pass = svc.Release
	} else if l.dryRun {
		pass = svc.Plan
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
	return errors.Join(err, l.print(report))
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
	if err != nil {
		return nil, err
	}
	specs := make([]tags.TagsSpec, len(ids))
	for i, id := range ids {
		specs[i] = tags.TagsSpec{Scope: id, Tags: l.tags, AlwaysManaged: l.cluster == ""}
	}
	opts := []tags.Option{tags.WithClient(l.client), tags.WithManager(l.manager), tags.WithClock(l.clock)}
	if l.prune {
		opts = append(opts, tags.WithPrune("loop"))
	}
	if l.showProgress {
		opts = append(opts, tags.WithProgress(func(done, total int) { say(l.stderr, "\r%d of %d resources", done, total) }))
	}
	return tags.New(scope.New(scope.Config{ClusterName: l.cluster, Specs: specs, Store: l.store}), opts...)
}
