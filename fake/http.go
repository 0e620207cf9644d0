package fake

import (
	"encoding/json"
	"maps"
	"net/http"
)

const jsonType = "application/json; charset=utf-8"

// ServeHTTP serves the Tags API; the listings of resources and groups; PUT, PATCH, GET, HEAD and DELETE of any resource
// or group; and the URLs that delayed writes name. It takes any api-version, any case and a doubled first slash, and
// needs no token. Whatever else Azure serves, such as an action, a $filter or an If-Match, gets a 501.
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
	req.endpoint = endpointOf(r)
	ans, err := a.handle(r.Context(), req)
	if err != nil || ans.hangs || ans.foreign {
		return ans, err
	}
	ans.header.Set("Content-Type", jsonType)
	switch {
	case r.Method == http.MethodHead:
		if ans.body = nil; ans.err == nil {
			ans.status = http.StatusNoContent
		}
	case ans.err != nil:
	case req.op == OpList:
		if ans.page.NextLink != "" {
			ans.page.NextLink = req.endpoint + ans.page.NextLink
		}
		ans.body, err = json.Marshal(ans.page)
	case ans.document != nil:
		ans.body, err = json.Marshal(ans.document)
	case ans.tags != nil:
		ans.body, err = json.Marshal(ans.tagsDocument())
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
