package workers

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/utils/clock"

	"github.com/aztags/aztags/internal/pace"
)

const (
	ms     = time.Millisecond
	second = time.Second
	never  = time.Hour
)

// request waits for quota, and then for its answer.
type request struct {
	traits       Traits
	quota, takes time.Duration
	stubborn     bool // its answer comes even if it is cancelled
	then         func()
}

func (r *request) Traits() Traits { return r.traits }

func (r *request) Do(ctx context.Context) bool {
	if r.then != nil {
		defer r.then()
	}
	if r.quota > 0 {
		pacer := &pace.Pacer{Clock: clock.RealClock{}, Refill: pace.Public}
		pacer.PauseSubscription(pace.Target{}, r.quota)
		if pacer.Wait(ctx, pace.Target{}) != nil {
			return false
		}
	}
	if r.stubborn {
		ctx = context.WithoutCancel(ctx)
	}
	select {
	case <-time.After(r.takes):
		return true
	case <-ctx.Done():
		return false
	}
}

type end struct {
	at      time.Duration
	gaveWay bool
}

// withPool runs a test in virtual time, which fails it if a goroutine is left.
func withPool(t *testing.T, name string, slots int, test func(*testing.T, *Pool[*request])) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			p := New[*request](slots)
			defer p.Close()
			test(t, p)
		})
	})
}

// loop starts requests in order as slots come free, and returns how each has ended.
func loop(t *testing.T, p *Pool[*request], requests []request) []end {
	ends, index, start := make([]end, len(requests)), map[*request]int{}, time.Now()
	for next := 0; next < len(requests) || p.Busy(); {
		for ; next < len(requests) && p.Free(); next++ {
			index[&requests[next]] = next
			p.Start(t.Context(), &requests[next])
		}
		if ended, ok := p.Wait(time.Time{}, next < len(requests)); ok {
			ends[index[ended.Request]] = end{time.Since(start), ended.GaveWay}
		}
	}
	return ends
}

func TestWhenRequestsEnd(t *testing.T) {
	quick, slow, hung := request{takes: 10 * ms}, request{takes: second}, request{takes: never}
	for name, c := range map[string]struct {
		slots    int
		requests []request
		want     []end
	}{
		"no more than the slots at once": {2, []request{slow, slow, slow, quick, quick},
			[]end{{at: second}, {at: second}, {at: 2 * second}, {at: 1010 * ms}, {at: 1020 * ms}}},
		"one that waits for quota steps aside": {1, []request{{quota: 5 * second, takes: 10 * ms}, slow},
			[]end{{at: 5010 * ms}, {at: second}}},
		"it comes back only to a free slot, and ahead of new ones": {1, []request{{quota: 500 * ms, takes: 10 * ms}, slow, quick},
			[]end{{at: 1010 * ms}, {at: second}, {at: 1020 * ms}}},
		"a hung one gives way to it": {1, []request{{quota: second, takes: 10 * ms}, hung},
			[]end{{at: 5010 * ms}, {5 * second, true}}},
		"while none waits, none gives way": {1, []request{quick, hung},
			[]end{{at: 10 * ms}, {at: never + 10*ms}}},
		"with no answer yet, the patience grows to twenty seconds": {1, []request{hung, hung, hung, hung, quick},
			[]end{{5 * second, true}, {15 * second, true}, {35 * second, true}, {55 * second, true}, {at: 55010 * ms}}},
		"after a quick answer it is two seconds": {1, []request{quick, hung, quick},
			[]end{{at: 10 * ms}, {2010 * ms, true}, {at: 2020 * ms}}},
		"after a slow one, four times that": {1, []request{slow, hung, quick},
			[]end{{at: second}, {5 * second, true}, {at: 5010 * ms}}},
		"it is short once a later request is answered": {2, []request{hung, quick, hung, quick},
			[]end{{400 * ms, true}, {at: 10 * ms}, {at: never + 10*ms}, {at: 410 * ms}}},
		"reads say little about writes": {1, []request{quick, {takes: 4 * second, traits: Traits{Write: true}}, quick},
			[]end{{at: 10 * ms}, {at: 4010 * ms}, {at: 4020 * ms}}},
		"a request's own patience": {1, []request{{takes: never, traits: Traits{Patience: time.Minute}}, quick},
			[]end{{time.Minute, true}, {at: time.Minute + 10*ms}}},
		"one that never gives way teaches nothing": {1, []request{{takes: never, traits: Traits{Patience: Forever}}, hung, quick},
			[]end{{at: never}, {never + 5*second, true}, {at: never + 5010*ms}}},
		"an answer that comes all the same counts": {1, []request{{takes: 6 * second, stubborn: true}, quick},
			[]end{{at: 6 * second}, {at: 6010 * ms}}},
	} {
		withPool(t, name, c.slots, func(t *testing.T, p *Pool[*request]) { assert.Equal(t, c.want, loop(t, p, c.requests)) })
	}
}

