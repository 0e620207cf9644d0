package scopetest_test

import (
	"testing"

	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/scope/scopetest"
)

func ExampleRunDocument() {
	_ = func(t *testing.T) { // the body of your test
		scopetest.RunDocument(t, func(*testing.T) scope.Document {
			return &cell{} // your Document, at a new place each time
		})
	}
}

func ExampleRunStore() {
	_ = func(t *testing.T) { // the body of your test
		scopetest.RunStore(t, func(*testing.T) func() *scope.Store {
			store := scope.InMemory()
			return func() *scope.Store { return store }
		})
	}
}
