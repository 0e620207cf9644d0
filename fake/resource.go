package fake

import (
	"net/http"
	"strings"
	"time"
)

const defaultLocation = "westus"

// resource is one scope's state. A map of tags is never changed once stored, so versions and replies share them.
type resource struct {
	id        string
	tags      map[string]string // nil: removed
	location  string
	managedBy string
	history   []version      // kept only for a lagging listing
	inFlight  []delayedWrite // in order of arrival

	staleTags  map[string]string
	staleUntil time.Time
}

type version struct {
	since time.Time
	tags  map[string]string
}

type delayedWrite struct {
	due   time.Time
	apply func() (map[string]string, *Error)
}

func (a *ARM) create(id string) *resource {
	r := a.resources[keyOf(id)]
	subscription, group := containersOf(id)
	for _, container := range []string{subscription, group} {
		if container != "" && container != id && a.lookup(container) == nil {
			a.edit(a.create(container), map[string]string{})
		}
	}
	if r != nil {
		if a.land(r, false); r.tags == nil {
			r.location, r.managedBy = defaultLocation, ""
		}
		return r
	}
	key := keyOf(id)
	r = &resource{id: id, location: defaultLocation}
	a.resources[key] = r
	for outer := range ancestorsOf(key) {
		a.ancestors[outer] = true
	}
	enlist := func(collection string) {
		a.collections[keyOf(collection)] = append(a.collections[keyOf(collection)], r)
	}
	switch {
	case subscription == "" || id == subscription:
	case id == group:
		enlist(subscription + groupsSuffix)
	default:
		enlist(subscription + resourcesSuffix)
		if group != "" {
			enlist(group + resourcesSuffix)
		}
	}
	return r
}

// lookup returns a resource that exists, with the writes that are due landed.
func (a *ARM) lookup(id string) *resource {
	r := a.resources[keyOf(id)]
	if r == nil || r.tags == nil {
		return nil
	}
	a.land(r, false)
	return r
}

// land applies the delayed writes that are due, or all. One that a rule now refuses is lost, as on Azure.
func (a *ARM) land(r *resource, all bool) {
	now := a.clock.Now()
	for len(r.inFlight) > 0 && (all || !r.inFlight[0].due.After(now)) {
		write := r.inFlight[0]
		r.inFlight = r.inFlight[1:]
		if write.due.After(now) {
			write.due = now
		}
		if tags, err := write.apply(); err == nil {
			a.store(r, tags, write.due)
		}
	}
}

// edit is an outsider's change, which also ends stale replies.
func (a *ARM) edit(r *resource, tags map[string]string) {
	r.staleUntil = time.Time{}
	a.store(r, tags, a.clock.Now())
}

func (a *ARM) store(r *resource, tags map[string]string, at time.Time) {
	r.tags = tags
	if a.listing.Lag <= 0 {
		return
	}
	r.history = append(r.history, version{since: at, tags: tags})
	for len(r.history) > 1 && at.Sub(r.history[1].since) >= a.listing.Lag {
		r.history = r.history[1:]
	}
}

// shown returns the tags that a reply carries.
func (a *ARM) shown(r *resource) map[string]string {
	if a.clock.Now().Before(r.staleUntil) {
		return r.staleTags
	}
	return r.tags
}

// notFound names the outermost thing that is missing.
func (a *ARM) notFound(id string) *Error {
	missing := func(code, id string) *Error {
		return &Error{Status: http.StatusNotFound, Code: code, Message: "'" + id + "' could not be found."}
	}
	subscription, group := containersOf(id)
	segments := segmentsOf(id)
	switch {
	case subscription != "" && a.lookup(subscription) == nil:
		return missing("SubscriptionNotFound", subscription)
	case group != "" && a.lookup(group) == nil:
		return missing("ResourceGroupNotFound", group)
	case strings.Count(typeOf(id), "/") > 1:
		if parent := "/" + strings.Join(segments[:len(segments)-2], "/"); a.lookup(parent) == nil {
			return missing("ParentResourceNotFound", parent)
		}
	}
	return missing("ResourceNotFound", id)
}