func TestTheOldestOfSixteenMayStayAndOnlyAsManyGiveWayAsWait(t *testing.T) {
	withPool(t, "", 16, func(t *testing.T, p *Pool[*request]) {
		ends := loop(t, p, append(slices.Repeat([]request{{takes: never}}, 16), request{takes: ms}))
		want := append(slices.Repeat([]end{{at: never}}, 16), end{at: 5001 * ms})
		want[1] = end{5 * second, true}
		assert.Equal(t, want, ends)
	})
}

func TestWaitReturnsAtItsTime(t *testing.T) {
	withPool(t, "", 1, func(t *testing.T, p *Pool[*request]) {
		p.Start(t.Context(), &request{takes: never})
		wake := time.Now().Add(second)
		_, ended := p.Wait(wake, true)
		assert.False(t, ended)
		assert.Equal(t, wake, time.Now())
	})
}

func TestExpected(t *testing.T) {
	withPool(t, "", 2, func(t *testing.T, p *Pool[*request]) {
		loop(t, p, []request{{takes: second}})
		sent, throttled := &request{takes: never}, &request{quota: 5 * second}
		p.Start(t.Context(), sent)
		p.Start(t.Context(), throttled)
		p.Wait(time.Time{}, false)
		for r, want := range map[*request]time.Time{sent: time.Now().Add(2 * second), throttled: time.Now().Add(Forever), nil: {}} {
			assert.Equal(t, want, p.Expected(func(other *request) bool { return other == r }))
		}
	})
}

func TestCancelReadsLetsWritesFinish(t *testing.T) {
	withPool(t, "", 2, func(t *testing.T, p *Pool[*request]) {
		read, write, start := &request{takes: never}, &request{takes: second, traits: Traits{Write: true}}, time.Now()
		p.Start(t.Context(), write)
		p.Start(t.Context(), read)
		p.CancelReads()
		for _, want := range []*request{read, write} {
			ended, _ := p.Wait(time.Time{}, false)
			assert.Same(t, want, ended.Request)
			assert.False(t, ended.GaveWay)
		}
		assert.Equal(t, second, time.Since(start))
	})
}

func TestAPanicReachesTheCallerAndLeavesNoGoroutine(t *testing.T) {
	withPool(t, "", 2, func(t *testing.T, p *Pool[*request]) {
		value, ended := errors.New("own value"), 0
		count := func() { ended++ }
		assert.PanicsWithValue(t, value, func() {
			// At the panic, one waits for quota, one for a slot, and one for its answer.
			loop(t, p, []request{
				{quota: 9 * second}, {quota: ms, takes: never},
				{takes: 3 * second, stubborn: true, then: count}, {takes: second, then: func() { panic(value) }},
			})
		})
		p.Close()
		assert.Equal(t, 1, ended, "Close waits")
		assert.False(t, p.Busy())
	})
}

// A mock that fails a test ends its goroutine.
func TestGoexitReachesTheCaller(t *testing.T) {
	withPool(t, "", 1, func(t *testing.T, p *Pool[*request]) {
		exited := make(chan struct{})
		go func() {
			defer close(exited)
			loop(t, p, []request{{then: runtime.Goexit}})
			t.Error("the caller went on")
		}()
		<-exited
	})
}
