package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/aztags/aztags/fake"
	"github.com/aztags/aztags/tags"
)

// fakeTags holds the tags of a made-up subscription's groups and resources, by ID.
type fakeTags map[string]map[string]string

// connectFake keeps the embedded fake's tags beside the state files, so that runs can follow one another.
func (j *job) connectFake() (disconnect func() error, err error) {
	// A manager of its own keeps these records apart from Azure's, should one state hold both.
	j.manager = "tenant-fake"
	if endpoint := fake.Endpoint(j.flags.fakeURL); endpoint != "" {
		j.client, err = tags.NewClient(endpoint, tags.WithARMOptions(endpoint.ClientOptions()))
		return func() error { return nil }, err
	}
	if strings.Contains(j.flags.state, "://") {
		return nil, errors.New("the embedded fake needs a folder as -state: with a container, give -azure or -fake")
	}
	j.log.Print("running on the embedded fake; -azure runs on Azure")
	az, files := fake.New(), map[string]fakeTags{}
	for _, subscription := range j.flags.subscriptions {
		path := filepath.Join(j.flags.state, subscription+".fake.json")
		if files[path], err = loadFakeTags(path, subscription); err != nil {
			return nil, fmt.Errorf("cannot read the fake's tags in %q (delete the folder to start again): %w", path, err)
		}
		for id, live := range files[path] {
			az.Put(id, live)
		}
	}
	server := az.Serve()
	j.client, err = tags.NewClient(server, tags.WithARMOptions(server.ClientOptions()))
	return func() (err error) {
		server.Close()
		for path, all := range files {
			for id := range all {
				all[id] = az.Tags(id)
			}
			content, jsonErr := json.MarshalIndent(all, "", "  ")
			err = errors.Join(err, jsonErr, os.WriteFile(path, content, 0o600))
		}
		return err
	}, err
}

func loadFakeTags(path, subscription string) (fakeTags, error) {
	all := fakeTags{}
	content, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return all, errors.Join(err, json.Unmarshal(content, &all))
	}
	for _, name := range []string{"shop", "web"} {
		group := "/subscriptions/" + subscription + "/resourceGroups/" + name
		all[group] = map[string]string{"cost-center": name}
		for i := range 20 {
			all[fmt.Sprintf("%s/providers/Microsoft.Compute/disks/disk%d", group, i+1)] = map[string]string{"backup": "daily"}
		}
	}
	return all, nil
}
