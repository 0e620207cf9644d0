package tags_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources"

	"github.com/aztags/aztags/converters"
	"github.com/aztags/aztags/tags"
)

// oracle knows who wrote what. Its excuses are the limits that docs/guarantees.md states, and no others.
type oracle struct {
	lateUntil  map[string]time.Time // a write to the resource may be in flight, or its replies stale
	handedOver map[tagAt]bool       // by ignoring it, or making it initial, and not written since
	rewrites   map[tagAt]bool       // that the manager saw in its own reply, and saved
	unheard    map[tagAt]time.Time  // late writes of which the manager saved no answer
	excused    map[tagAt]string     // until a clean write or an adoption
	refused    map[tagAt]bool       // the last saved try had no effect
	takenOver  map[tagAt]bool       // other people's values of a wanted name, which the reply to a Merge showed as a rewrite
}

type tagAt struct{ manager, id, name, value string }

type sentMerge struct {
	tagAt
	late, answered, afterRefusal, sawRewrite bool
}

func newOracle() oracle {
	return oracle{map[string]time.Time{}, map[tagAt]bool{}, map[tagAt]bool{}, map[tagAt]time.Time{}, map[tagAt]string{}, map[tagAt]bool{}, map[tagAt]bool{}}
}

func (w *world) unsettled(id string) bool { return w.clock.Now().Before(w.lateUntil[id]) }

func (m *manager) wrote(name, value string) bool {
	return name != marker && !strings.HasSuffix(value, "init") && (strings.HasPrefix(value, m.name) || value == "" && m.name == "A")
}

func (m *manager) ignores(name string) bool {
	return len(m.ignore) > 0 && (strings.EqualFold(m.ignore[0], name) ||
		strings.HasSuffix(m.ignore[0], "*") && strings.EqualFold(m.ignore[0][:1], name[:1]))
}

// wanted layers a resource's tags, with names in lower case.
func (w *world) wanted(m *manager, id string) map[string]string {
	out := map[string]string{}
	s, named := m.specs[id]
	if !named {
		return out
	}
	inherited := map[string]string{}
	for _, name := range m.inherit {
		if value, ok := tags.Tags(w.az.Tags(w.group)).Get(name); ok {
			inherited[name] = value
		}
	}
	for _, layer := range []map[string]string{m.defaults, inherited, s.Tags, m.enforced} {
		for name, value := range layer {
			if !m.ignores(name) {
				out[strings.ToLower(name)] = value
			}
		}
	}
	return out
}

func (p *process) mayDelete(id, name, value string) bool {
	return p.m.wrote(name, value) || p.takenOver[tagAt{p.m.name, id, strings.ToLower(name), value}]
}

func (p *process) requireNoHarm(id string, before, after tags.Tags) {
	for name, value := range before.Difference(after) {
		now, _ := after.Get(name)
		_, wanted := p.wanted(p.m, id)[strings.ToLower(name)]
		mine := p.mayDelete(id, name, value) && !p.m.ignores(name)
		if !mine && (!wanted || p.m.yield) && now != value+"~" {
			panic(violation(fmt.Sprintf("harm: %s changed %s=%s on %s", p.m.name, name, value, id)))
		}
	}
}

func (p *process) judgeWrite(id string, patch armresources.TagsPatchResource, before tags.Tags, reply armresources.TagsResource, err error) {
	sent, fault := converters.MapToTags(patch.Properties.Tags), p.faults[id]
	if p.unsettled(id) {
		p.requireNoHarm(id, before, p.ownEffect(id, *patch.Operation, sent, before))
	} else {
		p.requireNoHarm(id, before, p.az.Tags(id))
	}
	for name, value := range sent {
		want, wanted := p.wanted(p.m, id)[strings.ToLower(name)]
		right := wanted && value == want || strings.HasSuffix(value, "init")
		if *patch.Operation != armresources.TagsPatchOperationMerge {
			right = *patch.Operation == armresources.TagsPatchOperationDelete && p.mayDelete(id, name, value)
		}
		if !right || p.m.ignores(name) {
			panic(violation(fmt.Sprintf("harm: %s sent %s %s=%s to %s", p.m.name, *patch.Operation, name, value, id)))
		}
	}
	status := 200
	if answer := (*azcore.ResponseError)(nil); errors.As(err, &answer) {
		status = answer.StatusCode
	}
	for name, value := range sent {
		p.maybeTaken[tagAt{p.m.name, id, strings.ToLower(name), value}] = status < 400 || status >= 500
	}
	if status >= 400 && status != 504 {
		return
	}
	late := fault.LandAfter > 0 || fault.StaleFor > 0 || p.unsettled(id)
	if fault.LandAfter > 0 || fault.StaleFor > 0 {
		p.lateUntil[id] = p.clock.Now().Add(lateBy)
	}
	if *patch.Operation == armresources.TagsPatchOperationMerge {
		if p.wrote && len(p.merges) == 0 {
			p.seen.add("delete first")
		}
		for name, value := range sent {
			merge := sentMerge{tagAt: tagAt{p.m.name, id, strings.ToLower(name), value}, late: late, answered: status != 504}
			merge.afterRefusal = p.refused[merge.tagAt]
			if err == nil {
				got, shown := tags.Tags(converters.MapToTags(reply.Properties.Tags)).Get(name)
				old, wasRead := tags.Tags(p.reads[id]).Get(name)
				merge.sawRewrite = !late && got == value+"~" && (old != got || p.rewrites[merge.tagAt])
				news := shown && got != value && (!wasRead || old != got)
				if news && !p.m.wrote(name, got) {
					p.takenOver[tagAt{p.m.name, id, merge.name, got}] = true
				}
				// A stale reply that passes for a rewrite hides the write's real outcome.
				merge.answered = !news && got != value+"~"
			}
			p.merges = append(p.merges, merge)
		}
	}
	p.wrote = true
}

