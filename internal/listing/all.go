package listing

import (
	"context"
	"crypto/sha256"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources"
	"github.com/pkg/errors"
	"k8s.io/utils/ptr"

	"github.com/aztags/aztags/internal/fold"
)

// The limits on one listing. Azure's pages hold up to 1,000 resources, and now and then none.
const (
	maxPages      = 10_000
	maxEmptyPages = 200 // in a row, with nothing new
	maxResources  = 1_000_000
)

// All visits each resource of a collection once, though pages that shift may repeat one.
func All(ctx context.Context, fetch Fetch, collection string, visit func(*armresources.GenericResourceExpanded)) error {
	type result = armresources.ResourceListResult
	pager := runtime.NewPager(runtime.PagingHandler[result]{
		More: func(page result) bool { return ptr.Deref(page.NextLink, "") != "" },
		Fetcher: func(ctx context.Context, previous *result) (result, error) {
			return fetch(ctx, collection, ptr.Deref(ptr.Deref(previous, result{}).NextLink, ""))
		},
	})
	listed, links := map[string]bool{}, map[[sha256.Size]byte]bool{}
	for empty := 0; pager.More(); {
		switch {
		case empty >= maxEmptyPages:
			return errors.Errorf("%d pages in a row, which is the limit, held nothing new (try again)", maxEmptyPages)
		case len(links) >= maxPages || len(listed) >= maxResources:
			return errors.Errorf("it is past the limit of %d pages or %d resources (list each group by itself)", maxPages, maxResources)
		}
		page, err := pager.NextPage(ctx)
		if err != nil {
			return err
		}
		empty++
		for _, entry := range page.Value {
			if entry != nil && entry.ID != nil && !listed[fold.Key(*entry.ID)] {
				listed[fold.Key(*entry.ID)], empty = true, 0
				visit(entry)
			}
		}
		link := sha256.Sum256([]byte(ptr.Deref(page.NextLink, "")))
		if links[link] {
			return errors.New("its pages lead in a circle (try again)")
		}
		links[link] = true
	}
	return nil
}
