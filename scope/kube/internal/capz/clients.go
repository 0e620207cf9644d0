package capz

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/tags"
)

// clients has one client for each identity, so that no cluster gets another's token or listings.
type clients struct {
	options armClientOptions

	mu    sync.Mutex
	known map[identityKey]*identity
}

type identityKey struct {
	ref  client.ObjectKey // of the AzureClusterIdentity
	hash string
}

func (c *clients) get(ref client.ObjectKey, auth authorizer) (*tags.AzureClient, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key, credential := identityKey{ref, auth.HashKey()}, auth.Token()
	id := c.known[key]
	if id == nil {
		options, err := c.options(auth.CloudEnvironment())
		if err != nil {
			return nil, err
		}
		id = &identity{}
		config := scope.Config{Credential: id, CloudEnvironment: auth.CloudEnvironment(), BaseURI: auth.BaseURI()}
		id.azure, err = tags.NewClient(scope.New(config), tags.WithARMOptions(options), tags.WithListingCache(5*time.Minute))
		if err != nil {
			return nil, err
		}
		c.known[key] = id
	}
	id.credential.Store(&credential)
	return id.azure, nil
}

// identity gets tokens from its latest credential, so that its client outlives the rotation of a secret.
type identity struct {
	azure      *tags.AzureClient
	credential atomic.Pointer[azcore.TokenCredential]
}

func (i *identity) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return (*i.credential.Load()).GetToken(ctx, options)
}
