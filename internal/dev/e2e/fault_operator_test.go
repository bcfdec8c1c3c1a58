package e2e

import (
	"strings"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// The operators' faults each have a small sale of their own, at a second shop, beside the crowd's. A restore loses
// orders on purpose, so the judges of the crowd's sale must not see it.
const (
	sideTotal = 2
	sideSales = `extended: {items: {extended: {total: 2}}, ` + pastEnd + `}, renamed: {items: {sku-r: {total: 2}}}, restored: {items: {restored: {total: 2}}}`
	sideRoute = `
  - match: {method: POST, path: /api/side}
    upstream: side
    order: {sale: [extended, renamed, restored], sku: "json:sku", outcome: http_status, other_items: pass, after_end: pass}
    filters: [stock_check, stock]`
)

func sideOrder(sku string) call { return order("side-buyer", sku, 1).at("/api/side") }

func (s *storm) sideOrders(sku string) (n int) {
	for _, v := range s.side.visits() {
		if v.lines[0].SKU == sku {
			n++
		}
	}
	return n
}

// sellsOutOnTheSide buys through one gateway until the shop has every unit.
func (s *storm) sellsOutOnTheSide(g *gateway, sku string) {
	testenv.Eventually(s.t, "the shop has all of "+sku, func() bool {
		g.send(sideOrder(sku))
		return s.sideOrders(sku) >= sideTotal
	})
}

// sellsNoMore offers orders to every gateway, and counts at the shop.
func (s *storm) sellsNoMore(sku string) {
	for _, g := range s.gateways {
		for range 3 {
			g.send(sideOrder(sku))
		}
		equal(s.t, "a page's status", g.send(get("/page")).status, 200)
	}
	equal(s.t, "orders at the shop for "+sku, s.sideOrders(sku), sideTotal)
}

func restartDuringOutage(s *storm, b blow) {
	g := s.gateways[b.victim]
	testenv.Eventually(s.t, "the sale is extended", func() bool {
		return g.patches("sales/extended", `{"ends": "2099-01-01T00:00:00Z"}`).status == 200
	})
	s.sellsOutOnTheSide(g, "extended")
	for _, each := range s.gateways { // until it reads the override, a gateway takes the item for an ordinary one
		testenv.Eventually(s.t, "the override spreads", func() bool {
			return strings.Contains(each.admin(get("/api/v1/overrides")).body, "2099")
		})
	}
	s.server.Crash()
	g.Kill()
	g.start()
	s.sellsNoMore("extended")
	s.server.Start()
	g.comesTo(sideOrder("extended"), "sold_out")
	s.sellsNoMore("extended")
}

func restartWithRenamedSale(s *storm, b blow) {
	g := s.gateways[b.victim]
	s.sellsOutOnTheSide(g, "sku-r")
	good := g.fileText()
	g.Kill()
	g.writeFile("gateway.yaml", strings.ReplaceAll(good, "renamed", "again"))
	g.start()
	s.sellsNoMore("sku-r")
	g.showsAlarm("unguarded", true)
	s.ordersUntil(g, "beside-the-renamed", func(c call) call { return c }, func() bool { return s.shopSaw("beside-the-renamed") })
	s.sellsNoMore("sku-r")
	g.writeFile("gateway.yaml", good)
	g.comesTo(sideOrder("sku-r"), "sold_out")
}

func restoreOneSale(s *storm, b blow) {
	g := s.gateways[b.victim]
	s.line.awaitDraw() // the backup has every override, and losing the one that started the room's sale would end its round
	restore := backUp(s.t, s.ledgerURL, "restored")
	s.sellsOutOnTheSide(g, "restored")
	for _, each := range s.gateways {
		each.comesTo(sideOrder("restored"), "sold_out")
	}
	becomes(s.t, "units held", func() int {
		return queryNumber(s.t, s.ledgerURL, "SELECT held FROM stockgate_items WHERE sale = 'restored'")
	}, 0)
	restore()
	s.sellsNoMore("restored")
	for _, each := range s.gateways {
		each.showsAlarm("ledger_restored", true)
	}
	g.Kill()
	g.start()
	s.sellsNoMore("restored")
	s.ordersArrive(2)
}
