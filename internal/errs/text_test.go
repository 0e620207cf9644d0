package errs

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOtherPeoplesTextStaysText(t *testing.T) {
	for _, c := range [][2]string{
		{Printable(`Größe "日本" \ 'x'`), `Größe "日本" \ 'x'`},
		{Printable("a\r\n\x1b[2J\u202e\u2028"), `a\r\n\x1b[2J\u202e\u2028`},
		{Printable("a\xffb"), "a\ufffdb"},
		{Cut("abcdef", 6), "abcdef"},
		{Cut("abcdefg", 6), "abc…"},
		{Cut("日本語です", 8), "日…"},
		{Quote(strings.Repeat("x", 5000)), strings.Repeat("x", 2045) + "…"},
		{Names([]string{"a\n"}), `tag "a\n"`},
		{Names([]string{"a", "b"}), `tags "a", "b"`},
		{Names(strings.Split("abcdefghijkl", "")), `tags "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", and 2 more`},
	} {
		assert.Equal(t, c[1], c[0])
	}
}

func TestEscapingDoesNotOutgrowTheLimits(t *testing.T) {
	long := strings.Repeat("\x00", 10_000)
	assert.LessOrEqual(t, len(Quote(long)), 2048)
	assert.LessOrEqual(t, len(Name(long)), 2048)
	assert.Equal(t, "tags "+Name(long)+", and 49 more", Names(slices.Repeat([]string{long}, 50)))
}
