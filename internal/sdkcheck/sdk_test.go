package sdkcheck_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	testclock "k8s.io/utils/clock/testing"

	"github.com/aztags/aztags/fake"
)

const (
	group   = "/subscriptions/s/resourceGroups/rg"
	compute = group + "/providers/Microsoft.Compute/"
)

type pairs = map[string]string

// azure is a fake on loopback, with one group.
type azure struct {
	arm       *fake.ARM
	clock     *testclock.FakeClock
	resources *armresources.ClientFactory
	compute   *armcompute.ClientFactory
}

// promptAndDelayed runs check twice: with writes that land at once, and with writes that must be polled.
func promptAndDelayed(t *testing.T, check func(t *testing.T, az azure)) {
	t.Helper()
	for name, delay := range map[string]time.Duration{"prompt": 0, "delayed": time.Minute} {
		t.Run(name, func(t *testing.T) {
			az := azure{clock: testclock.NewFakeClock(time.Now())}
			az.arm = fake.New(fake.WithClock(az.clock))
			az.arm.Put(group, nil)
			az.arm.Inject(fake.Fault{LandAfter: delay})
			server := az.arm.Serve()
			defer server.Close()
			var err error
			az.resources, err = armresources.NewClientFactory("s", server.Token(), server.ClientOptions())
			require.NoError(t, err)
			az.compute, err = armcompute.NewClientFactory("s", server.Token(), server.ClientOptions())
			require.NoError(t, err)
			check(t, az)
			assert.Equal(t, delay > 0, slices.ContainsFunc(az.arm.Calls(), func(c fake.Call) bool { return c.Op == fake.OpPoll }))
		})
	}
}

// finish takes what a Begin method returns, and gives a function that polls it to its result.
func finish[T any](poller *runtime.Poller[T], err error) func(*testing.T, azure) T {
	return func(t *testing.T, az azure) T {
		t.Helper()
		require.NoError(t, err)
		if !poller.Done() {
			_, err = poller.Poll(t.Context()) //nolint:bodyclose // The poller closes it.
			require.NoError(t, err)
			require.False(t, poller.Done(), "the write is not due yet")
			az.clock.Step(time.Minute)
			_, err = poller.Poll(t.Context()) //nolint:bodyclose // The poller closes it.
			require.NoError(t, err)
		}
		result, err := poller.Result(t.Context())
		require.NoError(t, err)
		return result
	}
}

func one(name, value string) map[string]*string { return map[string]*string{name: &value} }

func requireStatus(t *testing.T, status int, err error) {
	t.Helper()
	var reply *azcore.ResponseError
	require.ErrorAs(t, err, &reply)
	require.Equal(t, status, reply.StatusCode)
}

func TestTagsAPI(t *testing.T) {
	promptAndDelayed(t, func(t *testing.T, az azure) {
		client := az.resources.NewTagsClient()
		put := finish(client.BeginCreateOrUpdateAtScope(t.Context(), group, armresources.TagsResource{Properties: &armresources.Tags{Tags: one("a", "1")}}, nil))(t, az)
		assert.Equal(t, one("a", "1"), put.Properties.Tags)
		merged := finish(client.BeginUpdateAtScope(t.Context(), group, armresources.TagsPatchResource{
			Operation: to.Ptr(armresources.TagsPatchOperationMerge), Properties: &armresources.Tags{Tags: one("b", "2")},
		}, nil))(t, az)
		assert.Len(t, merged.Properties.Tags, 2)
		assert.Equal(t, pairs{"a": "1", "b": "2"}, az.arm.Tags(group))
		finish(client.BeginDeleteAtScope(t.Context(), group, nil))(t, az)
		assert.Equal(t, pairs{}, az.arm.Tags(group))
	})
}

func TestGroupsAndGenericResources(t *testing.T) {
	promptAndDelayed(t, func(t *testing.T, az azure) {
		const id = "/subscriptions/s/resourceGroups/new/providers/Microsoft.Storage/storageAccounts/a"
		groups, client := az.resources.NewResourceGroupsClient(), az.resources.NewClient()
		_, err := groups.CreateOrUpdate(t.Context(), "new", armresources.ResourceGroup{Location: to.Ptr("uksouth")}, nil)
		require.NoError(t, err)
		made := finish(client.BeginCreateOrUpdateByID(t.Context(), id, "2024-01-01", armresources.GenericResource{Kind: to.Ptr("StorageV2")}, nil))(t, az)
		assert.Equal(t, id, *made.ID)
		updated := finish(client.BeginUpdateByID(t.Context(), id, "2024-01-01", armresources.GenericResource{Tags: one("a", "1")}, nil))(t, az)
		assert.Equal(t, "StorageV2", *updated.Kind)
		page, err := client.NewListByResourceGroupPager("new", nil).NextPage(t.Context())
		require.NoError(t, err)
		require.Len(t, page.Value, 1)
		assert.Equal(t, one("a", "1"), page.Value[0].Tags)
		finish(groups.BeginDelete(t.Context(), "new", nil))(t, az)
		_, err = client.GetByID(t.Context(), id, "2024-01-01", nil)
		requireStatus(t, http.StatusNotFound, err)
	})
}

