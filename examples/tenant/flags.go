package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/aztags/aztags/converters"
	"github.com/aztags/aztags/tags"
)

const usage = `Usage: tenant [flags] SUBSCRIPTION...

Tags every resource of the subscriptions. Without -azure it runs on a fake, and with no arguments on three made-up
subscriptions. It exits with 0 when all is right, 1 when another run may help, 2 for bad flags, and 3 when only a person can help.

`

// subscriptionID is strict, because the ID also names a file or a blob.
var subscriptionID = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,63}$`)

type flags struct {
	subscriptions          []string // this shard's
	tags                   tags.Tags
	inherit                []string
	state, fakeURL         string
	azure, dryRun, release bool
	maxDeletes, parallel   int
	retryRefusedAfter      time.Duration
}

func parseFlags(args []string, help io.Writer) (flags, error) {
	f := flags{tags: tags.Tags{}}
	set := flag.NewFlagSet("tenant", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.Func("tags", "`name=value,...` for every resource", func(text string) error {
		parsed, err := converters.ParseTags(text)
		f.tags.Merge(parsed)
		return err
	})
	set.Func("inherit", "`name,...` of tags to copy from each resource's group; they outrank -tags", func(text string) error {
		for name := range strings.SplitSeq(text, ",") {
			if name = strings.TrimSpace(name); name != "" {
				f.inherit = append(f.inherit, name)
			}
		}
		return nil
	})
	set.StringVar(&f.state, "state", "tenant-state", "the `folder or container URL` that holds a state for each subscription")
	set.BoolVar(&f.azure, "azure", false, "run on Azure, signed in by DefaultAzureCredential")
	set.StringVar(&f.fakeURL, "fake", "", "the `URL` of a fake that another process serves")
	set.BoolVar(&f.dryRun, "dry-run", false, "print the changes, and make none")
	set.BoolVar(&f.release, "release", false, "take our tags off, and give back the values that they replaced")
	set.IntVar(&f.maxDeletes, "max-deletes", 100, "write nothing to a subscription that would lose more tags than this")
	set.DurationVar(&f.retryRefusedAfter, "retry-refused-after", 24*time.Hour, "how long to leave a locked or denied resource alone")
	set.IntVar(&f.parallel, "parallel", 4, "how many subscriptions to work on at once")
	shard, shards := set.Int("shard", 0, "this process's index, from 0"), set.Int("shards", 1, "how many processes share the subscriptions")
	err := set.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		_, _ = io.WriteString(help, usage)
		set.SetOutput(help)
		set.PrintDefaults()
	}
	if err != nil {
		return f, err
	}
	all, err := parseSubscriptions(set.Args())
	if set.NArg() == 0 && !f.azure {
		all = []string{"demo-1", "demo-2", "demo-3"}
		if len(f.tags)+len(f.inherit) == 0 {
			f.tags, f.inherit = tags.Tags{"env": "prod"}, []string{"cost-center"}
		}
	}
	switch {
	case err != nil:
		return f, err
	case len(all) == 0:
		return f, errors.New("name at least one subscription")
	case len(f.tags)+len(f.inherit) == 0 && !f.release:
		return f, errors.New("give -tags, -inherit or -release")
	case f.dryRun && f.release, f.azure && f.fakeURL != "":
		return f, errors.New("give only one of -dry-run and -release, and only one of -azure and -fake")
	case *shard < 0 || *shard >= *shards:
		return f, fmt.Errorf("there is no shard %d of %d: -shard counts from 0", *shard, *shards)
	case f.parallel < 1 || f.maxDeletes < 0 || f.retryRefusedAfter <= 0:
		return f, errors.New("-parallel must be at least 1, -max-deletes at least 0, and -retry-refused-after above 0")
	}
	for i := *shard; i < len(all); i += *shards {
		f.subscriptions = append(f.subscriptions, all[i])
	}
	return f, nil
}

// parseSubscriptions gives the same list for any order and spelling, so that all shards divide it alike.
func parseSubscriptions(args []string) ([]string, error) {
	var all []string
	separates := func(r rune) bool { return r == ',' || r == '\uFEFF' || unicode.IsSpace(r) }
	for word := range strings.FieldsFuncSeq(strings.Join(args, " "), separates) {
		id := strings.TrimPrefix(strings.Trim(strings.ToLower(word), "/"), "subscriptions/")
		if !subscriptionID.MatchString(id) {
			return nil, fmt.Errorf("%.80q is no subscription's ID: give flags first, and then only IDs", word)
		}
		all = append(all, id)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}
