package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// These tests move a sale's times in its file instead of racing the clock, or only wait for a time to pass.

func fromNow(d time.Duration) string { return time.Now().Add(d).UTC().Format(time.RFC3339Nano) }

type shares struct {
	Available, Sold, Upcoming int
	SetAside                  int `json:"set_aside"`
}

func (g *gateway) hasShares(sale string, want shares) {
	g.t.Helper()
	becomes(g.t, "the units of "+sale, func() shares {
		return adminGet[struct{ Items map[string]shares }](g, "/api/v1/sales/"+sale).Items["1001"]
	}, want)
}

func TestAWaveGoesOnSaleLateAndSetAsideUnitsNever(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, redis string) {
		g, shop := openSale(t, redis, orderRoutes, fmt.Sprintf(
			`sales: {launch: {items: {"1001": {total: 10, set_aside: 3, waves: [{at: %s, units: 2}, {at: %s, units: 4}]}}}}`,
			fromNow(3*time.Second), fromNow(time.Hour)))
		g.send(buy("ana")).wins()
		g.soonWins(order("bo", "1001", 2))
		g.hasShares("launch", shares{Sold: 3, Upcoming: 4, SetAside: 3})
		r := g.send(buy("cy")).isRefused("sold_out")
		r.expect(len(r.header.Get("Retry-After")) == len("3600"), "Retry-After until the next wave")
		shop.saw(2)
	})
}

func TestOneRouteServesTheMorningSaleThenTheAfternoons(t *testing.T) {
	t.Parallel()
	redis, shop := testenv.StartRedis(t), startShop(t)
	file := func(morningEnds, afternoonStarts, afternoonEnds time.Duration) []string {
		return []string{
			shop.upstream(), sqliteLedger, buyerByHeader, patientRedis(redis),
			strings.Replace(orderRoutes, "sale: launch", "sale: [morning, afternoon], after_end: pass, other_items: pass", 1),
			fmt.Sprintf(`sales:
  morning: {ends: %s, per_buyer: 1, items: {"1001": {total: 1}}}
  afternoon: {starts: %s, ends: %s, per_buyer: 1, items: {"1001": {total: 2, shards: 2}}}`,
				fromNow(morningEnds), fromNow(afternoonStarts), fromNow(afternoonEnds)),
		}
	}
	g := startGateway(t, file(time.Hour, 2*time.Hour, 3*time.Hour)...)
	retry := buy("ana").keyed("morning")
	first := g.send(retry).wins()
	g.send(buy("bo")).isRefused("sold_out")

	g.restartWith(file(-time.Hour, time.Hour, 2*time.Hour)...)
	g.send(buy("bo")).isRefused("not_started")
	g.send(retry).replays(first)

	g.restartWith(file(-2*time.Hour, -time.Hour, time.Hour)...)
	g.send(retry).replays(first)
	g.soonWins(buy("ana").keyed("afternoon"))
	g.hasShares("morning", shares{Sold: 1})
	g.hasShares("afternoon", shares{Available: 1, Sold: 1})
	saleKeys := func() string { return redis.Do("KEYS", "*morning*") + redis.Do("KEYS", "*afternoon*") }
	becomes(t, "the open sale has keys", func() bool { return strings.Contains(saleKeys(), "afternoon") }, true)

	g.restartWith(file(-3*time.Hour, -2*time.Hour, -time.Hour)...)
	g.send(retry).replays(first)
	shop.saw(2)
	for _, ordinary := range []call{order("bo", "1001", 9), buy("ana").keyed("evening"), order("cy", "01001", 1)} {
		g.send(ordinary).passes()
		equal(t, "an ordinary order's hold", shop.last().hold, "")
	}
	g.hasShares("afternoon", shares{Available: 1, Sold: 1})
	becomes(t, "the finished sales' keys", saleKeys, "")
}

func TestRegionsAreSeparateSales(t *testing.T) {
	t.Parallel()
	route := func(region string) string {
		return fmt.Sprintf(`
  - match: {path: /api/orders, host: %[1]s.example}
    upstream: shop
    order: {sale: %[1]s, sku: "json:sku", outcome: http_status}
    filters: [stock]`, region)
	}
	g, shop := openSale(t, "routes:"+route("north")+route("south"),
		`sales: {north: {items: {"1001": {total: 1}}}, south: {items: {"1001": {total: 2}}}}`)
	g.send(buy("ana").at("http://north.example/api/orders")).wins()
	g.send(buy("bo").at("http://north.example/api/orders")).isRefused("sold_out")
	g.send(buy("cy").at("http://south.example/api/orders")).wins()
	g.hasShares("north", shares{Sold: 1})
	g.hasShares("south", shares{Available: 1, Sold: 1})
	shop.saw(2)
}
