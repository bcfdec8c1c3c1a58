package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func (g *gateway) patches(resource, body string) reply {
	return g.admin(call{method: "PATCH", target: "/api/v1/" + resource, body: body})
}

// comesTo repeats a call that takes nothing until it has the outcome.
func (g *gateway) comesTo(c call, outcome string) {
	g.t.Helper()
	becomes(g.t, c.String(), func() string { return g.send(c).outcome() }, outcome)
}

// tunedFleet is two gateways on one ledger. /peek answers as an order would, and takes nothing.
func tunedFleet(t *testing.T, parts ...string) (a, b *gateway, s *shop) {
	s = startShop(t)
	parts = append(parts, upstreamAt(s.url), buyerByHeader, launch(2, "per_buyer: 1"),
		fmt.Sprintf(`ledger: {url: "sqlite:%s"}`, filepath.Join(t.TempDir(), "ledger.db")), `
limits: {it: {by: buyer, rate: 1000/s, burst: 1000}}
routes:
  - name: order
    match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", quantity: "json:quantity", outcome: http_status}
    filters: [stock]
  - {name: peek, match: {path: /peek}, upstream: shop, order: {sale: launch, sku: "query:sku"}, filters: [stock_check]}
  - {match: {path_prefix: /}, upstream: shop, filters: [{limit: it}]}`)
	return startGateway(t, parts...), startGateway(t, parts...), s
}

func peekAtStock() call { return get("/peek?sku=1001").by("onlooker") }

func TestAChangedLimitBindsAKnownClientOnAnotherGatewayAndOutlivesARestart(t *testing.T) {
	t.Parallel()
	a, b, _ := tunedFleet(t)
	ana := get("/").by("ana")
	b.send(ana).passes()

	a.patches("limits/it", `{"rate": "fast"}`).hasStatus(400)
	a.patches("limits/it", `{"brust": 1}`).hasStatus(400)
	a.patches("limits/it", `{"rate": "1/h", "burst": 1}`).hasStatus(200)
	changed := time.Now()
	becomes(t, "the other gateway's burst", func() int { return adminGet[struct{ Burst int }](b, "/api/v1/limits/it").Burst }, 1)
	t.Logf("the change reached the other gateway in %v", time.Since(changed))
	b.send(ana).passes() // the one token that a bucket may still hold
	b.send(ana).isRefused("rate_limited")

	a.admin(post("/api/v1/limits/it/deny", "application/json", `{"client": "bo"}`)).hasStatus(200)
	b.comesTo(get("/").by("bo"), "denied")
	b.stop()
	b.start()
	b.send(get("/").by("bo")).isRefused("denied")
	b.send(ana).passes()
	b.send(ana).isRefused("rate_limited")

	type change struct{ Setting, Actor string }
	equal(t, "the history", fmt.Sprint(adminGet[struct{ Changes []change }](b, "/api/v1/overrides/history").Changes),
		"[{burst admin} {rate admin} {deny:bo admin}]")
	b.admin(call{method: "DELETE", target: "/api/v1/overrides"}).hasStatus(200)
	b.comesTo(ana, won)
	a.comesTo(get("/").by("bo"), won)
}

