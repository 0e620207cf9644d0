package plan

import (
	"time"

	"github.com/aztags/aztags/internal/desired"
	"github.com/aztags/aztags/internal/state"
)

// Rests reports whether a resource that Azure refused permanently is to get no request now.
func Rests(journal state.Journal, want desired.State, now time.Time, rest time.Duration) bool {
	return lasts(journal.Refusal, now, rest) && journal.Refusal.Desired == want.Digest() && !journal.HasWrite(state.Write.MayLand)
}

// Refusal returns the refusal to store. One that is met again within its rest, as by a release, keeps its time, so that
// a repeated pass changes no annotation.
func Refusal(stored, latest state.Refusal, rest time.Duration) state.Refusal {
	if lasts(stored, latest.At, rest) && stored.Status == latest.Status && stored.Code == latest.Code && stored.Desired == latest.Desired {
		return stored
	}
	return latest
}

func lasts(refusal state.Refusal, now time.Time, rest time.Duration) bool {
	return !refusal.IsZero() && !now.Before(refusal.At) && now.Sub(refusal.At) < rest
}
