package kube_test

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/aztags/aztags/fake"
	"github.com/aztags/aztags/scope/kube"
	"github.com/aztags/aztags/tags"
)

var (
	untagged = pairs{"backup": "daily"}
	tagged   = pairs{"backup": "daily", "env": "prod", "team": "web"}
)

// rig calls a Reconciler by hand. Its objects are ConfigMaps that want their data as tags, on the resources that their
// annotation "ids" lists.
type rig struct {
	*testing.T
	cluster    *cluster
	az         *fake.ARM
	reconciler *kube.Reconciler[*corev1.ConfigMap]
	events     chan string
	// original has tagged the disks one and two.
	original *corev1.ConfigMap
}

const three = compute + "/disks/three"

func newRig(t *testing.T, inConfigMap bool) *rig {
	r := &rig{T: t, cluster: newCluster(t), az: newAzure(one, two, three), events: make(chan string, 100)}
	r.reconciler = &kube.Reconciler[*corev1.ConfigMap]{
		Client: r.cluster.admin, Azure: r.az, Events: &events.FakeRecorder{Events: r.events}, Finalizer: "example.com/tags", Resync: time.Hour,
		Specs: func(_ context.Context, obj *corev1.ConfigMap) (specs []tags.TagsSpec, _ error) {
			for id := range strings.FieldsSeq(obj.Annotations["ids"]) {
				specs = append(specs, tags.TagsSpec{Scope: id, Tags: obj.Data, AlwaysManaged: true})
			}
			return specs, nil
		},
	}
	if inConfigMap {
		r.reconciler.StateNamespace = r.cluster.system
	}
	r.original = &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.cluster.namespace(), Name: "shop", Annotations: pairs{"ids": one + " " + two}},
		Data:       pairs{"env": "prod", "team": "web"},
	}
	r.cluster.create(r.original)
	r.pass(r.original)
	r.wantTags(tagged, tagged, untagged)
	r.takeEvents()
	return r
}

func inEachStore(t *testing.T, test func(*rig)) {
	t.Run("on the object", func(t *testing.T) { test(newRig(t, false)) })
	t.Run("in a ConfigMap", func(t *testing.T) { test(newRig(t, true)) })
}

