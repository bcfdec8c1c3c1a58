// Package room is the filter that lets only visitors with a pass go on, and the endpoint at which they join the line
// and ask about their place.
//
// Start with filter.Serve, then door.serve in endpoint.go. The line itself is kept by internal/room.
//
// It takes internal types, so other programs cannot use it, and its names are not promised.
package room

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/filters/stock"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/form"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/room"
)

// formLifetime is how long a posted form may wait in the room's page.
const formLifetime = 24 * time.Hour

// filter asks for a pass.
type filter struct {
	*door
	// orders is nil on a route without an order, where every request needs a pass.
	orders *stock.OrderReader
	// takesHolds means that the pass must be given to the order's buyer.
	takesHolds bool
	// inPlace is false when the operator has written a reply to waiting for browsers. JSON is only for scripts.
	inPlace bool
	// pastCaptcha means that an earlier filter of the route has spent a token of the room's captcha.
	pastCaptcha bool
	// forms is nil unless a posted form is kept while its sender waits.
	forms *form.Sealer
}

func newFilter(d *door, route *config.Route, parts *chain.Parts) *filter {
	const reason = string(refusal.Waiting)
	earlier := route.Filters[:slices.Index(route.Filters, config.Filter{Kind: config.RoomFilter, Name: d.name})]
	own := cmp.Or(route.Replies[reason], parts.Config.Replies[reason])
	f := &filter{
		door: d, orders: stock.NewOrderReader(route, parts), takesHolds: route.TakesHolds(), inPlace: own == nil || own.JSON != "",
		pastCaptcha: slices.Contains(earlier, config.Filter{Kind: config.CaptchaFilter, Name: d.config.Captcha}),
	}
	if f.inPlace || own.Redirect == "{room_url}" { // that redirect leads to the same page, but would lose the form
		f.forms = form.NewSealer(parts.Ring)
	}
	return f
}

func (f *filter) Serve(r *request.Request, next chain.Next) refusal.Refusal {
	needed, refused := f.needsPass(r)
	switch {
	case refused.IsSet():
		return refused
	case !needed:
		return next.Serve(r)
	}
	v, refused := f.recognize(r)
	switch {
	case refused.IsSet():
		return refused
	case !v.HasPass:
		return f.turnAway(r, &v)
	case f.takesHolds:
		return f.serveOrder(r, &v, next)
	case v.text == nil && v.fromCookie && r.IsPageLoad() && ownPath(r) != "":
		// The new token must not travel with the shop's page, which a cache might keep.
		f.giveToken(r, &v)
		return seeOther(r, ownPath(r))
	}
	return next.Serve(r)
}

// needsPass is false for an ordinary order, and for everything once the sale has ended.
func (f *filter) needsPass(r *request.Request) (bool, refusal.Refusal) {
	if f.orders != nil {
		return f.orders.IsFor(r, f.config.Sale)
	}
	return f.line.Outside().State != room.Ended, refusal.None()
}

// serveOrder gives the pass to the order's buyer, and takes it back if the order took no hold.
func (f *filter) serveOrder(r *request.Request, v *visitor, next chain.Next) refusal.Refusal {
	buyer, refused := f.orders.Claimant(r) // a loser must not cost a commit
	if refused.IsSet() {
		return refused
	}
	giveBack, err := f.line.Reserve(&v.Standing, string(buyer))
	switch {
	case errors.Is(err, room.ErrOtherBuyer):
		return f.refuse(r, "This pass serves another buyer. Join the line for a pass of your own.", true).As(refusal.TakenPass)
	case errors.Is(err, room.ErrExpired), errors.Is(err, room.ErrNoPlace): // the token may still look good, so a join must ignore it
		return f.refuse(r, expiredPass, true)
	case err != nil:
		return refuseFailure(err)
	}
	refused = next.Serve(r)
	// A claim that is unavailable may have been committed, and a queue could deliver its order.
	if (r.Trail.Hold == "" || r.Trail.Replayed || r.Trail.HeldBefore) && refused.Reason != refusal.Unavailable {
		giveBack()
	}
	return refused
}

const expiredPass = "Your pass has expired. Please join the line again."

