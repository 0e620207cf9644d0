package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aztags/aztags/fake"
	"github.com/aztags/aztags/internal/armid"
	"github.com/aztags/aztags/scope"
	"github.com/aztags/aztags/tags"
)

// fakeKey is where the state file keeps the fake's own tags, by resource ID, so that runs can follow one another.
const fakeKey = "aztags.github.io/loop-fake"

// connectFake starts a fake that holds the resources that the flags name, each with a tag of someone else's.
// Their groups and subscriptions have a tag to inherit.
func (l *loop) connectFake() (disconnect func() error, err error) {
	say(l.stderr, "loop: running on the embedded fake; -azure runs on Azure\n")
	az := fake.New(fake.WithLatency(20*time.Millisecond, 20*time.Millisecond))
	ids := slices.Clone(l.resources)
	for _, group := range l.groups {
		az.Put(group, nil)
		for i := range l.fakeResources {
			ids = append(ids, fmt.Sprintf("%s/providers/Microsoft.Compute/disks/disk%d", strings.TrimRight(strings.TrimSpace(group), "/"), i+1))
		}
	}
	seed := tags.Tags{"backup": "daily"}
	if l.cluster != "" {
		seed.Merge(tags.Owned(l.cluster))
	}
	for _, id := range ids {
		az.Put(id, seed)
	}
	for _, text := range ids {
		id, _ := armid.Parse(text) // text that is no ID has no parent, and the pass reports it
		if parent := id.Parent().String(); parent != "" && az.Tags(parent) != nil {
			az.SetTag(parent, "cost-center", "1234")
		}
	}

	annotations := scope.New(scope.Config{Store: l.store})
	kept, err := annotations.AnnotationJSON(fakeKey)
	if err != nil {
		return nil, err
	}
	for id, content := range kept {
		saved, _ := content.(map[string]any)
		live := tags.Tags{}
		for name, value := range saved {
			live[name] = fmt.Sprint(value)
		}
		az.Put(id, live)
		ids = append(ids, id)
	}

	server := az.Serve()
	// A manager of its own keeps these records apart from Azure's, should one file hold both.
	l.manager = "loop-fake"
	if l.client, err = tags.NewClient(server, tags.WithARMOptions(server.ClientOptions())); err != nil {
		server.Close()
		return nil, err
	}
	return func() error {
		server.Close()
		if l.dryRun || !l.passed {
			return nil
		}
		for _, id := range ids {
			kept[id] = az.Tags(id)
		}
		return annotations.UpdateAnnotationJSON(fakeKey, kept) // Close saves it
	}, nil
}
