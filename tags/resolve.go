package tags

import (
	"strings"

	"github.com/pkg/errors"

	"github.com/aztags/aztags/internal/armid"
	"github.com/aztags/aztags/internal/desired"
	"github.com/aztags/aztags/internal/errs"
	"github.com/aztags/aztags/internal/store"
)

// managedClusterAnnotation skips the ownership check, because CAPZ puts no marker on the AKS clusters that it records
// there.
const managedClusterAnnotation = "sigs.k8s.io/cluster-api-provider-azure-last-applied-tags-managedcluster"

// resolve makes a job of each spec and of each resource to prune, and fails those that can't be right before any
// request. It reports whether the store has opened.
func (p *pass) resolve(specs []TagsSpec) bool {
	cluster := p.scope.ClusterName()
	p.report.Results, p.jobs = make([]Result, len(specs)), make([]*job, len(specs))
	byID, byAnnotation := make(map[string]*job, len(specs)), make(map[string]*job, len(specs))
	for i, spec := range specs {
		p.report.Results[i].Scope = spec.Scope
		j := &job{spec: spec, cluster: cluster, release: p.mode == releasing, result: &p.report.Results[i]}
		p.jobs[i] = j
		var failure *errs.Error
		if j.id, failure = parseID(spec.Scope); failure != nil {
			j.failures = append(j.failures, failure)
			continue
		}
		p.resolveSpec(j)
		if other, twice := byID[j.id.Key()]; twice {
			failBoth(j, other, errors.New("two specs name this resource: make them one"))
		} else if other, twice := byAnnotation[j.spec.Annotation]; twice {
			failBoth(j, other, errors.Errorf("two specs name the annotation %q: give each its own, or leave it empty", j.spec.Annotation))
		}
		byID[j.id.Key()], byAnnotation[j.spec.Annotation] = j, j
	}
	var failure *errs.Error
	if p.store, failure = store.Open(p.scope, p.config.manager, p.config.pruneOwner); failure != nil {
		p.failAll(failure, p.jobs...)
		return false
	}
	p.resolveInventory(byID, byAnnotation)
	return true
}

func (p *pass) resolveSpec(j *job) {
	spec := &j.spec
	spec.Annotation = strings.TrimSpace(spec.Annotation)
	if j.derived = spec.Annotation == ""; j.derived {
		spec.Annotation = store.RecordKey(p.config.manager, j.id)
	}
	spec.AlwaysManaged = spec.AlwaysManaged || spec.Annotation == managedClusterAnnotation
	if err := checkAnnotation(spec.Annotation); err != nil {
		j.fail(errs.Invalid(err))
	}
	if j.release || p.mode == forgetting {
		return // a finalizer must not stick on tags that it will not write
	}
	for _, tags := range []*map[string]string{&spec.Tags, &spec.Initial} {
		distinct, err := desired.Distinct(*tags)
		if *tags = distinct; err != nil {
			j.fail(errs.Invalid(err))
		}
	}
}

func failBoth(a, b *job, err error) {
	for _, j := range []*job{a, b} {
		if !j.failed() {
			j.fail(errs.Invalid(err))
		}
	}
}

// narrow keeps the jobs that ids name, and adds one that has ended for each other ID.
func (p *pass) narrow(ids []string) {
	named := make(map[string]bool, len(ids))
	for _, text := range ids {
		if id, failure := parseID(text); failure == nil {
			named[id.Key()] = false
		}
	}
	var kept []*job
	for _, j := range p.jobs {
		if _, ok := named[j.id.Key()]; ok {
			kept, named[j.id.Key()] = append(kept, j), true
		}
	}
	for _, text := range ids {
		j := &job{stage: ended, result: &Result{Scope: text, Outcome: OutcomeSkipped}}
		if id, failure := parseID(text); failure != nil {
			j.failures = append(j.failures, failure)
		} else if named[id.Key()] {
			continue
		} else {
			named[id.Key()], j.result.Reason = true, "no spec names it"
		}
		kept = append(kept, j)
	}
	p.jobs, p.report.Results = kept, make([]Result, len(kept))
	for i, j := range kept {
		p.report.Results[i], j.result = *j.result, &p.report.Results[i]
	}
}

func (j *job) hasID() bool { return j.id != armid.ID{} }
