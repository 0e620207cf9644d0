package kube

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aztags/aztags/tags"
)

const maxConditionBytes = 4096

// Ready returns the condition "Ready" for the result of Apply on an object of some generation. It is:
//
//   - false with tags.Reason(err) if there is an error;
//   - false with NotOwned if a resource was skipped;
//   - unknown with NoResources if there was no spec;
//   - true with Tagged otherwise.
func Ready(generation int64, report tags.Report, err error) metav1.Condition {
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, ObservedGeneration: generation}
	var skipped []string
	for _, result := range report.Results {
		if result.Outcome == tags.OutcomeSkipped {
			skipped = append(skipped, result.String())
		}
	}
	switch {
	case err != nil:
		ready.Reason, ready.Message = tags.Reason(err), shorten(err.Error(), maxConditionBytes)
	case len(skipped) > 0:
		ready.Reason, ready.Message = "NotOwned", shorten(strings.Join(skipped, "\n"), maxConditionBytes)
	case len(report.Results) == 0:
		ready.Status, ready.Reason, ready.Message = metav1.ConditionUnknown, "NoResources", "There is no resource to tag."
	default:
		ready.Status, ready.Reason, ready.Message = metav1.ConditionTrue, "Tagged", "Every resource has its tags."
	}
	return ready
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
}
