package capz

import (
	"github.com/aztags/aztags/converters"
	"github.com/aztags/aztags/tags"
)

func isOwned(live map[string]*string, clusterName string) bool {
	return tags.Tags(converters.MapToTags(live)).HasOwned(clusterName)
}

// mergeTags returns the whole set of tags for a resource, and the record to store once that is written.
func mergeTags(lastApplied map[string]any, desired, live map[string]string) (tags.Tags, map[string]any) {
	_, updates, deletes, record := tags.TagsChanged(lastApplied, desired, converters.TagsToMap(live))
	merged := tags.Tags{}
	merged.Merge(live)
	merged.Merge(updates)
	for name, ours := range deletes {
		if value, _ := merged.Get(name); value == ours { // another value is someone else's
			merged.Delete(name)
		}
	}
	return merged, record
}
