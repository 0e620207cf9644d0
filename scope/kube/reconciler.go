package kube

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/aztags/aztags/tags"
)

const passTimeout = 5 * time.Minute

// Reconciler keeps the tags that objects of type T want, such as *corev1.PersistentVolumeClaim. A resource loses an
// object's tags when it leaves that object's specs, or when the object is deleted.
//
// Azure, Finalizer and Specs are required. A Reconciler is safe for concurrent use while its fields stay as they are.
type Reconciler[T client.Object] struct {
	// Azure is shared by all passes, and should have a listing cache.
	Azure tags.Client
	// Finalizer, such as "example.com/disk-tags", holds an object until its tags are released. It also tells this
	// controller's state from another's, so it must never change.
	Finalizer string
	// Specs returns the tags that an object wants. It is not called for an object that is being deleted.
	//
	// With no specs there is no pass, and nothing is pruned. With an error there is none either, unless the error is
	// permanent and comes with specs, as that of converters.LabelsToTags does: they are applied, and it is reported.
	Specs func(ctx context.Context, obj T) ([]tags.TagsSpec, error)

	// Client reads and patches the objects. If it is nil, Setup takes the manager's.
	Client client.Client
	// Events gets the events. If it is nil, Setup takes the manager's, and without Setup there are none.
	Events events.EventRecorder
	// StateNamespace, if set, keeps each object's state in a ConfigMap there, and not in the object's annotations. Use
	// the controller's own namespace, for objects that tenants can edit or that GitOps replaces.
	StateNamespace string
	// ClusterName names the ownership marker: see tags.Owned.
	ClusterName string
	// Resync is the time between passes that look for drift, and between tries after a permanent error. Zero means ten
	// minutes.
	Resync time.Duration
	// Options, if set, returns more options for an object's pass. A tags.WithClient among them replaces Azure, which
	// may then be nil. A tags.WithPrune has no effect. Two controllers that keep state on one object need a
	// tags.WithManager each.
	Options func(obj T) []tags.Option
	// BeforeApply, if set, runs once the finalizer is in place. It is where a controller creates or replaces its
	// resource, with svc.TagsForPut. After an error there is no pass.
	BeforeApply func(ctx context.Context, obj T, svc *tags.Service) error
	// SetStatus, if set, puts the result of a pass into the status of obj, which is then patched if it has changed.
	// It reports whether the condition is new, as meta.SetStatusCondition does, so that a failure is one warning event.
	// Without it, each failed pass is one.
	SetStatus func(obj T, report tags.Report, ready metav1.Condition) (changed bool)
}

// Setup adds a controller for T to a manager, which reconciles as many objects at once as it has workers. To watch more
// than T, or for an unstructured T, build the controller yourself, with [Changed] and reconcile.AsReconciler.
func (r *Reconciler[T]) Setup(mgr manager.Manager, workers int) error {
	if err := r.validate(); err != nil {
		return err
	}
	if r.Client == nil {
		r.Client = mgr.GetClient()
	}
	if r.Events == nil {
		r.Events = mgr.GetEventRecorder(r.Finalizer)
	}
	return builder.ControllerManagedBy(mgr).
		For(reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T), builder.WithPredicates(Changed())).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Second, resyncOrDefault(r.Resync)),
		}).
		Complete(reconcile.AsReconciler(r.Client, r))
}

func (r *Reconciler[T]) validate() error {
	switch {
	case r.Azure == nil && r.Options == nil:
		return invalidf("the Reconciler has no Azure client: set Azure to one from tags.NewClient")
	case r.Specs == nil:
		return invalidf("the Reconciler has no Specs: set it to a function that returns the tags that an object wants")
	case !strings.Contains(r.Finalizer, "/") || len(validation.IsQualifiedName(r.Finalizer)) > 0:
		return invalidf("the Reconciler's Finalizer %q is no qualified name: set one such as example.com/disk-tags", r.Finalizer)
	case r.StateNamespace != "" && len(validation.IsDNS1123Label(r.StateNamespace)) > 0:
		return invalidf("the Reconciler's StateNamespace %q is no namespace: set the controller's own", r.StateNamespace)
	}
	return nil
}

