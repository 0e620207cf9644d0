package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	testclock "k8s.io/utils/clock/testing"

	"github.com/aztags/aztags/fake"
	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/tags"
)

// shell runs one command after another, in a folder of its own and with one state file.
type shell struct{ t *testing.T }

func newShell(t *testing.T) shell {
	t.Chdir(t.TempDir())
	return shell{t}
}

// run returns all output. Unless args name resources, they are those of the group.
func (s shell) run(wantCode int, args string) string {
	s.t.Helper()
	if !strings.Contains(args, "-group") && !strings.Contains(args, "-resource ") {
		args += " -group " + group
	}
	code, stdout, stderr := runLoop(s.t.Context(), strings.Fields(args+" -state state.json")...)
	require.Equal(s.t, wantCode, code, "%s\n%s%s", args, stdout, stderr)
	return stdout + stderr
}

// requireLive checks the first disk's tags in the fake, given as tag text.
func (s shell) requireLive(want string) {
	s.t.Helper()
	store, err := scope.OpenFile("state.json")
	require.NoError(s.t, err)
	kept, err := scope.New(scope.Config{Store: store}).AnnotationJSON(fakeKey)
	require.NoError(s.t, err)
	require.NoError(s.t, store.Close())
	wanted := map[string]any{}
	for pair := range strings.SplitSeq(want, ",") {
		name, value, _ := strings.Cut(pair, "=")
		wanted[name] = value
	}
	require.Equal(s.t, wanted, kept[disk+"1"])
}

func TestAPlanIsSavedAndApplied(t *testing.T) {
	sh := newShell(t)
	sh.run(exitOK, "-tags env=test")
	assert.Contains(t, sh.run(exitOK, "-tags env=prod -save-plan plan.json"), "3 planned")
	sh.requireLive("backup=daily,env=test")

	assert.Contains(t, sh.run(exitPermanent, "-tags env=prod,team=web -apply-plan plan.json"), "3 failed")
	sh.requireLive("backup=daily,env=test")

	assert.Contains(t, sh.run(exitOK, "-tags env=prod -apply-plan plan.json"), "3 updated")
	sh.requireLive("backup=daily,env=prod")
	assert.Contains(t, sh.run(exitOK, "-tags env=prod -apply-plan plan.json"), "3 unchanged")
}

func TestAPlanForOtherResourcesWritesNothing(t *testing.T) {
	sh := newShell(t)
	sh.run(exitOK, "-tags a=1 -prune -resource "+group+"2")
	sh.run(exitOK, "-tags a=1 -prune -save-plan plan.json")
	before, err := os.ReadFile("state.json")
	require.NoError(t, err)
	for args, cause := range map[string]string{
		"-prune -group " + group + "3":   "it has 3 that this run lacks",
		"-prune -resource " + disk + "1": "it has 2 that this run lacks",
		"-prune -fake-resources 4":       `it lacks 1 that this run has, such as "` + disk + `4"`,
		"":                               "made with -prune",
	} {
		assert.Contains(t, sh.run(exitUsage, "-tags a=1 -apply-plan plan.json "+args), cause)
		after, err := os.ReadFile("state.json")
		require.NoError(t, err)
		require.Equal(t, string(before), string(after))
	}
	out := sh.run(exitOK, "-tags a=1 -apply-plan plan.json -prune -group "+strings.ToUpper(group))
	assert.Contains(t, out, "3 updated, 1 released")
}

func TestAPlanThatCannotBeSavedIsNoSuccess(t *testing.T) {
	out := newShell(t).run(exitRetry, "-tags a=1 -save-plan "+filepath.Join("no", "folder"))
	assert.Contains(t, out, "the plan is not saved")
}

func TestInheritingAndTheLimitOnDeletes(t *testing.T) {
	sh := newShell(t)
	sh.run(exitOK, "-tags env=prod -inherit cost-center")
	sh.requireLive("backup=daily,env=prod,cost-center=1234")
	assert.Contains(t, sh.run(exitPermanent, "-tags env=test -inherit cost-centre -max-deletes 2"), "cost-center")
	sh.requireLive("backup=daily,env=prod,cost-center=1234")
	sh.run(exitPermanent, "-tags env=prod -max-deletes 0")
	sh.run(exitOK, "-tags env=prod -max-deletes 3")
	sh.requireLive("backup=daily,env=prod")
}

func TestRestoring(t *testing.T) {
	sh := newShell(t)
	sh.run(exitOK, "-tags backup=weekly,env=prod -restore")
	sh.requireLive("backup=weekly,env=prod")
	sh.run(exitOK, "-release")
	sh.requireLive("backup=daily")
}

