package azure

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/aztags/aztags/internal/tagset"
)

// redact blanks the values of hidden tags, also where JSON has escaped them, once or more often.
func redact(text string, seen []tagset.Set) string {
	const shortestSecret = 4 // blanking shorter values would garble the text
	for _, tags := range seen {
		for name, value := range tags {
			if len(value) < shortestSecret || !tagset.IsHidden(name) {
				continue
			}
			if text = strings.ReplaceAll(text, value, tagset.HiddenValue); !strings.Contains(text, `\`) {
				continue
			}
			if pattern, err := regexp.Compile(escapedForms(value)); err == nil {
				text = pattern.ReplaceAllLiteralString(text, tagset.HiddenValue)
			}
		}
	}
	return text
}

// escapedForms returns a pattern for a value with any of its characters escaped.
func escapedForms(value string) string {
	var b strings.Builder
	for _, r := range value {
		b.WriteString(`(?:\\*` + regexp.QuoteMeta(string(r)) + `|`)
		if i := strings.IndexRune("\b\f\n\r\t", r); i >= 0 {
			b.WriteString(`\\+` + "bfnrt"[i:i+1] + `|`)
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\\+u(?i:%04x)`, unit)
		}
		b.WriteString(`)`)
	}
	return b.String()
}