// ownEffect returns what a patch alone would leave, where other writes may land along with it. It leaves out the names
// of which Azure has shown the pass a stale value.
func (p *process) ownEffect(id string, op armresources.TagsPatchOperation, sent, before tags.Tags) tags.Tags {
	after := maps.Clone(before)
	for name, value := range sent {
		live, isLive := before.Get(name)
		shown, isShown := tags.Tags(p.views[id]).Get(name)
		switch {
		case !isLive || p.views[id] != nil && (!isShown || shown != live):
		case op == armresources.TagsPatchOperationMerge:
			after.Merge(tags.Tags{name: value})
		case value == live || value == "":
			maps.DeleteFunc(after, func(other, _ string) bool { return strings.EqualFold(name, other) })
		}
	}
	return after
}

// noteSaved takes in what a pass knows for good: the writes that had no effect, and the tags that it adopted.
func (p *process) noteSaved(result tags.Result) {
	id := result.Scope
	for _, change := range result.Changes {
		if change.New != nil && (change.Status == tags.StatusFailed || change.Status == tags.StatusHeld) {
			t := tagAt{p.m.name, id, strings.ToLower(change.Name), *change.New}
			p.refused[t] = !p.maybeTaken[t]
		}
	}
	if p.m.yield || p.m.releasing || result.Outcome == tags.OutcomeSkipped || p.faults[p.group].Err != nil {
		return
	}
	for name, want := range p.wanted(p.m, id) {
		if value, ok := tags.Tags(p.reads[id]).Get(name); ok && value == want {
			delete(p.excused, tagAt{p.m.name, id, name, value})
			delete(p.handedOver, tagAt{p.m.name, id, name, value})
		}
	}
}

func (p *process) noteHandOvers() {
	for _, id := range p.ids {
		for _, name := range sharedNames {
			_, initial := tags.Tags(p.m.specs[id].Initial).Get(name)
			if _, wanted := p.wanted(p.m, id)[name]; p.m.ignores(name) || initial && !wanted {
				for _, value := range []string{"0", "1", "2", "group0", "group1"} {
					p.handedOver[tagAt{p.m.name, id, name, strings.TrimPrefix(p.m.name+value, "A0")}] = true
				}
			}
		}
	}
}

func (p *process) judgePass(report tags.Report, err error) {
	p.logf("  %s", report)
	p.noteHandOvers()
	now := p.clock.Now()
	skipped := map[string]bool{}
	for _, result := range slices.Concat(report.Results, report.Pruned) {
		skipped[result.Scope] = result.Outcome == tags.OutcomeSkipped
		if !p.unsaved {
			p.noteSaved(result)
		}
	}
	for t, at := range p.unheard {
		if now.Sub(at) > time.Hour {
			p.excused[t] = "no look within the hour"
			delete(p.unheard, t)
			continue
		}
		value, ok := tags.Tags(p.reads[t.id]).Get(t.name)
		if t.manager == p.m.name && ok && value == t.value && !p.unsaved && !p.unsettled(t.id) && !skipped[t.id] {
			delete(p.unheard, t)
		}
	}
	for t := range p.rewrites {
		if value, _ := tags.Tags(p.az.Tags(t.id)).Get(t.name); value != t.value+"~" {
			delete(p.rewrites, t)
		}
	}
	for _, merge := range p.merges {
		if merge.sawRewrite && !p.unsaved {
			p.rewrites[merge.tagAt] = true
		}
		if merge.late && (p.unsaved || !merge.answered) {
			p.unheard[merge.tagAt] = now
		}
		if merge.late && p.unsaved && merge.afterRefusal {
			p.excused[merge.tagAt] = "refused, then taken late, then a crash"
		}
		if !p.unsaved && !p.faults[merge.id].Drop {
			delete(p.handedOver, merge.tagAt)
			delete(p.excused, merge.tagAt)
			delete(p.refused, merge.tagAt)
		}
		if !p.unsaved && !p.faults[merge.id].Drop && !merge.late && merge.answered {
			delete(p.unheard, merge.tagAt)
		}
	}
	for _, kind := range []error{tags.ErrPending, tags.ErrContested, tags.ErrLocked, tags.ErrDenied, tags.ErrInvalid, tags.ErrThrottled, tags.ErrNotFound} {
		if errors.Is(err, kind) {
			p.seen.add("error: " + kind.Error())
		}
	}
	for _, result := range slices.Concat(report.Results, report.Pruned) {
		if result.Err != nil && err == nil {
			panic(violation("false success: a result has an error, and the pass has none"))
		}
		for _, change := range result.Changes {
			if what, _, _ := strings.Cut(change.Reason, ":"); what == "yielded" || what == "handed over" {
				p.seen.add(what)
			}
		}
	}
	if len(report.Pruned) > 0 {
		p.seen.add("pruned")
	}
	if strings.Contains(fmt.Sprint(report), "Xsecret") || strings.Contains(fmt.Sprint(report), "fill") {
		panic(violation("the report shows a tag that the pass has no part in"))
	}
}

