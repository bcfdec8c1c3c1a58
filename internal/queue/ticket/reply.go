package ticket

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/shopreply"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// maxBody bounds what a compressed body may grow to.
const maxBody = 256 << 10

// Reply is what the shop answered. It has no body if that is too long, or cannot be decompressed.
type Reply struct {
	Status int `json:"status"`
	// Headers have lower-case names. Cookies are never among them.
	Headers map[string]string `json:"headers"`
	// Body is JSON as the shop sent it, or else a string.
	Body json.RawMessage `json:"body,omitempty"`
	// Binary stands in for a body that is not text in a known charset.
	Binary []byte `json:"body_base64,omitempty"`
}

// statusOf reads a hold's state and its kept reply.
func statusOf(h *rules.Hold) Status {
	if h.AwaitsReport() || len(h.Reply) == 0 {
		return Status{State: h.State, Published: h.AwaitsReport(), hold: h}
	}
	var response fasthttp.Response
	orders.Restore(h, &response)
	reply := &Reply{Status: response.StatusCode(), Headers: map[string]string{}}
	for name, value := range response.Header.All() {
		switch key := strings.ToLower(string(name)); {
		case key == "content-encoding", key == "content-length":
		case reply.Headers[key] != "":
			reply.Headers[key] += ", " + string(value)
		default:
			reply.Headers[key] = string(value)
		}
	}
	stored := shopreply.NewUpTo(&response, maxBody)
	switch text, err := stored.Text(); {
	case err != nil:
	case text.Garbled:
		reply.Binary, _ = stored.Body() // Text has read it
	default:
		reply.setBody(text.Bytes)
	}
	return Status{State: h.State, Reply: reply, hold: h}
}

// setBody does not go by the content type alone: many shops send JSON as text/html.
func (r *Reply) setBody(body []byte) {
	start := bytes.TrimSpace(body)
	likeJSON := strings.Contains(r.Headers["content-type"], "json") || bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("["))
	if likeJSON && json.Valid(body) {
		r.Body = body
	} else {
		r.Body, _ = json.Marshal(string(body))
	}
}

// isForPeople is false for a reply that is empty or JSON, which the ticket's own page explains better.
func (r *Reply) isForPeople() bool {
	if fasthttp.StatusCodeIsRedirect(r.Status) {
		return true
	}
	return len(r.Body) == 0 || r.Body[0] == '"' && len(r.Body) > len(`""`) // without a body, it is binary or long
}

// redirect gives the address that the reply sends a browser to, unless that is relative to the order's own.
func (r *Reply) redirect(host string) (string, bool) {
	if r == nil || !fasthttp.StatusCodeIsRedirect(r.Status) {
		return "", false
	}
	to, err := url.Parse(r.Headers["location"])
	if err != nil || to.Scheme != "" && to.Host == "" {
		return "", false
	}
	if to.Host != "" && !strings.EqualFold(to.Host, host) {
		return to.String(), true
	}
	to.Scheme, to.User, to.Host = "", nil, ""
	path := to.String() // escapes backslashes, which browsers read as slashes
	return path, strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//")
}

// shown gives the body for a page: as a document, or as text.
func (r *Reply) shown() (document, text string) {
	if r == nil || len(r.Body) == 0 || fasthttp.StatusCodeIsRedirect(r.Status) {
		return "", ""
	}
	if json.Unmarshal(r.Body, &text) != nil {
		return "", string(r.Body)
	}
	if strings.HasPrefix(strings.ToLower(r.Headers["content-type"]), "text/html") {
		return text, ""
	}
	return "", text
}
