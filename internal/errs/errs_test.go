package errs

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

type selfJudgingError bool

func (selfJudgingError) Error() string   { return "bad text" }
func (e selfJudgingError) Invalid() bool { return bool(e) }

func TestAWrappedErrorIsPermanentOnlyIfItSaysSo(t *testing.T) {
	for name, c := range map[string]struct {
		cause, kind error
		permanent   bool
	}{
		"plain":                 {io.EOF, nil, false},
		"invalid":               {fmt.Errorf("x: %w", ErrInvalid), ErrInvalid, true},
		"invalid by a method":   {fmt.Errorf("x: %w", selfJudgingError(true)), ErrInvalid, true},
		"valid by a method":     {selfJudgingError(false), nil, false},
		"no room":               {&NoRoom{Text: "full"}, ErrInvalid, true},
		"conflict":              {fmt.Errorf("x: %w", ErrConflict), ErrConflict, false},
		"a conflict that lasts": {errors.Join(ErrInvalid, ErrConflict), ErrConflict, true},
	} {
		e := Wrap(c.cause)
		assert.Equal(t, c.kind, e.Kind, name)
		assert.Equal(t, c.permanent, e.Permanent, name)
		assert.ErrorIs(t, e, c.cause, name)
		assert.Zero(t, e.Status, name)
	}
}

func TestAnErrorMatchesItsOwnKindAlone(t *testing.T) {
	for _, kind := range Kinds {
		for _, other := range Kinds {
			assert.Equal(t, kind.Reason == other.Reason, errors.Is(Retryable(kind.Err, 0, "x"), other.Err), "%v as %v", kind, other)
		}
	}
}

func TestARetryIsNeverDueAtOnce(t *testing.T) {
	assert.Equal(t, time.Second, Retryable(ErrPending, -time.Hour, "x").After)
	assert.Equal(t, time.Minute, Retryable(ErrPending, time.Minute, "x").After)
}

func TestContextAndAdviceGoOnACopy(t *testing.T) {
	shared := Invalid(errors.New("bad\nname"))
	e := shared.Within("disk\x1b").Advise("rename it")
	assert.Equal(t, `disk\x1b: bad\nname (rename it)`, e.Error())
	assert.Equal(t, `bad\nname`, shared.Error())
	assert.Equal(t, shared.Group, e.Group)
	assert.True(t, e.Permanent)
	assert.ErrorIs(t, e, ErrInvalid)
}
