package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

const shadowedRoutes = `
server: {max_body_size: 8KiB}
limits: {slow: {by: buyer, rate: 1/h, burst: 1, delay: 1m}}
routes:
  - name: order
    match: [{method: POST, path: /api/orders}, {path: /index.php, has: [{from: "form:do", pattern: "^buy$"}]}]
    upstream: shop
    shadow: true
    order: {sale: launch, sku: "json:sku", quantity: "json:quantity", outcome: http_status}
    filters: [{limit: slow}, {one_at_a_time: {name: cart, by: buyer}}, stock]
  - {name: closed, match: {path: /api/closed}, upstream: shop, filters: [deny]}
  - {name: rest, match: {path_prefix: /}, upstream: shop}`

// sendInChunks sends the body with no length, so that the gateway learns its size only by reading it.
func (g *gateway) sendInChunks(c call) (status int) {
	g.t.Helper()
	conn := g.connect()
	_, err := fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: shop\r\n%sTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", c.target, c.headers, len(c.body), c.body)
	must(g.t, err)
	response, err := http.ReadResponse(conn.reader, nil)
	must(g.t, err)
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func TestAShadowRouteForwardsEverythingAndCountsWhatItWouldRefuse(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(1), shadowedRoutes)
	arrived := func(c call) {
		t.Helper()
		if got := shop.last(); got.body != c.body || got.target != c.target || got.hold != "" {
			t.Fatalf("sent %.200q, and the shop got %d bytes at %s with hold %q", c, len(got.body), got.target, got.hold)
		}
	}
	var long strings.Builder
	for i := range 20_000 {
		fmt.Fprint(&long, i)
	}
	for _, c := range []call{
		buy("ana"), buy("bo"), // two orders for one unit
		buy("ana"),
		order("cy", "1001", 2),
		orderJSON("di", `{"sku":"1001","sku":"2","quantity":1}`),
		orderJSON("ed", long.String()),
		post("/index.php", "application/x-www-form-urlencoded", "do=look&do=buy"),
	} {
		g.send(c).passes()
		arrived(c)
	}
	for _, c := range []call{
		orderJSON("fay", long.String()),
		orderJSON("gus", long.String()[:8<<10+1]),
		post("/index.php", "application/x-www-form-urlencoded", "do=buy&a="+long.String()),
	} {
		equal(t, "the status of a chunked body", g.sendInChunks(c), http.StatusCreated)
		arrived(c)
	}
	// Shops read this as one route or the other, and the second is not in shadow.
	g.send(buy("hal").at("/api/orders;/../closed")).isRefused("denied")
	g.send(buy("hal").at("/api/closed")).isRefused("denied")

	seen := adminGet[struct {
		Shadow map[string]struct {
			WouldRefuse map[string]int `json:"would_refuse"`
		}
	}](g, "/api/v1/status").Shadow["order"].WouldRefuse
	equal(t, "what it would have refused", fmt.Sprint(seen["rate_limited"], seen["not_enough_stock"], seen["too_large"], seen["bad_request"] >= 2), "1 1 4 true")
	equal(t, "holds", len(g.holds("")), 0)
	equal(t, "the alarm", g.status().Alarms[0].Kind, "shadow")
	mentions(t, g.Output(), "a shadow route would have refused a request")
	mentions(t, run(t, g.dir, "check", "-c", "gateway.yaml").stderr, "warning: routes[0].shadow: every order reaches the shop with no hold")
}
