package kube

import (
	"context"
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aztags/aztags/scope"
)

// OnObject returns a Store in the annotations of obj, for one reconcile. It needs the right to patch obj.
//
// A flush patches the annotations that have changed since OnObject was called, and gives obj its new resource version.
// Other changes to obj are neither sent nor lost. If obj was read stale or is gone, the flush fails with
// tags.ErrConflict, even when nothing has changed.
func OnObject(c client.Client, obj client.Object) *scope.Store {
	saved := maps.Clone(obj.GetAnnotations())
	return scope.OnObject(obj, func(ctx context.Context) error {
		base, next := deepCopy(obj), deepCopy(obj)
		base.SetAnnotations(saved)
		if err := c.Patch(ctx, next, lockedPatch(base)); err != nil {
			return markStale(err)
		}
		saved = maps.Clone(obj.GetAnnotations())
		obj.SetResourceVersion(next.GetResourceVersion())
		return nil
	})
}

// lockedPatch fails with a conflict if base is stale, even when it changes nothing.
func lockedPatch(base client.Object) client.Patch {
	return client.MergeFromWithOptions(base, client.MergeFromWithOptimisticLock{})
}

func deepCopy(obj client.Object) client.Object { return obj.DeepCopyObject().(client.Object) }
