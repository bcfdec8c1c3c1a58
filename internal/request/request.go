// Package request holds a client's request while it passes through the gateway, and reads values from it: the
// client's address, the buyer, the lines of an order, and whatever else a source in the config names.
//
// A value that the shop could read differently is refused, never guessed. Package strict has the parsers that
// find such values. This package knows nothing of routes, limits or stock.
//
// Start with Request, then Source and Order. origins.go lists the kinds of source.
package request

import (
	"io"
	"net/netip"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal/reply"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// These bounds stop one large request from keeping its memory in the pool.
const (
	maxKeptBuffer  = 16 << 10
	maxKeptEntries = 256
)

// Settings are the parts of the config that every request is read with.
type Settings struct {
	// TrustedProxies are the peers whose X-Forwarded-For is believed.
	TrustedProxies []netip.Prefix
	// MaxBodySize bounds, in bytes, a body that is read whole.
	MaxBodySize int
	// KeepBody reports whether there is memory to keep so many bytes of the request's body. Nil means no bound.
	KeepBody func(ctx *fasthttp.RequestCtx, size int) bool
	// Streaming, unless nil, is called when a body starts to be forwarded as a stream.
	Streaming func(*fasthttp.RequestCtx)
	// Lookups answers the lookup: sources.
	Lookups Lookups
	// Tokens answers the jwt sources.
	Tokens Tokens
}

// Request is one request on its way through the gateway. It is made to be pooled, and serves one
// goroutine. Bytes that it returns must not be changed, and live until the next Reset.
type Request struct {
	HTTP  *fasthttp.RequestCtx
	Trail Trail
	// Admission is released by Reset, and should be released as soon as the request is answered.
	Admission Admission
	// Priority puts the request ahead of ordinary ones for the upstream's slots.
	Priority bool
	// IsOrder means that the route guards a sale, so that the request's lookups go ahead of ordinary ones.
	IsOrder bool
	// NeedsReply means that a filter reads the shop's reply, so that it must not be streamed.
	NeedsReply bool
	// Replies writes the refusals of the route that the request matched. Nil writes the built-in ones.
	Replies *reply.Writer
	Form    Form
	// TakeOver, if the handler sets it, is called in place of writing the response. It has the connection to itself,
	// and reads it through from. The server closes the connection when it returns.
	TakeOver func(from io.Reader)

	settings *Settings
	id       []byte
	// scratch holds short texts that are built for this request. It only grows, so slices of it stay valid.
	scratch []byte

	peer, address netip.Addr
	body          body
	content       strict.Body
	headers       strict.Headers
	query         strict.Fields
	parsed        struct{ headers, query, body bool }
	pathValues    []strict.Field
	oneValue      [1][]byte // lets Values return one value without allocating
	repeats       int
	buyerSource   *Source
	buyer         buyer
	order         *config.Order // the order that lines was read for
	lookups       lookupState
	lines         []Line
	lineJSON      *strict.JSON // the text that line: sources read from, or nil
	lineNode      int32
	lineFields    *strict.Fields // or the element of a form's array
	graphQL       *graphQLState
}

// Reset prepares r for a new request. It releases the admission of the previous one.
func (r *Request) Reset(ctx *fasthttp.RequestCtx, s *Settings) {
	r.Admission.Release()
	*r = Request{
		HTTP:       ctx,
		settings:   s,
		scratch:    reuse(r.scratch, maxKeptBuffer),
		headers:    r.headers.Emptied(),
		query:      r.query.Emptied(),
		content:    r.content.Emptied(),
		pathValues: r.pathValues[:0],
		Trail:      Trail{Asked: reuse(r.Trail.Asked, maxKeptEntries)},
		lines:      reuse(r.lines, maxKeptEntries),
	}
}

// SetSettings changes the bounds of a request whose body has not been read. Unlike Reset, it keeps the request admitted.
func (r *Request) SetSettings(s *Settings) { r.settings = s }

func reuse[T any](buffer []T, limit int) []T {
	if cap(buffer) > limit {
		return nil
	}
	return buffer[:0]
}

// keep takes over grown, which is scratch with some text appended, and returns that text.
func (r *Request) keep(grown []byte) []byte {
	start := len(r.scratch)
	r.scratch = grown
	return grown[start:len(grown):len(grown)]
}

// Repeats counts how often the sources have met a header or a field again with the same value. They read it as one
// value, but some shops make a list of it. A caller that cares compares the count before and after a read.
func (r *Request) Repeats() int { return r.repeats }

// AddPathValue copies the decoded segment that matched {name} in the route's path.
func (r *Request) AddPathValue(name string, value []byte) {
	key := r.keep(append(r.scratch, name...))
	r.pathValues = append(r.pathValues, strict.Field{Name: key, Value: r.keep(append(r.scratch, value...))})
}

// ClearPathValues undoes AddPathValue after a match that failed.
func (r *Request) ClearPathValues() { r.pathValues = r.pathValues[:0] }
