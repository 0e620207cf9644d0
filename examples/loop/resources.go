package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aztags/aztags/internal/armid"
	"github.com/aztags/aztags/tags"
)

// parseResources reads one ID a line. A bad line fails the whole file, because under -prune a resource that is left out
// loses its tags.
func parseResources(text string) ([]string, error) {
	const remedy = `give one full ID a line, as from az resource list --query "[].id" -o tsv`
	var ids []string
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		number++
		if line = strings.TrimSpace(strings.TrimLeft(line, "\uFEFF")); line == "" || isComment(line) {
			continue
		}
		id, err := armid.Parse(line)
		if err == nil && strings.Contains(line, " # ") {
			err = errors.New(`what follows "#" may be a comment, which needs a line of its own`)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d, %.300q: %w (%s)", number, line, err, remedy)
		}
		ids = append(ids, id.String())
	}
	if len(ids) == 0 {
		return nil, errors.New("the file is empty of IDs: " + remedy)
	}
	return ids, nil
}

// isComment is false for the end of a portal URL, "#@tenant/resource/…".
func isComment(line string) bool {
	return strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "#@")
}

// selected returns each resource that the flags name, once. It lists the groups anew for each pass, so that new
// resources get their tags.
func (l *loop) selected(ctx context.Context) ([]string, error) {
	ids := slices.Clone(l.resources)
	for _, group := range l.groups {
		listed, err := tags.ListResources(ctx, l.client, group)
		if err != nil {
			return nil, err
		}
		for _, resource := range listed {
			ids = append(ids, resource.ID)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(ids, func(id string) bool {
		key := keyOf(id)
		repeated := seen[key]
		seen[key] = true
		return repeated
	}), nil
}

// keyOf is the same for every spelling of an ID. Text that is no ID is its own key, and the pass reports it.
func keyOf(text string) string {
	if id, err := armid.Parse(text); err == nil {
		return id.Key()
	}
	return text
}

func keysOf(ids []string) map[string]bool {
	keys := make(map[string]bool, len(ids))
	for _, id := range ids {
		keys[keyOf(id)] = true
	}
	return keys
}

// spareUnlisted returns a boundary that refuses the resources that lie in one of the groups and are not in its listing.
// A listing lags, so its lack of a resource is no reason to prune that one.
func spareUnlisted(groups, listed []string) func(id string, _ tags.Tags) bool {
	isGroup, isListed := keysOf(groups), keysOf(listed)
	return func(text string, _ tags.Tags) bool {
		id, err := armid.Parse(text)
		inGroups := err == nil && id.Type() != "" && (isGroup[id.Group().Key()] || isGroup[id.Subscription().Key()])
		return !inGroups || isListed[id.Key()]
	}
}
