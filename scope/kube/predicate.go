package kube

import (
	"maps"
	"regexp"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

var stateAnnotation = regexp.MustCompile(`^aztags\.github\.io/(record|journal|care|owner)\.`)

// Changed returns a predicate that keeps a pass's own writes from starting the next pass. It drops an update that
// changes only the status or the state's annotations, or adds a finalizer. For a kind with no generation, such as
// PersistentVolumeClaim, it can't tell spec from status, and drops nothing.
func Changed() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld, e.ObjectNew
		lost := func(finalizer string) bool { return !slices.Contains(after.GetFinalizers(), finalizer) }
		// A deletion raises the generation too.
		return after.GetGeneration() == 0 || before.GetGeneration() != after.GetGeneration() ||
			before.GetUID() != after.GetUID() ||
			slices.ContainsFunc(before.GetFinalizers(), lost) ||
			!maps.Equal(before.GetLabels(), after.GetLabels()) ||
			!maps.Equal(annotationsWithoutState(before), annotationsWithoutState(after))
	}}
}

func annotationsWithoutState(obj client.Object) map[string]string {
	annotations := maps.Clone(obj.GetAnnotations())
	maps.DeleteFunc(annotations, func(key, _ string) bool { return stateAnnotation.MatchString(key) })
	return annotations
}
