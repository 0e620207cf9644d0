package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources"
	"k8s.io/utils/ptr"

	"github.com/aztags/aztags/converters"
	"github.com/aztags/aztags/fake"
	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/tags"
)

const (
	cluster = "prod"
	group   = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/production"
)

func idOf(i int) string {
	return idIn(0, i)
}

func idIn(subscription, i int) string {
	return fmt.Sprintf("/subscriptions/00000000-0000-0000-0000-%012d/resourceGroups/production/providers/Microsoft.Compute/disks/disk-%06d", subscription, i)
}

// tagsOf returns ten tags, whose values are the resource's own.
func tagsOf(i int) tags.Tags {
	t := make(tags.Tags, 10)
	for n := range 10 {
		t[fmt.Sprint("tag-name-", n)] = fmt.Sprint("value-", i, "-", n)
	}
	return t
}

// specsOf returns specs for every stride-th of n resources.
func specsOf(n, stride int) []tags.TagsSpec {
	var specs []tags.TagsSpec
	for i := stride - 1; i < n; i += stride {
		specs = append(specs, tags.TagsSpec{Scope: idOf(i), Tags: tagsOf(i)})
	}
	return specs
}

// azureWith returns a fake whose n resources are owned, and have their tags.
func azureWith(n int, opts ...fake.Option) *fake.ARM {
	az := fake.New(opts...)
	for i := range n {
		live := tagsOf(i)
		live.Merge(tags.Owned(cluster))
		az.Put(idOf(i), live)
	}
	return az
}

// record fills a store as passes over the specs of azureWith(n) would have.
func record(store *scope.Store, n int, specs []tags.TagsSpec) *scope.Store {
	check(reconcile(azureWith(n), store, specs))
	return store
}

func reconcile(client tags.Client, store *scope.Store, specs []tags.TagsSpec, opts ...tags.Option) error {
	return serviceOf(client, scopeOf(store, specs), opts...).Reconcile(context.Background())
}

func scopeOf(store *scope.Store, specs []tags.TagsSpec) *scope.Scope {
	return scope.New(scope.Config{ClusterName: cluster, Specs: specs, Store: store})
}

func serviceOf(client tags.Client, sc tags.TagScope, opts ...tags.Option) *tags.Service {
	return must(tags.New(sc, append([]tags.Option{tags.WithClient(client)}, opts...)...))
}

// sdkOptions have the SDK's usual retries.
func sdkOptions(endpoint fake.Endpoint) *arm.ClientOptions {
	options := endpoint.ClientOptions()
	options.Retry.RetryDelay = 0
	return options
}

func newClient(endpoint fake.Endpoint, opts ...tags.ClientOption) *tags.AzureClient {
	return must(tags.NewClient(endpoint, append(opts, tags.WithARMOptions(sdkOptions(endpoint)))...))
}

// oneByOne is the baseline: a GET for each resource, and a PATCH if its tags differ.
func oneByOne(endpoint fake.Endpoint, specs []tags.TagsSpec) {
	ctx, client := context.Background(), must(armresources.NewTagsClient("", endpoint.Token(), sdkOptions(endpoint)))
	for _, spec := range specs {
		live := must(client.GetAtScope(ctx, spec.Scope, nil)).Properties.Tags
		if _, merge, _, _ := plainDiff(nil, spec.Tags, live); len(merge) > 0 {
			must(client.UpdateAtScope(ctx, spec.Scope, armresources.TagsPatchResource{
				Operation: ptr.To(armresources.TagsPatchOperationMerge), Properties: &armresources.Tags{Tags: converters.TagsToMap(merge)},
			}, nil))
		}
	}
}

// cost is what one run spent.
type cost struct {
	took                time.Duration
	requests, throttled int
}

func (c cost) String() string {
	text := fmt.Sprintf("%d requests, %.2f s", c.requests, c.took.Seconds())
	if c.requests == 1 {
		text = strings.Replace(text, "requests", "request", 1)
	}
	if c.throttled > 0 {
		text += fmt.Sprintf(", %d throttled", c.throttled)
	}
	return text
}

// measure serves az, times work, and sees that it left the specs' tags live.
func measure(az *fake.ARM, specs []tags.TagsSpec, work func(fake.Endpoint)) cost {
	server := az.Serve()
	defer server.Close()
	start := time.Now()
	work(server.Endpoint)
	c := cost{took: time.Since(start)}
	for _, call := range az.Calls() {
		if c.requests++; call.Status == http.StatusTooManyRequests {
			c.throttled++
		}
	}
	mustBeLive(az, specs)
	return c
}

func mustBeLive(az *fake.ARM, specs []tags.TagsSpec) {
	for _, spec := range specs {
		if missing := tags.Tags(spec.Tags).Difference(az.Tags(spec.Scope)); len(missing) > 0 {
			log.Panicf("%s lacks %v", spec.Scope, missing)
		}
	}
}
