package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aztags/aztags/fake"
)

// roleVariable makes the test binary act as the job: "job", or "measured job".
const roleVariable = "TENANT_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "job":
		main()
	case "measured job":
		measuredMain()
	default:
		m.Run()
	}
}

type result struct {
	code           int
	stdout, stderr string
}

func tenant(t *testing.T, args ...string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	code := run(t.Context(), args, &stdout, &stderr)
	return result{code, stdout.String(), stderr.String()}
}

func (r result) is(t *testing.T, code int, summary string) {
	t.Helper()
	require.Contains(t, r.stdout, summary, r.stderr)
	require.Equal(t, code, r.code, r.stderr)
}

func group(subscription string, n int) string {
	return fmt.Sprintf("/subscriptions/%s/resourceGroups/group%d", subscription, n)
}

func disk(group string, n int) string {
	return fmt.Sprintf("%s/providers/Microsoft.Compute/disks/disk%d", group, n)
}

// rig is a fake with 30 disks in one group of each of the subscriptions a and b.
type rig struct {
	az         *fake.ARM
	url, state string
}

func newRig(t *testing.T, opts ...fake.Option) rig {
	t.Helper()
	az := fake.New(opts...)
	for _, subscription := range []string{"a", "b"} {
		az.Put(group(subscription, 0), map[string]string{"cost-center": subscription})
		for i := range 30 {
			az.Put(disk(group(subscription, 0), i), nil)
		}
	}
	server := az.Serve()
	t.Cleanup(server.Close)
	return rig{az, string(server.Endpoint), t.TempDir()}
}

func (r rig) run(t *testing.T, flags ...string) result {
	t.Helper()
	r.az.ResetCalls()
	return tenant(t, slices.Concat([]string{"-fake", r.url, "-state", r.state}, flags, []string{"a", "b"})...)
}

func TestRunsOnTheEmbeddedFakeFollowOneAnother(t *testing.T) {
	t.Chdir(t.TempDir())
	tenant(t, "-dry-run").is(t, exitOK, "resources: 120 planned; tag changes: 240 add\n")
	first := tenant(t)
	assert.Equal(t, "subscriptions: 3, 0 with errors; resources: 120 updated; tag changes: 240 add\n", first.stdout)
	assert.Contains(t, first.stderr, "[3/3]")
	tenant(t).is(t, exitOK, "resources: 120 unchanged; tag changes: none")
	tenant(t, "-release").is(t, exitOK, "resources: 120 released; tag changes: 240 delete")
}

func TestASteadyPassListsOnceAndReadsEachParent(t *testing.T) {
	r := newRig(t, fake.WithListing(fake.Listing{PageSize: 10}))
	r.run(t, "-inherit", "cost-center").is(t, exitOK, "60 updated")
	r.run(t, "-inherit", "cost-center").is(t, exitOK, "60 unchanged")
	assert.Len(t, r.az.Calls(), 2*(3+1))

	drifted := disk(group("a", 0), 7)
	r.az.DeleteTag(drifted, "cost-center")
	r.run(t, "-inherit", "cost-center").is(t, exitOK, "59 unchanged, 1 updated")
	assert.Equal(t, map[string]string{"cost-center": "a"}, r.az.Tags(drifted))
}

func TestASlipInAnInheritedNameDeletesNothing(t *testing.T) {
	r := newRig(t)
	r.run(t, "-inherit", "cost-center").is(t, exitOK, "60 updated")
	r.run(t, "-inherit", "cost-centre", "-max-deletes", "29").is(t, exitPermanent, "2 with errors")
	assert.Equal(t, map[string]string{"cost-center": "a"}, r.az.Tags(disk(group("a", 0), 0)))
	r.run(t, "-inherit", "cost-centre", "-max-deletes", "30").is(t, exitOK, "60 delete")
}

func TestLockedResourcesCostNoRequestsUntilTheirTagsChange(t *testing.T) {
	r := newRig(t)
	unlock := r.az.Lock(group("a", 0))
	for range 2 {
		r.run(t, "-tags", "env=prod").is(t, exitPermanent, "1 with errors; resources: 30 failed")
	}
	assert.Len(t, r.az.Calls(), 2)
	unlock()
	r.run(t, "-tags", "env=test").is(t, exitOK, "60 updated")
}

