package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const pastEnd = `ends: "2020-01-01T00:00:00Z"`

// ordersPassAfterEnd is orderRoutes for a shop that also sells other items, and the sale's once it has ended.
func ordersPassAfterEnd() string {
	return strings.Replace(orderRoutes, "outcome: http_status", "outcome: http_status, other_items: pass, after_end: pass", 1)
}

func (g *gateway) hasAlarm(kind string) bool {
	g.t.Helper()
	return slices.ContainsFunc(g.status().Alarms, func(a struct{ Kind, Message string }) bool { return a.Kind == kind })
}

func (g *gateway) showsAlarm(kind string, shown bool) {
	g.t.Helper()
	becomes(g.t, "the alarm "+kind, func() bool { return g.hasAlarm(kind) }, shown)
}

func TestAGatewayWithoutItsLedgerRefusesWhatAnOverrideCouldForbid(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
	open := func(t *testing.T, parts ...string) (*gateway, *shop, *testenv.Relay) {
		s, relay := startShop(t), testenv.NewRelay(t, server.Addr())
		ledger := fmt.Sprintf("ledger: {url: %q}", strings.Replace(server.NewDatabase(t), server.Addr(), relay.Addr(), 1))
		return startGateway(t, append(parts, ledger, s.upstream(), buyerByHeader)...), s, relay
	}
	restartsWithoutLedger := func(g *gateway, s *shop, relay *testenv.Relay) {
		g.soonWins(buy("ana"))
		g.stop()
		relay.Cut()
		g.start()
		g.send(buy("bo")).isRefused("unavailable")
		g.send(order("bo", "01001", 1)).isRefused("bad_request")
		s.saw(1)
		g.send(order("bo", "cloth", 1)).passes()
		g.send(get("/")).passes()
		relay.Heal()
		g.comesTo(buy("bo"), "sold_out")
		s.saw(3)
	}
	t.Run("the file's end was extended", func(t *testing.T) {
		g, s, relay := open(t, launch(1, pastEnd), ordersPassAfterEnd())
		g.patches("sales/launch", `{"ends": "2099-01-01T00:00:00Z"}`).hasStatus(200)
		restartsWithoutLedger(g, s, relay)
	})
	t.Run("the file's shadow was switched off", func(t *testing.T) {
		g, s, relay := open(t, launch(1), strings.Replace(ordersPassAfterEnd(), "name: order", "name: order\n    shadow: true", 1))
		g.patches("routes/order", `{"shadow": false}`).hasStatus(200)
		restartsWithoutLedger(g, s, relay)
	})
	t.Run("the file holds once the ledger is seen to have no overrides", func(t *testing.T) {
		g, _, relay := open(t, launch(0), strings.Replace(ordersPassAfterEnd(), "name: order", "name: order\n    shadow: true", 1))
		g.stop()
		relay.Cut()
		g.start()
		g.send(buy("ana")).isRefused("unavailable")
		relay.Heal()
		g.comesTo(buy("ana"), won)
	})
	t.Run("an end that comes during the outage may have been extended elsewhere", func(t *testing.T) {
		g, s, relay := open(t, launch(0), ordersPassAfterEnd())
		var ends time.Time
		testenv.Eventually(t, "the ledger is cut off before the end", func() bool {
			relay.Heal()
			ends = time.Now().Add(time.Second)
			patched := g.patches("sales/launch", fmt.Sprintf(`{"ends": %q}`, ends.Format(time.RFC3339Nano)))
			relay.Cut()
			return patched.status == 200 && time.Until(ends) > 100*time.Millisecond
		})
		time.Sleep(time.Until(ends) + 50*time.Millisecond)
		g.seesLedgerUp(false)
		g.send(buy("ana")).isRefused("unavailable")
		s.saw(0)
		relay.Heal()
		g.comesTo(buy("ana"), won)
	})
}

