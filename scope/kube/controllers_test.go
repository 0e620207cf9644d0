package kube_test

import (
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/aztags/aztags/fake"
	"github.com/aztags/aztags/tags"
)

const (
	compute = "/subscriptions/s/resourceGroups/rg/providers/Microsoft.Compute"
	one     = compute + "/disks/one"
	two     = compute + "/disks/two"
)

// newAzure has resources that each carry someone else's tag.
func newAzure(ids ...string) *fake.ARM {
	az := fake.New()
	for _, id := range ids {
		az.Put(id, pairs{"backup": "daily"})
	}
	return az
}

func (c *cluster) awaitTags(az *fake.ARM, id string, want pairs) {
	c.t.Helper()
	c.eventually(func(t *assert.CollectT) { assert.Equal(t, want, az.Tags(id)) })
}

func (c *cluster) deleteAndWait(obj client.Object) {
	c.t.Helper()
	require.NoError(c.t, c.admin.Delete(c.t.Context(), obj))
	c.eventually(func(t *assert.CollectT) {
		assert.True(t, apierrors.IsNotFound(c.admin.Get(c.t.Context(), client.ObjectKeyFromObject(obj), obj)))
	})
}

// bind creates a claim, and binds it to a new volume on a disk.
func (c *cluster) bind(claim *corev1.PersistentVolumeClaim, disk string) {
	c.t.Helper()
	size, modes := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{GenerateName: "disk-"}}
	volume.Spec.Capacity, volume.Spec.AccessModes = size, modes
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "disk.csi.azure.com", VolumeHandle: disk}
	c.create(volume)
	claim.Spec.VolumeName, claim.Spec.AccessModes, claim.Spec.Resources.Requests = volume.Name, modes, size
	c.create(claim)
	claim.Status.Phase = corev1.ClaimBound
	require.NoError(c.t, c.admin.Status().Update(c.t.Context(), claim))
}

func TestAClaimsLabelsGoToItsDisk(t *testing.T) {
	c, az := newCluster(t), newAzure(one, two)
	user := c.user([]rbacv1.PolicyRule{stateRights}, eventRights,
		allow("get list watch patch", "", "persistentvolumeclaims"), allow("list watch", "", "persistentvolumes"))
	setup := func(mgr manager.Manager) error { return tagDisks(mgr, az, c.system) }
	stop := c.run(user, setup)

	t.Log("labels that Azure can't take keep no other label back")
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{
		Namespace: c.namespace(), Name: "data", Labels: pairs{"app": "x", "App": "y", "example.com/team": "web", "backup": "never"},
	}}
	c.bind(claim, one)
	c.awaitTags(az, one, pairs{"backup": "daily", "example.com_team": "web"})
	c.awaitEvent(claim.Namespace, "Invalid", `"App"`)
	c.awaitEvent(claim.Namespace, "TagsChanged", `add "example.com_team"`)

	t.Log("an object that is replaced, without annotations or finalizers, keeps its records")
	c.edit(claim, func() { claim.Labels, claim.Annotations, claim.Finalizers = pairs{"env": "prod"}, nil, nil })
	c.awaitTags(az, one, pairs{"backup": "daily", "env": "prod"})
	backup := backUp(c, claim)
	assert.Equal(t, []string{"example.com/disk-tags"}, backup.Finalizers)
	assert.Empty(t, backup.Annotations)

	t.Log("restored with its state and a new disk, it leaves the original's disk alone")
	stop()
	c.lose(claim)
	require.Contains(t, c.stateMaps()[0].Data["state.json"], one)
	c.run(user, setup)
	c.bind(backup, two)
	c.awaitTags(az, two, pairs{"backup": "daily", "env": "prod"})
	c.deleteAndWait(backup)
	assert.Equal(t, pairs{"backup": "daily", "env": "prod"}, az.Tags(one))
	assert.Equal(t, pairs{"backup": "daily"}, az.Tags(two))
	assert.Empty(t, c.stateMaps())
}

func TestAScaleSetHasTheLabelsOfAllItsNodes(t *testing.T) {
	const pool, otherPool = compute + "/virtualMachineScaleSets/pool", compute + "/virtualMachineScaleSets/other"
	c, az := newCluster(t), newAzure(pool, otherPool)
	c.run(c.user([]rbacv1.PolicyRule{stateRights}, allow("list watch", "", "nodes")),
		func(mgr manager.Manager) error { return tagScaleSets(mgr, az, c.system) })
	join := func(vm string, labels pairs) *corev1.Node {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{GenerateName: "node-", Labels: labels}, Spec: corev1.NodeSpec{ProviderID: "azure://" + vm}}
		c.create(node)
		return node
	}
	first := join(pool+"/virtualMachines/0", pairs{"tags.example.com/team": "web", "tags.example.com/canary": "yes"})
	second := join(pool+"/virtualMachines/1", pairs{"tags.example.com/team": "web", "tags.example.com/env": "prod", "zone": "1"})
	other := join(otherPool+"/virtualMachines/0", pairs{"tags.example.com/team": "db"})
	c.awaitTags(az, pool, pairs{"backup": "daily", "team": "web", "canary": "yes", "env": "prod"})
	c.awaitTags(az, otherPool, pairs{"backup": "daily", "team": "db"})

	az.ResetCalls()
	c.deleteAndWait(first)
	c.awaitTags(az, pool, pairs{"backup": "daily", "team": "web", "env": "prod"})
	for _, call := range az.Calls() {
		assert.Subset(t, pairs{"canary": "yes"}, call.Tags, "not even for a moment")
	}

	c.deleteAndWait(second)
	c.deleteAndWait(other)
	c.awaitTags(az, pool, pairs{"backup": "daily"})
	c.eventually(func(t *assert.CollectT) { assert.Empty(t, c.stateMaps()) })
}

func TestAResourceIsCreatedWithItsTags(t *testing.T) {
	c, az := newCluster(t), newAzure(one)
	server := az.Serve()
	t.Cleanup(server.Close)
	azure, err := tags.NewClient(server, tags.WithARMOptions(server.ClientOptions()))
	require.NoError(t, err)
	groups, err := armresources.NewResourceGroupsClient("s", server.Token(), server.ClientOptions())
	require.NoError(t, err)
	c.run(c.user(nil, eventRights, allow("get list watch patch", "", "namespaces")),
		func(mgr manager.Manager) error { return createGroups(mgr, azure, groups) })

	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "shop-", Labels: pairs{"team": "web"}}}
	c.create(ns)
	id, want := "/subscriptions/s/resourceGroups/"+ns.Name, tags.Owned("prod")
	want.Set("team", "web")
	c.eventually(func(t *assert.CollectT) {
		require.NoError(t, c.admin.Get(c.t.Context(), client.ObjectKeyFromObject(ns), ns))
		records := 0
		for _, annotation := range ns.Annotations {
			if annotation == `{"team":"web"}` {
				records++
			}
		}
		assert.Equal(t, 1, records)
	})
	assert.Equal(t, pairs(want), az.Tags(id))
	for _, call := range az.Calls() {
		assert.NotEqual(t, fake.OpMerge, call.Op, "the PUT leaves a pass nothing to write")
	}

	require.NoError(t, c.admin.Delete(t.Context(), ns))
	c.awaitTags(az, id, tags.Owned("prod"))
	assert.Empty(t, backUp(c, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.system}}).Finalizers, "it wants no tags")
}
