package desired

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDistinctKeepsTheFirstOfSpellingsThatAgree(t *testing.T) {
	tags := set{"env": "1", "Env": "1", "ENV": "1", "a": "2"}
	got, err := Distinct(tags)
	require.NoError(t, err)
	assert.Equal(t, set{"ENV": "1", "a": "2"}, got)
	assert.Len(t, tags, 4, "the caller's map stays as it is")

	_, err = Distinct(set{"env": "prod", "Env": "Prod"})
	assert.ErrorContains(t, err, `"Env" and "env" are one tag to Azure`)
}

func TestDistinctRefusesMoreThanAThousandTags(t *testing.T) {
	tags := set{}
	for i := range 1000 {
		tags[strconv.Itoa(i)] = ""
	}
	_, err := Distinct(tags)
	require.NoError(t, err)
	tags["more"] = ""
	_, err = Distinct(tags)
	assert.ErrorContains(t, err, "1001 tags")
}
