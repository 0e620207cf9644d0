package tags_test

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// Azure keeps no record of who set a tag, so the oracle keeps two bounds on what a manager knows. A claim is a tag that
// it may take for its own: to delete any other is harm. A debt is a tag that it must know for its own: to leave one is
// an orphan. Every excuse is a gap that docs/guarantees.md states.

const (
	claimTime  = time.Hour       // how long a value that a manager stopped sending may pass for its own
	returnTime = 5 * time.Minute // after which a resource that was gone is a new one
	rounding   = time.Second     // of stored times
)

// The excuses for leaving a debt.
const (
	handedOver    = "handed over"
	givenBack     = "given back"
	forgotten     = "forgotten"
	takenByEdit   = "its name was set by the edit"
	falseGone     = "disowned by a false 404"
	unseen        = "no look within the hour"
	refusedBefore = "refused, then taken late, then a crash"
)

// tag has its name in lower case.
type tag struct{ name, value string }

func (t tag) in(tags map[string]string) bool {
	value, ok := tags[t.name]
	return ok && value == t.value
}

// knowledge is what one manager can know of one resource.
type knowledge struct {
	claims map[tag]claim
	debts  map[tag]debt
	saved  map[string]savedValue // by name

	goneAt      time.Time // it has surely saved that the resource is gone
	falseGoneAt time.Time // it may have saved that, wrongly
	restsUntil  time.Time
	inDoubt     bool // Azure took a write, and no pass has succeeded since
}

type claim struct {
	recorded bool
	intended bool      // the manager may have saved that it is about to write it
	open     bool      // and may not know that the write had no effect
	closedAt time.Time // when it surely stopped sending it
	refused  bool      // it may have saved that the last try had no effect
	creation bool
}

func (c claim) holds(at time.Time) bool {
	return c.recorded || c.intended && (c.closedAt.IsZero() || at.Sub(c.closedAt) <= claimTime+rounding)
}

type debt struct {
	excuse  string
	unheard time.Time // when it was sent, if it lands late and the manager saved no answer
}

// savedValue is what may be given back in place of deleting a tag.
type savedValue struct {
	values []string
	due    bool // one of them must be
}

func newKnowledge() *knowledge {
	return &knowledge{claims: map[tag]claim{}, debts: map[tag]debt{}, saved: map[string]savedValue{}}
}

func (k *knowledge) owes(t tag) bool {
	d, ok := k.debts[t]
	return ok && d.excuse == ""
}

func (k *knowledge) excuse(reason string, applies func(tag) bool) {
	for t, d := range k.debts {
		if d.excuse == "" && applies(t) {
			k.debts[t] = debt{excuse: reason}
		}
	}
}

func everyTag(tag) bool { return true }

// startAfresh keeps only what was saved for the resource's creation.
func (k *knowledge) startAfresh() {
	maps.DeleteFunc(k.claims, func(_ tag, c claim) bool { return !c.creation })
	clear(k.saved)
}

// someoneElseSets ends the debts of the managers other than by: from now on the tag may be another's work.
func (w *world) someoneElseSets(by *manager, id string, t tag) {
	for _, m := range w.managers {
		if k := m.known[id]; m != by && k != nil {
			delete(k.debts, t)
			delete(k.debts, tag{t.name, t.value + rewritten})
		}
	}
}

// forgetOldRewrites ends the debts of rewritten values that are gone, since a policy can make them again unseen.
func (w *world) forgetOldRewrites() {
	for _, m := range w.managers {
		for id, k := range m.known {
			for t := range k.debts {
				if strings.HasSuffix(t.value, rewritten) && !t.in(folded(w.az.Tags(id))) {
					delete(k.debts, t)
				}
			}
		}
	}
}

// desires returns what the specs ask of a resource, by each view of its group that the pass may go by. The last is by
// the latest.
func (p *process) desires(id string) []desiredTags {
	top := parentTags{subscription, p.visits[subscription].latest()}
	v := p.visits[p.w.group]
	switch {
	case id == p.w.group:
		return []desiredTags{p.m.desired(id, top)}
	case v.latest() == nil || len(p.m.options.inherit) == 0:
		return []desiredTags{p.m.desired(id, parentTags{})}
	}
	var all []desiredTags
	for _, seen := range v.views[v.current:] {
		all = append(all, p.m.desired(id, parentTags{p.w.group, seen.tags}, top))
	}
	return all
}