func TestEditsLeaveOurTagsAndNeverBecomeOurs(t *testing.T) {
	sh := newShell(t)
	sh.run(exitOK, "-tags env=prod")
	sh.run(exitOK, "-rename BACKUP=schedule")
	sh.requireLive("schedule=daily,env=prod")
	assert.Contains(t, sh.run(exitOK, "-rename BACKUP=schedule"), "3 unchanged")
	sh.run(exitOK, "-release")
	sh.requireLive("schedule=daily")
	sh.run(exitOK, "-tags env=test -remove absent,Schedule")
	sh.requireLive("env=test")
}

func TestPruningSparesWhatAListingLacks(t *testing.T) {
	clock := testclock.NewFakeClock(time.Now())
	az := fake.New(fake.WithClock(clock), fake.WithListing(fake.Listing{Lag: time.Hour}))
	server := az.Serve()
	defer server.Close()
	client, err := tags.NewClient(server, tags.WithARMOptions(server.ClientOptions()))
	require.NoError(t, err)
	var out strings.Builder
	l := &loop{stdout: &out, stderr: &out, clock: clock, store: scope.InMemory(), client: client, manager: "loop"}
	run := func(args ...string) {
		out.Reset()
		l.settings, err = parseFlags(append(args, "-prune"), nil)
		require.NoError(t, err)
		require.Equal(t, exitOK, l.run(t.Context()), out.String())
	}

	listed, unlisted, deleted, elsewhere := disk+"1", disk+"2", disk+"3", group+"2/providers/Microsoft.Compute/disks/d"
	az.Put(listed, nil)
	clock.Step(2 * time.Hour)
	for _, id := range []string{unlisted, deleted, elsewhere} {
		az.Put(id, nil)
	}
	run("-tags", "a=1", "-resource", unlisted, "-resource", deleted, "-resource", elsewhere, "-resource", group)
	az.Remove(deleted)

	run("-tags", "a=1", "-group", strings.ToUpper(group))
	assert.Contains(t, out.String(), deleted+": released")
	for id, want := range map[string]map[string]string{listed: {"a": "1"}, unlisted: {"a": "1"}, elsewhere: {}, group: {}} {
		assert.Equal(t, want, az.Tags(id), id)
	}
	run("-release", "-group", group)
	assert.Empty(t, az.Tags(unlisted))
}

func TestRolloutFlagsThatCannotBeRight(t *testing.T) {
	const golden, tagsFile = "testdata/plan-v1.json", "TAGS"
	path := fileWith(t, "a=1")
	for args, cause := range map[string]string{
		"-inherit a":                               "give -tags",
		"-remove a -prune":                         "give -tags",
		"-release -max-deletes 1":                  "-release takes no",
		"-release -remove a":                       "-release takes no",
		"-release -save-plan p":                    "-release takes no",
		"-tags a=1 -max-deletes -1":                "0 or more",
		"-tags a=1 -save-plan=":                    "a file's name",
		"-tags a=1 -save-plan p -interval 1m":      "one pass",
		"-tags a=1 -save-plan ./s -state s":        "would overwrite",
		"-tags-file TAGS -save-plan TAGS":          "would overwrite",
		"-dry-run -remove a -apply-plan " + golden: "leave out -dry-run",
		"-tags a=1 -inherit cost*":                 "pattern",
		"-remove=":                                 "blank",
		"-remove a=1":                              "name alone",
		"-remove hidden-title":                     "hidden tag",
		"-remove A -tags a=1":                      "wanted tag",
		"-rename a":                                "old=new",
		"-rename a=":                               "blank",
		"-rename Env=env":                          "ignores case",
		"-rename a=b,b=c":                          `"b" twice`,
		"-rename a=b -rename A=c":                  `"A" twice`,
		"-rename a=b -remove B":                    `"B" twice`,
	} {
		fields := strings.Fields(args + " -group g")
		for i := range fields {
			fields[i] = strings.ReplaceAll(fields[i], tagsFile, path)
		}
		_, err := parseFlags(fields, nil)
		assert.ErrorContains(t, err, cause, args)
	}
}

func TestColour(t *testing.T) {
	var out strings.Builder
	args := []string{"-resource", disk, "-resource", "/oops", "-tags", "a=1", "-remove", "backup"}
	run(t.Context(), args, &loop{stdout: &out, stderr: &out, colour: true, clock: testclock.NewFakeClock(time.Now())})
	for _, line := range []string{`\x1b\[32m  \+ a = .*\x1b\[0m`, `\x1b\[31m  - backup = .*\x1b\[0m`, `\x1b\[1;31m  ! .*\x1b\[0m`, disk + ": updated"} {
		assert.Regexp(t, "(?m)^"+line+"$", out.String())
	}

	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	assert.True(t, wantsColour(true))
	assert.False(t, wantsColour(false))
	t.Setenv("NO_COLOR", "1")
	assert.False(t, wantsColour(true))
}
