package plan

import (
	"time"

	"github.com/aztags/aztags/internal/desired"
	"github.com/aztags/aztags/internal/state"
)

// Rests reports whether a resource that Azure refused permanently is to get no request now.
func Rests(journal state.Journal, want desired.State, now time.Time, rest time.Duration) bool {
	refusal := journal.Refusal
	if refusal.IsZero() || now.Before(refusal.At) || now.Sub(refusal.At) >= rest {
		return false
	}
	return refusal.Desired == want.Digest() && !journal.HasWrite(state.Write.MayLand)
}
