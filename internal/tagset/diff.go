package tagset

import (
	"fmt"
	"maps"
)

// Diff is the three-way diff. The merges are the desired tags that live lacks or has another value for. The deletes
// are the last-applied tags that are no longer desired, with their last-applied value, live or not. Either is nil if
// it is empty.
//
// Names compare without case and values with case. If live spells a name in several ways, the desired spelling counts,
// or else the first in sort order.
func Diff(lastApplied, desired, live map[string]string) (merges, deletes map[string]string) {
	merges, deletes, _ = diffByLookups(lastApplied, desired, live, false)
	return merges, deletes
}

// DiffAnnotation is Diff for an annotation and the SDK's tags. A nil value counts as "", and one that is no string as
// it prints. next is the desired tags as a new annotation. It shares the boxed values of lastApplied, which spares an
// allocation for each. No returned map is nil.
func DiffAnnotation(lastApplied map[string]any, desired map[string]string, live map[string]*string) (
	merges, deletes map[string]string, next map[string]any,
) {
	if len(desired) <= fewDesired && len(live) <= fewLive {
		return diffFew(lastApplied, desired, live)
	}
	merges, deletes, next = diffByLookups(lastApplied, desired, live, true)
	if merges == nil {
		merges = map[string]string{}
	}
	if deletes == nil {
		deletes = map[string]string{}
	}
	return merges, deletes, next
}

// diffClone copies an annotation. The copy is never nil: for an empty one it has room for some tags.
func diffClone[A any](lastApplied map[string]A, room int) map[string]any {
	if annotation, _ := any(lastApplied).(map[string]any); len(annotation) > 0 {
		return maps.Clone(annotation)
	}
	return make(map[string]any, room)
}

// diffByLookups walks only desired while each name is found in its exact spelling.
func diffByLookups[A any, L string | *string](lastApplied map[string]A, desired map[string]string, live map[string]L, annotate bool) (
	merges, deletes map[string]string, next map[string]any,
) {
	if annotate {
		next = diffClone(lastApplied, len(desired))
	}
	dropped := len(lastApplied) // those that desired does not have in the same spelling
	var endings [256]bool
	inLive := diffFinder[L]{tags: live}
	for name, value := range desired {
		endings[diffEnding(name)] = true
		current, ok := live[name]
		if !ok {
			current, ok = inLive.otherSpelling(name)
		}
		if !ok || diffText(current) != value {
			merges = diffPut(merges, name, value)
		}
		last, ok := lastApplied[name]
		if ok {
			dropped--
		}
		if next != nil && (!ok || !diffIs(last, value)) {
			next[name] = value
		}
	}
	if dropped == 0 {
		return merges, nil, next
	}
	inDesired := diffFinder[string]{tags: desired}
	for name, last := range lastApplied {
		if _, ok := desired[name]; ok {
			continue
		}
		delete(next, name)
		if !endings[diffEnding(name)] || !inDesired.hasOtherSpelling(name) {
			deletes = diffPut(deletes, name, diffPrint(last))
		}
		if dropped--; dropped == 0 {
			break
		}
	}
	return merges, deletes, next
}

func diffPut(tags map[string]string, name, value string) map[string]string {
	if tags == nil {
		tags = map[string]string{}
	}
	tags[name] = value
	return tags
}

func diffIs[A any](value A, want string) bool {
	text, ok := any(value).(string)
	return ok && text == want
}

func diffText[L string | *string](value L) string {
	if pointer, _ := any(value).(*string); pointer != nil {
		return *pointer
	}
	text, _ := any(value).(string)
	return text
}

func diffPrint[A any](value A) string {
	if text, ok := any(value).(string); ok || any(value) == nil {
		return text
	}
	return fmt.Sprint(value)
}