func (r *rig) reconcile(obj *corev1.ConfigMap) (reconcile.Result, error) {
	return reconcile.AsReconciler(r.cluster.admin, r.reconciler).Reconcile(r.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
}

func (r *rig) pass(obj *corev1.ConfigMap) time.Duration {
	r.Helper()
	result, err := r.reconcile(obj)
	require.NoError(r, err)
	return result.RequeueAfter
}

func (r *rig) annotate(obj *corev1.ConfigMap, key, value string) {
	r.Helper()
	r.cluster.edit(obj, func() { obj.Annotations[key] = value })
	r.pass(obj)
}

// delete deletes obj, runs a pass, and reports whether obj is gone.
func (r *rig) delete(obj *corev1.ConfigMap) bool {
	r.Helper()
	require.NoError(r, r.cluster.admin.Delete(r.Context(), obj))
	r.pass(obj)
	return r.isGone(obj)
}

func (r *rig) isGone(obj *corev1.ConfigMap) bool {
	return apierrors.IsNotFound(r.cluster.admin.Get(r.Context(), client.ObjectKeyFromObject(obj), &corev1.ConfigMap{}))
}

// recreate returns the original with a new UID, as another cluster gets it.
func (r *rig) recreate(change func(*corev1.ConfigMap)) *corev1.ConfigMap {
	r.Helper()
	obj := backUp(r.cluster, r.original)
	r.cluster.lose(r.original)
	change(obj)
	r.cluster.create(obj)
	return obj
}

func (r *rig) copyOriginal(change func(*corev1.ConfigMap)) *corev1.ConfigMap {
	r.Helper()
	obj := backUp(r.cluster, r.original)
	obj.Name = "copy"
	change(obj)
	r.cluster.create(obj)
	r.pass(obj)
	return obj
}

func (r *rig) wantTags(want ...pairs) {
	r.Helper()
	assert.Equal(r, want, []pairs{r.az.Tags(one), r.az.Tags(two), r.az.Tags(three)})
}

func (r *rig) takeEvents() (text string) {
	for len(r.events) > 0 {
		text += <-r.events + "\n"
	}
	return text
}

func TestPruneAndRelease(t *testing.T) {
	inEachStore(t, func(r *rig) {
		r.annotate(r.original, "ids", "")
		r.wantTags(tagged, tagged, untagged)
		r.annotate(r.original, "ids", one)
		r.wantTags(tagged, untagged, untagged)
		assert.True(r, r.delete(r.original))
		r.wantTags(untagged, untagged, untagged)
		assert.Empty(r, r.cluster.stateMaps())
	})
}

func TestAnObjectThatWantsNoTagsHasNoState(t *testing.T) {
	inEachStore(t, func(r *rig) {
		r.cluster.edit(r.original, func() { r.original.Data = nil })
		for range 2 {
			r.pass(r.original)
			r.wantTags(untagged, untagged, untagged)
			assert.Empty(r, r.cluster.stateMaps())
			assert.Equal(r, pairs{"ids": one + " " + two}, backUp(r.cluster, r.original).Annotations)
		}
	})
}

func TestASteadyPassSavesNothing(t *testing.T) {
	inEachStore(t, func(r *rig) {
		before := r.cluster.stateMaps()
		require.NoError(r, r.cluster.admin.Get(r.Context(), client.ObjectKeyFromObject(r.original), r.original))
		version := r.original.ResourceVersion
		result, err := r.reconciler.Reconcile(r.Context(), r.original)
		require.NoError(r, err)
		assert.InDelta(r, 63, result.RequeueAfter.Minutes(), 3)
		assert.Equal(r, version, r.original.ResourceVersion)
		assert.Equal(r, before, r.cluster.stateMaps())
		assert.Empty(r, r.takeEvents())
	})
}

func TestAMovedObjectKeepsItsRecords(t *testing.T) {
	inEachStore(t, func(r *rig) {
		moved := r.recreate(func(obj *corev1.ConfigMap) {
			delete(obj.Data, "team")
			obj.Annotations["ids"] = strings.ToUpper(one) + "/ " + two
		})
		r.pass(moved)
		env := pairs{"backup": "daily", "env": "prod"}
		r.wantTags(env, env, untagged)
		r.annotate(moved, "ids", one)
		r.wantTags(env, untagged, untagged)
		assert.True(r, r.delete(moved))
		r.wantTags(untagged, untagged, untagged)
	})
}

func TestAnObjectMovedToAnotherNamespaceKeepsItsInventory(t *testing.T) {
	r := newRig(t, false)
	moved := r.recreate(func(obj *corev1.ConfigMap) { obj.Namespace = r.cluster.namespace() })
	r.pass(moved)
	assert.True(t, r.delete(moved))
	r.wantTags(untagged, untagged, untagged)
}

func TestARestoredObjectLeavesTheOriginalsResources(t *testing.T) {
	inEachStore(t, func(r *rig) {
		restored := r.recreate(func(obj *corev1.ConfigMap) { obj.Annotations["ids"] = three })
		r.az.ResetCalls()
		r.pass(restored)
		r.wantTags(tagged, tagged, tagged)
		assert.Regexp(r, "Normal Abandoned .*disks/one.*disks/two", r.takeEvents())
		assert.True(r, r.delete(restored))
		r.wantTags(tagged, tagged, untagged)
		for _, call := range r.az.Calls() {
			assert.Equal(r, three, call.Scope)
		}
	})
}

func TestNoOptionHidesTheOriginalsResources(t *testing.T) {
	r := newRig(t, false)
	r.reconciler.Options = func(*corev1.ConfigMap) []tags.Option {
		return []tags.Option{
			tags.WithInherit("owner"), tags.WithMaxDeletes(0), tags.WithRestore(), tags.WithRetryPermanentAfter(time.Hour),
			tags.WithPrune("another"), tags.WithEdit(func(_ string, live tags.Tags) { live.Rename("a", "b") }),
		}
	}
	unlock := r.az.Lock(one)
	r.az.DeleteTag(one, "env")
	assert.Equal(t, time.Hour, r.pass(r.original))
	unlock()
	r.az.SetTag(one, "env", "prod")

	restored := r.recreate(func(obj *corev1.ConfigMap) { obj.Annotations["ids"] = three })
	r.pass(restored)
	r.wantTags(tagged, tagged, tagged)
	assert.True(t, r.delete(restored))
	r.wantTags(tagged, tagged, untagged)
}

func TestARestoredObjectThatGoesBeforeItsFirstPassReleasesNothing(t *testing.T) {
	inEachStore(t, func(r *rig) {
		assert.True(r, r.delete(r.recreate(func(*corev1.ConfigMap) {})))
		r.wantTags(tagged, tagged, untagged)
		assert.Empty(r, r.cluster.stateMaps())
	})
}

func TestWhatVeleroRestoresIsSharedUntilItsLabelGoes(t *testing.T) {
	inEachStore(t, func(r *rig) {
		restored := r.recreate(func(obj *corev1.ConfigMap) { obj.Labels = pairs{"velero.io/restore-name": "drill"} })
		r.pass(restored)
		r.annotate(restored, "ids", two+" "+three)
		r.wantTags(tagged, tagged, tagged)
		r.cluster.edit(restored, func() { restored.Labels = nil })
		assert.True(r, r.delete(restored))
		r.wantTags(tagged, untagged, untagged)
	})
}

func TestACopyNeverStripsTheOriginalsResources(t *testing.T) {
	for name, change := range map[string]func(*corev1.ConfigMap){
		"the same":         func(*corev1.ConfigMap) {},
		"fewer tags":       func(obj *corev1.ConfigMap) { delete(obj.Data, "team") },
		"another resource": func(obj *corev1.ConfigMap) { obj.Annotations["ids"] = three },
		"some of each":     func(obj *corev1.ConfigMap) { obj.Annotations["ids"] = two + " " + three },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, false)
			duplicate := r.copyOriginal(change)
			r.annotate(duplicate, "ids", strings.ToLower(two)+" "+three)
			assert.True(t, r.delete(duplicate))
			if name == "another resource" { // it named the second disk later, as any object might
				r.wantTags(tagged, untagged, untagged)
			} else {
				r.wantTags(tagged, tagged, untagged)
			}
		})
	}
}

