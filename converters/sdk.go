// Package converters turns plain maps into the Azure SDK's tags and back, and reads tags from Kubernetes labels and
// from text. It takes and gives plain maps, so any named tag type fits.
//
// Every error is about input that a person must mend. It has a method Invalid() bool that returns true, so
// tags.IsPermanent is true for it, and tags.Reason is "Invalid".
package converters

import "k8s.io/utils/ptr"

// MapToTags returns SDK tags as a plain map. Nil gives nil, and a nil value gives "".
func MapToTags(src map[string]*string) map[string]string {
	if src == nil {
		return nil
	}
	out := make(map[string]string, len(src))
	for name, value := range src {
		out[name] = ptr.Deref(value, "")
	}
	return out
}

// TagsToMap returns a plain map as SDK tags. Nil gives nil.
func TagsToMap(src map[string]string) map[string]*string {
	if src == nil {
		return nil
	}
	out := make(map[string]*string, len(src))
	values := make([]string, 0, len(src))
	for name, value := range src {
		values = append(values, value)
		out[name] = &values[len(values)-1]
	}
	return out
}