// goals is like desires, for this kind of pass.
func (p *process) goals(id string) []desiredTags {
	if p.kind == releasing {
		return []desiredTags{{}}
	}
	return p.desires(id)
}

// catchUp takes in the new views of a resource. That waits until the pass acts on them, because what it wants may
// depend on a later read of the parent.
func (p *process) catchUp(id string, goals []desiredTags) {
	k, v := p.m.known[id], p.visit(id)
	for ; v.judged < len(v.views); v.judged++ {
		seen := v.views[v.judged]
		if p.creates || !k.goneAt.IsZero() && seen.at.Sub(k.goneAt) > returnTime+rounding {
			k.startAfresh()
		}
		k.goneAt = time.Time{}
		if !k.falseGoneAt.IsZero() && time.Since(k.falseGoneAt) > returnTime-rounding {
			k.excuse(falseGone, everyTag)
		}
		k.excuse(unseen, func(t tag) bool {
			sent := k.debts[t].unheard
			return !sent.IsZero() && time.Since(sent) > claimTime-rounding
		})
		p.noteSavedValues(k, seen, goals)
		p.noteClaims(k, v, seen, goals)
	}
}

func (p *process) noteClaims(k *knowledge, v *visit, seen view, goals []desiredTags) {
	for t, c := range k.claims {
		if !t.in(seen.tags) {
			continue
		}
		if _, isDebt := k.debts[t]; !isDebt && !c.recorded && c.holds(seen.at) {
			p.w.met("an outsider's value passes for ours")
		} else if c.intended && !c.holds(seen.at) {
			p.w.met("a value shows too late to be ours")
		}
		c.recorded = c.holds(seen.at)
		k.claims[t] = c
	}
	for _, goal := range goals {
		for name, want := range goal.wanted {
			live, isLive := seen.tags[name]
			if isLive && !k.claims[tag{name, live}].recorded {
				if p.m.options.yield {
					continue
				}
				v.foreign[name] = live
			}
			t := tag{name, want}
			c := k.claims[t]
			if t.in(seen.tags) {
				c.recorded = true
			} else {
				c.intended, c.closedAt, c.creation = true, time.Time{}, c.creation || p.creates
				if _, noted := v.intents[t]; !noted {
					v.intents[t] = false
				}
			}
			k.claims[t] = c
		}
	}
}

// noteSavedValues takes in the values that the manager may save, because it may be about to overwrite or adopt them.
func (p *process) noteSavedValues(k *knowledge, seen view, goals []desiredTags) {
	restore := p.m.options.restore
	if !restore && len(k.saved) == 0 {
		return
	}
	for _, name := range sharedNames {
		live, isLive := seen.tags[name]
		saved, exists := k.saved[name]
		if isLive && k.owes(tag{name, live}) || !exists && !restore {
			continue
		}
		known := isLive && slices.Contains(saved.values, live)
		saved.due = saved.due && known && restore
		aimedAt := slices.ContainsFunc(goals, func(goal desiredTags) bool { return goal.wants(name) })
		if isLive && !known && (aimedAt || k.intends(name)) {
			saved.values = append(saved.values, live)
		}
		if len(saved.values) > 0 {
			k.saved[name] = saved
		}
	}
}

func (k *knowledge) intends(name string) bool {
	for t, c := range k.claims {
		if t.name == name && c.intended {
			return true
		}
	}
	return false
}

// noteTakeOver takes in that the manager has saved its intent to make a name its own. If the value there is surely
// someone else's, it is now the only one to give back.
func (p *process) noteTakeOver(k *knowledge, v *visit, name string) {
	value, isForeign := v.foreign[name]
	if _, exists := k.saved[name]; isForeign && (exists || p.m.options.restore) && v.alwaysShowed(tag{name, value}) {
		k.saved[name] = savedValue{values: []string{value}, due: p.m.options.restore}
	}
}

func (v *visit) alwaysShowed(t tag) bool {
	return len(v.views) > 0 && !slices.ContainsFunc(v.views, func(seen view) bool { return !t.in(seen.tags) })
}

