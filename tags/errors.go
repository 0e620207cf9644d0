package tags

import (
	"errors"
	"time"
)

// The kinds of error, for errors.Is. A pass joins its errors, so several can match at once. An error of no kind, such
// as an outage, is worth retrying.
var (
	// ErrInvalid is a spec, tag, option or stored annotation that a person must mend.
	ErrInvalid = errors.New("invalid")
	// ErrNotFound is a resource that is gone, or not there yet.
	ErrNotFound = errors.New("not found")
	// ErrDenied is a policy's denial, which is permanent, or a missing role, which may have been granted minutes ago.
	ErrDenied = errors.New("denied")
	// ErrLocked is a read-only lock, which is permanent.
	ErrLocked = errors.New("locked")
	// ErrThrottled is a spent request quota.
	ErrThrottled = errors.New("throttled")
	// ErrPending is a write that does not show yet.
	ErrPending = errors.New("pending")
	// ErrContested is a tag that is paused, because someone or something keeps undoing our writes.
	ErrContested = errors.New("contested")
	// ErrConflict is stored state that was read stale. Read it again, and run another pass.
	ErrConflict = errors.New("conflict")
)

// Reason returns one stable CamelCase word for err, for conditions and metrics, and "" for nil. Of several kinds the
// first of these counts: Conflict, Invalid, Locked, Denied, Contested, NotFound, Throttled, Pending. An error of no
// kind is Error.
func Reason(err error) string {
	if err == nil {
		return ""
	}
	for _, kind := range []struct {
		err    error
		reason string
	}{
		{ErrConflict, "Conflict"}, {ErrInvalid, "Invalid"}, {ErrLocked, "Locked"}, {ErrDenied, "Denied"},
		{ErrContested, "Contested"}, {ErrNotFound, "NotFound"}, {ErrThrottled, "Throttled"}, {ErrPending, "Pending"},
	} {
		if errors.Is(err, kind.err) {
			return kind.reason
		}
	}
	return "Error"
}

// failure is one part of a pass's error.
type failure struct {
	text      string
	cause     error
	kind      error // one of the Err values, or nil
	permanent bool
	after     time.Duration // 0: no time is known
}

func (f *failure) Error() string        { return f.text }
func (f *failure) Unwrap() error        { return f.cause }
func (f *failure) Is(target error) bool { return f.kind != nil && target == f.kind }

// within returns the failure with a prefix to its text.
func (f *failure) within(context string) *failure {
	out := *f
	out.text = printable(context) + ": " + f.text
	return &out
}

func invalid(cause error) *failure {
	return &failure{text: printable(cause.Error()), cause: cause, kind: ErrInvalid, permanent: true}
}

func retryable(kind error, after time.Duration, text string) *failure {
	return &failure{text: text, kind: kind, after: max(after, time.Second)}
}

func join(failures []*failure) error {
	errs := make([]error, len(failures))
	for i, f := range failures {
		errs[i] = f
	}
	return errors.Join(errs...)
}

// RetryAfter returns the soonest time that a part of err names. It returns false if none does, or if a part that is
// worth retrying names no time; then use your own back-off.
func RetryAfter(err error) (time.Duration, bool) {
	var soonest time.Duration
	for _, part := range parts(err) {
		switch {
		case part.permanent:
		case part.after == 0:
			return 0, false
		case soonest == 0 || part.after < soonest:
			soonest = part.after
		}
	}
	return soonest, soonest > 0
}

// IsPermanent reports whether every part of err needs a person to change something. It is false for nil.
func IsPermanent(err error) bool {
	all := parts(err)
	for _, part := range all {
		if !part.permanent {
			return false
		}
	}
	return len(all) > 0
}

// parts takes a joined error apart, however the caller has wrapped it.
func parts(err error) []*failure {
	if err == nil {
		return nil
	}
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		var children []error
		switch e := inner.(type) { //nolint:errorlint // errors.As would look into a join and find only its first part.
		case *failure:
			return []*failure{e}
		case interface{ Unwrap() []error }:
			children = e.Unwrap()
		case interface{ Errors() []error }: // Kubernetes' aggregate
			children = e.Errors()
		default:
			continue
		}
		var all []*failure
		for _, child := range children {
			all = append(all, parts(child)...)
		}
		return all
	}
	return []*failure{classify(err)}
}
