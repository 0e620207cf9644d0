package kube

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aztags/aztags/tags"
)

// maxEventBytes is the API server's limit on an event's note.
const maxEventBytes = 1024

// RecordEvent tells of the changes that a pass made, if any, in one event "TagsChanged" on obj. The event has the
// tags' names, and not their values.
func RecordEvent(recorder events.EventRecorder, obj client.Object, report tags.Report) {
	var lines []string
	for _, result := range slices.Concat(report.Results, report.Pruned) {
		var changes []string
		for _, change := range result.Changes {
			if change.Status == tags.StatusDone && change.Action != tags.ActionLeave {
				changes = append(changes, fmt.Sprintf("%s %q", change.Action, change.Name))
			}
		}
		if len(changes) > 0 {
			lines = append(lines, fmt.Sprintf("%s on %q", strings.Join(changes, ", "), result.Scope))
		}
	}
	if len(lines) > 0 {
		emit(recorder, obj, corev1.EventTypeNormal, "TagsChanged", strings.Join(lines, "; "))
	}
}

func emit(recorder events.EventRecorder, obj client.Object, eventType, reason, note string) {
	if recorder != nil {
		recorder.Eventf(obj, nil, eventType, reason, "Tag", "%s", shorten(note, maxEventBytes))
	}
}
