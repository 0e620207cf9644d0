package kube

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	ownerKeyPrefix = "aztags.github.io/owner."
	ownerVersion   = 1
	// restoredLabel is on every object that Velero restores.
	restoredLabel = "velero.io/restore-name"
)

// owner says which object some state belongs to. State travels when an object is copied, restored or moved, and the
// UID does not, so that is how a pass knows that it has inherited another object's state.
type owner struct {
	Version int       `json:"version"`
	Object  reference `json:"object"`
	// Inventory is the argument of tags.WithPrune: the first owner's namespace and name.
	Inventory string `json:"inventory"`
	// Shared are resources that Object names, and that one of the Originals, from which it was copied, may still tag.
	Shared    []string    `json:"shared,omitempty"`
	Originals []reference `json:"originals,omitempty"`
}

type reference struct {
	Namespace string    `json:"namespace,omitempty"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
}

// loadOwner leaves the version at 0 if no owner is stored.
func (s *state) loadOwner() error {
	content, err := s.scope(nil).AnnotationJSON(s.ownerKey)
	if err != nil {
		return err
	}
	if len(content) == 0 {
		s.owner = owner{Inventory: client.ObjectKeyFromObject(s.obj).String()}
		return nil
	}
	err = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(content, &s.owner, true)
	if err != nil || s.owner.Version != ownerVersion || s.owner.Inventory == "" || s.owner.Object.Name == "" {
		return invalidf("%q is damaged, or from a newer release: restore it, or upgrade the controller", s.ownerKey)
	}
	return nil
}

func (s *state) isInherited() bool {
	return s.owner.Version != 0 && s.owner.Object.UID != s.obj.GetUID()
}

// claim makes the state the object's own, given the IDs that its specs name. It saves all of that at once, or nothing.
func (s *state) claim(ctx context.Context, named []string) error {
	if s.owner.Version != 0 && !s.isInherited() {
		return nil
	}
	all, err := s.inventoryExcept(ctx, nil)
	if err != nil {
		return err
	}
	var foreign []string
	// State with no owner was written without a Reconciler. If the object's spec has never changed, then a resource
	// that it does not name came with a backup or a copy.
	if len(all) > 0 && (s.isInherited() || s.obj.GetGeneration() == 1) {
		if foreign, err = s.inherit(ctx, all, named); err != nil {
			return err
		}
	}
	s.owner.Version = ownerVersion
	s.owner.Object = reference{Namespace: s.obj.GetNamespace(), Name: s.obj.GetName(), UID: s.obj.GetUID()}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&s.owner)
	if err != nil {
		return err
	}
	// Were the caller to save obj after a failure here, it must not hold the new owner beside the old inventory.
	if err := s.forget(ctx, foreign); err != nil {
		return err
	}
	if err := s.scope(nil).UpdateAnnotationJSON(s.ownerKey, content); err != nil {
		return err
	}
	if len(all) == 0 {
		return nil // the pass's first save takes the owner along
	}
	return s.saveAbandoned(ctx, foreign, "they are those of the object that this one was copied or restored from")
}

// dropIdleOwner removes the owner if there is nothing to own, so that an empty state takes no ConfigMap.
func (s *state) dropIdleOwner(ctx context.Context) error {
	all, err := s.inventoryExcept(ctx, nil)
	if err != nil || len(all)+len(s.owner.Shared) > 0 {
		return err
	}
	if err := s.scope(nil).UpdateAnnotationJSON(s.ownerKey, nil); err != nil {
		return err
	}
	return s.scope(nil).Flush(ctx)
}

// inherit notes which of all the inventory's resources are shared with an original, and returns those whose state is
// the original's alone.
func (s *state) inherit(ctx context.Context, all, named []string) (foreign []string, err error) {
	if foreign, err = s.inventoryExcept(ctx, named); err != nil || !s.isInherited() {
		return foreign, err
	}
	s.owner.Originals = append(s.owner.Originals, s.owner.Object)
	copied, err := s.originalExists(ctx)
	if err != nil {
		return nil, err
	}
	if s.owner.Shared = without(all, foreign); len(s.owner.Shared) == 0 || !copied && !s.isRestored() {
		s.owner.Shared, s.owner.Originals = nil, nil
	}
	if copied {
		// With the original's records, the copy would delete the tags that only the original wants.
		return all, nil
	}
	return foreign, nil
}

func (s *state) isRestored() bool { return s.obj.GetLabels()[restoredLabel] != "" }

// originalExists reports whether an original is still in this cluster. One that may not be read counts as there.
func (s *state) originalExists(ctx context.Context) (bool, error) {
	kind, err := s.client.GroupVersionKindFor(s.obj)
	if err != nil {
		return false, err
	}
	for _, original := range s.owner.Originals {
		key := client.ObjectKey{Namespace: original.Namespace, Name: original.Name}
		// An unstructured read goes past the cache, which may lag, or lack that namespace.
		found := &unstructured.Unstructured{}
		found.SetGroupVersionKind(kind)
		switch err := s.client.Get(ctx, key, found); {
		case apierrors.IsForbidden(err), err == nil && found.GetUID() == original.UID:
			return true, nil
		case client.IgnoreNotFound(err) != nil:
			return false, fmt.Errorf("cannot look for %s, from which this object was copied: %w", key, err)
		}
	}
	return false, nil
}

func without(ids, others []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(others, id) })
}
