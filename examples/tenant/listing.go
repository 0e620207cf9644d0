package main

import (
	"context"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources"

	"github.com/aztags/aztags/converters"
	"github.com/aztags/aztags/tags"
)

// listing is a client that has listed one subscription, and answers a pass's listings of resources from that. The pass
// would otherwise fetch the same pages again.
type listing struct {
	*tags.AzureClient
	resources []tags.Resource
	ids       map[string]bool // in lower case
}

func list(ctx context.Context, client *tags.AzureClient, subscription string) (listing, error) {
	resources, err := tags.ListResources(ctx, client, "/subscriptions/"+subscription)
	ids := make(map[string]bool, len(resources))
	for _, resource := range resources {
		ids[strings.ToLower(resource.ID)] = true
	}
	return listing{client, resources, ids}, err
}

func (l listing) has(id string) bool { return l.ids[strings.ToLower(id)] }

// specs is the place to leave resources out, or to give them tags of their own.
func (l listing) specs() []tags.TagsSpec {
	specs := make([]tags.TagsSpec, len(l.resources))
	for i, resource := range l.resources {
		specs[i] = tags.TagsSpec{Scope: resource.ID, AlwaysManaged: true}
	}
	return specs
}

func (l listing) ListPage(ctx context.Context, collection, nextLink string) (page armresources.ResourceListResult, err error) {
	prefix, ok := strings.CutSuffix(strings.ToLower(collection), "resources")
	if !ok {
		return l.AzureClient.ListPage(ctx, collection, nextLink)
	}
	for _, resource := range l.resources {
		if strings.HasPrefix(strings.ToLower(resource.ID), prefix) {
			page.Value = append(page.Value, &armresources.GenericResourceExpanded{
				ID: &resource.ID, Type: &resource.Type, Tags: converters.TagsToMap(resource.Tags),
			})
		}
	}
	return page, nil
}
