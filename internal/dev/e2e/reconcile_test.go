package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func patchLaunch(body string) call {
	c := post("/api/v1/sales/launch", "application/json", body)
	c.method = "PATCH"
	return c
}

func (g *gateway) showsAlarmKinds(want string) {
	g.t.Helper()
	becomes(g.t, "the alarms", func() string {
		var kinds []string
		for _, a := range g.status().Alarms {
			kinds = append(kinds, a.Kind)
		}
		return strings.Join(kinds, " ")
	}, want)
}

// chatRoom is a webhook. The function lists its messages about one kind of alarm.
func chatRoom(t *testing.T) (part string, messages func(kind string) string) {
	var mu sync.Mutex
	events := map[string][]string{}
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		var m struct{ Text, Kind, Event string }
		if json.NewDecoder(r.Body).Decode(&m) != nil || !strings.Contains(m.Text, m.Kind) || r.Header.Get("X-Key") != "s3cret" {
			t.Errorf("the webhook got %+v with %v", m, r.Header)
		}
		mu.Lock()
		defer mu.Unlock()
		events[m.Kind] = append(events[m.Kind], m.Event)
	})
	return fmt.Sprintf(`alarms: {webhook: "%s/s3cret", headers: {X-Key: s3cret}, timeout: 30s}`, url), func(kind string) string {
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(slices.Clone(events[kind]), " ")
	}
}

func TestTotalsAndCountsFollowTheShop(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	var inStock, bypassed atomic.Int64
	var fixed atomic.Bool
	inStock.Store(5)
	office := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/inventory/1001":
			fmt.Fprintf(w, `{"n": %d}`, inStock.Load())
		case "/inventory/1002":
			fmt.Fprintf(w, `{"n": %q}`, map[bool]string{false: "plenty", true: "-2"}[fixed.Load()])
		case "/ordered/1001":
			if since, err := time.Parse(time.DateTime, r.URL.Query().Get("since")); err != nil || time.Since(since).Abs() > time.Hour {
				t.Errorf("asked %s", r.URL)
			}
			fmt.Fprintf(w, `{"n": %d}`, int64(len(s.visits()))+bypassed.Load())
		default:
			http.NotFound(w, r)
		}
	})
	webhook, messages := chatRoom(t)
	parts := []string{
		buyerByHeader, orderRoutes, webhook, fmt.Sprintf(`ledger: {url: "sqlite:%s/ledger.db"}`, t.TempDir()),
		fmt.Sprintf(`upstreams: {shop: {servers: [%q]}, office: {servers: [%q]}}`, s.url, office),
		`lookups: {inventory: {upstream: office, get: "/inventory/{sku}"}, ordered: {upstream: office, get: "/ordered/{sku}?since={since}"}}`,
		`sales: {launch: {items: {"1001": {total: "lookup:inventory.n"}, "1002": {total: "lookup:inventory.n"}}, orders: {count: "lookup:ordered.n", every: 100ms}}}`,
	}
	a, b := startGateway(t, parts...), startGateway(t, parts...)
	a.hasCounts("1001", counts{Total: 5, Available: 5})
	a.showsAlarmKinds("total_unread")
	b.send(order("ana", "1002", 1)).isRefused("unavailable")
	inStock.Store(9)
	fixed.Store(true)
	a.showsAlarmKinds("")
	a.hasCounts("1001", counts{Total: 9, Available: 9})
	becomes(t, "a total below 0", func() string { return b.send(order("ana", "1002", 1)).outcome() }, "sold_out")
	a.soonWins(buy("ana"))
	inStock.Store(8)

	bypassed.Store(2)
	becomes(t, "the webhook", func() string { return messages("drift") }, "started")
	for _, g := range []*gateway{a, b} {
		g.showsAlarmKinds("drift")
		g.send(buy("bo")).isRefused("paused")
	}
	for _, bad := range []string{``, `{}`, `[]`, `{"paused": "no"}`, `{"paused": false, "colour": 1}`, `{"paused": false} x`} {
		b.admin(patchLaunch(bad)).hasStatus(400)
	}
	b.admin(patchLaunch(`{"paused": false}`).at("/api/v1/sales/other")).hasStatus(404)
	b.send(buy("bo")).isRefused("paused")
	b.admin(patchLaunch(`{"paused": false}`)).hasStatus(200)
	a.soonWins(buy("bo"))

	bypassed.Store(0)
	becomes(t, "the webhook", func() string { return messages("drift") }, "started ended")
	b.admin(patchLaunch(`{"paused": true}`)).hasStatus(200)
	b.send(buy("cy")).isRefused("paused")
	b.admin(patchLaunch(`{"paused": null}`)).hasStatus(200)
	b.send(buy("cy")).wins()
	a.hasCounts("1001", counts{Total: 9, Available: 6, Held: 3})
	equal(t, "the webhook's secret is in the log", strings.Contains(a.Output()+b.Output(), "s3cret"), false)
}
