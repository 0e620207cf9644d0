// Package tagset holds maps of tags that compare as Azure's do, names without case and values with case, and the one
// three-way diff over them.
package tagset

import (
	"maps"
	"slices"
	"strings"
)

// Set is a resource's tags, or some of them. It may spell one name in several ways: then the exact spelling counts,
// and otherwise the first in sort order.
type Set map[string]string

// Find returns a tag as the set spells it.
func (s Set) Find(name string) (spelling, value string, ok bool) {
	if value, ok = s[name]; ok {
		return name, value, true
	}
	for other, v := range s {
		if strings.EqualFold(name, other) && (!ok || other < spelling) {
			spelling, value, ok = other, v, true
		}
	}
	return spelling, value, ok
}

// Get returns the value of a name.
func (s Set) Get(name string) (string, bool) {
	_, value, ok := s.Find(name)
	return value, ok
}

// Has reports whether the set has a name.
func (s Set) Has(name string) bool {
	_, ok := s.Get(name)
	return ok
}

// Holds reports whether a name has this value.
func (s Set) Holds(name, value string) bool {
	got, ok := s.Get(name)
	return ok && got == value
}

// Put sets a tag, in place of every other spelling.
func (s Set) Put(name, value string) {
	s.Remove(name)
	s[name] = value
}

// Remove deletes every spelling of a name.
func (s Set) Remove(name string) {
	maps.DeleteFunc(s, func(other, _ string) bool { return strings.EqualFold(name, other) })
}

// Merge puts each of other's tags.
func (s Set) Merge(other Set) {
	own := index{set: s}
	for _, name := range other.Names() {
		own.put(name, other[name])
	}
}

// Difference returns the tags that other lacks or has another value for. It is never nil.
func (s Set) Difference(other Set) Set {
	diff, others := Set{}, index{set: other}
	for name, value := range s {
		if got, ok := others.get(name); !ok || got != value {
			diff[name] = value
		}
	}
	return diff
}

// Names returns the names in sort order.
func (s Set) Names() []string {
	names := slices.AppendSeq(make([]string, 0, len(s)), maps.Keys(s))
	slices.Sort(names)
	return names
}

// Clone returns a copy, which is never nil.
func (s Set) Clone() Set {
	if s == nil {
		return Set{}
	}
	return maps.Clone(s)
}
