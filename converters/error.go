package converters

// invalidError is input that a person must mend.
type invalidError struct{ cause error }

func (e invalidError) Error() string { return e.cause.Error() }
func (e invalidError) Unwrap() error { return e.cause }

// Invalid is what tags.IsPermanent and tags.Reason look for.
func (invalidError) Invalid() bool { return true }
