package fake

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources"
)

const (
	maxBodyBytes = 4 << 20
	jsonType     = "application/json; charset=utf-8"
)

// ServeHTTP serves the Tags API and the listings of resources and groups. It takes any api-version, any case and a
// doubled first slash, and needs no token. A listing with a $filter is refused.
func (a *ARM) ServeHTTP(w http.ResponseWriter, r *http.Request) { a.serveHTTP(w, r, nil) }

// serveHTTP cuts the connection of a request that hangs once closing is closed.
func (a *ARM) serveHTTP(w http.ResponseWriter, r *http.Request, closing <-chan struct{}) {
	ans, err := a.answerHTTP(r)
	if ans.hangs {
		select {
		case <-r.Context().Done():
		case <-closing:
			panic(http.ErrAbortHandler)
		}
	}
	if err != nil || ans.hangs {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	w.Header()["Content-Type"] = nil // or net/http would guess one for a foreign reply
	maps.Copy(w.Header(), ans.header)
	w.WriteHeader(ans.status)
	_, _ = w.Write(ans.body) // a failure means that the client has gone
}

// Do serves a request as [ARM.ServeHTTP] does, but in process, whatever its host. It makes an ARM the Transport of an
// SDK client's options, which works under testing/synctest, where a socket does not. It follows no redirect, and its
// only error is that of the request's context.
func (a *ARM) Do(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close() //nolint:errcheck // It was only read.
	}
	ans, err := a.answerHTTP(r)
	if ans.hangs {
		<-r.Context().Done()
		err = r.Context().Err()
	}
	if err != nil {
		return nil, err
	}
	return ans.response(r), nil
}

// answerHTTP returns an answer with its body filled in, or the context's error.
func (a *ARM) answerHTTP(r *http.Request) (answer, error) {
	req, refusal := readRequest(r)
	if refusal != nil {
		ans := answer{header: http.Header{"Content-Type": {jsonType}}}
		ans.status, ans.body = render(refusal, ans.header)
		return ans, nil
	}
	ans, err := a.handle(r.Context(), req)
	if err != nil || ans.hangs || ans.foreign {
		return ans, err
	}
	ans.header.Set("Content-Type", jsonType)
	switch {
	case ans.status != http.StatusOK || req.op == OpClear:
	case req.op == OpList:
		if ans.page.NextLink != "" {
			ans.page.NextLink = endpointOf(r) + ans.page.NextLink
		}
		ans.body, err = json.Marshal(ans.page)
	default:
		ans.body, err = json.Marshal(ans.document())
	}
	if err != nil {
		ans.status, ans.body = render(err, ans.header)
	}
	return ans, nil
}

func endpointOf(r *http.Request) string {
	switch {
	case r.URL.IsAbs():
		return r.URL.Scheme + "://" + r.URL.Host
	case r.TLS != nil:
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func readRequest(r *http.Request) (request, *Error) {
	path := cleanID(r.URL.Path)
	cut := len(path) - len(tagsSuffix)
	if cut < 0 || !strings.EqualFold(path[cut:], tagsSuffix) {
		req, ok := listRequest(path, r.URL.Query())
		switch {
		case !ok || r.Method != http.MethodGet:
			return req, &Error{Status: http.StatusNotFound, Code: "NotFound", Message: "The fake serves only the Tags API and listings."}
		case r.URL.Query().Has("$filter"):
			return req, badRequest("InvalidFilterInQueryString", "The fake does not filter listings.")
		}
		return req, nil
	}
	id := cleanID(path[:cut])
	switch r.Method {
	case http.MethodGet:
		return request{op: OpGet, id: id}, nil
	case http.MethodDelete:
		return request{op: OpClear, id: id}, nil
	case http.MethodPut, http.MethodPatch:
		var patch armresources.TagsPatchResource
		body, err := io.ReadAll(http.MaxBytesReader(nil, cmp.Or[io.ReadCloser](r.Body, http.NoBody), maxBodyBytes))
		if err == nil {
			err = json.Unmarshal([]byte(strings.TrimPrefix(string(body), "\uFEFF")), &patch)
		}
		if err != nil {
			return request{}, badRequest("InvalidRequestContent", "The body is no tags document: "+err.Error())
		}
		if r.Method == http.MethodPut {
			return request{op: OpReplace, id: id, tags: plainTags(patch.Properties)}, nil
		}
		return patchRequest(id, patch)
	}
	return request{}, &Error{Status: http.StatusMethodNotAllowed, Code: "MethodNotAllowed", Message: "The Tags API has GET, PUT, PATCH and DELETE."}
}
