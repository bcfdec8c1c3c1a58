package e2e

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// payingRoutes guards /pay/ID, and a checkout that names the order which it will reuse in X-Unpaid-Order.
const payingRoutes = `
lookups: {status: {upstream: office, get: "/orders/{order_id}"}}
routes:
  - name: order
    match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", quantity: "json:quantity", outcome: http_status, order_id: "json:order_id"}
    filters: [stock_check, payment: {order_id: "header:X-Unpaid-Order"}, stock]
  - name: pay
    match: {method: POST, path: "/pay/{id}"}
    upstream: shop
    order: {sale: launch, sku: "json:sku", quantity: "json:quantity", other_items: pass, outcome: http_status}
    filters: [payment: {order_id: "path:id"}]`

// The statuses of an orderBook.
const (
	statusPaid   = 1
	statusClosed = -1
)

// till is a shop whose orders are paid later.
type till struct {
	*shop
	book *orderBook
	// parts make a gateway's file, with a ledger and a sale.
	parts []string
}

func startTill(t *testing.T) *till {
	t.Helper()
	s, book := startShop(t), &orderBook{looks: map[string]int{}}
	upstreams := fmt.Sprintf(`upstreams: {shop: {servers: [%q], timeout: 1m}, office: {servers: [%q]}}`, s.url, book.serve(t))
	return &till{s, book, []string{upstreams, buyerByHeader, payingRoutes}}
}

func (s *till) gateway(parts ...string) *gateway {
	s.t.Helper()
	return startGateway(s.t, append(parts, s.parts...)...)
}

// isAskedAbout waits until the gateway has acted on the order's present status.
func (s *till) isAskedAbout(id string) {
	s.t.Helper()
	enough := s.book.looksAt(id) + 3
	becomes(s.t, "the looks at order "+id, func() int { return min(s.book.looksAt(id), enough) }, enough)
}

func followed(terms ...string) string {
	return `orders: {status: "lookup:status.state", unpaid: [0], paid: [1], closed: [-1], every: 20ms` + more(terms) + `}`
}

func pay(buyer, id string) call { return buy(buyer).at("/pay/" + id) }

func TestAWinnerPaysForTheirOwnOrderAfterTheSaleHasSoldOut(t *testing.T) {
	t.Parallel()
	shop := startTill(t)
	g := shop.gateway(sqliteLedger, launch(1, "per_buyer: 1", followed()))
	g.send(buy("ana")).wins()
	g.hasHold("ana", "unpaid")
	held := shop.last().hold

	shop.answers(no)
	g.send(pay("ana", "1")).hasStatus(402)
	g.send(buy("bo")).isRefused("sold_out")
	shop.answers(yes)
	g.stop()
	g.start()
	g.send(pay("ana's mother", "1")).passes()
	equal(t, "the hold of the payment", shop.last().hold, held)

	g.send(order("ana", "1001", 2).at("/pay/1")).isRefused("idempotency_mismatch")
	g.send(pay("bo", "99")).isRefused("sold_out")
	shop.saw(3)
	g.send(order("bo", "2002", 1).at("/pay/99")).passes()
	equal(t, "the holds", len(g.holds("sale=launch")), 1)
	mentions(t, g.admin(get("/metrics")).body, `{outcome="passed",route="pay"} 2`)

	explain := func(id string) string {
		return run(t, g.dir, "explain", "-c", "gateway.yaml", "--connect", "-H", "X-User-Id: bo", "-d", `{"sku":"1001","quantity":1}`, "/pay/"+id).stdout
	}
	mentions(t, explain("1"), `order id "1"`, "payment passes: hold "+held+" is unpaid")
	mentions(t, explain("99"), "payment refuses: sold_out")
}

