package tagset

import (
	"fmt"
	"maps"
	"math/bits"
	"strings"
	"unicode"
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
	merges, deletes, _ = diffByWalks(lastApplied, desired, live, false)
	return merges, deletes
}

// DiffAnnotation is Diff for an annotation and the SDK's tags. A nil value counts as "", and one that is no string as
// it prints. next is the desired tags as a new annotation, and is never nil. It shares the boxed values of lastApplied,
// which spares an allocation for each.
func DiffAnnotation(lastApplied map[string]any, desired map[string]string, live map[string]*string) (
	merges, deletes map[string]string, next map[string]any,
) {
	return diffByWalks(lastApplied, desired, live, true)
}

// diffFew is the most desired tags that diffByWalks takes: one for each bit of a byte.
const diffFew = 8

// diffByWalks walks each map once, and hashes no name that is unchanged. For few tags that beats lookups.
func diffByWalks[A any, L string | *string](lastApplied map[string]A, desired map[string]string, live map[string]L, annotate bool) (
	merges, deletes map[string]string, next map[string]any,
) {
	if len(desired) > diffFew {
		return diffByLookups(lastApplied, desired, live, annotate)
	}
	var tags [diffFew]struct {
		name, value string
		last        A
	}
	// Each byte is a set of tags: those with an ending, those whose name live has, those whose value it has too, and
	// those that lastApplied has in the same spelling and with the same value.
	var byEnding [256]uint8
	var all, found, right, applied uint8
	n := 0
	for name, value := range desired {
		tags[n].name, tags[n].value = name, value
		byEnding[diffEnding(name)] |= 1 << n
		all |= 1 << n
		n++
	}
	for name, value := range live {
		for set := byEnding[diffEnding(name)]; set != 0; set &= set - 1 {
			tag, bit := &tags[bits.TrailingZeros8(set)], set&-set
			if tag.name != name && !strings.EqualFold(tag.name, name) {
				continue
			}
			if found&bit != 0 {
				return diffByLookups(lastApplied, desired, live, annotate) // which knows what spelling counts
			}
			if found |= bit; diffText(value) == tag.value {
				right |= bit
			}
		}
	}
	for name, last := range lastApplied {
		exact, wanted := false, false
		for set := byEnding[diffEnding(name)]; set != 0 && !exact; set &= set - 1 {
			tag := &tags[bits.TrailingZeros8(set)]
			if exact = tag.name == name; exact && diffIs(last, tag.value) {
				tag.last, applied = last, applied|set&-set
			}
			wanted = wanted || exact || strings.EqualFold(tag.name, name)
		}
		if !wanted {
			deletes = diffPut(deletes, name, diffPrint(last))
		}
	}
	for set := all &^ right; set != 0; set &= set - 1 {
		tag := &tags[bits.TrailingZeros8(set)]
		merges = diffPut(merges, tag.name, tag.value)
	}
	if !annotate {
		return merges, deletes, nil
	}
	if applied == all && len(lastApplied) == n {
		return merges, deletes, diffClone(lastApplied, n)
	}
	next = map[string]any{}
	for i := range n {
		if tag := &tags[i]; applied&(1<<i) != 0 {
			next[tag.name] = tag.last
		} else {
			next[tag.name] = tag.value
		}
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
		ending := diffEnding(name)
		for other := range f.tags {
			if diffEnding(other) == ending && strings.EqualFold(name, other) && (!ok || other < first) {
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

func (f *diffFinder[V]) hasOtherSpelling(name string) bool {
	_, ok := f.otherSpelling(name)
	return ok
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

// diffEnding is a cheap hash of a name's last two bytes, and the same for all its spellings.
func diffEnding(name string) byte {
	n := len(name)
	if n < 2 || diffFolded[name[n-1]] == 0 {
		return 0
	}
	return diffFolded[name[n-1]] + 11*diffFolded[name[n-2]]
}

// diffFolded has each ASCII character in lower case. It has 0 for other bytes, and for k and s, which the Kelvin sign
// and the long s spell too.
var diffFolded = func() (table [256]byte) {
	for c := range rune(utf8.RuneSelf) {
		if lower := unicode.ToLower(c); lower != 'k' && lower != 's' {
			table[c] = byte(lower)
		}
	}
	return table
}()
