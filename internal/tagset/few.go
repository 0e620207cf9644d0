package tagset

import (
	"math/bits"
	"strings"
)

// The most tags that diffFew takes.
const (
	fewDesired = 8  // what a map holds before it grows, so that next is never rebuilt
	fewLive    = 16 // one for each bit of a uint16
)

// diffFew is DiffAnnotation for few tags, where a walk of a map costs more than all else. It walks live and desired
// once each, and lastApplied only for a dropped tag that is not live. Its lead over a case-sensitive diff is a few percent,
// about what type parameters would cost: measure any change with the benchmark's case diff-5.
func diffFew(lastApplied map[string]any, desired map[string]string, live map[string]*string) (
	merges, deletes map[string]string, next map[string]any,
) {
	type liveTag struct {
		name  string
		value *string
	}
	var tags [fewLive]liveTag
	var byEnding [64]uint16 // each is a set of indexes into tags
	n := uint(0)
	for name, value := range live {
		tags[n%fewLive] = liveTag{name, value}
		byEnding[diffEnding(name)%64] |= 1 << (n % fewLive)
		if n++; n == uint(len(live)) {
			break // spares the search for a further entry
		}
	}

	merges, deletes, next = map[string]string{}, map[string]string{}, map[string]any{}
	undesired := uint16(1<<n - 1)
	dropped := len(lastApplied) // those that desired does not have in the same spelling
	left := len(desired)
	for name, value := range desired {
		var current *liveTag
		for set := byEnding[diffEnding(name)%64]; set != 0; set &= set - 1 {
			tag := &tags[bits.TrailingZeros16(set)%fewLive]
			if tag.name == name {
				current, undesired = tag, undesired&^(set&-set)
			} else if strings.EqualFold(tag.name, name) {
				undesired &^= set & -set
				if current == nil || current.name != name && tag.name < current.name {
					current = tag
				}
			}
		}
		if current == nil || diffText(current.value) != value {
			merges[name] = value
		}
		last, ok := lastApplied[name]
		if ok {
			dropped--
		}
		if !diffIs(last, value) {
			last = value
		}
		next[name] = last
		if left--; left == 0 {
			break
		}
	}

	for ; dropped > 0 && undesired != 0; undesired &= undesired - 1 {
		name := tags[bits.TrailingZeros16(undesired)%fewLive].name
		if last, ok := lastApplied[name]; ok {
			deletes[name] = diffPrint(last)
			dropped--
		}
	}
	if dropped > 0 {
		inDesired := diffFinder[string]{tags: desired}
		for name, last := range lastApplied {
			if _, ok := desired[name]; !ok && !inDesired.hasOtherSpelling(name) {
				deletes[name] = diffPrint(last)
			}
		}
	}
	return merges, deletes, next
}
