package queue

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAGaugeCountsTwentySeconds(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	var g Gauge
	for _, second := range []int64{0, 0, 10} {
		g.Add(at(second))
	}
	assert.Equal(t, []int{3, 1, 0}, []int{g.Count(at(20)), g.Count(at(21)), g.Count(at(31))})
}
