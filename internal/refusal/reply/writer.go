// Package reply writes the HTTP response to a refusal. It allocates nothing, unless it writes the built-in page.
//
// The built-in reply is RFC 9457 problem JSON, or a page for a browser. The config's `replies` can replace it
// with templates. Start with Writer.
package reply

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/refusal"
)

// minJitter is the fewest seconds over which the retries of clients that got Busy are spread.
const minJitter = 4

// Writer writes a route's refusals. It is safe for concurrent use. A nil Writer writes the built-in replies, and is slow
// at writing a page.
type Writer struct {
	layout *page.Layout
	shapes map[refusal.Reason]*shape
	finish func(*fasthttp.RequestCtx)
	// prepared has the reasons whose replies are neither shaped nor finished.
	prepared map[refusal.Reason]*prepared
}

// shape is the reply to one reason. Its zero value is the built-in reply.
type shape struct {
	status      int
	contentType string
	body        *template
	redirect    *template
	headers     []shapedHeader
	// hidesLink marks a default reply that would leave a browser with no way to the captcha or the room.
	hidesLink bool
	// needsTicket marks a redirect that has nowhere to go without a ticket.
	needsTicket bool
}

type shapedHeader struct {
	name  string
	value *template
}

// answer is what one reply is made from.
type answer struct {
	refused   refusal.Refusal
	requestID []byte
	// seconds is the value of Retry-After, or 0 for none.
	seconds int64
	// words is nil for a nil Writer.
	words *page.Words
}

// NewWriter compiles the configured replies. An earlier scope overrides a later one. If finish is not nil, it is
// called on each refusal once that is written.
func NewWriter(layout *page.Layout, finish func(*fasthttp.RequestCtx), scopes ...config.Replies) *Writer {
	w := &Writer{layout: layout, shapes: map[refusal.Reason]*shape{}, finish: finish, prepared: map[refusal.Reason]*prepared{}}
	for _, reason := range refusal.Reasons() {
		if reply := config.ReplyTo(string(reason), scopes...); reply != nil {
			w.shapes[reason] = newShape(reason, reply)
		} else if finish == nil {
			w.prepared[reason] = prepare(reason)
		}
	}
	return w
}

func newShape(reason refusal.Reason, reply *config.Reply) *shape {
	s := &shape{
		status: reply.Status, contentType: reply.ContentType,
		hidesLink:   reply.IsDefault() && reply.IsDeadEnd(reason),
		needsTicket: strings.HasPrefix(reply.Redirect, "{ticket_url}"),
	}
	if reply.Redirect != "" {
		s.redirect = newHeaderTemplate(fasthttp.HeaderLocation, reply.Redirect)
		s.body, s.contentType = newTemplate("", nil), "text/plain; charset=utf-8"
	} else if reply.Body != nil {
		s.body = newTemplate(*reply.Body, bodyEscaper(reply.ContentType))
	}
	for _, name := range slices.Sorted(maps.Keys(reply.Headers)) {
		s.headers = append(s.headers, shapedHeader{name, newHeaderTemplate(name, reply.Headers[name])})
	}
	return s
}

// shapeOf keeps only the headers of a configured reply that would be a dead end.
func (w *Writer) shapeOf(ctx *fasthttp.RequestCtx, refused *refusal.Refusal) shape {
	switch s := w.shapes[refused.Reason]; {
	case s == nil:
		return shape{}
	case s.hidesLink && PrefersHTML(ctx), s.needsTicket && refused.Location == "":
		return shape{headers: s.headers}
	default:
		return *s
	}
}

// Write replaces whatever the response holds with the reply to a refusal. requestID must need no escaping.
//
// A request body that was left unread needs no care here: the server drains a short one, and closes the
// connection rather than drain a long one.
func (w *Writer) Write(ctx *fasthttp.RequestCtx, requestID []byte, refused refusal.Refusal) {
	a := answer{refused: refused, requestID: requestID}
	var s shape
	if w != nil {
		s, a.words = w.shapeOf(ctx, &refused), w.layout.Words(ctx)
	}
	response, header := &ctx.Response, &ctx.Response.Header
	closing := response.ConnectionClose()
	response.Reset()
	if closing {
		response.SetConnectionClose()
	}
	// The body's own buffer serves to build each header, which fasthttp copies, and at last the body.
	text := append(response.SwapBody(nil)[:0], refused.Reason...)
	if s.status == 0 {
		s.status = refused.Reason.Status()
	}
	response.SetStatusCode(s.status)
	header.SetCanonical([]byte("Stockgate-Reason"), text)
	header.SetCanonical([]byte("Cache-Control"), []byte("no-store"))
	header.SetCanonical([]byte("X-Request-Id"), requestID)
	if hasRetryAfter(&refused) {
		a.seconds = retrySeconds(&refused)
		text = strconv.AppendInt(text[:0], a.seconds, 10)
		header.SetCanonical([]byte("Retry-After"), text)
	}
	if s.redirect != nil {
		text = s.redirect.fill(text[:0], &a)
		header.SetBytesV(fasthttp.HeaderLocation, text)
	} else if refused.Location != "" {
		header.Set(fasthttp.HeaderLocation, refused.Location)
	}
	switch {
	case s.body != nil:
		header.SetContentType(s.contentType)
		text = s.body.fill(text[:0], &a)
	case PrefersHTML(ctx):
		response.SwapBody(text)
		w.writePage(ctx, &a)
		text = response.SwapBody(nil)
	default:
		header.SetContentType(problemType)
		text = a.appendProblem(text[:0], s.status)
	}
	size := len(text)
	for _, h := range s.headers {
		text = h.value.fill(text[:size], &a)
		header.SetBytesV(h.name, text[size:])
	}
	response.SwapBody(text[:size])
	if w != nil && w.finish != nil {
		w.finish(ctx)
	}
}

func (w *Writer) writePage(ctx *fasthttp.RequestCtx, a *answer) {
	if w == nil {
		w = &Writer{layout: page.NewLayout(config.Pages{})}
	}
	if a.refused.Reason == refusal.Busy {
		a.refused.RetryAfter = time.Duration(a.seconds) * time.Second // with its random part
	}
	w.layout.WriteRefusal(ctx, &a.refused, a.requestID)
}

func hasRetryAfter(refused *refusal.Refusal) bool {
	return refused.RetryAfter > 0 || refused.Reason == refusal.Busy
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
