package tags_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	testclock "k8s.io/utils/clock/testing"

	"github.com/aztags/aztags/fake"
	"github.com/aztags/aztags/tags"
)

// The model test runs random histories of two managers on one object. This file draws the histories,
// model_world_test.go has their steps, and model_oracle_test.go judges them.

var (
	histories = flag.Int("histories", 1000, "how many random histories the model test runs")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first history")
)

const historySteps = 40

// violation is how a history ends when a guarantee breaks.
type violation string

// tally counts what the histories met, so that a model that tests nothing shows.
type tally struct {
	mu sync.Mutex
	n  map[string]int
}

func (t *tally) add(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.n[what]++
}

// runHistory runs several worlds side by side, on one Azure and through one client.
func runHistory(t *testing.T, seed uint64, count int, seen *tally, loseIntents bool) (broken violation) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { broken = runInBubble(t, seed, count, seen, loseIntents) })
	return broken
}

func runInBubble(t *testing.T, seed uint64, count int, seen *tally, loseIntents bool) (broken violation) {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 0))
	clock := testclock.NewFakeClock(epoch)
	quirks := fake.Quirks{Spelling: fake.Spelling(rng.IntN(3)), EmptyValueIsLiteral: rng.IntN(2) == 0, HiddenTagsAreFree: rng.IntN(2) == 0}
	listing := fake.Listing{PageSize: 1 + rng.IntN(30), EmptyPages: rng.IntN(4) == 0, Lag: time.Duration(rng.IntN(3)) * 4 * time.Minute,
		OmitTags: func(id string) bool { return strings.HasSuffix(id, "2") }}
	az := fake.New(fake.WithClock(clock), fake.WithQuirks(quirks), fake.WithListing(listing))
	var sdk *tags.AzureClient
	if count > 1 || rng.IntN(20) == 0 {
		sdk = sdkClient(t, az, tags.WithListingCache(3*time.Minute), tags.WithClientClock(clock))
	}
	worlds := make([]*world, count)
	for i := range worlds {
		worlds[i] = newWorld(rand.New(rand.NewPCG(seed, uint64(i+1))), i, az, sdk, clock, seen)
		worlds[i].alone, worlds[i].loseIntents = count == 1, loseIntents
	}
	var mu sync.Mutex
	all := func(step func(*world)) {
		var wg sync.WaitGroup
		for _, w := range worlds {
			wg.Add(1)
			go func() {
				defer wg.Done()
				defer func() {
					if r := recover(); r != nil {
						v, ok := r.(violation)
						if !ok {
							panic(r)
						}
						mu.Lock()
						defer mu.Unlock()
						broken = violation(fmt.Sprintf("%s\nseed %d:\n%s", v, seed, strings.Join(w.log, "\n")))
					}
				}()
				step(w)
			}()
		}
		wg.Wait()
	}
	ticks := []time.Duration{time.Second, 20 * time.Second, time.Minute, time.Minute, 6 * time.Minute, 6 * time.Minute, 70 * time.Minute}
	for i := 0; i < historySteps && broken == ""; i++ {
		if rng.IntN(5) == 0 {
			clock.Step(pick(rng, ticks))
		}
		all((*world).step)
	}
	for _, stage := range []struct {
		after time.Duration
		do    func(*world)
	}{
		{0, (*world).heal}, {2 * time.Minute, (*world).applyAll}, {6 * time.Minute, (*world).applyAll},
		{time.Hour, (*world).applyAll}, {time.Hour, (*world).applyAll}, {time.Hour, (*world).applyAll},
		{0, (*world).requireConverged}, {0, (*world).releaseAll}, {5 * time.Minute, (*world).requireReleased},
	} {
		if clock.Step(stage.after); broken == "" {
			all(stage.do)
		}
	}
	return broken
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func TestModel(t *testing.T) {
	seen := &tally{n: map[string]int{}}
	t.Cleanup(func() {
		for _, what := range slices.Sorted(maps.Keys(seen.n)) {
			t.Logf("%9d %s", seen.n[what], what)
		}
		if *histories < 1000 || t.Failed() {
			return
		}
		for _, what := range []string{
			"crash before a request", "crash after a request", "crash before a flush", "crash after a flush", "failed flush",
			"repeated pass under a fault", "unchanged by listing", "pruned", "TagsForPut", "delete first", "yielded", "handed over",
			"error: pending", "error: contested", "error: locked", "error: denied", "error: invalid", "error: throttled", "error: not found",
		} {
			require.Positive(t, seen.n[what], "no history met this: %s", what)
		}
	})
	const shards = 4
	for shard := range shards {
		t.Run(fmt.Sprint("shard", shard), func(t *testing.T) {
			t.Parallel()
			for i := shard; i < *histories; i += shards {
				if broken := runHistory(t, *firstSeed+uint64(i), 1, seen, false); broken != "" {
					t.Fatal(broken)
				}
				seen.add("histories")
			}
		})
	}
}

func TestModelWithManyServicesOnOneClient(t *testing.T) {
	seen := &tally{n: map[string]int{}}
	for i := range max(*histories/200, 1) {
		if broken := runHistory(t, *firstSeed+uint64(i), 8, seen, false); broken != "" {
			t.Fatal(broken)
		}
	}
	require.Positive(t, seen.n["unchanged by listing"])
}

func TestModelFailsWhenTheIntentIsNotSaved(t *testing.T) {
	for seed := range uint64(300) {
		if broken := runHistory(t, seed, 1, &tally{n: map[string]int{}}, true); strings.HasPrefix(string(broken), "orphan") {
			return
		}
	}
	t.Fatal("the model found no orphan")
}
