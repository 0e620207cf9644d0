// Package errs is the error value of a pass, and its kinds.
//
// An [Error] is one thing that went wrong: text for people, and for programs a kind, whether a person must act, and
// when to try again. A pass returns many of them as one error, whose text stays short however many there are.
package errs

import (
	"errors"
	"time"
)

// The kinds, which package tags exports and documents. Their texts are part of the report's JSON.
var (
	ErrInvalid   = errors.New("invalid")
	ErrNotFound  = errors.New("not found")
	ErrDenied    = errors.New("denied")
	ErrLocked    = errors.New("locked")
	ErrThrottled = errors.New("throttled")
	ErrPending   = errors.New("pending")
	ErrContested = errors.New("contested")
	ErrConflict  = errors.New("conflict")
	ErrStalePlan = errors.New("stale plan")
)

// Kind is a kind of error, and its word for conditions and metrics.
type Kind struct {
	Err    error
	Reason string
}

// Kinds are in the order of their precedence.
var Kinds = []Kind{
	{ErrConflict, "Conflict"}, {ErrInvalid, "Invalid"}, {ErrStalePlan, "StalePlan"}, {ErrLocked, "Locked"}, {ErrDenied, "Denied"},
	{ErrContested, "Contested"}, {ErrNotFound, "NotFound"}, {ErrThrottled, "Throttled"}, {ErrPending, "Pending"},
}

// Error is one part of a pass's error. It is not changed once it is shared.
type Error struct {
	Text      string // bounded, and safe to print
	Cause     error
	Kind      error // one of Kinds, or nil
	Permanent bool
	After     time.Duration // 0: no time is known

	// Status and Code are those of Azure's answer about tags. A store's error never has them.
	Status int
	Code   string
	// Group is the same for errors that have one cause, on whichever resource.
	Group string
}

func (e *Error) Error() string { return e.Text }
func (e *Error) Unwrap() error { return e.Cause }

// Is matches the kind.
func (e *Error) Is(target error) bool { return e.Kind != nil && target == e.Kind }

// Within returns the error with a prefix to its text.
func (e *Error) Within(context string) *Error {
	out := *e
	out.Text = Quote(context) + ": " + e.Text
	return &out
}

// Advise returns the error with one more remedy.
func (e *Error) Advise(remedy string) *Error {
	out := *e
	out.Text += " (" + remedy + ")"
	return &out
}

// Wrap takes in an error that is no answer of Azure's, such as a store's. It is permanent only if it calls itself
// invalid: by matching ErrInvalid, or, in code that can't import that, by a method Invalid.
func Wrap(cause error) *Error {
	e := &Error{Text: Quote(cause.Error()), Cause: cause}
	e.Group = e.Text
	var self interface{ Invalid() bool }
	if errors.Is(cause, ErrInvalid) || errors.As(cause, &self) && self.Invalid() {
		e.Kind, e.Permanent = ErrInvalid, true
	}
	if errors.Is(cause, ErrConflict) {
		e.Kind = ErrConflict
	}
	return e
}

// Invalid returns an error that a person must mend.
func Invalid(cause error) *Error {
	e := Wrap(cause)
	e.Kind, e.Permanent = ErrInvalid, true
	return e
}

// Retryable returns an error that time may mend. The text must be safe to print.
func Retryable(kind error, after time.Duration, text string) *Error {
	return &Error{Text: text, Kind: kind, After: max(after, time.Second), Group: kind.Error()}
}

// NoRoom is a store's refusal of a flush that is too large. A smaller one may succeed.
type NoRoom struct {
	Text   string
	Excess int // in bytes
}

func (e *NoRoom) Error() string { return e.Text }

// Is matches ErrInvalid.
func (*NoRoom) Is(target error) bool { return target == ErrInvalid }
