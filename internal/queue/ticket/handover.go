package ticket

import (
	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/form"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/receipt"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// strangersPolicy lets links and forms work, but no script. Otherwise a buyer who can make the shop echo a script could
// run it in the session of anybody who opens the ticket.
const strangersPolicy = "sandbox allow-same-origin allow-forms allow-popups allow-modals allow-downloads allow-top-navigation-by-user-activation"

// Deliver answers a browser that opens a ticket.
//
// Once the shop has answered, the browser is sent to the address of its order, with the ticket as the mark, and gets
// the reply there. Relative redirects, links, forms and cookie paths then mean what the shop meant.
func Deliver(r *request.Request, layout *page.Layout, receipts *receipt.Issuer, ticket string, s Status) {
	h, header := s.hold, &r.HTTP.Response.Header
	target := receipts.Open(h).Target
	switch {
	case target == "" || !orders.HasCurrentReply(h):
		Show(r, layout, ticket, s)
		return
	case r.Form.Mark == "" || string(r.HTTP.Request.Header.RequestURI()) != target:
		keepPrivate(header)
		r.HTTP.SetStatusCode(fasthttp.StatusSeeOther)
		header.Set(fasthttp.HeaderLocation, form.Marked(target, Section+"/"+ticket))
		return
	}
	given, ordered := receipts.ForHold(r, h.ID)
	if !HandOver(r, h) {
		Show(r, layout, ticket, s)
	} else if !ordered {
		header.Add(fasthttp.HeaderContentSecurityPolicy, strangersPolicy)
	}
	if ordered {
		receipts.Redeem(r, given, h)
	}
}

// HandOver answers with the shop's own reply, without its cookies. It reports false if there is none that a shopper
// could read.
func HandOver(r *request.Request, h *rules.Hold) bool {
	if !orders.HasCurrentReply(h) || !statusOf(h).Reply.isForPeople() {
		return false
	}
	orders.Replay(h, r.HTTP)
	// The shop's headers were meant for the reply to a POST, which no cache keeps.
	r.HTTP.Response.Header.Del(fasthttp.HeaderCacheControl)
	r.HTTP.Response.Header.Set(fasthttp.HeaderCacheControl, "no-store")
	return true
}

// ShowState tells a browser of a settled order that has no ticket and no reply to show.
func ShowState(r *request.Request, layout *page.Layout, state rules.State) {
	writePage(r.HTTP, layout, "", Status{State: state})
}
