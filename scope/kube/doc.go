// Package kube runs aztags in a Kubernetes controller that is built on controller-runtime.
//
// A [Reconciler] does the whole job for objects that each want tags on some Azure resources. You say which tags an
// object wants. It adds a finalizer, applies the tags, repairs drift, releases them when the object goes, and tells of
// it all in a condition, events and metrics.
//
// To tell its own tags from other people's, a pass keeps state. That lives in the object's annotations ([OnObject]),
// or in a ConfigMap that only the controller can reach ([ConfigMap]). Every save is refused if the state was read
// stale, so a lagging cache or a second replica loses nothing.
//
// A controller of another shape, such as one that gathers the tags of one resource from many objects, runs its own
// pass, and uses the parts: those two stores, [Requeue], [Ready], [RecordEvent], [RecordMetrics] and [Changed].
package kube