// turnAway shows a browser the room's page, and refuses any other client.
func (f *filter) turnAway(r *request.Request, v *visitor) refusal.Refusal {
	r.Trail.Stage = metrics.PastLimits
	if f.inPlace && r.IsPageLoad() {
		if v.State == room.Expired && f.line.Status().Waiting == 0 { // nobody needs to be told why, so the page joins again by itself
			v = &visitor{Standing: f.line.Outside()}
		}
		return f.showPage(r, v, pageOptions{back: ownPath(r)})
	}
	switch v.State {
	case room.SoldOut:
		return refusal.New(refusal.SoldOut, "")
	case room.Ended:
		return refusal.New(refusal.Ended, "")
	default:
	}
	if f.forms != nil {
		switch kept, verdict := f.forms.Keep(r, formLifetime); verdict {
		case form.Redirected:
			return refusal.None()
		case form.Kept:
			return f.showKept(r, v, pageOptions{back: r.ReferringPath(), kept: kept})
		default:
		}
	}
	message := ""
	if v.State == room.Expired {
		message = expiredPass
	}
	return f.refuse(r, message, false).After(v.PollAfter)
}

// showKept lets the form's sender join at once, because the page could not leave for a captcha without losing the form.
func (f *filter) showKept(r *request.Request, v *visitor, options pageOptions) refusal.Refusal {
	show := func(v *visitor) refusal.Refusal { return f.showPage(r, v, options) }
	switch {
	case !mayJoin(v):
		return show(v)
	case f.pastCaptcha && !r.Form.ReusedToken: // or one token would buy a place for each repeat
		return f.join(r, chain.Guard{}, show)
	}
	return f.join(r, f.captcha, show)
}

func (f *filter) showPage(r *request.Request, v *visitor, options pageOptions) refusal.Refusal {
	f.giveToken(r, v)
	f.page.write(r, v, options)
	r.Trail.Shown = refusal.Waiting
	if v.State == room.SoldOut {
		r.Trail.Shown = refusal.SoldOut
	}
	header := &r.HTTP.Response.Header
	header.SetStatusCode(r.Trail.Shown.Status())
	header.Set("Stockgate-Reason", string(r.Trail.Shown))
	if v.PollAfter > 0 {
		header.Set(fasthttp.HeaderRetryAfter, strconv.FormatInt(wholeSeconds(v.PollAfter), 10))
	}
	return refusal.None()
}

func (f *filter) refuse(r *request.Request, message string, anew bool) refusal.Refusal {
	back := r.ReferringPath()
	if r.IsPageLoad() {
		back = ownPath(r)
	}
	refused := refusal.New(refusal.Waiting, message)
	refused.RoomURL = f.url(back, anew)
	return refused
}

// ownPath is empty if it is not safe to send a browser to the request's own target.
func ownPath(r *request.Request) string {
	return request.LocalPath(string(r.HTTP.Request.Header.RequestURI()))
}

// Shadow does no I/O: it collects no pass, and gives none to a buyer.
func (f *filter) Shadow(r *request.Request) chain.Verdict {
	if needed, refused := f.needsPass(r); !needed {
		return chain.Verdict{Refused: refused}
	}
	for _, text := range f.offered(r) {
		if token, _ := f.tokens.Open(text); token.Number > 0 && f.line.MayEnter(token) {
			return chain.Verdict{}
		}
	}
	return chain.Verdict{Refused: refusal.New(refusal.Waiting, "")}
}

func (f *filter) Explain(r *request.Request, _ *chain.Explanation) chain.Verdict {
	needed, refused := f.needsPass(r)
	switch {
	case !needed && f.orders != nil:
		return chain.Verdict{Does: "passes, since the order has no item of the room's sale, or that sale has ended", Refused: refused}
	case !needed:
		return chain.Verdict{Does: "passes, since the sale has ended"}
	}
	ifOrder := ""
	if f.takesHolds {
		ifOrder = ", and serves no other buyer"
	}
	refused = refusal.New(refusal.Waiting, fmt.Sprintf("The request has no token of this room; a visitor joins at %s.", f.path))
	for _, text := range f.offered(r) {
		switch token, _ := f.tokens.Open(text); {
		case len(text) > 0 && f.tokens.Ready() != nil:
			return chain.Verdict{Does: "passes if the token is a pass" + ifOrder + "; only a secret in the file lets it be checked here"}
		case token.Number == 0:
		case f.line.MayEnter(token):
			return chain.Verdict{Does: "passes if the pass, which has not expired, is of the current round" + ifOrder}
		case token.Expires > 0:
			refused.Message = "The pass has expired, unless an order was placed with it."
		default:
			return chain.Verdict{Does: fmt.Sprintf("passes if the token, which is number %d in the line, has been called%s", token.Number, ifOrder)}
		}
	}
	return chain.Verdict{Refused: refused}
}
