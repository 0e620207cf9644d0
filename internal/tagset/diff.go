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
	if len(desired) <= diffFew {
		return diffByWalks(lastApplied, desired, live, next)
	}
	return diffByLookups(lastApplied, desired, live, next)
}

// diffFew is the most desired tags that diffByWalks takes: one for each bit of a byte.
const diffFew = 8

// diffByWalks walks each map once, and hashes no name that is unchanged. For few tags that beats lookups.
func diffByWalks[A any, L string | *string](lastApplied map[string]A, desired map[string]string, live map[string]L, next map[string]any) (
	merges, deletes map[string]string,
) {
	var tags [diffFew]struct {
		name, value string
		spelling    string // the one that counts in live
		// Whether lastApplied has this very tag, live has its name, and live has its value.
		applied, found, right bool
	}
	var byEnding [256]uint8 // a bit for each of tags
	n := 0
	for name, value := range desired {
		tags[n].name, tags[n].value = name, value
		byEnding[diffEnding(name)] |= 1 << n
		n++
	}
	for name, last := range lastApplied {
		exact, wanted := false, false
		for set := byEnding[diffEnding(name)]; set != 0; set &= set - 1 {
			tag := &tags[bits.TrailingZeros8(set)]
			if tag.name == name {
				exact, wanted, tag.applied = true, true, diffIs(last, tag.value)
				break
			}
			wanted = wanted || strings.EqualFold(tag.name, name)
		}
		if !exact {
			delete(next, name)
		}
		if !wanted {
			deletes = diffPut(deletes, name, diffPrint(last))
		}
	}
	for name, value := range live {
		for set := byEnding[diffEnding(name)]; set != 0; set &= set - 1 {
			tag := &tags[bits.TrailingZeros8(set)]
			if tag.name == name || strings.EqualFold(tag.name, name) && (!tag.found || tag.spelling != tag.name && name < tag.spelling) {
				tag.found, tag.spelling, tag.right = true, name, diffText(value) == tag.value
			}
		}
	}
	for i := range n {
		tag := &tags[i]
		if !tag.right {
			merges = diffPut(merges, tag.name, tag.value)
		}
		if !tag.applied && next != nil {
			next[tag.name] = tag.value
		}
	}
	return merges, deletes
}

// diffByLookups walks only desired while each name is found in its exact spelling.
func diffByLookups[A any, L string | *string](lastApplied map[string]A, desired map[string]string, live map[string]L, next map[string]any) (
	merges, deletes map[string]string,
) {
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
		return merges, nil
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
	return merges, deletes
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
