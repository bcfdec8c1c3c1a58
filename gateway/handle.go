package gateway

import (
	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/gateway/internal/observe"
	"github.com/stockgate/stockgate/gateway/internal/server"
	"github.com/stockgate/stockgate/internal/cors"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// handle answers a request under one snapshot, and counts it.
func (g *Gateway) handle(ctx *fasthttp.RequestCtx, r *request.Request) refusal.Refusal {
	p := g.enter()
	defer p.leave()
	began := g.recorder.Now()
	r.Reset(ctx, &p.settings)
	defer r.Admission.Release()
	m, refused := p.serve(r)
	g.recorder.Record(r, m, refused, began)
	return refused
}

// serve takes a request through its route's filters to the shop, and says where to count it.
func (p *snapshot) serve(r *request.Request) (*observe.Meter, refusal.Refusal) {
	ctx := r.HTTP
	if len(p.own) > 0 {
		if refused := p.forms.Restore(r, &p.settings); refused.IsSet() {
			r.Replies = p.unrouted.replies
			return &p.meters.Own, refused
		}
	}
	if p.own.takes(r) || p.public.takes(r) {
		return &p.meters.Own, p.serveOwn(r)
	}
	asked := cors.PreflightMethod(&ctx.Request.Header)
	isPreflight := len(asked) > 0
	var refused refusal.Refusal
	index := -1
	if isPreflight {
		index = p.findAskedRoute(r, asked)
	}
	if index < 0 || !p.routes[index].answersPreflights() {
		index, refused = p.table.Find(r)
	}
	s, excused := p.shadows.Excuse(r, refused)
	if excused || !refused.IsSet() {
		p.shadows.Unwatch(r)
	}
	if excused {
		p.routes[s.Route].chain.CountShadowed(r, refused)
		if s.Taker == s.Route {
			r.Replies = p.routes[s.Route].replies
			m := &p.meters.Routes[s.Route]
			r.Trail.SendsID = m.SendsID
			if refused = m.Admit(r); refused.IsSet() {
				return m, refused
			}
			return m, p.pools[p.config.Routes[s.Route].Upstream].Forward(r)
		}
		index, refused = s.Taker, refusal.None()
	}
	if index < 0 {
		r.Replies = p.unrouted.replies
		return &p.meters.Unrouted, refused
	}
	route, m := &p.routes[index], &p.meters.Routes[index]
	r.Replies = route.replies
	if isPreflight && route.answersPreflights() {
		return m, route.cors.AnswerPreflight(r)
	}
	if !refused.IsSet() {
		refused = m.Admit(r)
	}
	if refused.IsSet() {
		return m, refused
	}
	r.SetBuyer(route.buyer)
	r.Trail.SendsID, r.Trail.Stage = m.SendsID, metrics.PastCaptcha // a limit or a captcha that refuses sets the stage back
	if route.chain.InShadow() {
		p.settings.Streaming(ctx) // also while a filter reads the body, since a shadow refuses nothing
	}
	refused = route.chain.Serve(r)
	if !refused.IsSet() && route.cors != nil && (r.Trail.Queued || len(ctx.Response.Header.Peek("Stockgate-Replayed")) > 0) {
		route.cors.Share(ctx)
	}
	return m, refused
}

func (p *snapshot) serveOwn(r *request.Request) refusal.Refusal {
	if refused := p.meters.Own.Admit(r); refused.IsSet() {
		r.Replies = p.unrouted.replies
		return refused
	}
	r.Replies = p.builtIn
	if p.public.takes(r) {
		return p.public.serve(r)
	}
	return p.own.serve(r)
}

// findAskedRoute returns the route of the request that a preflight asks about, or -1, and then resets r.
func (p *snapshot) findAskedRoute(r *request.Request, method []byte) int {
	ctx := r.HTTP
	// Matching may read a body, which could not then be read again. Browsers send none.
	if length := ctx.Request.Header.ContentLength(); length > 0 || length == server.Chunked {
		return -1
	}
	ctx.Request.Header.SetMethodBytes(method)
	index, _ := p.table.Find(r) // if it is refused, so is the request itself when it comes
	ctx.Request.Header.SetMethod(fasthttp.MethodOptions)
	r.Reset(ctx, &p.settings)
	return index
}

// answersPreflights is false in shadow, where the shop answers everything.
func (r *route) answersPreflights() bool { return r.preflights && !r.chain.InShadow() }
