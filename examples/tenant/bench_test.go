package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime/metrics"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aztags/aztags/fake"
)

const resourcesPerSubscription = 5000

var (
	benchSubscriptions = flag.Int("subscriptions", 200, "the size of the benchmark's larger tenant")
	benchGroups        = flag.Int("groups", 50, "the resource groups in each of the benchmark's subscriptions")
)

// BenchmarkTenant runs a first rollout and a steady pass over a tenant, and over one of a tenth of its size. The job runs
// in a process of its own, so that the fake's heap is not counted.
//
//	go test -run '^$' -bench Tenant -benchtime 1x -timeout 0 -v
func BenchmarkTenant(b *testing.B) {
	smallRollout, smallSteady := measureTenant(b, *benchSubscriptions/10)
	rollout, steady := measureTenant(b, *benchSubscriptions)
	rolloutGrowth, steadyGrowth := rollout.peakMiB/smallRollout.peakMiB, steady.peakMiB/smallSteady.peakMiB
	b.ReportMetric(float64(steady.requests), "steady-requests")
	b.ReportMetric(rolloutGrowth, "rollout-heap-growth")
	b.ReportMetric(steadyGrowth, "steady-heap-growth")
	require.LessOrEqual(b, steady.requests, 6**benchSubscriptions)
	require.LessOrEqual(b, max(rolloutGrowth, steadyGrowth), 1.5)
}

type measurement struct {
	requests int
	peakMiB  float64
}

func measureTenant(b *testing.B, subscriptions int) (rollout, steady measurement) {
	b.Helper()
	az := fake.New()
	var reads, writes atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		az.ServeHTTP(w, r)
		az.ResetCalls()
		if r.Method == http.MethodGet {
			reads.Add(1)
		} else {
			writes.Add(1)
		}
	}))
	defer server.Close()
	args := []string{"-fake", server.URL, "-state", b.TempDir(), "-tags", "env=prod,managed-by=platform", "-inherit", "cost-center"}
	for s := range subscriptions {
		subscription := fmt.Sprintf("00000000-0000-0000-0000-%012d", s)
		args = append(args, subscription)
		for g := range *benchGroups {
			az.Put(group(subscription, g), map[string]string{"cost-center": fmt.Sprint(g)})
		}
		for i := range resourcesPerSubscription {
			az.Put(disk(group(subscription, i%*benchGroups), i), map[string]string{"backup": "daily", "owner": "alice"})
		}
	}
	measure := func(name, outcome string) (m measurement) {
		child, start := exec.CommandContext(b.Context(), os.Args[0], args...), time.Now()
		var stderr strings.Builder
		child.Env, child.Stderr = append(os.Environ(), roleVariable+"=measured job"), &stderr
		output, err := child.Output()
		require.NoError(b, err, &stderr)
		summary, peak, _ := strings.Cut(string(output), "\n")
		require.Contains(b, summary, fmt.Sprintf("resources: %d %s;", subscriptions*resourcesPerSubscription, outcome))
		_, err = fmt.Sscan(peak, &m.peakMiB)
		require.NoError(b, err)
		read, written := reads.Swap(0), writes.Swap(0)
		m.requests = int(read + written)
		b.Logf("%d resources in %d subscriptions, %s: %d reads, %d writes, peak heap %.0f MiB, %.0f s (the job's CPU: %.0f s)",
			subscriptions*resourcesPerSubscription, subscriptions, name, read, written, m.peakMiB, time.Since(start).Seconds(),
			(child.ProcessState.UserTime() + child.ProcessState.SystemTime()).Seconds())
		return m
	}
	return measure("first rollout", "updated"), measure("steady pass", "unchanged")
}

// measuredMain is main, and then prints the highest of the heap's samples in MiB, garbage included.
func measuredMain() {
	var peak atomic.Uint64
	go func() {
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		for range time.Tick(2 * time.Millisecond) {
			metrics.Read(sample)
			peak.Store(max(peak.Load(), sample[0].Value.Uint64()))
		}
	}()
	code := run(context.Background(), os.Args[1:], os.Stdout, os.Stderr)
	fmt.Println(float64(peak.Load()) / (1 << 20))
	os.Exit(code)
}
