package gateway

import (
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/request"
)

// handle answers a request under one plan, and counts it.
func (g *Gateway) handle(ctx *fasthttp.RequestCtx, r *request.Request) *request.Refusal {
	p := g.enter()
	defer p.leave()
	began := time.Since(g.self.started)
	r.Reset(ctx, &p.settings)
	defer r.Discharge()
	m, refusal := p.serve(r)
	g.observe(r, m, refusal, began, p.config.Log.Access)
	return refusal
}

// serve takes a request through its route's filters to the shop, and says where to count it.
func (p *plan) serve(r *request.Request) (*meter, *request.Refusal) {
	ctx := r.HTTP
	if p.own.takes(r) {
		return &p.meters.own, p.serveOwn(r)
	}
	asked := preflightMethod(&ctx.Request.Header)
	isPreflight := len(asked) > 0
	var refusal *request.Refusal
	index := -1
	if isPreflight {
		index = p.findAskedRoute(r, asked)
	}
	if index < 0 || !p.routes[index].answersPreflights() {
		index, refusal = p.table.find(r)
	}
	s, overlooked := p.findPastShadows(r, refusal)
	if overlooked || refusal == nil {
		p.watchPastShadows(r)
	}
	if overlooked {
		p.routes[s.route].chain.Overlook(r, &s.refusal)
		if s.taker == s.route {
			r.SetReplies(p.routes[s.route].replies)
			m := &p.meters.routes[s.route]
			r.Trail.SendsID = m.sendsID
			if refusal = m.admit(r); refusal != nil {
				return m, refusal
			}
			return m, p.pools[p.config.Routes[s.route].Upstream].Forward(r)
		}
		index, refusal = s.taker, nil
	}
	if index < 0 {
		r.SetReplies(p.unrouted.replies)
		return &p.meters.unrouted, refusal
	}
	route, m := &p.routes[index], &p.meters.routes[index]
	r.SetReplies(route.replies)
	if isPreflight && route.answersPreflights() {
		return m, route.cors.answerPreflight(r)
	}
	if refusal == nil {
		refusal = m.admit(r)
	}
	if refusal != nil {
		return m, refusal
	}
	r.SetBuyer(route.buyer)
	r.Trail.SendsID, r.Trail.Stage = m.sendsID, metrics.PastCaptcha // until a limit or a captcha says otherwise
	if route.chain.InShadow() {
		allowLongUpload(ctx) // also while a filter reads the body, since a shadow refuses nothing
	}
	refusal = route.chain.Serve(r)
	if refusal == nil && route.cors != nil && (r.Trail.Queued || len(ctx.Response.Header.Peek("Stockgate-Replayed")) > 0) {
		route.cors.share(ctx)
	}
	return m, refusal
}

func (p *plan) serveOwn(r *request.Request) *request.Refusal {
	if refusal := p.meters.own.admit(r); refusal != nil {
		r.SetReplies(p.unrouted.replies)
		return refusal
	}
	return p.own.serve(r)
}