func TestOneSubscriptionsTroubleStopsNoOther(t *testing.T) {
	r := newRig(t)
	heal := r.az.Fail("/subscriptions/a", fake.OpList, &fake.Error{Status: 503})
	r.run(t, "-tags", "env=prod").is(t, exitRetry, "1 with errors; resources: 30 updated")
	heal()
	require.NoError(t, os.WriteFile(filepath.Join(r.state, "b.json"), []byte("{"), 0o600))
	got := r.run(t, "-tags", "env=prod")
	got.is(t, exitPermanent, "1 with errors; resources: 30 updated")
	assert.Contains(t, got.stderr, "b.json")
}

func TestADeletedResourceIsForgottenAndAnUnlistedOneIsKept(t *testing.T) {
	r := newRig(t)
	r.run(t, "-tags", "env=prod").is(t, exitOK, "60 updated")
	deleted, unlisted := disk(group("a", 0), 28), disk(group("a", 0), 29)
	r.az.Remove(deleted)

	lagging := r
	lagging.url = serveWithout(t, r.az, unlisted)
	lagging.run(t, "-tags", "env=prod").is(t, exitOK, "1 released, 1 skipped, 58 unchanged")
	assert.Equal(t, map[string]string{"env": "prod"}, r.az.Tags(unlisted))
	lagging.run(t, "-release").is(t, exitOK, "59 released")
	assert.Empty(t, r.az.Tags(unlisted))
}

// serveWithout serves a fake whose listings lack one resource.
func serveWithout(t *testing.T, az *fake.ARM, id string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/resources") {
			az.ServeHTTP(w, r)
			return
		}
		page, err := az.ListPage(r.Context(), r.URL.Path, "")
		assert.NoError(t, err)
		page.Value = slices.DeleteFunc(page.Value, func(entry *armresources.GenericResourceExpanded) bool { return *entry.ID == id })
		assert.NoError(t, json.NewEncoder(w).Encode(page))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestShardsDivideAnySpellingOfTheListAlike(t *testing.T) {
	var got [][]string
	for shard, list := range [][]string{{"a", "b", "c", "d", "e"}, {"\uFEFFE\r\nD\r\nC\r\nB\r\nA\r\n"}, {"/subscriptions/e/, a,a", "SUBSCRIPTIONS/b", "d c"}} {
		f, err := parseFlags(append([]string{"-release", "-shards=3", fmt.Sprint("-shard=", shard)}, list...), io.Discard)
		require.NoError(t, err)
		got = append(got, f.subscriptions)
	}
	assert.Equal(t, [][]string{{"a", "d"}, {"b", "e"}, {"c"}}, got)
}

func TestBadFlagsAreRefused(t *testing.T) {
	for args, cause := range map[string]string{
		"-azure -tags a=1":           "at least one subscription",
		"sub":                        "give -tags",
		"-tags a=1 ../sub":           "no subscription's ID",
		"-tags a=1 sub -dry-run":     "flags first",
		"-tags a":                    "-tags",
		"-shard 3 -shards 3":         "counts from 0",
		"-shards 0":                  "no shard",
		"-parallel 0":                "at least 1",
		"-dry-run -release":          "only one",
		"-azure -fake x -tags a=1 s": "only one",
	} {
		_, err := parseFlags(strings.Fields(args), io.Discard)
		assert.ErrorContains(t, err, cause, args)
	}
	assert.Equal(t, exitUsage, tenant(t, "-shards=0").code)
	tenant(t, "-h").is(t, exitOK, "-max-deletes")
}

func TestTheCronJobsArgumentsAreTheJobs(t *testing.T) {
	manifest, err := os.ReadFile("cronjob.yaml")
	require.NoError(t, err)
	var args []string
	list := regexp.MustCompile(`(?s)args:(.*?)env:`).FindStringSubmatch(string(manifest))[1]
	for _, item := range regexp.MustCompile(`(?m)^ +- (\S+)`).FindAllStringSubmatch(list, -1) {
		args = append(args, strings.ReplaceAll(item[1], "$(SHARD)", "1"))
	}
	f, err := parseFlags(args, io.Discard)
	require.NoError(t, err)
	assert.Equal(t, []string{"00000000-0000-0000-0000-000000000002"}, f.subscriptions)
	assert.Contains(t, args, "-shards="+regexp.MustCompile(`completions: (\d+)`).FindStringSubmatch(string(manifest))[1])
}
