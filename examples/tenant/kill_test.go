package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aztags/aztags/fake"
	"github.com/aztags/aztags/scope/blob"
)

// newContainer creates a container on Azurite, and returns it with a URL that needs no credential.
func newContainer(t *testing.T) (client *container.Client, url string) {
	t.Helper()
	connection := os.Getenv("AZTAGS_AZURITE")
	if connection == "" {
		require.NotEqual(t, "true", os.Getenv("CI"), "this test needs Azurite: run it under .ci/azurite")
		t.Skip("this test needs Azurite: run it under .ci/azurite")
	}
	client, err := container.NewClientFromConnectionString(connection, strings.ToLower(rand.Text()), nil)
	require.NoError(t, err)
	_, err = client.Create(t.Context(), nil)
	require.NoError(t, err)
	url, err = client.GetSASURL(sas.ContainerPermissions{Read: true, Write: true}, time.Now().Add(time.Hour), nil)
	require.NoError(t, err)
	return client, url
}

// fleet is 12 subscriptions of 40 disks, of which every fifth has someone else's value for a name that the job sets.
type fleet struct {
	az            *fake.ARM
	subscriptions []string
	before, after map[string]map[string]string // a rollout
}

func newFleet() fleet {
	f := fleet{az: fake.New(fake.WithLatency(time.Millisecond, time.Millisecond))}
	f.before, f.after = map[string]map[string]string{}, map[string]map[string]string{}
	for s := range 12 {
		subscription := fmt.Sprintf("sub-%02d", s)
		f.subscriptions = append(f.subscriptions, subscription)
		for i := range 40 {
			parent, center := group(subscription, i%2), fmt.Sprint(s, "-", i%2)
			f.before[parent], f.after[parent] = map[string]string{"cost-center": center}, map[string]string{"cost-center": center}
			id := disk(parent, i)
			f.before[id], f.after[id] = map[string]string{"backup": "daily"}, map[string]string{"backup": "daily", "env": "prod", "cost-center": center}
			if i%5 == 0 {
				f.before[id]["env"] = "theirs"
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(f.before)) {
		f.az.Put(id, f.before[id])
	}
	return f
}

func (f fleet) has(t *testing.T, want map[string]map[string]string) {
	t.Helper()
	for id, tags := range want {
		require.Equal(t, tags, f.az.Tags(id), id)
	}
}

type process struct {
	cmd    *exec.Cmd
	output bytes.Buffer
}

func (f fleet) process(t *testing.T, azure http.Handler, flags ...string) *process {
	t.Helper()
	server := httptest.NewServer(azure)
	t.Cleanup(server.Close)
	args := slices.Concat([]string{"-fake", server.URL, "-tags", "env=prod", "-inherit", "cost-center"}, flags, f.subscriptions)
	p := &process{cmd: exec.CommandContext(t.Context(), os.Args[0], args...)}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(os.Environ(), roleVariable+"=job"), &p.output, &p.output
	return p
}

func (p *process) succeeds(t *testing.T) string {
	t.Helper()
	err := p.cmd.Run()
	require.NoError(t, err, p.output.String())
	return p.output.String()
}

func TestOverlappingShardsAndAKillLoseNothing(t *testing.T) {
	states, url := newContainer(t)
	f := newFleet()

	// Each process waits at its first request, when it has loaded state, until all have. So the overlap is a real race.
	var loaded sync.WaitGroup
	loaded.Add(3)
	together := func(next http.Handler) http.Handler {
		arrive := sync.OnceFunc(loaded.Done)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			arrive()
			loaded.Wait()
			next.ServeHTTP(w, r)
		})
	}
	// The victim has the odd subscriptions. It dies once its 60th write has had effect, and before it hears so.
	var victim *process
	var writes atomic.Int32
	started := make(chan struct{})
	victim = f.process(t, together(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.az.ServeHTTP(w, r)
		if r.Method == http.MethodPatch && writes.Add(1) == 60 {
			<-started
			assert.NoError(t, victim.cmd.Process.Kill())
		}
	})), "-state", url, "-shard=1", "-shards=2")
	survivors := []*process{
		f.process(t, together(f.az), "-state", url, "-shard=0", "-shards=2"),
		f.process(t, together(f.az), "-state", url, "-shard=0", "-shards=3"),
	}
	for _, p := range append(survivors, victim) {
		require.NoError(t, p.cmd.Start())
	}
	close(started)
	require.EqualError(t, victim.cmd.Wait(), "signal: killed", &victim.output)
	var output string
	for _, p := range survivors {
		_ = p.cmd.Wait()
		require.Contains(t, []int{exitOK, exitRetry}, p.cmd.ProcessState.ExitCode(), &p.output)
		output += p.output.String()
	}
	require.Contains(t, output, "something else has changed it")

	require.Contains(t, f.process(t, f.az, "-state", url).succeeds(t), " updated")
	f.has(t, f.after)
	require.Contains(t, f.process(t, f.az, "-state", url).succeeds(t), "resources: 480 unchanged")

	require.Contains(t, f.process(t, f.az, "-state", url, "-release").succeeds(t), "resources: 480 released")
	f.has(t, f.before)
	for _, subscription := range f.subscriptions {
		content, _, err := blob.New(states.NewBlockBlobClient(subscription + ".json")).Load(t.Context())
		require.NoError(t, err)
		assert.JSONEq(t, `{"version":1,"annotations":{}}`, string(content))
	}
}
