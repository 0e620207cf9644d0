package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aztags/aztags/converters"
	"github.com/aztags/aztags/tags"
)

// edit is what -rename and -remove do to other people's tags.
type edit struct {
	renames []rename
	removes []string
}

type rename struct{ from, to string }

func (e *edit) empty() bool { return len(e.renames)+len(e.removes) == 0 }

func (e *edit) apply(_ string, live tags.Tags) {
	for _, r := range e.renames {
		live.Rename(r.from, r.to)
	}
	for _, name := range e.removes {
		live.Delete(name)
	}
}

func (e *edit) addRenames(text string) error {
	pairs, err := converters.ParseTags(text)
	if err != nil {
		return fmt.Errorf("write old=new: %w", err)
	}
	if len(pairs) == 0 {
		return errors.New("write old=new")
	}
	for _, from := range slices.Sorted(maps.Keys(pairs)) {
		if err := errors.Join(checkName(from), checkName(pairs[from])); err != nil {
			return err
		}
		if strings.EqualFold(from, pairs[from]) {
			return fmt.Errorf("%q and %q are one name to Azure, which ignores case: give another new name", from, pairs[from])
		}
		e.renames = append(e.renames, rename{from, pairs[from]})
	}
	return nil
}

// check refuses flags that contradict each other, or that the library would disregard.
func (e *edit) check(wanted tags.Tags, inherited []string) error {
	going, coming := slices.Clone(e.removes), []string{}
	for _, r := range e.renames {
		going, coming = append(going, r.from), append(coming, r.to)
	}
	for _, name := range slices.Concat(going, coming) {
		_, isWanted := wanted.Get(name)
		switch {
		case strings.HasPrefix(strings.ToLower(name), "hidden-"):
			return fmt.Errorf("%q is a hidden tag, which -rename and -remove never touch: leave it out", name)
		case isWanted || hasName(inherited, name):
			return fmt.Errorf("%q is a wanted tag, and -rename or -remove names it: keep one of the two", name)
		}
	}
	for i, name := range going {
		if hasName(coming, name) || i >= len(e.removes) && hasName(going[:i], name) {
			return fmt.Errorf("-rename and -remove name %q twice: say once what becomes of it", name)
		}
	}
	return nil
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// appendNamesTo reads names that commas or line ends separate. Double quotes keep a comma in a name.
func appendNamesTo(list *[]string) func(string) error {
	return func(text string) error {
		reader := csv.NewReader(strings.NewReader(text))
		reader.TrimLeadingSpace, reader.FieldsPerRecord = true, -1
		lines, err := reader.ReadAll()
		if err != nil {
			return err
		}
		if len(lines) == 0 {
			return checkName("")
		}
		for _, name := range slices.Concat(lines...) {
			if err := checkName(name); err != nil {
				return err
			}
			*list = append(*list, strings.TrimSpace(name))
		}
		return nil
	}
}

func checkName(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New("a name is blank: give a tag's name")
	case strings.Contains(name, "*"):
		return fmt.Errorf("%q is a pattern: give whole names", name)
	case strings.Contains(name, "="):
		return fmt.Errorf("%q seems to hold a value: give the name alone", name)
	}
	return nil
}
