package scope_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/tags"
)

// row stands for a row of a database, with a column that counts its updates.
type row struct {
	mu       sync.Mutex
	content  []byte
	revision int
}

func (r *row) version() string {
	if r.revision == 0 {
		return ""
	}
	return strconv.Itoa(r.revision)
}

func (r *row) Load(context.Context) ([]byte, string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.content), r.version(), nil
}

func (r *row) Save(_ context.Context, content []byte, version string) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if version != r.version() {
		return "", fmt.Errorf("the row has changed: %w", tags.ErrConflict)
	}
	r.content = slices.Clone(content)
	r.revision++
	return r.version(), nil
}

func ExampleOpen() {
	ctx, doc := context.Background(), &row{}
	first, err := scope.Open(ctx, doc)
	if err != nil {
		panic(err)
	}
	second, err := scope.Open(ctx, doc)
	if err != nil {
		panic(err)
	}
	fmt.Println(reconcile(first))
	fmt.Println(tags.Reason(reconcile(second)))
	// Output:
	// <nil>
	// Conflict
}
