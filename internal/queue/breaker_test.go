package queue

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBreaker(t *testing.T) {
	const answered, alive, failed, gaveWay = "A", "L", "F", "G"
	times := strings.Repeat
	for name, c := range map[string]struct {
		events         string
		holds, tripped bool
	}{
		"some sick resources":                 {times(failed, 31), false, false},
		"an outage":                           {times(failed, 32), true, true},
		"giving way raises only a suspicion":  {times(gaveWay, 100), true, false},
		"a failure confirms it":               {times(gaveWay, 32) + failed, true, true},
		"a failure before it does not":        {failed + times(gaveWay, 32), true, false},
		"one answer lifts it":                 {times(failed, 32) + answered, false, false},
		"after an answer it takes more":       {answered + times(failed, 127), false, false},
		"but not for ever":                    {answered + times(failed, 128), true, true},
		"another kind's answer counts first":  {alive + times(failed, 127), false, false},
		"and not once the misses have begun":  {failed + alive + times(failed, 31), true, true},
		"misses count only if they are a row": {times(times(failed, 31)+answered, 10), false, false},
	} {
		var b Breaker
		for _, event := range c.events {
			map[string]func(){answered: b.Answered, alive: b.Alive, failed: b.Failed, gaveWay: b.GaveWay}[string(event)]()
		}
		assert.Equal(t, c.holds, b.Holds(1), name)
		assert.Equal(t, c.tripped, b.Tripped(0), name)
		assert.False(t, b.Holds(0), "%s: there is nothing to wait for", name)
		assert.False(t, b.Tripped(1), "%s: an answer may yet come", name)
	}
}