func TestAnOperatorRestocksRetimesAndResetsASaleForTheFleet(t *testing.T) {
	t.Parallel()
	a, b, s := tunedFleet(t)
	a.send(buy("ana")).wins()
	b.send(buy("bo")).wins()
	b.comesTo(peekAtStock(), "sold_out")

	a.patches("sales/launch/items/1001", `{"total": 1}`).hasStatus(409)
	a.patches("sales/launch/items/1001", `{"total": 4}`).hasStatus(200)
	b.soonWins(buy("cy"))
	a.send(buy("ana")).isRefused("buyer_limit")
	a.patches("sales/launch", `{"per_buyer": 2}`).hasStatus(200)
	a.send(buy("ana")).wins()
	a.hasCounts("1001", counts{Total: 4, Sold: 4})
	a.agreesWith(s)
	type total struct {
		Total, File int
		Actor       string
	}
	totals := func() string { return fmt.Sprint(adminGet[struct{ Totals []total }](b, "/api/v1/overrides").Totals) }
	becomes(t, "the operators' totals", totals, "[{4 2 admin}]")
	a.patches("sales/launch/items/1001", `{"total": null}`).hasStatus(409)

	a.patches("sales/launch", `{"ends": "2001-01-01T00:00:00Z"}`).hasStatus(200)
	b.comesTo(peekAtStock(), "ended")
	a.patches("sales/launch", `{"ends": null, "starts": "2099-01-01T00:00:00+08:00"}`).hasStatus(200)
	b.comesTo(peekAtStock(), "not_started")

	reset := post("/api/v1/sales/launch/reset", "application/json", "")
	a.admin(reset).hasStatus(409)
	a.patches("sales/launch", `{"starts": null, "per_buyer": null, "paused": true}`).hasStatus(200)
	b.comesTo(peekAtStock(), "paused")
	b.admin(reset).hasStatus(200)
	a.hasCounts("1001", counts{Total: 4, Available: 4})
	a.patches("sales/launch/items/1001", `{"total": null}`).hasStatus(200)
	b.hasCounts("1001", counts{Total: 2, Available: 2})
	becomes(t, "the operators' totals", totals, "[]")
	b.patches("sales/launch", `{"paused": false}`).hasStatus(200)
	a.soonWins(buy("ana"))
	a.send(buy("ana")).isRefused("buyer_limit")
}

func TestTheOperatorsSwitchesReachTheFleet(t *testing.T) {
	t.Parallel()
	a, b, _ := tunedFleet(t, patientRedis(testenv.StartRedis(t)))
	b.reachesMode("redis")
	a.patches("mode", `{"db_lock": true}`).hasStatus(200)
	b.reachesMode("db_lock")
	b.send(buy("ana")).wins()
	b.send(buy("bo")).wins()
	a.patches("mode", `{"db_lock": null}`).hasStatus(200)
	b.reachesMode("redis")

	b.comesTo(peekAtStock(), "sold_out")
	a.patches("routes/route-3", `{"shadow": true}`).hasStatus(400)
	a.patches("routes/peek", `{"shadow": true}`).hasStatus(200)
	b.comesTo(peekAtStock(), won)

	a.patches("upstreams/shop", `{"max_in_flight": 3}`).hasStatus(200)
	type pool struct {
		MaxInFlight int `json:"max_in_flight"`
		Adaptive    bool
	}
	limit := func() pool {
		return adminGet[struct{ Upstreams map[string]pool }](b, "/api/v1/status").Upstreams["shop"]
	}
	becomes(t, "the other gateway's max_in_flight", limit, pool{MaxInFlight: 3})
	equal(t, "the limit in the metrics", b.loadFigure(`upstream_limit{upstream="shop"}`), 3)
	cleared := a.patches("upstreams/shop", `{"max_in_flight": null}`).hasStatus(200)
	cleared.expect(strings.Contains(cleared.body, `"adaptive": true`), "an adaptive limit")
	becomes(t, "the other gateway's limit adapts", func() bool { return limit().Adaptive }, true)
}

func TestReloadsThatRaceOverridesLoseNoneAndRefillNobody(t *testing.T) {
	t.Parallel()
	a, b, _ := tunedFleet(t)
	ana := get("/").by("ana")
	a.patches("sales/launch", `{"paused": true}`).hasStatus(200)
	b.patches("limits/it", `{"rate": "1/h", "burst": 1}`).hasStatus(200)
	b.send(ana).passes()

	const bans = 30
	var operators sync.WaitGroup
	for i := range bans {
		operators.Go(func() {
			ban := post("/api/v1/limits/it/deny", "application/json", fmt.Sprintf(`{"client": "bot%d"}`, i))
			if got := []*gateway{a, b}[i%2].admin(ban); got.status != 200 {
				t.Errorf("ban %d got the status %d", i, got.status)
			}
		})
		operators.Go(func() {
			if got := b.admin(post("/api/v1/reload", "application/json", "")); got.status != 200 {
				t.Errorf("reload %d got the status %d", i, got.status)
			}
			if got := b.send(ana).outcome() + " " + b.send(buy("bo")).outcome(); got != "rate_limited paused" {
				t.Errorf("among the reloads, buyers got %s", got)
			}
		})
	}
	operators.Wait()
	for i := range bans {
		b.comesTo(get("/").by(fmt.Sprint("bot", i)), "denied")
	}
}
