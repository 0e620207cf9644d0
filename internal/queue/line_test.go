package queue

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func lineOf(n int) *Line[int] {
	var l Line[int]
	for i := range n {
		l.Push(i)
	}
	return &l
}

func drain(l *Line[int]) (items []int) {
	for l.Len() > 0 {
		items = append(items, l.Pop())
	}
	return items
}

func scattered(n int, seed uint64) []int {
	l := lineOf(n)
	l.Scatter(seed)
	return drain(l)
}

func TestALineIsFirstInFirstOut(t *testing.T) {
	l := lineOf(3)
	assert.Equal(t, 0, l.Pop())
	l.Push(7)
	assert.Equal(t, 1, l.Peek())
	assert.Equal(t, []int{1, 2, 7}, drain(l))
}

func TestScatterKeepsEachOnce(t *testing.T) {
	for n := range 200 {
		require.Equal(t, drain(lineOf(n)), slices.Sorted(slices.Values(scattered(n, 1<<63+uint64(n)))))
	}
}

func TestScatterPutsTheLastFirstAndTheSeedsPickNext(t *testing.T) {
	assert.Equal(t, []int{99, 7}, scattered(100, 7)[:2])
	assert.Equal(t, []int{99, 50}, scattered(100, 50)[:2])
}

// The breaker takes 32 misses in a row for an outage, so they must not all come from one sick part.
func TestThirtyTwoProbesSkipNoEighthOfTheLine(t *testing.T) {
	for n := 100; n < 1200; n++ {
		probes := slices.Sorted(slices.Values(scattered(n, 5)[n/2:][:32]))
		for i, at := range append(probes[1:], probes[0]+n) {
			require.Less(t, at-probes[i], n/8, "of %d", n)
		}
	}
}
