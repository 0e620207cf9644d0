package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aztags/aztags/converters"
	"github.com/aztags/aztags/tags"
)

const usage = `Loop keeps tags on Azure resources. Without -azure it runs on an embedded fake.

Usage:
  loop (-resource ID ... | -resources-file FILE | -group ID ...)
       (-tags TEXT | -tags-file FILE | -rename OLD=NEW | -remove NAME | -release) [flags]

Exit codes:
    0  every resource is right or skipped, a dry run met no error, or Ctrl-C came between passes
    1  something failed or is pending, and another run may help
    2  bad flags, a file that can't be read, or a plan for other resources
    3  something failed that a person must mend
  130  Ctrl-C cut a pass short; what it did is recorded

Flags:
`

type settings struct {
	input                        io.Reader // what the file "-" is
	resources, groups            []string
	state, cluster, cloud        string
	tags                         tags.Tags // nil: not given
	dryRun, json, release, prune bool
	azure                        bool
	interval                     time.Duration
	inherit                      []string
	edit                         edit
	restore                      bool
	maxDeletes                   *int // nil: no limit
	savePlan                     string
	plan                         *tags.Report // nil: no -apply-plan
	inputFiles                   []string
	fakeResources                int
}

func newFlagSet(s *settings) *flag.FlagSet {
	flags := flag.NewFlagSet("loop", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("resource", "the `ID` of a resource, group or subscription to tag; may be repeated", appendTo(&s.resources))
	flags.Func("resources-file", "a `file` of IDs, one a line, as from: az resource list --query \"[].id\" -o tsv; - is standard input", s.addResourcesFile)
	flags.Func("group", "tag every resource in the resource group with this `ID`; may be repeated", appendTo(&s.groups))
	flags.Func("tags", "the wanted tags as `text`, such as 'env=prod,team=web'; '' removes all of ours", s.addTags)
	flags.Func("tags-file", "a `file` of wanted tags, one name=value a line, or a JSON object", s.addTagsFile)
	flags.StringVar(&s.state, "state", "", "the `file` that remembers which tags are ours; needed with -azure")
	flags.StringVar(&s.cluster, "cluster", "", "touch only resources that carry the ownership marker of this `name`")
	flags.BoolVar(&s.dryRun, "dry-run", false, "show what would change, and change nothing")
	flags.BoolVar(&s.json, "json", false, "print each report as one line of JSON")
	flags.DurationVar(&s.interval, "interval", 0, "run again after this `time`, such as 5m, or sooner if a retry is due")
	flags.BoolVar(&s.release, "release", false, "remove our tags; with -interval, try until that is done")
	flags.BoolVar(&s.prune, "prune", false, "also remove our tags from resources that earlier runs with -prune named")
	flags.Func("save-plan", "make a dry run, and save its plan to this `file`", s.setSavePlan)
	flags.Func("apply-plan", "make no write that the plan in this `file` lacks; give the flags that it was made with", s.loadPlan)
	flags.Func("max-deletes", "write nothing in a pass that would delete more than this `number` of tags", s.setMaxDeletes)
	flags.BoolVar(&s.restore, "restore", false, "save the values that we take over, and give them back where we would delete the tag")
	flags.Func("inherit", "also want the tags with these `names` from each resource's group; may be repeated", appendNamesTo(&s.inherit))
	flags.Func("rename", "rename other people's tags, as `old=new`; may be repeated", s.edit.addRenames)
	flags.Func("remove", "remove other people's tags with these `names`; may be repeated", appendNamesTo(&s.edit.removes))
	flags.BoolVar(&s.azure, "azure", false, "run on Azure, with azidentity's default credential")
	flags.StringVar(&s.cloud, "cloud", "", "with -azure, this `cloud`: AzureCloud, AzureChinaCloud or AzureUSGovernment")
	flags.IntVar(&s.fakeResources, "fake-resources", 3, "how many resources each -group of the fake holds")
	return flags
}

func printUsage(w io.Writer) {
	flags := newFlagSet(&settings{})
	flags.SetOutput(w)
	_, _ = io.WriteString(w, usage)
	flags.PrintDefaults()
}

func parseFlags(args []string, stdin io.Reader) (*settings, error) {
	s := &settings{input: stdin}
	flags := newFlagSet(s)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if strings.Join(s.groups, "") == "" {
		s.groups = nil // a script's unset variable
	}
	_, knownCloud := cloudNamed(s.cloud)
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("%q is no flag: put quotes around a value that holds spaces", flags.Arg(0))
	case (len(s.resources) == 0) == (len(s.groups) == 0):
		return nil, errors.New("give either -resource or -group; -resources-file counts as -resource")
	case s.tags == nil && !s.release && (len(s.inherit) > 0 || s.prune):
		return nil, errors.New("give -tags or -tags-file with -inherit and -prune: our tags that are not wanted are removed, so say which are ('' for no others)")
	case s.tags == nil && !s.release && s.edit.empty():
		return nil, errors.New("give -tags, -tags-file, -rename, -remove or -release")
	case s.release && (s.savePlan != "" || s.plan != nil || s.maxDeletes != nil || !s.edit.empty()):
		return nil, errors.New("-release takes no plan, limit or edit: use -tags '' in its place")
	case s.plan != nil && (s.dryRun || s.savePlan != ""):
		return nil, errors.New("-apply-plan writes: leave out -dry-run and -save-plan")
	case s.interval != 0 && (s.savePlan != "" || s.plan != nil):
		return nil, errors.New("a plan is for one pass: leave out -interval")
	case s.savePlan != "" && slices.ContainsFunc(append(s.inputFiles, s.state), func(path string) bool { return sameFile(path, s.savePlan) }):
		return nil, errors.New("-save-plan would overwrite a file that another flag names: give the plan its own")
	case s.release && s.dryRun:
		return nil, errors.New("-release has no dry run: use -dry-run -tags '' to see what it would remove")
	case s.azure && s.state == "":
		return nil, errors.New("-azure needs -state, or no later run would know which tags are ours")
	case s.cloud != "" && !s.azure:
		return nil, errors.New("-cloud needs -azure")
	case !knownCloud:
		return nil, fmt.Errorf("the cloud %q is unknown: use AzureCloud, AzureChinaCloud or AzureUSGovernment", s.cloud)
	case s.interval < 0 || s.interval > 0 && s.interval < time.Second:
		return nil, errors.New("-interval must be 1s or more")
	case s.fakeResources < 0 || s.fakeResources > 100_000:
		return nil, errors.New("-fake-resources must be from 0 to 100000")
	}
	s.dryRun = s.dryRun || s.savePlan != ""
	return s, s.edit.check(s.tags, s.inherit)
}

