package tagset

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFindPrefersTheExactSpellingAndThenTheFirst(t *testing.T) {
	set := Set{"env": "1", "Env": "2", "ENV": "3", "Größe": "", "kelvin": "4"}
	for _, c := range []struct{ name, spelling, value string }{
		{"env", "env", "1"},
		{"Env", "Env", "2"},
		{"eNv", "ENV", "3"},
		{"GRÖßE", "Größe", ""},
		{"\u212aelvin", "kelvin", "4"},
		{"env ", "", ""},
		{"GRÖSSE", "", ""},
	} {
		spelling, value, ok := set.Find(c.name)
		assert.Equal(t, c.spelling, spelling, c.name)
		assert.Equal(t, c.value, value, c.name)
		assert.Equal(t, c.spelling != "", ok, c.name)
		assert.Equal(t, ok, set.Has(c.name), c.name)
		assert.Equal(t, ok, set.Holds(c.name, c.value), c.name)
		assert.Equal(t, ok, len(Set{c.name: c.value}.Difference(set)) == 0, "Difference finds %q as Find does", c.name)
	}
}

func TestValuesHaveCase(t *testing.T) {
	assert.False(t, Set{"env": "Prod"}.Holds("env", "prod"))
	assert.Equal(t, Set{"b": "X", "c": ""}, Set{"a": "x", "b": "X", "c": ""}.Difference(Set{"A": "x", "b": "x"}))
}

func TestAChangeReplacesEverySpelling(t *testing.T) {
	for name, c := range map[string]struct {
		change func(Set)
		want   Set
	}{
		"put":                 {func(s Set) { s.Put("Env", "3") }, Set{"Env": "3", "a": "0"}},
		"remove":              {func(s Set) { s.Remove("Env") }, Set{"a": "0"}},
		"merge":               {func(s Set) { s.Merge(Set{"Env": "3", "b": ""}) }, Set{"Env": "3", "a": "0", "b": ""}},
		"merge two spellings": {func(s Set) { s.Merge(Set{"Env": "3", "enV": "4"}) }, Set{"enV": "4", "a": "0"}},
	} {
		original := Set{"env": "1", "ENV": "2", "a": "0"}
		set := original.Clone()
		c.change(set)
		assert.Equal(t, c.want, set, name)
		assert.Len(t, original, 3, name)
	}
}

func TestResultsAreNeverNil(t *testing.T) {
	assert.Equal(t, Set{}, Set(nil).Clone())
	assert.Equal(t, Set{}, Set(nil).Difference(nil))
}

func TestNamesAreSorted(t *testing.T) {
	assert.Equal(t, []string{"B", "a", "c", "d"}, Set{"d": "", "c": "", "a": "", "B": ""}.Names())
}
