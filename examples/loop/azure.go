package main

import (
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/tags"
)

// cloudNamed knows each cloud by the SDK's name and by az's. With no name, azidentity chooses.
func cloudNamed(name string) (_ cloud.Configuration, known bool) {
	configuration, known := map[string]cloud.Configuration{
		"":                       {},
		"azurecloud":             cloud.AzurePublic,
		"azurepubliccloud":       cloud.AzurePublic,
		"azurechinacloud":        cloud.AzureChina,
		"azureusgovernment":      cloud.AzureGovernment,
		"azureusgovernmentcloud": cloud.AzureGovernment,
	}[strings.ToLower(strings.TrimSpace(name))]
	return configuration, known
}

func (l *loop) connectAzure() (disconnect func() error, err error) {
	options := &azidentity.DefaultAzureCredentialOptions{}
	options.Cloud, _ = cloudNamed(l.cloud)
	credential, err := azidentity.NewDefaultAzureCredential(options)
	if err != nil {
		return nil, err
	}
	l.manager = "loop"
	l.client, err = tags.NewClient(scope.New(scope.Config{Credential: credential, CloudEnvironment: l.cloud}))
	return func() error { return nil }, err
}
