package tags

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/aztags/aztags/internal/errs"
)

// plainResult has no methods, so that it marshals by its fields.
type plainResult Result

type resultJSON struct {
	plainResult
	Error  string      `json:"error,omitempty"`
	Causes []causeJSON `json:"causes,omitempty"`
}

// causeJSON is one part of an error.
type causeJSON struct {
	Reasons    []string `json:"reasons,omitempty"`
	Permanent  bool     `json:"permanent,omitempty"`
	RetryAfter float64  `json:"retryAfterSeconds,omitempty"`
}

// MarshalJSON adds the error's text, and what programs can ask of it.
func (r Result) MarshalJSON() ([]byte, error) {
	out := resultJSON{plainResult: plainResult(r)}
	if r.Err != nil {
		out.Error = r.Err.Error()
	}
	for _, part := range parts(r.Err) {
		cause := causeJSON{Permanent: part.Permanent, RetryAfter: part.After.Seconds()}
		for _, kind := range errs.Kinds {
			if errors.Is(part, kind.Err) {
				cause.Reasons = append(cause.Reasons, kind.Reason)
			}
		}
		out.Causes = append(out.Causes, cause)
	}
	return json.Marshal(out)
}

// UnmarshalJSON brings the error back, so that errors.Is with the kinds, [Reason], [IsPermanent] and [RetryAfter]
// answer as before.
func (r *Result) UnmarshalJSON(text []byte) error {
	in := resultJSON{plainResult: plainResult(*r)}
	if err := json.Unmarshal(text, &in); err != nil {
		return err
	}
	if *r = Result(in.plainResult); in.Error == "" {
		return nil
	}
	if len(in.Causes) == 0 {
		in.Causes = []causeJSON{{}} // a report that names none
	}
	decoded := &decodedError{text: in.Error}
	for _, cause := range in.Causes {
		var kinds []error
		for _, kind := range errs.Kinds {
			if slices.Contains(cause.Reasons, kind.Reason) {
				kinds = append(kinds, kind.Err)
			}
		}
		decoded.parts = append(decoded.parts, &errs.Error{
			Text: in.Error, Cause: errors.Join(kinds...), Permanent: cause.Permanent, After: time.Duration(cause.RetryAfter * float64(time.Second)),
		})
	}
	r.Err = decoded
	return nil
}

type decodedError struct {
	text  string
	parts []error
}

func (e *decodedError) Error() string   { return e.text }
func (e *decodedError) Unwrap() []error { return e.parts }
