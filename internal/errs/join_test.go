package errs

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// partsOf returns an error for each letter, which names its cause.
func partsOf(causes string) []*Error {
	var parts []*Error
	for i, cause := range causes {
		parts = append(parts, &Error{Text: string(cause) + strconv.Itoa(i), Group: string(cause)})
	}
	return parts
}

func TestJoinGroupsByCause(t *testing.T) {
	assert.NoError(t, Join(nil))
	for causes, want := range map[string]string{
		"a":     "a0",
		"abaa":  "a0\na2\na3\nb1",
		"abaaa": "a0\nand 3 more with the same cause\nb1",
	} {
		assert.EqualError(t, Join(partsOf(causes)), want)
	}
}

func TestJoinedTextIsBoundedAndEveryPartIsReached(t *testing.T) {
	for _, c := range []struct {
		parts, causes, length int
		end                   string
	}{
		{10_000, 1, 100, "\nand 9999 more with the same cause"},
		{10_000, 10_000, 999, "\nand 9992 more errors: see the report"},
		{12, 4, 1000, "\nand 2 more with the same cause"},
		{1, 1, 100_000, "x…"},
		{2, 2, 100_000, "x…\nand 1 more errors: see the report"},
	} {
		parts := make([]*Error, c.parts)
		for i := range parts {
			parts[i] = &Error{Text: strings.Repeat("x", c.length), Group: strconv.Itoa(i % c.causes)}
		}
		parts[c.parts-1].Kind = ErrLocked
		err := Join(parts)
		assert.LessOrEqual(t, len(err.Error()), 8192, c)
		assert.True(t, strings.HasSuffix(err.Error(), c.end), c)
		assert.ErrorIs(t, err, ErrLocked, c)
	}
}

type aggregateError []error

func (aggregateError) Error() string     { return "several" }
func (e aggregateError) Errors() []error { return e }

func TestPartsSeesThroughTheCallersWrapping(t *testing.T) {
	two := Join(partsOf("ab"))
	for want, err := range map[string]error{
		"":               nil,
		"x: EOF":         fmt.Errorf("x: %w", io.EOF),
		"a0 b1":          fmt.Errorf("x: %w", two),
		"EOF a0 b1":      errors.Join(io.EOF, two),
		"a0 b1 EOF":      fmt.Errorf("x: %w", aggregateError{two, io.EOF}),
		"one, not a0 b1": &Error{Text: "one, not a0 b1", Cause: two},
	} {
		var texts []string
		for _, part := range Parts(err, Wrap) {
			texts = append(texts, part.Text)
		}
		assert.Equal(t, want, strings.Join(texts, " "))
	}
}