func TestAReleasedOrderTakesItsUnitsAgainOrIsRefused(t *testing.T) {
	t.Parallel()
	shop := startTill(t)
	g := shop.gateway(sqliteLedger, launch(2, "per_buyer: 1", followed("grace: 0s")))
	closes := func(id string, want counts) {
		t.Helper()
		shop.book.statuses.Store(id, statusClosed)
		g.hasCounts("1001", want)
	}
	g.send(buy("ana")).wins()
	closes("1", counts{Total: 2, Available: 2})
	g.send(buy("ana")).wins()
	g.send(pay("another name", "1")).isRefused("buyer_limit")
	closes("2", counts{Total: 2, Available: 2})
	g.send(buy("bo")).wins()
	g.send(buy("cy")).wins()
	g.send(pay("ana", "1")).isRefused("sold_out")
	shop.saw(4)

	closes("4", counts{Total: 2, Available: 1, Held: 1})
	shop.answers(func(w http.ResponseWriter, v visit) {
		shop.book.statuses.Store("1", statusPaid)
		yes(w, v)
	})
	g.soonWins(pay("another name", "1"))
	g.hasCounts("1001", counts{Total: 2, Held: 1, Sold: 1})
	equal(t, "the buyer of the sold unit", g.holds("state=sold")[0].Buyer, "ana")
}

func TestAFailedPaymentLeavesAnOpenOrderWithoutUnits(t *testing.T) {
	t.Parallel()
	shop := startTill(t)
	g := shop.gateway(sqliteLedger, launch(1, followed()))
	shop.answers(no)
	g.send(pay("ana", "cart")).hasStatus(402)
	shop.isAskedAbout("cart")
	g.hasHold("ana", "released")
	shop.book.statuses.Store("cart", statusPaid)
	g.hasHold("ana", "sold")
}

func TestNothingFreesUnitsWhileTheirPaymentIsAtTheShop(t *testing.T) {
	t.Parallel()
	shop := startTill(t)
	parts := []string{fmt.Sprintf(`ledger: {url: "sqlite:%s/ledger.db"}`, t.TempDir()), launch(1, followed("grace: 0s"))}
	a, b := shop.gateway(parts...), shop.gateway(parts...)
	a.send(buy("ana")).wins()
	a.hasHold("ana", "unpaid")
	resume := shop.stallsFrom(2)
	paid := a.begin(pay("ana", "1"))
	shop.awaits(2)

	shop.book.statuses.Store("1", statusClosed)
	b.send(pay("ana", "1")).isRefused("in_progress")
	b.admin(post("/api/v1/sales/launch/orders/1/closed", "application/json", "")).hasStatus(503)
	b.admin(post("/api/v1/holds/"+shop.last().hold+"/release", "application/json", "")).hasStatus(409)
	shop.isAskedAbout("1")
	b.hasHold("ana", "unpaid")
	shop.saw(2)

	resume()
	paid().passes()
	b.hasHold("ana", "released")
}

func TestAPaymentThatMayStillSucceedKeepsItsUnitsForTheGrace(t *testing.T) {
	t.Parallel()
	shop := startTill(t)
	g := shop.gateway(sqliteLedger, launch(4, followed("grace: 1h", "pay_within: 10ms", "on_expiry: release")))
	g.send(pay("ana", "begun")).wins()
	shop.answers(no)
	g.send(pay("ana", "begun")).hasStatus(402) // a second try that fails does not end the first
	shop.answers(badGateway)
	g.send(pay("bo", "unclear")).hasStatus(502)
	shop.book.statuses.Store("unclear", statusClosed)
	shop.answers(yes)
	g.send(buy("cy")).wins()

	g.hasHold("cy", "released")
	shop.isAskedAbout("begun")
	shop.isAskedAbout("unclear")
	g.hasHold("ana", "unpaid")
	equal(t, "the units held", g.counts("1001").Held, 2)
}

func TestPayingAgainAndAgainDoesNotKeepAnOverdueHold(t *testing.T) {
	t.Parallel()
	shop := startTill(t)
	g := shop.gateway(sqliteLedger, launch(1, followed("grace: 500ms", "pay_within: 100ms", "on_expiry: release")))
	g.send(pay("ana", "cart")).wins()
	becomes(t, "the released holds", func() int {
		g.send(pay("ana", "cart"))
		return min(len(g.holds("state=released")), 1)
	}, 1)
}

func TestACheckoutThatReusesAnUnpaidOrderGoesUnderItsHold(t *testing.T) {
	t.Parallel()
	shop := startTill(t)
	g := shop.gateway(sqliteLedger, launch(2, "per_buyer: 1", followed()))
	g.send(buy("ana")).wins()
	g.hasHold("ana", "unpaid")
	again := buy("ana").with("X-Unpaid-Order", "1")
	shop.answers(func(w http.ResponseWriter, _ visit) { yes(w, visit{number: 1}) })
	g.send(again).passes()
	g.send(again).passes()
	g.hasCounts("1001", counts{Total: 2, Available: 1, Held: 1})

	shop.answers(yes) // now it makes a second order after all
	g.send(again).passes()
	g.hasCounts("1001", counts{Total: 2, Held: 2})
	g.send(again).isRefused("buyer_limit")
	shop.saw(4)
}