// addTags lets a later flag win over an earlier one.
func (s *settings) addTags(text string) error {
	parsed, err := converters.ParseTags(text)
	if err == nil && len(parsed) == 0 && strings.Contains(text, "#") {
		return errors.New("the text is only a comment: to remove all of our tags, use -release")
	}
	if s.tags == nil {
		s.tags = tags.Tags{}
	}
	s.tags.Merge(parsed)
	return err
}

func (s *settings) addTagsFile(path string) error {
	text, err := s.readText(path, maxTagsFile)
	if err != nil {
		return err
	}
	if parsed, err := converters.ParseTags(text); err == nil && len(parsed) == 0 {
		return errors.New("the file is empty of tags: to remove all of ours, use -release")
	}
	return s.addTags(text)
}

func (s *settings) addResourcesFile(path string) error {
	text, err := s.readText(path, maxResourcesFile)
	if err != nil {
		return err
	}
	ids, err := parseResources(text)
	s.resources = append(s.resources, ids...)
	return err
}

func (s *settings) setSavePlan(path string) error {
	if s.savePlan = path; path == "" || path == "-" {
		return errors.New("give a file's name")
	}
	return nil
}

func (s *settings) loadPlan(path string) error {
	text, err := s.readText(path, maxPlanFile)
	if err == nil {
		s.plan, err = decodePlan(text)
	}
	return err
}

func (s *settings) setMaxDeletes(text string) error {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 0 {
		return errors.New("give a whole number, 0 or more")
	}
	s.maxDeletes = &n
	return nil
}

// sameFile compares the paths too, because a state file need not exist yet.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	return filepath.Clean(a) == filepath.Clean(b)
}

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, value)
		return nil
	}
}
