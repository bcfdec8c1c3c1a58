// Package ticket tells a buyer what has become of a queued order: as JSON, or on a page that polls by itself.
//
// It knows nothing of how a ticket is signed, nor of how an order is delivered, and it writes nothing to the ledger.
// Start with Accepted and Show in ticket.go. Deliver gives a browser the shop's reply, and reader.go makes polling cheap.
package ticket

import (
	"encoding/json"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/refusal/reply"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Path is where a ticket is polled, and Section is its place among the gateway's own paths.
const (
	Section = "tickets"
	Path    = "/_stockgate/" + Section + "/"
)

// pollSeconds is how long a client is asked to wait between polls.
const pollSeconds = "2"

// Status is what a ticket's owner may know of its hold.
type Status struct {
	State rules.State `json:"state"`
	// Published means that a broker has the order, and its consumer has not yet said what became of it.
	Published bool   `json:"published,omitempty"`
	Reply     *Reply `json:"reply,omitempty"`

	hold *rules.Hold
}

func (s Status) waiting() bool {
	return s.State == rules.Queued || s.State == rules.Sending || s.Published
}

// Accepted answers an order that has been queued.
func Accepted(r *request.Request, layout *page.Layout, ticket string) {
	r.Trail.Queued = true
	r.HTTP.SetStatusCode(fasthttp.StatusAccepted)
	header := &r.HTTP.Response.Header
	header.Set(fasthttp.HeaderLocation, Path+ticket)
	header.Set(fasthttp.HeaderRetryAfter, pollSeconds)
	keepPrivate(header)
	if reply.PrefersHTML(r.HTTP) {
		writePage(r.HTTP, layout, ticket, Status{State: rules.Queued})
		return
	}
	writeJSON(r.HTTP, map[string]string{"ticket": ticket})
}

// Show answers a poll. A browser gets a page about the order, or is sent on to where the shop sent it.
func Show(r *request.Request, layout *page.Layout, ticket string, s Status) {
	header := &r.HTTP.Response.Header
	keepPrivate(header)
	if s.waiting() {
		header.Set(fasthttp.HeaderRetryAfter, pollSeconds)
	}
	if !reply.PrefersHTML(r.HTTP) {
		writeJSON(r.HTTP, s)
		return
	}
	if to, ok := s.Reply.redirect(string(r.HTTP.Request.Header.Host())); ok && orders.HasCurrentReply(s.hold) {
		r.HTTP.SetStatusCode(fasthttp.StatusSeeOther)
		header.Set(fasthttp.HeaderLocation, to)
		return
	}
	writePage(r.HTTP, layout, ticket, s)
}

// keepPrivate keeps the reply out of caches, and the ticket out of other sites' logs.
func keepPrivate(header *fasthttp.ResponseHeader) {
	header.Set(fasthttp.HeaderCacheControl, "no-store")
	header.Set(fasthttp.HeaderReferrerPolicy, "strict-origin") // some payment providers insist on the shop's origin
	header.Set(fasthttp.HeaderXContentTypeOptions, "nosniff")
}

func writeJSON(ctx *fasthttp.RequestCtx, value any) {
	ctx.SetContentType("application/json")
	ctx.ResetBody()
	_ = json.NewEncoder(ctx).Encode(value) // plain values, written to memory
}
