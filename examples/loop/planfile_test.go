package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/ptr"

	"github.com/aztags/aztags/tags"
)

const goldenTags = "team=R&D Zürich"

func goldenPlan(t testing.TB) string {
	t.Helper()
	content, err := os.ReadFile("testdata/plan-v1.json")
	require.NoError(t, err)
	return string(content)
}

func TestThePlanFileKeepsItsFormat(t *testing.T) {
	plan := tags.Report{Results: []tags.Result{{Scope: disk + "1", Outcome: tags.OutcomePlanned, Changes: []tags.Change{
		{Name: "team", Action: tags.ActionAdd, Status: tags.StatusPlanned, New: ptr.To("R&D Zürich"), Layer: tags.LayerSpec, Reason: "wanted"},
	}}}}
	content, err := encodePlan(plan)
	require.NoError(t, err)
	assert.Equal(t, goldenPlan(t), string(content))
	decoded, err := decodePlan(goldenPlan(t))
	require.NoError(t, err)
	assert.Equal(t, plan, *decoded)
}

func TestAPlanAppliesAfterOtherProgramsHaveSavedIt(t *testing.T) {
	var value map[string]any
	require.NoError(t, json.Unmarshal([]byte(goldenPlan(t)), &value))
	reordered, err := json.Marshal(value)
	require.NoError(t, err)
	escaped := strings.NewReplacer(`\u0026`, "&", "ü", `\u00FC`, "/", `\/`).Replace(string(reordered))
	for _, text := range append(asSaved(t, goldenPlan(t)), escaped) {
		code, stdout, stderr := runLoop(t.Context(), "-resource", disk+"1", "-tags", goldenTags, "-apply-plan", fileWith(t, text))
		require.Equal(t, exitOK, code, stderr)
		assert.Contains(t, stdout, "1 updated")
	}
}

func TestADamagedPlanWritesNothing(t *testing.T) {
	golden := goldenPlan(t)
	for text, cause := range map[string]string{
		"":                                  "damaged",
		"null":                              "lacks its version",
		`{"results": []}`:                   "lacks its version",
		golden[:len(golden)/2]:              "damaged",
		golden + golden:                     "damaged",
		`{"version": 1, "annotations": {}}`: "is no plan",
		strings.Replace(golden, "Zürich", "Bern", 1):               "checksum",
		strings.Replace(golden, "ü", "\xfc", 1):                    "checksum",
		strings.Replace(golden, `"version": 1`, `"version": 2`, 1): "has version 2",
		golden + strings.Repeat(" ", maxPlanFile<<20):              "limit of 64 MiB",
	} {
		state := filepath.Join(t.TempDir(), "state.json")
		code, stdout, stderr := runLoop(t.Context(), "-resource", disk+"1", "-tags", goldenTags, "-state", state, "-apply-plan", fileWith(t, text))
		assert.Equal(t, exitUsage, code, cause)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, cause)
		assert.NoFileExists(t, state)
	}
}

func FuzzDecodePlan(f *testing.F) {
	f.Add(goldenPlan(f))
	want, err := decodePlan(goldenPlan(f))
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		if plan, err := decodePlan(text); err == nil {
			require.Equal(t, want, plan, "damage went unseen")
		}
	})
}
