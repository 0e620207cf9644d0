package fake

import (
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
)

const (
	resourcesSuffix = "/resources"
	groupsSuffix    = "/resourcegroups"
	maxPageSize     = 1000
	afterEmptyPage  = "+" // ends a skip token whose empty page has been served
)

type page struct {
	Value    []entry `json:"value"`
	NextLink string  `json:"nextLink,omitempty"`
}

type entry struct {
	ID        string            `json:"id"`
	Name      string            `json:"name"`
	Type      string            `json:"type"`
	Location  string            `json:"location"`
	ManagedBy string            `json:"managedBy,omitempty"`
	Tags      map[string]string `json:"tags,omitzero"`
}

// listRequest reads a collection's path. It reports false if that is none.
func listRequest(collection string, query url.Values) (request, bool) {
	collection = cleanID(collection)
	id, suffix := cleanID(collection[:strings.LastIndexByte(collection, '/')]), "/"+keyOf(path.Base(collection))
	subscription, group := containersOf(id)
	ok := id == subscription && (suffix == resourcesSuffix || suffix == groupsSuffix) || id == group && suffix == resourcesSuffix
	return request{op: OpList, id: id, collection: collection, skipToken: query.Get("$skiptoken")}, ok
}

// list fills in a page, whose NextLink lacks the endpoint.
func (a *ARM) list(req request, ans *answer) error {
	token, servedEmpty := strings.CutSuffix(req.skipToken, afterEmptyPage)
	all := a.collections[keyOf(req.collection)]
	at, err := strconv.Atoi("0" + token)
	if err != nil || at > len(all) {
		return &Error{Status: http.StatusBadRequest, Code: "InvalidSkipToken", Message: "The skip token is not one of this listing's."}
	}
	link := func(token string) string {
		u := url.URL{Path: req.collection, RawQuery: url.Values{"api-version": {"2021-04-01"}, "$skiptoken": {token}}.Encode()}
		return u.String()
	}
	ans.page.Value = []entry{}
	if a.listing.EmptyPages && !servedEmpty {
		ans.page.NextLink = link(strconv.Itoa(at) + afterEmptyPage)
		return nil
	}
	size := a.listing.PageSize
	if size <= 0 || size > maxPageSize {
		size = maxPageSize
	}
	for ; at < len(all) && len(ans.page.Value) < size; at++ {
		r := all[at]
		tags := a.listed(r)
		if tags == nil {
			continue
		}
		if a.listing.OmitTags != nil && a.listing.OmitTags(r.id) {
			tags = nil
		}
		ans.page.Value = append(ans.page.Value, entry{ID: r.id, Name: path.Base(r.id), Type: typeOf(r.id), Location: r.body.location, ManagedBy: r.body.managedBy, Tags: tags})
	}
	if at < len(all) {
		ans.page.NextLink = link(strconv.Itoa(at))
	}
	return nil
}

// listed returns the tags that a listing shows, or nil if it lacks the resource.
func (a *ARM) listed(r *resource) map[string]string {
	a.land(r, false)
	if a.listing.Lag <= 0 {
		return r.tags
	}
	var tags map[string]string
	for _, v := range r.history {
		if a.clock.Since(v.since) >= a.listing.Lag {
			tags = v.tags
		}
	}
	return tags
}
