package tags

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/utils/ptr"

	"github.com/aztags/aztags/internal/armid"
	"github.com/aztags/aztags/internal/errs"
	"github.com/aztags/aztags/internal/tagset"
)

// approval is the writes that a plan shows, by resource key. Nil approves everything.
type approval map[string][]Change

func approvalOf(plan Report) approval {
	a := approval{}
	for result := range plan.all {
		id, err := armid.Parse(result.Scope)
		for _, c := range result.Changes {
			if err == nil && (c.Action == ActionAdd || c.Action == ActionUpdate || c.Action == ActionDelete) {
				a[id.Key()] = append(a[id.Key()], c)
			}
		}
	}
	return a
}

func (a approval) hasWrites(id armid.ID) bool { return len(a[id.Key()]) > 0 }

func (a approval) shows(id armid.ID, c Change) bool {
	return slices.ContainsFunc(a[id.Key()], func(shown Change) bool {
		return strings.EqualFold(shown.Name, c.Name) && shown.Action == c.Action &&
			(tagset.IsHidden(c.Name) || ptr.Equal(shown.Old, c.Old) && ptr.Equal(shown.New, c.New))
	})
}

// isApproved fails a job whose plan has a write that the approved one lacks.
func (p *pass) isApproved(j *job) bool {
	if p.approved == nil {
		return true
	}
	var unapproved []string
	for _, c := range j.work.plan.Unsent() {
		if !p.approved.shows(j.id, changeOf(c)) {
			unapproved = append(unapproved, c.Name)
		}
	}
	if len(unapproved) == 0 {
		return true
	}
	failure := errs.Wrap(errors.Errorf("%s: the plan does not show the write that is needed now, so the resource gets none (make a new plan)", errs.Names(unapproved)))
	failure.Kind, failure.Permanent, failure.Group = ErrStalePlan, true, ErrStalePlan.Error()
	j.fail(failure)
	return false
}
