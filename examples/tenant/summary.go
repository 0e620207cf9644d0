package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aztags/aztags/tags"
)

type summary struct {
	subscriptions, failed int
	permanent             int // of the failed, those that only a person can help
	outcomes              map[tags.Outcome]int
	actions               map[tags.Action]int
}

func newSummary() *summary {
	return &summary{outcomes: map[tags.Outcome]int{}, actions: map[tags.Action]int{}}
}

func (s *summary) add(report tags.Report, err error) {
	s.subscriptions++
	if err != nil {
		s.failed++
	}
	if tags.IsPermanent(err) {
		s.permanent++
	}
	for outcome, n := range report.Outcomes() {
		s.outcomes[outcome] += n
	}
	for action, n := range report.Actions() {
		s.actions[action] += n
	}
}

func (s *summary) String() string {
	return fmt.Sprintf("subscriptions: %d, %d with errors; resources: %s; tag changes: %s",
		s.subscriptions, s.failed, counts(s.outcomes), counts(s.actions))
}

func counts[K ~string](of map[K]int) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(of)) {
		parts = append(parts, fmt.Sprint(of[key], " ", key))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
