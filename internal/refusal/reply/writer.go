// Package reply writes the HTTP response to a refusal, and allocates nothing to do so.
//
// The built-in reply is RFC 9457 problem JSON, or a small page for a browser. The config's `replies` can replace it
// with templates. Start with Writer.
package reply

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
)

// minJitter is the fewest seconds over which the retries of clients that got Busy are spread.
const minJitter = 4

// Writer writes a route's refusals. It is safe for concurrent use. A nil Writer writes the built-in replies.
type Writer struct {
	shapes map[refusal.Reason]shape
	finish func(*fasthttp.RequestCtx)
}

// shape is the reply to one reason. Its zero value is the built-in reply.
type shape struct {
	status      int
	contentType string
	body        *template
	headers     []shapedHeader
}

type shapedHeader struct {
	name  string
	value *template
}

// NewWriter compiles the configured replies. An earlier scope overrides a later one. If finish is not nil, it is
// called on each refusal once that is written.
func NewWriter(finish func(*fasthttp.RequestCtx), scopes ...config.Replies) *Writer {
	w := &Writer{shapes: map[refusal.Reason]shape{}, finish: finish}
	for _, reason := range config.Reasons() {
		if reply := config.ReplyTo(reason, scopes...); reply != nil {
			w.shapes[refusal.Reason(reason)] = newShape(reply)
		}
	}
	return w
}

func newShape(reply *config.Reply) shape {
	s := shape{status: reply.Status, contentType: reply.ContentType}
	if reply.Redirect != "" {
		s.headers = append(s.headers, shapedHeader{fasthttp.HeaderLocation, newHeaderTemplate(fasthttp.HeaderLocation, reply.Redirect)})
		s.body, s.contentType = newTemplate("", nil), "text/plain; charset=utf-8"
	} else if reply.Body != nil {
		s.body = newTemplate(*reply.Body, bodyEscaper(reply.ContentType))
	}
	for _, name := range slices.Sorted(maps.Keys(reply.Headers)) {
		s.headers = append(s.headers, shapedHeader{name, newHeaderTemplate(name, reply.Headers[name])})
	}
	return s
}

// Write replaces whatever the response holds with the reply to a refusal. requestID must need no escaping.
//
// A request body that was left unread needs no care here: the server drains a short one, and closes the
// connection rather than drain a long one.
func (w *Writer) Write(ctx *fasthttp.RequestCtx, requestID []byte, refused refusal.Refusal) {
	var s shape
	if w != nil {
		s = w.shapes[refused.Reason]
	}
	response, header := &ctx.Response, &ctx.Response.Header
	closing := response.ConnectionClose()
	response.Reset()
	if closing {
		response.SetConnectionClose()
	}
	// The body's own buffer serves to build each header, which fasthttp copies, and at last the body.
	text := append(response.SwapBody(nil)[:0], refused.Reason...)
	response.SetStatusCode(cmp.Or(s.status, refused.Reason.Status()))
	header.SetCanonical([]byte("Stockgate-Reason"), text)
	header.SetCanonical([]byte("Cache-Control"), []byte("no-store"))
	header.SetCanonical([]byte("X-Request-Id"), requestID)
	if refused.RetryAfter > 0 || refused.Reason == refusal.Busy {
		text = strconv.AppendInt(text[:0], retrySeconds(&refused), 10)
		header.SetCanonical([]byte("Retry-After"), text)
	}
	if refused.Location != "" {
		header.Set(fasthttp.HeaderLocation, refused.Location)
	}
	switch {
	case s.body != nil:
		header.SetContentType(s.contentType)
		text = s.body.fill(text[:0], &refused, requestID)
	case PrefersHTML(ctx):
		header.SetContentType("text/html; charset=utf-8")
		text = appendPage(text[:0], &refused, requestID)
	default:
		header.SetContentType("application/problem+json")
		text = appendProblem(text[:0], response.StatusCode(), &refused, requestID)
	}
	size := len(text)
	for _, h := range s.headers {
		text = h.value.fill(text[:size], &refused, requestID)
		header.SetBytesV(h.name, text[size:])
	}
	response.SwapBody(text[:size])
	if w != nil && w.finish != nil {
		w.finish(ctx)
	}
}

// retrySeconds rounds the wait up. For Busy it adds a random time, so that clients who were refused together do not
// come back together.
func retrySeconds(refused *refusal.Refusal) int64 {
	seconds := int64((refused.RetryAfter-1)/time.Second) + 1
	if refused.Reason != refusal.Busy {
		return seconds
	}
	seconds = max(seconds, 1)
	return seconds + rand.Int64N(max(seconds, minJitter)+1)
}
