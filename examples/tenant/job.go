package main

import (
	"context"
	"errors"
	"log"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/scope/blob"
	"github.com/aztags/aztags/tags"
)

type job struct {
	flags      flags
	out, log   *log.Logger
	credential azcore.TokenCredential // nil on the fake
	client     *tags.AzureClient
	manager    string
}

// run keeps only the counts of a finished subscription, so that memory does not grow with the tenant.
func (j *job) run(ctx context.Context) *summary {
	total := newSummary()
	var mu sync.Mutex
	var workers errgroup.Group
	workers.SetLimit(j.flags.parallel)
	for _, subscription := range j.flags.subscriptions {
		workers.Go(func() error {
			report, err := j.pass(ctx, subscription)
			mu.Lock()
			defer mu.Unlock()
			total.add(report, err)
			if j.flags.dryRun && len(report.Results) > 0 {
				j.out.Print(report)
			}
			result := "done"
			if err != nil {
				result = err.Error()
			}
			j.log.Printf("[%d/%d] %s: %s", total.subscriptions, len(j.flags.subscriptions), subscription, result)
			return nil
		})
	}
	_ = workers.Wait() // One subscription's failure stops no other, so none is returned.
	return total
}

func (j *job) pass(ctx context.Context, subscription string) (_ tags.Report, err error) {
	if err := ctx.Err(); err != nil {
		return tags.Report{}, err
	}
	store, err := j.openStore(ctx, subscription+".json")
	if err != nil {
		return tags.Report{}, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	every := rate.Sometimes{Interval: 10 * time.Second}
	every.Do(func() {}) // A quick subscription needs no progress.
	opts := []tags.Option{
		tags.WithClient(j.client), tags.WithManager(j.manager), tags.WithPrune(subscription), tags.WithRestore(),
		tags.WithDefaults(j.flags.tags), tags.WithInherit(j.flags.inherit...),
		tags.WithMaxDeletes(j.flags.maxDeletes), tags.WithRetryPermanentAfter(j.flags.retryRefusedAfter),
		tags.WithProgress(func(done, total int) {
			every.Do(func() { j.log.Printf("%s: %d of %d resources", subscription, done, total) })
		}),
	}
	if j.flags.release {
		svc, err := tags.New(scope.New(scope.Config{Store: store}), opts...)
		if err != nil {
			return tags.Report{}, err
		}
		return svc.Release(ctx)
	}

	listed, err := list(ctx, j.client, subscription)
	if err != nil {
		return tags.Report{}, err
	}
	// Pruning drops the state of deleted resources. The boundary keeps it from stripping one that the listing only lacks.
	opts = append(opts, tags.WithClient(listed), tags.WithBoundary(func(id string, _ tags.Tags) bool { return listed.has(id) }))
	svc, err := tags.New(scope.New(scope.Config{Store: store, Specs: listed.specs()}), opts...)
	if err != nil {
		return tags.Report{}, err
	}
	if j.flags.dryRun {
		return svc.Plan(ctx)
	}
	return svc.Apply(ctx)
}

func (j *job) openStore(ctx context.Context, name string) (*scope.Store, error) {
	if !strings.Contains(j.flags.state, "://") {
		return scope.OpenFile(filepath.Join(j.flags.state, name))
	}
	client, err := container.NewClientWithNoCredential(j.flags.state, nil)
	if j.credential != nil && !strings.Contains(j.flags.state, "sig=") {
		client, err = container.NewClient(j.flags.state, j.credential, nil)
	}
	if err != nil {
		return nil, err
	}
	return scope.Open(ctx, blob.New(client.NewBlockBlobClient(name)))
}
