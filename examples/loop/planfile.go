package main

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/aztags/aztags/tags"
)

const planVersion = 1

// errOtherResources is a plan that was made for other resources than the flags name now.
var errOtherResources = errors.New("the plan is for other resources")

// planFile is the stored form of a plan: see docs/loop.md.
type planFile struct {
	Version int             `json:"version"`
	SHA256  string          `json:"sha256"`
	Report  json.RawMessage `json:"report"`
}

func savePlan(path string, plan tags.Report) error {
	content, err := encodePlan(plan)
	if err == nil {
		err = os.WriteFile(path, content, 0o600)
	}
	if err != nil {
		return fmt.Errorf("the plan is not saved: %w", err)
	}
	return nil
}

func encodePlan(plan tags.Report) ([]byte, error) {
	report, err := json.Marshal(plan)
	if err != nil {
		return nil, err
	}
	_, sum, err := canonical(report)
	if err != nil {
		return nil, err
	}
	content, err := json.MarshalIndent(planFile{Version: planVersion, SHA256: sum, Report: report}, "", "  ")
	if content = append(content, '\n'); len(content) > maxPlanFile<<20 {
		return nil, fmt.Errorf("it is past the limit of %d MiB: plan for fewer resources at a time", maxPlanFile)
	}
	return content, err
}

func decodePlan(text string) (*tags.Report, error) {
	damaged := func(cause error) error {
		return fmt.Errorf("the plan file is damaged, or is no plan (%w): make a new one with -save-plan", cause)
	}
	var file planFile
	err := json.Unmarshal([]byte(text), &file)
	switch {
	case file.Version > planVersion:
		return nil, fmt.Errorf("the plan file has version %d, and this program reads %d: upgrade it, or make a new plan with -save-plan", file.Version, planVersion)
	case err != nil:
		return nil, damaged(err)
	case file.Version != planVersion || file.Report == nil:
		return nil, damaged(errors.New("it lacks its version or its report"))
	}
	report, sum, err := canonical(file.Report)
	if err != nil {
		return nil, damaged(err)
	}
	if sum != file.SHA256 {
		return nil, damaged(errors.New("its checksum does not match, so it has changed since it was saved"))
	}
	plan := &tags.Report{}
	if err := json.Unmarshal(report, plan); err != nil {
		return nil, damaged(err)
	}
	return plan, nil
}

// canonical returns JSON in a form that no change of layout, escapes or key order affects, and that form's checksum.
func canonical(raw json.RawMessage) (form []byte, sum string, err error) {
	var value map[string]any
	if err := json.Unmarshal(raw, &value); err != nil {
		return nil, "", err
	}
	form, err = json.Marshal(value)
	digest := sha256.Sum256(form)
	return form, hex.EncodeToString(digest[:]), err
}

// checkResources refuses a plan that does not hold exactly the resources of this run, in any order and spelling.
func checkResources(plan *tags.Report, ids []string, prune bool) error {
	planned := make([]string, len(plan.Results))
	for i, result := range plan.Results {
		planned[i] = result.Scope
	}
	const remedy = "give the flags that it was made with, or make a new one with -save-plan"
	if extra := without(planned, ids); len(extra) > 0 {
		return fmt.Errorf("%w: it has %d that this run lacks, such as %.300q: %s", errOtherResources, len(extra), extra[0], remedy)
	}
	if missing := without(ids, planned); len(missing) > 0 {
		return fmt.Errorf("%w: it lacks %d that this run has, such as %.300q: %s", errOtherResources, len(missing), missing[0], remedy)
	}
	if len(plan.Pruned) > 0 && !prune {
		return fmt.Errorf("%w: it was made with -prune: %s", errOtherResources, remedy)
	}
	return nil
}

func without(ids, others []string) []string {
	keys := keysOf(others)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return keys[keyOf(id)] })
}
