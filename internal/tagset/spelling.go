package tagset

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aztags/aztags/internal/fold"
)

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
