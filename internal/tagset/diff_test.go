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

func TestDiffKeepsItsContract(t *testing.T) {
	// The Kelvin sign and the long s fold to ASCII letters. @ and ` differ as the cases of a letter do.
	letters := []string{"", "k", "K", "\u212a", "s", "S", "\u017f", "é", "É", "@", "`", "1", "\xff", "\ufffd"}
	rng := rand.New(rand.NewPCG(1, 2))
	some := func(most int) map[string]string {
		tags := map[string]string{}
		for range rng.IntN(most) {
			tags[letters[rng.IntN(len(letters))]+letters[rng.IntN(len(letters))]] = []string{"", "x", "X"}[rng.IntN(3)]
		}
		return tags
	}
	boxed := func(tags map[string]string) map[string]any {
		annotation := map[string]any{}
		for name, value := range tags {
			annotation[name] = value
		}
		return annotation
	}
	for range 2000 {
		most := 1 + rng.IntN(5*diffScans)
		lastApplied, desired, live := some(2*most), some(most), some(2*most)
		wantMerges, wantDeletes := diffByDefinition(lastApplied, desired, live)
		want := []map[string]string{wantMerges, wantDeletes}

		merges, deletes := Diff(lastApplied, desired, live)
		require.Equal(t, want, []map[string]string{merges, deletes}, "%q, %q, %q", lastApplied, desired, live)

		pointers := map[string]*string{}
		for name, value := range live {
			pointers[name] = &value
		}
		merges, deletes, next := DiffAnnotation(boxed(lastApplied), desired, pointers)
		require.Equal(t, want, []map[string]string{merges, deletes}, "%q, %q, %q", lastApplied, desired, live)
		require.Equal(t, boxed(desired), next)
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