// Reconcile runs one pass of at most five minutes, or a release if obj is being deleted, and reports on it. It keeps obj
// up to date with what it patches. Its result is that of [Requeue].
func (r *Reconciler[T]) Reconcile(ctx context.Context, obj T) (reconcile.Result, error) {
	if err := r.validate(); err != nil {
		return reconcile.Result{}, err
	}
	if r.Client == nil {
		return reconcile.Result{}, invalidf("the Reconciler has no Client: set one, or call Setup")
	}
	deleting, pass := !obj.GetDeletionTimestamp().IsZero(), r.apply
	if deleting {
		if !controllerutil.ContainsFinalizer(obj, r.Finalizer) {
			return reconcile.Result{}, nil
		}
		pass = r.release
	}
	passCtx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	report, err := pass(passCtx, obj)
	RecordMetrics(report)
	RecordEvent(r.Events, obj, report)

	switch {
	case isStale(err):
		// This pass has nothing to say about the object as it is now.
	case deleting && err == nil:
		if err = r.patchFinalizer(ctx, obj, controllerutil.RemoveFinalizer); client.IgnoreNotFound(err) == nil {
			return reconcile.Result{}, nil
		}
	default:
		err = errors.Join(err, r.reportStatus(ctx, obj, report, err))
	}
	if tags.IsPermanent(err) {
		log.FromContext(ctx).Info("a person must act: see the object's events", "reason", tags.Reason(err))
	}
	return Requeue(err, r.Resync)
}

func (r *Reconciler[T]) apply(ctx context.Context, obj T) (tags.Report, error) {
	specs, specsErr := r.Specs(ctx, obj)
	if len(specs) == 0 || specsErr != nil && !tags.IsPermanent(specsErr) {
		return tags.Report{}, specsErr
	}
	report, err := r.applySpecs(ctx, obj, specs)
	return report, errors.Join(specsErr, err)
}

func (r *Reconciler[T]) applySpecs(ctx context.Context, obj T, specs []tags.TagsSpec) (tags.Report, error) {
	if err := r.patchFinalizer(ctx, obj, controllerutil.AddFinalizer); err != nil {
		return tags.Report{}, err
	}
	s, err := r.openState(ctx, obj)
	if err != nil {
		return tags.Report{}, err
	}
	named := make([]string, len(specs))
	for i, spec := range specs {
		named[i] = spec.Scope
	}
	if err := s.claim(ctx, named); err != nil {
		return tags.Report{}, err
	}
	if err := s.abandon(ctx, named); err != nil {
		return tags.Report{}, err
	}
	svc, err := s.service(s.scope(specs))
	if err == nil && r.BeforeApply != nil {
		err = r.BeforeApply(ctx, obj, svc)
	}
	if err != nil {
		return tags.Report{}, err
	}
	report, err := svc.Apply(ctx)
	if err != nil {
		return report, err
	}
	return report, s.dropIdleOwner(ctx)
}

// release needs no specs, because the inventory names every resource. So a bad spec can't hold the finalizer.
func (r *Reconciler[T]) release(ctx context.Context, obj T) (tags.Report, error) {
	if abandonsAll(obj) {
		// The state is not even read, so this is the way out when it is damaged.
		emit(r.Events, obj, corev1.EventTypeNormal, reasonAbandoned, "every resource keeps its tags, as "+AbandonAnnotation+" asks")
		return tags.Report{}, r.deleteState(ctx, obj)
	}
	s, err := r.openState(ctx, obj)
	if err != nil {
		return tags.Report{}, err
	}
	if s.isInherited() {
		emit(r.Events, obj, corev1.EventTypeNormal, reasonAbandoned, "every resource keeps its tags, because the state is another object's")
		return tags.Report{}, r.deleteState(ctx, obj)
	}
	if err := s.abandon(ctx, nil); err != nil {
		return tags.Report{}, err
	}
	svc, err := s.service(s.scope(nil))
	if err != nil {
		return tags.Report{}, err
	}
	report, err := svc.Release(ctx)
	if err != nil {
		return report, err
	}
	return report, r.deleteState(ctx, obj)
}

func (r *Reconciler[T]) patchFinalizer(ctx context.Context, obj T, change func(client.Object, string) bool) error {
	base := deepCopy(obj)
	if !change(obj, r.Finalizer) {
		return nil
	}
	if err := r.Client.Patch(ctx, obj, lockedPatch(base)); err != nil {
		obj.SetFinalizers(base.GetFinalizers())
		return fmt.Errorf("cannot change the finalizer %s: %w", r.Finalizer, markStale(err))
	}
	return nil
}

func (r *Reconciler[T]) reportStatus(ctx context.Context, obj T, report tags.Report, passErr error) error {
	base, ready := deepCopy(obj), Ready(obj.GetGeneration(), report, passErr)
	changed := r.SetStatus == nil || r.SetStatus(obj, report, ready)
	if changed && ready.Status == metav1.ConditionFalse && ready.Reason != tags.Reason(tags.ErrPending) {
		emit(r.Events, obj, corev1.EventTypeWarning, ready.Reason, ready.Message)
	}
	if equality.Semantic.DeepEqual(base, obj) {
		return nil
	}
	if err := r.Client.Status().Patch(ctx, obj, lockedPatch(base)); err != nil {
		return fmt.Errorf("cannot save the status: %w", err)
	}
	return nil
}