// requireTrueSuccesses holds each success against Azure's real state.
func (p *process) requireTrueSuccesses(report tags.Report) {
	for _, result := range slices.Concat(report.Results, report.Pruned) {
		id := result.Scope
		switch {
		case result.Err != nil || result.Outcome == tags.OutcomeSkipped:
		case result.Outcome == tags.OutcomeReleased:
			if !p.unsettled(id) {
				p.requireNoOrphan(p.m, id, nil)
			}
		case p.reads[id] == nil && result.Outcome == tags.OutcomeUnchanged:
			p.seen.add("unchanged by listing")
		case !p.unsettled(id) || result.Outcome == tags.OutcomeUpdated && maps.Equal(p.reads[id], p.az.Tags(id)):
			p.requireWanted(p.m, id)
		}
	}
}

func (w *world) requireWanted(m *manager, id string) {
	live, wanted := tags.Tags(w.az.Tags(id)), w.wanted(m, id)
	for name, want := range wanted {
		got, ok := live.Get(name)
		if !ok || got != want && (!m.yield || w.mustClean(m, id, name, got) == "") {
			panic(violation(fmt.Sprintf("false success: %s wants %s=%s on %s, which has %s", m.name, name, want, id, text(live))))
		}
	}
	for name := range m.specs[id].Initial {
		if _, ok := live.Get(name); !ok && !m.ignores(name) {
			panic(violation(fmt.Sprintf("false success: %s lacks the initial tag %s", id, name)))
		}
	}
	w.requireNoOrphan(m, id, wanted)
}

// mustClean returns "" for a tag that the manager must still know as its own, and otherwise why not.
func (w *world) mustClean(m *manager, id, name, value string) string {
	t := tagAt{m.name, id, strings.ToLower(name), strings.TrimSuffix(value, "~")}
	switch {
	case !m.wrote(name, value):
		return "not its own"
	case w.handedOver[t]:
		return "handed over"
	case t.value != value && !w.rewrites[t]:
		return "rewritten out of sight"
	}
	return w.excused[t]
}

func (w *world) requireNoOrphan(m *manager, id string, wanted map[string]string) {
	for name, value := range w.az.Tags(id) {
		if _, ok := wanted[strings.ToLower(name)]; !ok && w.mustClean(m, id, name, value) == "" {
			panic(violation(fmt.Sprintf("orphan: %s left %s=%s on %s", m.name, name, value, id)))
		}
	}
}

func (w *world) requireConverged() {
	for _, m := range w.managers {
		p, _, err := w.run(m, (*tags.Service).Apply, mishap{})
		if err != nil || p.wrote || p.flushes > 0 {
			panic(violation(fmt.Sprintf("not converged: %s wrote %t, flushed %d times, and got: %v", m.name, p.wrote, p.flushes, err)))
		}
		for _, id := range w.ids {
			if len(m.specs) > 0 { // an empty list prunes nothing
				w.requireWanted(m, id)
			}
		}
	}
}

func (w *world) releaseAll() {
	for _, m := range w.managers {
		w.release(m, mishap{})
	}
}

func (w *world) requireReleased() {
	for _, m := range w.managers {
		m.releasing = true
		if _, _, err := w.run(m, (*tags.Service).Release, mishap{}); err != nil {
			panic(violation("not released: " + err.Error()))
		}
		for _, id := range w.ids {
			w.requireNoOrphan(m, id, nil)
			for name, value := range w.az.Tags(id) {
				if m.wrote(name, value) {
					w.seen.add("left behind: " + w.mustClean(m, id, name, value))
				}
			}
		}
	}
	if len(w.saved) > 0 {
		panic(violation(fmt.Sprint("annotations are left: ", w.saved)))
	}
}