func TestWithoutTheLedgerOnlyOrdinaryOrdersArePaid(t *testing.T) {
	t.Parallel()
	shop := startTill(t)
	g := shop.gateway(fmt.Sprintf(`ledger: {url: "postgres://nobody@%s/none"}`, testenv.FreeAddr(t)), launch(1, followed()))
	g.send(pay("ana", "1")).isRefused("unavailable")
	g.send(order("ana", "2002", 1).at("/pay/1")).passes()
	shop.saw(1)
}

func TestAPaymentRouteInShadowTakesNoHold(t *testing.T) {
	t.Parallel()
	shop := startTill(t)
	shop.parts[2] = strings.Replace(payingRoutes, "name: pay", "name: pay\n    shadow: true", 1)
	g := shop.gateway(sqliteLedger, launch(1, followed()))
	g.send(buy("ana")).wins()
	g.hasHold("ana", "unpaid")
	g.send(pay("ana", "1")).passes()
	g.send(pay("bo", "99")).passes()
	equal(t, "the holds", len(g.holds("sale=launch")), 1)
	mentions(t, g.admin(get("/api/v1/status")).body, `"sold_out": 1`, `"kind": "shadow"`)
}

// Each buyer has a cart in both sizes, begins to pay, lingers until about the expiry, and completes on both gateways at once.
func TestLatePaymentsOnTwoGatewaysSellNoUnitTwice(t *testing.T) {
	t.Parallel()
	shop := startTill(t)
	parts := []string{
		fmt.Sprintf(`ledger: {url: %q}`, testenv.StartPostgres(t).NewDatabase(t)), patientRedis(testenv.StartRedis(t)),
		`sales: {launch: {per_buyer_total: 1, items: {"41": {total: 3}, "42": {total: 3}}, ` + followed("grace: 0s", "pay_within: 50ms", "on_expiry: release") + `}}`,
	}
	gateways := []*gateway{shop.gateway(parts...), shop.gateway(parts...)}
	var sold atomic.Int32
	var winners sync.Map
	shop.answers(func(w http.ResponseWriter, v visit) {
		if v.header.Get("X-Completes") != "" {
			time.Sleep(time.Duration(v.number%5) * 30 * time.Millisecond)
			if was, _ := shop.book.statuses.Swap(path.Base(v.target), statusPaid); was != statusPaid {
				sold.Add(1)
				if _, again := winners.Swap(v.buyer, true); again {
					t.Errorf("%s paid for two orders", v.buyer)
				}
			}
		}
		yes(w, v)
	})
	var crowd sync.WaitGroup
	began := time.Now()
	for i := range 16 {
		c := order(fmt.Sprint("buyer", i/2), fmt.Sprint(41+i%2), 1).at(fmt.Sprint("/pay/cart", i))
		crowd.Go(func() {
			for sold.Load() < 6 && time.Since(began) < waitLimit {
				// After a while nobody takes a hold just to linger, so that the sale ends on a slow machine too.
				completes := time.Since(began) > 2*time.Second || gateways[i%2].send(c).outcome() == won
				time.Sleep(time.Duration(30+i*5) * time.Millisecond)
				if completes {
					other := gateways[0].begin(c.with("X-Completes", "yes"))
					gateways[1].send(c.with("X-Completes", "yes"))
					other()
				}
			}
		})
	}
	crowd.Wait()
	equal(t, "the orders paid", sold.Load(), 6)
	gateways[0].hasCounts("41", counts{Total: 3, Sold: 3})
	gateways[1].hasCounts("42", counts{Total: 3, Sold: 3})
	equal(t, "the oversold holds", len(gateways[0].holds("state=oversold")), 0)
	mentions(t, run(t, gateways[0].dir, "audit", "-c", "gateway.yaml").stdout, "the ledger balances", "buyers over the per_buyer_total of 1: 0")
}
