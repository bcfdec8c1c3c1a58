package e2e

import (
	"net/http"
	"strings"
	"testing"
)

func (r reply) isSharedWith(origin string) reply {
	r.t.Helper()
	all := func(name string) string { return strings.Join(r.header.Values(name), ", ") }
	r.expect(all("Access-Control-Allow-Origin") == origin, "a reply that only "+origin+" may read")
	r.expect((all("Access-Control-Allow-Credentials") == "true") == (origin != "" && origin != "*"), "credentials with a named origin only")
	return r.expect(strings.Contains(all("Vary"), "Origin"), "Vary: Origin")
}

func preflight(target, origin, method string) call {
	return call{method: "OPTIONS", target: target}.with("Origin", origin).with("Access-Control-Request-Method", method)
}

func TestAPageOnAnotherOriginReadsRefusalsAndItsPreflightsSpendNothing(t *testing.T) {
	t.Parallel()
	const page, mobile, stranger = "https://shop.example", "https://m.shop.example", "https://other.example"
	g, s := openSale(t, launch(1), `
limits: {four: {by: all, rate: 1/h, burst: 4}, one: {by: all, rate: 1/h, burst: 1}}
cors: {origins: ["https://shop.example", "https://m.shop.example"]}
replies: {no_route: {body: nowhere}}
routes:
  - match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", outcome: http_status}
    filters: [{limit: four}, stock]
    replies: {default: {status: 200, json: {code: 500, message: "{message}"}}}
  - match: {path: /any, has: "query:go"}
    upstream: shop
    filters: [{limit: one}]
    cors: {origins: "*", headers: [X-Token]}
    replies: {bad_request: {body: unclear}}
  - {match: {path_prefix: /api}, upstream: shop}`)
	s.answers(func(w http.ResponseWriter, v visit) {
		w.Header().Set("Access-Control-Allow-Origin", v.header.Get("Origin"))
		w.Header().Set("Access-Control-Allow-Credentials", "true")
		yes(w, v)
	})

	for range 5 {
		r := g.send(preflight("/api/orders", page, "POST").with("Access-Control-Request-Headers", "x-user-id")).hasStatus(204).isSharedWith(page)
		equal(t, "methods", r.header.Get("Access-Control-Allow-Methods"), "POST")
		equal(t, "headers", r.header.Get("Access-Control-Allow-Headers"), "x-user-id")
		r = g.send(preflight("/any?go=1", stranger, "PUT").with("Access-Control-Request-Headers", "x-other")).hasStatus(204).isSharedWith("*")
		equal(t, "listed headers", r.header.Get("Access-Control-Allow-Headers"), "X-Token")
	}
	equal(t, "a stranger's preflight", g.send(preflight("/api/orders", stranger, "POST")).isSharedWith("").outcome(), "denied")
	s.saw(0)

	first := g.send(buy("ana").keyed("k").with("Origin", page)).wins()
	g.send(buy("ana").keyed("k").with("Origin", mobile)).isSharedWith(mobile).replays(first)
	g.send(buy("ana").keyed("k").with("Origin", stranger)).isSharedWith("").replays(first)
	r := g.send(buy("bo").with("Origin", page)).hasStatus(200).isSharedWith(page)
	equal(t, "the loser's body", r.body, `{"code":500,"message":"This item is sold out."}`)
	r = g.send(buy("bo").with("Origin", page)).isSharedWith(page)
	r.expect(r.outcome() == "rate_limited" && r.header.Get("Retry-After") != "", "rate_limited with Retry-After")
	exposed := r.header.Get("Access-Control-Expose-Headers")
	r.expect(strings.Contains(exposed, "Stockgate-Reason") && strings.Contains(exposed, "Retry-After"), "the reason and the wait exposed")
	s.saw(1)

	// An OPTIONS that is no preflight meets the filters, and finds the token that the preflights left.
	g.send(call{method: "OPTIONS", target: "/any?go=1"}).passes()
	g.send(call{method: "OPTIONS", target: "/any?go=1"}).isRefused("rate_limited").isSharedWith("*")
	equal(t, "an ambiguous has", g.send(get("/any?go=1&go=2")).isRefused("bad_request").body, "unclear")
	equal(t, "no route", g.send(get("/x").with("Origin", page)).isRefused("no_route").isSharedWith(page).body, "nowhere")

	g.send(preflight("/api/products", page, "POST")).passes()
	equal(t, "the method of a preflight that matches no guard", s.last().method, "OPTIONS")
}

func TestWithoutCORSAPreflightIsARequestLikeAnyOther(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	g := startGateway(t, s.upstream(), `
limits: {one: {by: all, rate: 1/h, burst: 1}}
routes: [{upstream: shop, filters: [{limit: one}]}]`)
	g.send(preflight("/", "https://shop.example", "POST")).passes()
	r := g.send(preflight("/", "https://shop.example", "POST")).isRefused("rate_limited")
	equal(t, "the allowed origin", r.header.Get("Access-Control-Allow-Origin"), "")
	s.saw(1)
}
