package kube

import (
	"context"
	"errors"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources"
	"github.com/go-logr/logr"

	"github.com/aztags/aztags/tags"
)

// placeholderID names no resource. It is there because a plan with no specs prunes nothing.
const placeholderID = "/subscriptions/placeholder"

// inventoryExcept returns the resources in the inventory that none of ids names. It sends no request.
//
// They are what a plan for those IDs would prune. Asking for a plan leaves the inventory's key and format, and the
// spellings of an ID, to package tags.
func (s *state) inventoryExcept(ctx context.Context, ids []string) ([]string, error) {
	specs := []tags.TagsSpec{{Scope: placeholderID, AlwaysManaged: true}}
	for _, id := range ids {
		if err := validateID(id); err != nil {
			return nil, err
		}
		specs = append(specs, tags.TagsSpec{Scope: id, AlwaysManaged: true})
	}
	skipAll := tags.WithBoundary(func(string, tags.Tags) bool { return false })
	svc, err := s.service(s.scope(specs), tags.WithClient(offline{}), tags.WithProgress(nil), skipAll)
	if err != nil {
		return nil, err
	}
	// An error about one resource does not matter here. One that reaches the placeholder is about the whole state.
	plan, _ := svc.Plan(logr.NewContext(ctx, logr.Discard()))
	if err := errors.Join(plan.Results[0].Err, ctx.Err()); err != nil {
		return nil, err
	}
	others := make([]string, len(plan.Pruned))
	for i, result := range plan.Pruned {
		others[i] = result.Scope
	}
	return others, nil
}

func validateID(id string) error { return tags.Validate(tags.TagsSpec{Scope: id}) }

// offline is a tags.Client on which no resource has tags.
type offline struct{}

func (offline) GetAtScope(context.Context, string) (armresources.TagsResource, error) {
	return armresources.TagsResource{Properties: &armresources.Tags{}}, nil
}

func (offline) UpdateAtScope(context.Context, string, armresources.TagsPatchResource) (armresources.TagsResource, error) {
	return armresources.TagsResource{}, errors.ErrUnsupported
}