func TestACopyTakesOverOnceItsOriginalIsGone(t *testing.T) {
	r := newRig(t, false)
	duplicate := r.copyOriginal(func(*corev1.ConfigMap) {})
	assert.True(t, r.delete(r.original))
	r.pass(duplicate)
	r.wantTags(tagged, tagged, untagged)
	assert.True(t, r.delete(duplicate))
	r.wantTags(untagged, untagged, untagged)
}

func TestAnOriginalThatMayNotBeReadCountsAsThere(t *testing.T) {
	r := newRig(t, false)
	r.reconciler.Client = interceptor.NewClient(r.cluster.admin, interceptor.Funcs{
		Get: func(_ context.Context, _ client.WithWatch, key client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
			return apierrors.NewForbidden(corev1.Resource("configmaps"), key.Name, errors.New("another namespace"))
		},
	})
	assert.True(t, r.delete(r.copyOriginal(func(*corev1.ConfigMap) {})))
	r.wantTags(tagged, tagged, untagged)
}

func TestAFailedSaveNeverHandsOverTheOriginalsResources(t *testing.T) {
	for failing := range 3 {
		r := newRig(t, false)
		duplicate := backUp(r.cluster, r.original)
		duplicate.Name, duplicate.Annotations["ids"] = "copy", two+" "+three
		r.cluster.create(duplicate)
		saves := 0
		r.reconciler.Client = interceptor.NewClient(r.cluster.admin, interceptor.Funcs{
			Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
				if saves++; saves > failing {
					return errors.New("the process is dead")
				}
				return c.Patch(ctx, obj, patch, opts...)
			},
		})
		_, err := r.reconcile(duplicate)
		require.ErrorContains(t, err, "the process is dead")
		r.reconciler.Client = r.cluster.admin
		r.pass(duplicate)
		assert.True(t, r.delete(duplicate))
		r.wantTags(tagged, tagged, untagged)
	}
}

func TestASlipInAMovedObjectLosesNoRecord(t *testing.T) {
	inEachStore(t, func(r *rig) {
		moved := r.recreate(func(obj *corev1.ConfigMap) { obj.Annotations["ids"] = one + " oops" })
		assert.Equal(r, time.Hour, r.pass(moved))
		assert.Regexp(r, "Warning Invalid .*oops", r.takeEvents())
		r.annotate(moved, "ids", one+" "+two)
		assert.True(r, r.delete(moved))
		r.wantTags(untagged, untagged, untagged)
	})
}

func TestAbandonLetsALockedResourceGo(t *testing.T) {
	for _, value := range []string{"all", " All\n", one, " " + strings.ToUpper(one) + "/,\r\n" + three + "\r\n"} {
		inEachStore(t, func(r *rig) {
			r.az.Lock(one)
			assert.False(r, r.delete(r.original))
			assert.Contains(r, r.takeEvents(), "Warning Locked")
			r.az.ResetCalls()
			r.annotate(r.original, kube.AbandonAnnotation, value)
			assert.True(r, r.isGone(r.original))
			assert.Contains(r, r.takeEvents(), "Normal Abandoned")
			assert.Empty(r, r.az.Calls())
			r.wantTags(tagged, untagged, untagged)
			assert.Empty(r, r.cluster.stateMaps())
		})
	}
}