func (p *process) noteFailedRead(id string) {
	if k := p.m.known[id]; k != nil && p.kind != planning && p.visit(id).gone && k.falseGoneAt.IsZero() && p.w.az.Tags(id) != nil {
		k.falseGoneAt = time.Now()
	}
}

// noteLettingGo excuses the debts that a pass may have given up on purpose.
func (p *process) noteLettingGo(id string, goals []desiredTags) {
	k, v := p.m.known[id], p.visit(id)
	desires := goals
	if p.kind == releasing {
		desires = p.desires(id)
	}
	k.excuse(handedOver, func(t tag) bool {
		return p.m.options.ignores(t.name) || slices.ContainsFunc(desires, func(d desiredTags) bool {
			_, initial := d.initial[t.name]
			return initial && !d.wants(t.name)
		})
	})
	unwanted := func(t tag) bool {
		return slices.ContainsFunc(goals, func(goal desiredTags) bool { return !goal.wants(t.name) })
	}
	k.excuse(givenBack, func(t tag) bool { return unwanted(t) && slices.Contains(k.saved[t.name].values, t.value) })
	k.excuse(takenByEdit, func(t tag) bool {
		return unwanted(t) && slices.ContainsFunc(v.edits, func(run editRun) bool { return run.sets(t.name) })
	})
}

func (r editRun) sets(name string) bool {
	value, ok := r.out[name]
	return ok && !(tag{name, value}).in(r.in)
}

// noteSends takes in how much the manager has saved of its writes' outcomes.
func (p *process) noteSends(id string) {
	k, v := p.m.known[id], p.visit(id)
	for _, merge := range v.merges {
		d, isDebt := k.debts[merge.tag]
		if merge.sawRewrite && !p.unsaved {
			k.debts[tag{merge.tag.name, merge.tag.value + rewritten}] = debt{}
		}
		if !isDebt || !merge.late {
			continue
		}
		if p.unsaved || !merge.answered {
			d.unheard = merge.at
		}
		if p.unsaved && k.claims[merge.tag].refused {
			d.excuse = refusedBefore
		}
		k.debts[merge.tag] = d
	}
	for t, taken := range v.intents {
		if c, ok := k.claims[t]; ok {
			c.open = c.open || p.unsaved || p.stopped || p.kind == putting
			c.refused = !taken || c.refused && p.unsaved
			k.claims[t] = c
		}
	}
}

// noteLook takes in a pass that planned on a direct read, and saved what it found.
func (p *process) noteLook(id string, goal desiredTags, succeeded bool) {
	k, v := p.m.known[id], p.visit(id)
	if !v.gone {
		k.falseGoneAt = time.Time{}
	}
	if !p.w.settledAt(id, v.views[0].at) {
		return
	}
	for t, d := range k.debts {
		if t.in(v.views[0].tags) {
			k.debts[t] = debt{excuse: d.excuse}
		}
	}
	for name, want := range goal.wanted {
		// A pass that fails may not have known an inherited value.
		if t := (tag{name, want}); !p.m.options.yield && v.alwaysShowed(t) && (succeeded || !slices.Contains(p.m.options.inherit, name)) {
			p.noteTakeOver(k, v, name)
			k.debts[t] = debt{}
		}
	}
}

// noteSuccess narrows the claims to the wanted tags, and to the writes that may still land.
func (p *process) noteSuccess(id string, goal desiredTags) {
	k, v := p.m.known[id], p.visit(id)
	for t, c := range k.claims {
		_, resent := v.intents[t]
		settled := c.recorded && t.in(v.views[0].tags) && !resent
		c.recorded = c.recorded && t.in(goal.wanted) && t.in(v.latest())
		if settled || c.recorded || !c.open {
			c = claim{recorded: c.recorded}
		} else if c.closedAt.IsZero() {
			c.closedAt = time.Now()
		}
		c.creation = false
		k.claims[t] = c
	}
	for name := range k.saved {
		if !goal.wants(name) && !k.intends(name) {
			delete(k.saved, name)
		}
	}
	k.inDoubt = false
}

// noteDropped takes in that nothing is stored of the resource any more.
func (k *knowledge) noteDropped() {
	for t := range k.claims {
		k.claims[t] = claim{}
	}
	clear(k.saved)
	k.goneAt, k.falseGoneAt, k.inDoubt = time.Time{}, time.Time{}, false
}
