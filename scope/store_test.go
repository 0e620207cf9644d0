package scope_test

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/scope/scopetest"
	"github.com/aztags/aztags/tags"
)

type object struct{ annotations map[string]string }

func (o *object) GetAnnotations() map[string]string  { return o.annotations }
func (o *object) SetAnnotations(m map[string]string) { o.annotations = m }

func over(store *scope.Store) *scope.Scope { return scope.New(scope.Config{Store: store}) }

// stores give a function that opens the same storage again, as a restart would.
var stores = map[string]func(*testing.T) func() *scope.Store{
	"memory": func(*testing.T) func() *scope.Store {
		store := scope.InMemory()
		return func() *scope.Store { return store }
	},
	"object": func(*testing.T) func() *scope.Store {
		var saved map[string]string
		return func() *scope.Store {
			obj := &object{maps.Clone(saved)}
			return scope.OnObject(obj, func(context.Context) error { saved = maps.Clone(obj.annotations); return nil })
		}
	},
	"file": func(t *testing.T) func() *scope.Store {
		path := filepath.Join(t.TempDir(), "new folder", "state.json")
		last := &scope.Store{}
		return func() *scope.Store {
			require.NoError(t, last.Close())
			last = open(t, path)
			return last
		}
	},
}

func get(t *testing.T, sc *scope.Scope, key string) map[string]any {
	t.Helper()
	content, err := sc.AnnotationJSON(key)
	require.NoError(t, err)
	return content
}

func TestStoreConformance(t *testing.T) {
	for kind, create := range stores {
		t.Run(kind, func(t *testing.T) { scopetest.RunStore(t, create) })
	}
}

func TestObjectKeepsOtherKeysAndTheOldMap(t *testing.T) {
	original := map[string]string{"theirs": "not JSON", "ours": `{"a":"1"}`}
	obj := &object{original}
	conflict := errors.New("conflict")
	sc := over(scope.OnObject(obj, func(context.Context) error { return conflict }))
	require.ErrorIs(t, sc.Flush(t.Context()), conflict, "it saves even with no change")
	require.NoError(t, sc.UpdateAnnotationJSON("ours", nil))
	assert.Equal(t, map[string]string{"theirs": "not JSON"}, obj.annotations)
	assert.Len(t, original, 2)
}

func TestObjectLimit(t *testing.T) {
	obj := &object{map[string]string{"theirs": strings.Repeat("x", 256<<10-len(`theirsk{"a":"1"}`))}}
	sc := over(scope.OnObject(obj, nil))
	require.NoError(t, sc.UpdateAnnotationJSON("k", map[string]any{"a": "1"}))
	require.NoError(t, sc.Flush(t.Context()))
	require.NoError(t, sc.UpdateAnnotationJSON("k", map[string]any{"a": "12"}))
	require.ErrorIs(t, sc.Flush(t.Context()), tags.ErrInvalid)
}