func TestAbandonActsOnlyOnAResourceThatLeaves(t *testing.T) {
	for value, second := range map[string]pairs{one: untagged, "all": tagged} {
		inEachStore(t, func(r *rig) {
			r.annotate(r.original, kube.AbandonAnnotation, value)
			assert.Empty(r, r.takeEvents())
			r.annotate(r.original, "ids", three)
			r.wantTags(tagged, second, tagged)
			r.annotate(r.original, kube.AbandonAnnotation, "")
			assert.True(r, r.delete(r.original))
			r.wantTags(tagged, second, untagged)
		})
	}
}

func TestASlipInAbandonReleasesNothing(t *testing.T) {
	r := newRig(t, false)
	r.annotate(r.original, kube.AbandonAnnotation, "true")
	assert.False(t, r.delete(r.original))
	assert.Contains(t, r.takeEvents(), `Warning Invalid the annotation aztags.github.io/abandon must be "all" or a list of IDs`)
	r.wantTags(tagged, tagged, untagged)
}

func TestDamagedStateIsLeftAsItIs(t *testing.T) {
	for _, kind := range []string{"/owner.", "/care."} {
		for _, damage := range []string{"{", `{"version":99}`, `{"version":1,"object":7,"resources":7}`} {
			r := newRig(t, false)
			restored := r.recreate(func(obj *corev1.ConfigMap) {
				obj.Annotations["ids"] = three
				for key := range obj.Annotations {
					if strings.Contains(key, kind) {
						obj.Annotations[key] = damage
					}
				}
			})
			before := maps.Clone(restored.Annotations)
			assert.Equal(t, time.Hour, r.pass(restored))
			warning := r.takeEvents()
			assert.Regexp(t, "Warning Invalid .*aztags.github.io"+kind, warning)
			assert.NotContains(t, warning, "/subscriptions/", "the fault is no one resource's")
			assert.Equal(t, before, backUp(r.cluster, restored).Annotations)

			r.annotate(restored, kube.AbandonAnnotation, "all")
			assert.True(t, r.delete(restored))
			r.wantTags(tagged, tagged, untagged)
		}
	}
}

func TestStoredNamesAndFormatsStay(t *testing.T) {
	r := newRig(t, false)
	r.cluster.edit(r.original, func() {})
	want := `{"version":1,"inventory":"NS/shop","object":{"namespace":"NS","name":"shop","uid":"UID"}}`
	assert.JSONEq(t, strings.NewReplacer("NS", r.original.Namespace, "UID", string(r.original.UID)).Replace(want),
		r.original.Annotations["aztags.github.io/owner.63f78766a459ada058e23b42"])

	r.reconciler.StateNamespace = r.cluster.system
	fixed := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop", Annotations: pairs{"ids": three}}, Data: r.original.Data}
	r.cluster.create(fixed)
	r.pass(fixed)
	require.Len(t, r.cluster.stateMaps(), 1)
	assert.Equal(t, "aztags-288b4da7c88d5c01843573bc", r.cluster.stateMaps()[0].Name)
	assert.True(t, r.delete(fixed))
}

func TestSomeSpecsWithAPassingErrorPruneNothing(t *testing.T) {
	r := newRig(t, false)
	failure := errors.New("the second disk can't be looked up")
	r.reconciler.Specs = func(context.Context, *corev1.ConfigMap) ([]tags.TagsSpec, error) {
		return []tags.TagsSpec{{Scope: one, AlwaysManaged: true}}, failure
	}
	_, err := r.reconcile(r.original)
	assert.ErrorIs(t, err, failure)
	r.wantTags(tagged, tagged, untagged)
}

func TestAReconcilerThatCannotWorkSaysWhy(t *testing.T) {
	type reconciler = kube.Reconciler[*corev1.Secret]
	specs := func(context.Context, *corev1.Secret) ([]tags.TagsSpec, error) { return nil, nil }
	for want, r := range map[string]*reconciler{
		"Azure":          {Specs: specs, Finalizer: "example.com/tags"},
		"Specs":          {Azure: fake.New(), Finalizer: "example.com/tags"},
		"Finalizer":      {Azure: fake.New(), Specs: specs, Finalizer: "tags"},
		"StateNamespace": {Azure: fake.New(), Specs: specs, Finalizer: "example.com/tags", StateNamespace: "a/b"},
		"no Client":      {Azure: fake.New(), Specs: specs, Finalizer: "example.com/tags"},
	} {
		_, err := r.Reconcile(t.Context(), &corev1.Secret{})
		assert.ErrorIs(t, err, tags.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}
