package queue

import "time"

// gaugeSpan is a third of the minute within which a write must follow its read.
const gaugeSpan = 20 * time.Second

// Gauge counts the writes of the last 20 seconds. That many resources can be read ahead, and not wait too long.
type Gauge struct{ times Line[time.Time] }

// Add counts one.
func (g *Gauge) Add(now time.Time) { g.times.Push(now) }

// Count returns how many are recent.
func (g *Gauge) Count(now time.Time) int {
	for g.times.Len() > 0 && now.Sub(g.times.Peek()) > gaugeSpan {
		g.times.Pop()
	}
	return g.times.Len()
}
