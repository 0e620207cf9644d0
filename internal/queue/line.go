// Package queue holds the parts by which a pass decides whose turn it is: a line that can be scattered, a breaker that
// tells an outage from some sick resources, and a gauge of how fast writes go.
package queue

import "math"

// Line is first in, first out, until it is scattered. The zero Line is empty.
type Line[T comparable] struct{ items []T }

// Len returns how many wait.
func (l *Line[T]) Len() int { return len(l.items) }

// Push adds one at the end.
func (l *Line[T]) Push(item T) { l.items = append(l.items, item) }

// Peek returns the first. There must be one.
func (l *Line[T]) Peek() T { return l.items[0] }

// Pop takes the first. There must be one.
func (l *Line[T]) Pop() T {
	var none T
	item := l.items[0]
	l.items[0], l.items = none, l.items[1:]
	return item
}

// Scatter reorders the line so that any few that now follow one another were spread evenly over all of it. Sick
// resources tend to stand together, and so can't keep the others waiting. The last comes first; seed picks the second,
// so that passes which are cut short try different ones.
func (l *Line[T]) Scatter(seed uint64) {
	n := len(l.items) - 1
	if n < 1 {
		return
	}
	stride := max(int(float64(n)/math.Phi), 1)
	for gcd(stride, n) != 1 {
		stride++
	}
	scattered := append(make([]T, 0, n+1), l.items[n])
	for i, at := 0, int(seed%uint64(n)); i < n; i, at = i+1, (at+stride)%n {
		scattered = append(scattered, l.items[at])
	}
	l.items = scattered
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
