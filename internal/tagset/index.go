package tagset

import (
	"slices"

	"github.com/aztags/aztags/internal/fold"
)

// index answers as Find does, for many names in a set of any size. It folds the set's names only once it must.
type index struct {
	set       Set
	spellings map[string][]string // by folded name
}

func (x *index) spellingsOf(name string) []string {
	if x.spellings == nil {
		x.spellings = make(map[string][]string, len(x.set))
		for other := range x.set {
			x.spellings[fold.Key(other)] = append(x.spellings[fold.Key(other)], other)
		}
	}
	return x.spellings[fold.Key(name)]
}

func (x *index) get(name string) (string, bool) {
	if value, ok := x.set[name]; ok {
		return value, true
	}
	if others := x.spellingsOf(name); len(others) > 0 {
		return x.set[slices.Min(others)], true
	}
	return "", false
}

func (x *index) put(name, value string) {
	for _, other := range x.spellingsOf(name) {
		delete(x.set, other)
	}
	x.set[name], x.spellings[fold.Key(name)] = value, []string{name}
}
