// Package reconciler runs aztags for ResourceTags objects.
package reconciler

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/aztags/aztags/examples/controller/api/v1alpha1"
	"github.com/aztags/aztags/scope/kube"
	"github.com/aztags/aztags/tags"
)

// +kubebuilder:rbac:groups=aztags.github.io,resources=resourcetags,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=aztags.github.io,resources=resourcetags/status,verbs=patch
// +kubebuilder:rbac:groups="";events.k8s.io,resources=events,verbs=create;patch
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update,namespace=aztags-system

// Reconciler reconciles ResourceTags.
type Reconciler struct {
	Kube client.Client
	// Events, if set, gets the events. Otherwise Setup sends them to the events.k8s.io API.
	Events record.EventRecorder
	// Azure is shared by all passes, and should have a listing cache.
	Azure tags.Client
	// ClusterName, if set, confines the controller to resources that carry that cluster's ownership marker.
	ClusterName string
	// Resync is the time between passes that look for drift, and between tries after a permanent error.
	Resync time.Duration
}

// Setup adds the controller to a manager.
func (r *Reconciler) Setup(mgr ctrl.Manager, workers int) error {
	tagger := r.tagger()
	if tagger.Events == nil {
		tagger.Events = mgr.GetEventRecorder("aztags-controller")
	}
	return tagger.Setup(mgr, workers)
}

// Reconcile runs one pass.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	return reconcile.AsReconciler(r.Kube, r.tagger()).Reconcile(ctx, req)
}

func (r *Reconciler) tagger() *kube.Reconciler[*v1alpha1.ResourceTags] {
	tagger := &kube.Reconciler[*v1alpha1.ResourceTags]{
		Client: r.Kube, Azure: r.Azure, ClusterName: r.ClusterName, Resync: r.Resync,
		Finalizer: v1alpha1.Finalizer, Specs: r.specs, Options: r.options, SetStatus: setStatus,
	}
	if r.Events != nil {
		tagger.Events = coreEvents{r.Events}
	}
	return tagger
}

func (r *Reconciler) specs(_ context.Context, obj *v1alpha1.ResourceTags) ([]tags.TagsSpec, error) {
	var specs []tags.TagsSpec
	for _, resource := range obj.Spec.Resources {
		specs = append(specs, tags.TagsSpec{
			Scope: resource.ID, Tags: obj.Spec.Tags, Annotation: resource.RecordAnnotation, AlwaysManaged: r.ClusterName == "",
		})
	}
	return specs, nil
}

func (r *Reconciler) options(obj *v1alpha1.ResourceTags) []tags.Option {
	var opts []tags.Option
	if r.ClusterName != "" {
		// An object's author can get past the ownership check, by a record's name or an edited inventory, but not past this.
		opts = append(opts, tags.WithBoundary(func(_ string, live tags.Tags) bool { return live.HasOwned(r.ClusterName) }))
	}
	if obj.Annotations[v1alpha1.RequestAnnotation] != obj.Status.HandledRequest {
		opts = append(opts, tags.WithDirectReads())
	}
	return opts
}

func setStatus(obj *v1alpha1.ResourceTags, report tags.Report, ready metav1.Condition) bool {
	tagged := 0
	for _, result := range report.Results {
		if result.Outcome != tags.OutcomeSkipped && result.Err == nil {
			tagged++
		}
	}
	obj.Status.Tagged = fmt.Sprintf("%d/%d", tagged, len(obj.Spec.Resources))
	obj.Status.ObservedGeneration, obj.Status.HandledRequest = obj.Generation, obj.Annotations[v1alpha1.RequestAnnotation]
	return meta.SetStatusCondition(&obj.Status.Conditions, ready)
}

// coreEvents sends events to a recorder of the core API, which has no related object and no action.
type coreEvents struct{ recorder record.EventRecorder }

func (c coreEvents) Eventf(regarding, _ runtime.Object, eventType, reason, _, note string, args ...any) {
	c.recorder.Eventf(regarding, eventType, reason, note, args...)
}