func TestDisks(t *testing.T) {
	promptAndDelayed(t, func(t *testing.T, az azure) {
		client := az.compute.NewDisksClient()
		finish(client.BeginCreateOrUpdate(t.Context(), "rg", "d", armcompute.Disk{
			Location: to.Ptr("uksouth"), Tags: one("a", "1"), Zones: to.SliceOfPtrs("2"),
			Properties: &armcompute.DiskProperties{DiskSizeGB: to.Ptr[int32](8), Tier: to.Ptr("P4")},
		}, nil))(t, az)
		az.arm.SetTag(compute+"disks/d", "a", "2")
		az.arm.SetManagedBy(compute+"disks/d", compute+"virtualMachines/vm")
		finish(client.BeginUpdate(t.Context(), "rg", "d", armcompute.DiskUpdate{Properties: &armcompute.DiskUpdateProperties{DiskSizeGB: to.Ptr[int32](16)}}, nil))(t, az)
		got, err := client.Get(t.Context(), "rg", "d", nil)
		require.NoError(t, err)
		assert.Equal(t, armcompute.Disk{
			ID: to.Ptr(compute + "disks/d"), Name: to.Ptr("d"), Type: to.Ptr("Microsoft.Compute/disks"), Location: to.Ptr("uksouth"),
			ManagedBy: to.Ptr(compute + "virtualMachines/vm"), Tags: one("a", "2"), Zones: to.SliceOfPtrs("2"),
			Properties: &armcompute.DiskProperties{DiskSizeGB: to.Ptr[int32](16), Tier: to.Ptr("P4"), ProvisioningState: to.Ptr("Succeeded")},
		}, got.Disk)

		_, err = client.NewListByResourceGroupPager("rg", nil).NextPage(t.Context())
		requireStatus(t, http.StatusNotImplemented, err)
		_, err = client.BeginRevokeAccess(t.Context(), "rg", "d", nil)
		requireStatus(t, http.StatusNotImplemented, err)

		finish(client.BeginDelete(t.Context(), "rg", "d", nil))(t, az)
		_, err = client.Get(t.Context(), "rg", "d", nil)
		requireStatus(t, http.StatusNotFound, err)
	})
}

func TestVirtualMachines(t *testing.T) {
	promptAndDelayed(t, func(t *testing.T, az azure) {
		client := az.compute.NewVirtualMachinesClient()
		made := finish(client.BeginCreateOrUpdate(t.Context(), "rg", "vm", armcompute.VirtualMachine{Location: to.Ptr("uksouth"), Tags: one("a", "1")}, nil))(t, az)
		assert.Equal(t, one("a", "1"), made.Tags)
		finish(az.compute.NewVirtualMachineExtensionsClient().BeginCreateOrUpdate(t.Context(), "rg", "vm", "e", armcompute.VirtualMachineExtension{Tags: one("c", "3")}, nil))(t, az)
		assert.Equal(t, pairs{"c": "3"}, az.arm.Tags(compute+"virtualMachines/vm/extensions/e"))
		finish(client.BeginUpdate(t.Context(), "rg", "vm", armcompute.VirtualMachineUpdate{Tags: one("b", "2")}, nil))(t, az)
		assert.Equal(t, pairs{"b": "2"}, az.arm.Tags(compute+"virtualMachines/vm"))
		finish(client.BeginDelete(t.Context(), "rg", "vm", nil))(t, az)
		assert.Nil(t, az.arm.Tags(compute+"virtualMachines/vm/extensions/e"))
	})
}

func TestScaleSets(t *testing.T) {
	promptAndDelayed(t, func(t *testing.T, az azure) {
		client := az.compute.NewVirtualMachineScaleSetsClient()
		finish(client.BeginCreateOrUpdate(t.Context(), "rg", "pool", armcompute.VirtualMachineScaleSet{
			Location: to.Ptr("uksouth"), Tags: one("a", "1"), SKU: &armcompute.SKU{Name: to.Ptr("big")},
		}, nil))(t, az)
		scaled := finish(client.BeginUpdate(t.Context(), "rg", "pool", armcompute.VirtualMachineScaleSetUpdate{SKU: &armcompute.SKU{Capacity: to.Ptr[int64](3)}}, nil))(t, az)
		assert.Equal(t, &armcompute.SKU{Name: to.Ptr("big"), Capacity: to.Ptr[int64](3)}, scaled.SKU)
		assert.Equal(t, one("a", "1"), scaled.Tags)
	})
}
