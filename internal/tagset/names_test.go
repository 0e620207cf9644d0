package tagset

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNamesMatchWithoutCase(t *testing.T) {
	patterns, names := Patterns{"env", "aks-*"}, Names{"Env", "aks-*"}
	for _, c := range []struct {
		name                    string
		hidden, matched, listed bool
	}{
		{"hidden-link: /app-insights-resource-id", true, false, false},
		{"Hidden-Title", true, false, false},
		{"hidden", false, false, false},
		{"not-hidden-", false, false, false},
		{"ENV", false, true, true},
		{"environment", false, false, false},
		{"AKS-managed", false, true, false},
		{"aks-", false, true, false},
		{"aks", false, false, false},
	} {
		assert.Equal(t, c.hidden, IsHidden(c.name), c.name)
		assert.Equal(t, c.matched, patterns.Match(c.name), c.name)
		assert.Equal(t, c.listed, names.Has(c.name), c.name)
		assert.True(t, Patterns{"*"}.Match(c.name), c.name)
		assert.False(t, Patterns{}.Match(c.name), c.name)
	}
}
