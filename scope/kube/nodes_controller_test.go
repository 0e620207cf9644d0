package kube_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/scope/kube"
	"github.com/aztags/aztags/tags"
)

// scaleSetTagger tags each scale set from the labels of all its Nodes. A request's name is a scale set's ID.
type scaleSetTagger struct {
	client       client.Client
	azure        tags.Client
	ownNamespace string
}

func tagScaleSets(mgr manager.Manager, azure tags.Client, ownNamespace string) error {
	toScaleSet := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, node client.Object) []reconcile.Request {
		if id := scaleSetOf(node); id != "" {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: id}}}
		}
		return nil
	})
	joined := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return scaleSetOf(e.ObjectOld) != scaleSetOf(e.ObjectNew) }}
	return builder.ControllerManagedBy(mgr).Named("scale-set-tags").
		Watches(&corev1.Node{}, toScaleSet, builder.WithPredicates(predicate.Or(predicate.LabelChangedPredicate{}, joined))).
		Complete(&scaleSetTagger{client: mgr.GetClient(), azure: azure, ownNamespace: ownNamespace})
}

func (t *scaleSetTagger) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	report, err := t.pass(ctx, req.Name)
	kube.RecordMetrics(report)
	return kube.Requeue(err, 10*time.Minute)
}

func (t *scaleSetTagger) pass(ctx context.Context, id string) (tags.Report, error) {
	wanted, err := t.wantedByNodes(ctx, id)
	if err != nil {
		return tags.Report{}, err
	}
	key := client.ObjectKey{Namespace: t.ownNamespace, Name: fmt.Sprintf("scale-set-%x", sha256.Sum256([]byte(id)))}
	store, err := scope.Open(ctx, kube.ConfigMap(t.client, key))
	if err != nil {
		return tags.Report{}, err
	}
	specs := []tags.TagsSpec{{Scope: id, Tags: wanted, AlwaysManaged: true}}
	svc, err := tags.New(scope.New(scope.Config{Specs: specs, Store: store}), tags.WithClient(t.azure))
	if err != nil {
		return tags.Report{}, err
	}
	return svc.Apply(ctx)
}

// wantedByNodes unites the labels under tags.example.com. Where Nodes disagree, the last by name counts.
func (t *scaleSetTagger) wantedByNodes(ctx context.Context, id string) (tags.Tags, error) {
	nodes := &corev1.NodeList{}
	if err := t.client.List(ctx, nodes); err != nil {
		return nil, err
	}
	slices.SortFunc(nodes.Items, func(a, b corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	wanted := tags.Tags{}
	for _, node := range nodes.Items {
		own := tags.Tags{}
		for key, value := range node.Labels {
			if name, ok := strings.CutPrefix(key, "tags.example.com/"); ok && scaleSetOf(&node) == id {
				own[name] = value
			}
		}
		wanted.Merge(own)
	}
	return wanted, nil
}

func scaleSetOf(node client.Object) string {
	vm, onAzure := strings.CutPrefix(strings.ToLower(node.(*corev1.Node).Spec.ProviderID), "azure://")
	if id, _, _ := strings.Cut(vm, "/virtualmachines/"); onAzure && strings.Contains(id, "/virtualmachinescalesets/") {
		return id
	}
	return ""
}
