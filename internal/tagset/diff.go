package tagset

import (
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/aztags/aztags/internal/fold"
)

// Diff is the three-way diff. The merges are the desired tags that live lacks or has another value for. The deletes
// are the last-applied tags that are no longer desired, with their last-applied value, live or not. Either is nil if
// it is empty.
//
// Names compare without case and values with case. If live spells a name in several ways, the desired spelling counts,
// or else the first in sort order.
func Diff(lastApplied, desired, live map[string]string) (merges, deletes map[string]string) {
	return diffMaps(lastApplied, desired, live, nil)
}

// DiffAnnotation is Diff for an annotation and the SDK's tags. A nil value counts as "", and one that is no string as
// it prints. next is the desired tags as a new annotation, and is never nil.
func DiffAnnotation(lastApplied map[string]any, desired map[string]string, live map[string]*string) (
	merges, deletes map[string]string, next map[string]any,
) {
	// A clone shares the boxed values, where a new map would allocate each.
	if len(lastApplied) > 0 {
		next = maps.Clone(lastApplied)
	} else {
		next = make(map[string]any, len(desired))
	}
	merges, deletes = diffMaps(lastApplied, desired, live, next)
	return merges, deletes, next
}

// diffMaps also turns next, which is nil or a copy of lastApplied, into the desired tags.
func diffMaps[A any, L string | *string](lastApplied map[string]A, desired map[string]string, live map[string]L, next map[string]any) (
	merges, deletes map[string]string,
) {
	dropped := len(lastApplied) // those that desired does not have in the same spelling
	inLive := diffFinder[L]{tags: live}
	for name, value := range desired {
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
		if text, isString := any(last).(string); next != nil && (!isString || text != value) {
			next[name] = value
		}
	}
	if dropped == 0 {
		return merges, nil
	}
	inDesired := diffFinder[string]{tags: desired}
	for name, last := range lastApplied {
		if _, ok := desired[name]; ok {
			continue
		}
		delete(next, name)
		if _, ok := inDesired.otherSpelling(name); !ok {
			deletes = diffPut(deletes, name, diffPrint(last))
		}
		if dropped--; dropped == 0 {
			break
		}
	}
	return merges, deletes
}

func diffPut(tags map[string]string, name, value string) map[string]string {
	if tags == nil {
		tags = map[string]string{}
	}
	tags[name] = value
	return tags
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

// diffScans is about how many scans of a map take as long as folding its names.
const diffScans = 8

// diffFinder looks for the names that a map lacks in their exact spelling. It scans for the first few, and then folds
// the map's names once, so that many misses take linear time.
type diffFinder[V any] struct {
	tags      map[string]V
	scans     int
	spellings map[string]string // the first in sort order, by folded name
}

func (f *diffFinder[V]) otherSpelling(name string) (value V, ok bool) {
	var first string
	if f.scans++; f.scans <= diffScans {
		for other := range f.tags {
			if diffSameName(name, other) && (!ok || other < first) {
				first, ok = other, true
			}
		}
	} else {
		first, ok = f.folded()[fold.Key(name)]
	}
	if ok {
		value = f.tags[first]
	}
	return value, ok
}

func (f *diffFinder[V]) folded() map[string]string {
	if f.spellings == nil {
		f.spellings = make(map[string]string, len(f.tags))
		for name := range f.tags {
			key := fold.Key(name)
			if first, ok := f.spellings[key]; !ok || name < first {
				f.spellings[key] = name
			}
		}
	}
	return f.spellings
}

// diffSameName is strings.EqualFold with a look at the last bytes first, because names often share a long prefix.
func diffSameName(a, b string) bool {
	if a == "" || b == "" {
		return a == b
	}
	const caseBit = 'a' - 'A'
	x, y := a[len(a)-1], b[len(b)-1]
	return (x|y >= utf8.RuneSelf || x|caseBit == y|caseBit) && strings.EqualFold(a, b)
}
