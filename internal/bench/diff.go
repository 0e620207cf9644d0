package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/aztags/aztags/converters"
	"github.com/aztags/aztags/tags"
)

// plainDiff is the baseline: a case-sensitive three-way diff, with its annotation sized in advance.
func plainDiff(last map[string]any, desired map[string]string, current map[string]*string) (bool, map[string]string, map[string]string, map[string]any) {
	merge, remove, annotation := map[string]string{}, map[string]string{}, make(map[string]any, len(desired))
	for name, value := range last {
		if _, ok := desired[name]; !ok {
			remove[name], _ = value.(string)
		}
	}
	for name, value := range desired {
		annotation[name] = value
		if live := current[name]; live == nil || *live != value {
			merge[name] = value
		}
	}
	return len(merge)+len(remove) > 0, merge, remove, annotation
}

type diffFunc func(map[string]any, map[string]string, map[string]*string) (bool, map[string]string, map[string]string, map[string]any)

// diffInput has strings of its own in each map, as when they come from an annotation, a spec and a reply.
type diffInput struct {
	last    map[string]any
	desired map[string]string
	current map[string]*string
}

func steadyInput(n int) diffInput {
	numbered := func() map[string]string {
		m := map[string]string{}
		for i := range n {
			m[fmt.Sprint("tag-name-", i)] = fmt.Sprint("value-", i)
		}
		return m
	}
	in := diffInput{last: map[string]any{}, desired: numbered(), current: converters.TagsToMap(numbered())}
	for name, value := range numbered() {
		in.last[name] = value
	}
	return in
}

// changedInput has one tag added, one changed and one removed, beside three of other people's.
func changedInput(n int) diffInput {
	in := steadyInput(n)
	delete(in.desired, "tag-name-0")
	in.desired["tag-name-1"], in.desired[fmt.Sprint("tag-name-", n)] = "changed", "added"
	for _, name := range []string{"CreatedBy", "cost-center", "ms-resource-usage"} {
		in.current[name] = &name
	}
	return in
}

// callCost is what one call of a diffFunc spends.
type callCost struct{ nanoseconds, allocations float64 }

func (c callCost) String() string {
	return fmt.Sprintf("%.0f ns, %.0f allocations", c.nanoseconds, c.allocations)
}

// compare lets the two take many short turns, so that a slow second of the machine counts against both.
func (in diffInput) compare() (plain, ours callCost, times float64) {
	const turns = 101
	calls := 100_000 / len(in.desired)
	var costs [2]callCost
	var took [2][]time.Duration
	diffs := [2]diffFunc{plainDiff, tags.TagsChanged}
	for range turns {
		for i, diff := range diffs {
			start := time.Now()
			for range calls {
				diff(in.last, in.desired, in.current)
			}
			took[i] = append(took[i], time.Since(start))
		}
	}
	for i, diff := range diffs {
		costs[i] = callCost{float64(median(took[i])) / float64(calls), testing.AllocsPerRun(100, func() { diff(in.last, in.desired, in.current) })}
	}
	return costs[0], costs[1], costs[0].nanoseconds / costs[1].nanoseconds
}

func steadyDiff() row {
	plain, ours, times := steadyInput(50).compare()
	return row{"`TagsChanged`, 50 tags, steady", plain.String(), fmt.Sprintf("%s, %.1f times as fast", ours, times),
		"at most 10 allocations; 1.5 times as fast", ours.allocations <= 10 && times >= 1.5}
}

func changedDiff(n int) row {
	plain, ours, times := changedInput(n).compare()
	return row{fmt.Sprintf("`TagsChanged`, %d tags, three changes", n), plain.String(), fmt.Sprintf("%s, %.2f times as fast", ours, times),
		"no slower", times >= 1}
}

// crowdedDiff is the unflattering case: to rule out another spelling of the new name, TagsChanged must look at every
// live tag, and the baseline at none.
func crowdedDiff() row {
	in := changedInput(5)
	for i := 0; len(in.current) < 50; i++ {
		name := fmt.Sprint("other-", i)
		in.current[name] = &name
	}
	plain, ours, times := in.compare()
	return row{work: "`TagsChanged`, 5 tags, three changes, beside 45 of other people", baseline: plain.String(),
		measured: fmt.Sprintf("%s, %.2f times as fast", ours, times)}
}
