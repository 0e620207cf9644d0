package tagset

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// diffByDefinition is Diff's contract, with no care for speed.
func diffByDefinition(lastApplied, desired, live map[string]string) (merges, deletes map[string]string) {
	get := func(tags map[string]string, name string) (string, bool) {
		for _, other := range append([]string{name}, slices.Sorted(maps.Keys(tags))...) {
			if value, ok := tags[other]; ok && strings.EqualFold(name, other) {
				return value, true
			}
		}
		return "", false
	}
	for name, value := range desired {
		if current, ok := get(live, name); !ok || current != value {
			merges = diffPut(merges, name, value)
		}
	}
	for name, value := range lastApplied {
		if _, ok := get(desired, name); !ok {
			deletes = diffPut(deletes, name, value)
		}
	}
	return merges, deletes
}

func boxed(tags map[string]string) map[string]any {
	annotation := map[string]any{}
	for name, value := range tags {
		annotation[name] = value
	}
	return annotation
}

// requireContract checks Diff and DiffAnnotation against diffByDefinition. Empty live values are passed both ways: as
// pointers, and as nil.
func requireContract(t *testing.T, lastApplied, desired, live map[string]string) {
	t.Helper()
	wantMerges, wantDeletes := diffByDefinition(lastApplied, desired, live)
	merges, deletes := Diff(lastApplied, desired, live)
	require.Equal(t, []map[string]string{wantMerges, wantDeletes}, []map[string]string{merges, deletes}, "%q, %q, %q", lastApplied, desired, live)

	pointers, withNils := map[string]*string{}, map[string]*string{}
	for name, value := range live {
		pointers[name], withNils[name] = &value, &value
		if value == "" {
			withNils[name] = nil
		}
	}
	for _, current := range []map[string]*string{pointers, withNils} {
		annotation := boxed(lastApplied)
		merges, deletes, next := DiffAnnotation(annotation, desired, current)
		require.True(t, maps.Equal(wantMerges, merges) && maps.Equal(wantDeletes, deletes),
			"%q, %q, %q: merges %q, deletes %q", lastApplied, desired, live, merges, deletes)
		require.True(t, merges != nil && deletes != nil, "a map is nil")
		require.Equal(t, boxed(desired), next)
		next["a name of the caller's"] = ""
		require.Equal(t, boxed(lastApplied), annotation)
	}
}

func TestDiffKeepsItsContract(t *testing.T) {
	// The Kelvin sign and the long s fold to ASCII letters. @ and ` differ as the cases of a letter do.
	letters := []string{"", "k", "K", "\u212a", "s", "S", "\u017f", "a", "A", "é", "É", "@", "`", "1", "\xff", "\ufffd"}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 6000 {
		// All three maps draw on the same names. The fewer the letters, the more of those are spellings of one another.
		from := letters[rng.IntN(len(letters)):]
		from = from[:1+rng.IntN(len(from))]
		names := make([]string, 1+rng.IntN(80))
		for i := range names {
			names[i] = from[rng.IntN(len(from))] + from[rng.IntN(len(from))]
		}
		some := func(most int) map[string]string {
			tags := map[string]string{}
			for range rng.IntN(most) {
				tags[names[rng.IntN(len(names))]] = []string{"", "x", "X"}[rng.IntN(3)]
			}
			return tags
		}
		most := 1 + rng.IntN(5*diffScans)
		requireContract(t, some(2*most), some(most), some(2*most))
	}
}

func TestDiffKeepsItsContractAtEachSize(t *testing.T) {
	numbered := func(first, count int) map[string]string {
		tags := map[string]string{}
		for i := range count {
			tags[fmt.Sprint("tag-", first+i)] = "x"
		}
		return tags
	}
	for desired := range fewDesired + 3 {
		for live := range fewLive + 3 {
			requireContract(t, numbered(0, desired), numbered(0, desired), numbered(0, live))
			requireContract(t, numbered(0, live), numbered(1, desired), numbered(0, live))
			requireContract(t, numbered(0, live+1), numbered(1, desired), numbered(0, live))
		}
	}
}

func TestDiffAnnotationPrintsWhatIsNoString(t *testing.T) {
	for _, others := range []int{0, fewLive} {
		live := map[string]*string{"dropped": nil, "kept": nil}
		for i := range others {
			live[fmt.Sprint("other-", i)] = nil
		}
		lastApplied := map[string]any{"dropped": 1.5, "gone": true, "null": nil, "kept": nil, "number": 7}
		merges, deletes, next := DiffAnnotation(lastApplied, map[string]string{"kept": "", "number": "7"}, live)
		require.Equal(t, map[string]string{"number": "7"}, merges)
		require.Equal(t, map[string]string{"dropped": "1.5", "gone": "true", "null": ""}, deletes)
		require.Equal(t, map[string]any{"kept": "", "number": "7"}, next)
	}
}

// BenchmarkDiffAllRespelt is the worst case: no name is found in its exact spelling.
func BenchmarkDiffAllRespelt(b *testing.B) {
	for _, n := range []int{1000, 10_000, 100_000} {
		upper, lower := map[string]string{}, map[string]string{}
		for i := range n {
			upper[fmt.Sprint("NAME", i)], lower[fmt.Sprint("name", i)] = "x", "x"
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				Diff(upper, lower, upper)
			}
		})
	}
}