func TestReloadCheckAndStartAgreeOnAFileThatLeavesASaleUnguarded(t *testing.T) {
	t.Parallel()
	sale := `sales: {launch: {per_buyer: 1, items: {"1001": {total: 1}, "1002": {total: 9}}}}`
	for name, c := range map[string]struct {
		sale, routes, problem string
		// A gateway without the route cannot know an order when it sees one.
		refusesOrders bool
	}{
		"renamed":   {strings.Replace(sale, "launch", "air", 1), strings.Replace(ordersPassAfterEnd(), "launch", "air", 1), `item "1001" cannot be dropped`, true},
		"dropped":   {strings.Replace(sale, `"1001": {total: 1}, `, "", 1), ordersPassAfterEnd(), `item "1001" cannot be dropped`, true},
		"no route":  {sale, passEverything, "no route takes stock", false},
		"no sales":  {"", passEverything, `item "1001" cannot be dropped`, false},
		"new first": {strings.Replace(sale, "{launch:", `{air: {items: {"1001": {total: 1}}}, launch:`, 1), strings.Replace(ordersPassAfterEnd(), "launch", "air", 1), "no route takes stock", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, s := openSale(t, sale, ordersPassAfterEnd())
			good := g.fileText()
			g.send(buy("ana")).wins()
			g.hasCounts("1001", counts{Total: 1, Sold: 1})

			g.configure(s.upstream(), sqliteLedger, buyerByHeader, c.sale, c.routes)
			reloaded := g.askToReload().hasStatus(422)
			reloaded.expect(strings.Contains(strings.ReplaceAll(reloaded.body, `\"`, `"`), c.problem), c.problem)
			unknown := g.admin(get("/api/v1/sales/air")).hasStatus(404)
			unknown.expect(strings.Contains(unknown.body, "the last reload was refused"), "the refused reload as the cause")
			if checked := run(t, g.dir, "check", "--connect", "-c", "gateway.yaml"); checked.code == 0 || !strings.Contains(checked.stderr, c.problem) {
				t.Errorf("check --connect gave %+v, want the problem %q", checked, c.problem)
			}

			g.stop()
			g.start()
			equal(t, "the alarm", g.hasAlarm("unguarded"), true)
			if c.refusesOrders {
				g.send(buy("ana")).isRefused("unavailable")
				if got := g.send(order("ana", "01001", 1)).outcome(); got == won {
					t.Error("another spelling of the item reached the shop")
				}
				s.saw(1)
				g.send(order("ana", "cloth", 1)).passes()
			}
			g.send(get("/")).passes()

			g.writeFile("gateway.yaml", good)
			g.askToReload().hasStatus(200)
			g.send(buy("bo")).isRefused("sold_out")
			g.showsAlarm("unguarded", false)
		})
	}
}

func TestAGatewayWithAnOlderFileDoesNotPassWhatAnotherSells(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	shared, _ := sharedSQLite(t)
	older := startGateway(t, s.upstream(), shared, buyerByHeader, launch(5), ordersPassAfterEnd())
	newer := startGateway(t, s.upstream(), shared, buyerByHeader, twoItems, ordersPassAfterEnd())
	newer.send(order("ana", "1002", 1)).wins()
	older.showsAlarm("unguarded", true)
	older.send(order("bo", "1002", 1)).isRefused("unavailable")
	older.send(buy("bo")).wins()
}

func TestAnEndedSaleWithNothingHeldMayLeaveTheFile(t *testing.T) {
	t.Parallel()
	g, s := openSale(t, launch(1), orderRoutes)
	g.send(buy("ana")).wins()
	g.hasCounts("1001", counts{Total: 1, Sold: 1})
	g.patches("sales/launch", `{"ends": "2020-01-01T00:00:00Z"}`).hasStatus(200)
	g.restartWith(s.upstream(), sqliteLedger, buyerByHeader, strings.Replace(launch(1), "launch", "air", 1), strings.Replace(orderRoutes, "launch", "air", 1))
	g.send(buy("ana")).wins()
	equal(t, "the alarms", len(g.status().Alarms), 0)
}

func TestARetiredSaleSellsNothingAndStillFollowsItsOrders(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	var paid atomic.Bool
	office := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"paid": %v}`, paid.Load()) })
	const followed = `items: {"1001": {total: 1}}, orders: {status: "lookup:order.paid", unpaid: "false", paid: "true", every: 50ms}`
	file := func(sales, routes string) []string {
		return []string{
			fmt.Sprintf("upstreams: {shop: {servers: [%q]}, office: {servers: [%q]}}", s.url, office), sqliteLedger, buyerByHeader,
			`lookups: {order: {upstream: office, get: "/orders/{order_id}"}}`, "sales: {" + sales + "}", routes,
		}
	}
	g := startGateway(t, file("launch: {"+followed+"}", orderRoutes)...)
	g.send(buy("ana")).wins()
	g.patches("sales/launch", `{"ends": "2099-01-01T00:00:00Z"}`).hasStatus(200)

	nextWeek := strings.Replace(orderRoutes, "launch", "air", 1)
	g.configure(file("launch: {retired: true, "+followed+"}, air: {"+followed+"}", nextWeek)...)
	reloaded := g.askToReload().hasStatus(200)
	reloaded.expect(!strings.Contains(reloaded.body, "sales."), "no warning about the sales")
	g.stop()
	g.start()
	g.send(buy("bo")).wins()
	g.hasHold("ana", "unpaid")
	equal(t, "the alarms", len(g.status().Alarms), 0)

	g.configure(file("air: {"+followed+"}", nextWeek)...)
	g.askToReload().hasStatus(422)
	paid.Store(true)
	g.hasHold("ana", "sold")
	g.askToReload().hasStatus(200)
}

func TestAReloadWarnsWhenAnOpenSaleLosesOneOfItsRoutes(t *testing.T) {
	t.Parallel()
	const second = `
  - {name: app, match: {path: /app/orders}, upstream: shop, filters: [stock], order: {sale: launch, sku: "json:sku", outcome: http_status}}`
	const ledger = `ledger: {url: "sqlite:ledger.db"}`
	s := startShop(t)
	g := startGateway(t, s.upstream(), ledger, buyerByHeader, launch(3), strings.Replace(orderRoutes, "routes:", "routes:"+second, 1))
	g.configure(s.upstream(), ledger, buyerByHeader, launch(3), orderRoutes)
	g.askToReload().hasStatus(200).mentions(`route \"app\" took orders for the open sale \"launch\"`)
}
