package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aztags/aztags/tags"
)

// AbandonAnnotation is the way out when a resource can't be released. Its value is "all", or resource IDs that commas
// or line ends separate. When such a resource leaves the object's specs, or the object is deleted, a [Reconciler]
// forgets it, sends no request, and leaves its tags in place.
const AbandonAnnotation = "aztags.github.io/abandon"

const reasonAbandoned = "Abandoned"

func abandonsAll(obj client.Object) bool {
	return strings.EqualFold(strings.TrimSpace(obj.GetAnnotations()[AbandonAnnotation]), "all")
}

// abandonedIDs fails on a slip, so that the pass does not release what someone meant to leave.
func abandonedIDs(obj client.Object) ([]string, error) {
	if abandonsAll(obj) {
		return nil, nil
	}
	var ids []string
	for id := range strings.FieldsFuncSeq(obj.GetAnnotations()[AbandonAnnotation], func(r rune) bool { return r == ',' || r == '\n' }) {
		if id = strings.TrimSpace(id); id == "" {
			continue
		}
		if err := validateID(id); err != nil {
			return nil, fmt.Errorf(`the annotation %s must be "all" or a list of IDs: %w`, AbandonAnnotation, err)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// abandon forgets the resources that are no longer named, and must keep their tags: those in AbandonAnnotation, and
// those that are shared with an original.
func (s *state) abandon(ctx context.Context, named []string) error {
	asked, err := abandonedIDs(s.obj)
	if err != nil || len(asked)+len(s.owner.Shared) == 0 && !abandonsAll(s.obj) {
		return err
	}
	if slices.ContainsFunc(named, func(id string) bool { return validateID(id) != nil }) {
		return nil // such a pass prunes nothing
	}
	leaving, err := s.inventoryExcept(ctx, named)
	if err != nil || len(leaving) == 0 {
		return err
	}
	why := AbandonAnnotation + " asks for it"
	if len(s.owner.Shared) > 0 {
		copied, err := s.originalExists(ctx)
		if err != nil {
			return err
		}
		if copied || s.isRestored() {
			asked, why = append(asked, s.owner.Shared...), "the object that this one was copied or restored from may tag them, or "+why
		}
	}
	if !abandonsAll(s.obj) {
		released, err := s.inventoryExcept(ctx, slices.Concat(named, asked))
		if err != nil {
			return err
		}
		leaving = without(leaving, released)
	}
	if len(leaving) == 0 {
		return nil
	}
	if err := s.forget(ctx, leaving); err != nil {
		return err
	}
	return s.saveAbandoned(ctx, leaving, why)
}

// forget drops the state of some resources, and leaves the flush to its caller.
func (s *state) forget(ctx context.Context, ids []string) error {
	svc, err := s.service(struct{ tags.TagScope }{s.scope(nil)})
	if err != nil {
		return err
	}
	return svc.Forget(ctx, ids...)
}

// saveAbandoned flushes the state, and then tells of the resources that were forgotten, if any.
func (s *state) saveAbandoned(ctx context.Context, ids []string, why string) error {
	if err := s.scope(nil).Flush(ctx); err != nil {
		return fmt.Errorf("cannot save the state: %w", err)
	}
	if len(ids) > 0 {
		emit(s.events, s.obj, corev1.EventTypeNormal, reasonAbandoned, fmt.Sprintf("these resources keep their tags, because %s: %q", why, ids))
	}
	return nil
}
