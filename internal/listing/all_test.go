package listing

import (
	"context"
	"io"
	"strconv"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources"
	"github.com/stretchr/testify/assert"
)

func TestAll(t *testing.T) {
	// A walk gives the IDs of page n, a letter each, and the number of the next page. 0 is none, and -1 an error.
	type walk func(n int) (ids string, next int)
	for name, c := range map[string]struct {
		walk           walk
		pages, visited int
		failure        string
	}{
		"an empty page, and repeats in another case": {func(n int) (string, int) { return []string{"ab", "", "Bc"}[n], (n + 1) % 3 }, 3, 3, ""},
		"a page fails":          {func(n int) (string, int) { return "a", 1 - 2*n }, 2, 1, "EOF"},
		"a circle":              {func(n int) (string, int) { return "a", n%2 + 1 }, 3, 1, "circle"},
		"empty pages never end": {func(n int) (string, int) { return "", n + 1 }, 200, 0, "200 pages in a row"},
		"nor does the same one": {func(n int) (string, int) { return "a", n + 1 }, 201, 1, "200 pages in a row"},
		"nor do new ones":       {func(n int) (string, int) { return string('一' + rune(n)), n + 1 }, 10_000, 10_000, "10000 pages"},
	} {
		pages, visited := 0, 0
		fetch := func(_ context.Context, _, nextLink string) (page armresources.ResourceListResult, err error) {
			pages++
			n, _ := strconv.Atoi(nextLink)
			ids, next := c.walk(n)
			page.Value = []*armresources.GenericResourceExpanded{nil, {}}
			for _, letter := range ids {
				id := string(letter)
				page.Value = append(page.Value, &armresources.GenericResourceExpanded{ID: &id})
			}
			if link := strconv.Itoa(next); next > 0 {
				page.NextLink = &link
			} else if next < 0 {
				err = io.EOF
			}
			return page, err
		}
		if err := All(t.Context(), fetch, "c", func(*armresources.GenericResourceExpanded) { visited++ }); c.failure == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.failure, name)
		}
		assert.Equal(t, c.pages, pages, name)
		assert.Equal(t, c.visited, visited, name)
	}
}
