package kube

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/tags"
)

// state is what is stored for one object, open for one reconcile.
type state struct {
	client client.Client
	events events.EventRecorder
	obj    client.Object

	store       *scope.Store
	clusterName string
	options     []tags.Option
	ownerKey    string
	owner       owner
}

func (r *Reconciler[T]) openState(ctx context.Context, obj T) (*state, error) {
	s := &state{client: r.Client, events: r.Events, obj: obj, clusterName: r.ClusterName, ownerKey: ownerKeyPrefix + digest(r.Finalizer)}
	if r.Azure != nil {
		s.options = []tags.Option{tags.WithClient(r.Azure)}
	}
	if r.Options != nil {
		s.options = append(s.options, r.Options(obj)...)
	}
	if r.StateNamespace == "" {
		s.store = OnObject(r.Client, obj)
		return s, s.loadOwner()
	}
	doc, err := r.configMapOf(obj)
	if err != nil {
		return nil, err
	}
	if s.store, err = scope.Open(ctx, doc); err != nil {
		return nil, err
	}
	return s, s.loadOwner()
}

// deleteState deletes the ConfigMap of an object that is going. Annotations go with their object.
func (r *Reconciler[T]) deleteState(ctx context.Context, obj T) error {
	if r.StateNamespace == "" {
		return nil
	}
	doc, err := r.configMapOf(obj)
	if err != nil {
		return err
	}
	if err := r.Client.Delete(ctx, doc.object()); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot delete the %s: %w", doc, err)
	}
	return nil
}

// configMapOf leaves the UID out of the name, so that an object that is moved or made again finds its state.
func (r *Reconciler[T]) configMapOf(obj T) (configMap, error) {
	kind, err := r.Client.GroupVersionKindFor(obj)
	if err != nil {
		return configMap{}, err
	}
	name := "aztags-" + digest(r.Finalizer, kind.Group, kind.Kind, obj.GetNamespace(), obj.GetName())
	return configMap{client: r.Client, key: client.ObjectKey{Namespace: r.StateNamespace, Name: name}}, nil
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hex.EncodeToString(sum[:12])
}

func (s *state) scope(specs []tags.TagsSpec) *scope.Scope {
	return scope.New(scope.Config{ClusterName: s.clusterName, Specs: specs, Store: s.store})
}

func (s *state) service(sc tags.TagScope, overrides ...tags.Option) (*tags.Service, error) {
	return tags.New(sc, slices.Concat(s.options, []tags.Option{tags.WithPrune(s.owner.Inventory)}, overrides)...)
}
