package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// leavesUnknown places an order that the shop does not answer, and gives its hold's id.
func (g *gateway) leavesUnknown(s *shop, buyer string) string {
	g.t.Helper()
	s.answers(hangUp)
	g.send(buy(buyer)).isRefused("outcome_unknown")
	g.hasHold(buyer, "unknown")
	return g.holds("buyer=" + buyer)[0].ID
}

func (g *gateway) settles(target, body string) reply {
	return g.admin(post("/api/v1/holds/"+target, "application/json", body))
}

func TestAHoldThatHasMovedIsNotSettled(t *testing.T) {
	t.Parallel()
	g, s := openSale(t, launch(5), orderRoutes)
	ana, bo := g.leavesUnknown(s, "ana"), g.leavesUnknown(s, "bo")
	const fromUnknown = `{"from": "unknown"}`

	g.settles(ana+"/paid", `{"order_id": "A1"}`).hasStatus(200)
	stale := g.settles(ana+"/release", fromUnknown).hasStatus(409)
	stale.expect(strings.Contains(stale.body, "is now sold"), "the hold's present state")
	g.settles(ana+"/sell", fromUnknown).hasStatus(409)
	for _, wrong := range []string{`{"from": "lost"}`, `{"from": ""}`} {
		g.settles(ana+"/release", wrong).hasStatus(400)
	}
	g.settles("release", `{"sale": "launch", "state": "sold", "from": "unknown"}`).hasStatus(400)

	o := operator{gateway: g, token: adminToken}
	o.ctl("ctl release "+ana+" --from unknown", 1, "is now sold")
	o.ctl(fmt.Sprintf("ctl release %s %s --from unknown", ana, bo), 1, bo+" released", "1 of 2 holds")
	g.hasHold("ana", "sold")

	g.settles(bo+"/release", fromUnknown).hasStatus(200) // a repeat
	g.settles(bo+"/sell", fromUnknown).hasStatus(409)
	g.settles(bo+"/sell", "").hasStatus(200)
	o.ctl("ctl release "+ana, 0, "released")
	g.hasCounts("1001", counts{Total: 5, Available: 4, Sold: 1})
}

func TestCtlReportsWhatReallyHappened(t *testing.T) {
	t.Parallel()
	g, s := openSale(t, launch(1), dashboardRoutes)
	o := operator{gateway: g, token: adminToken}
	ana := g.leavesUnknown(s, "ana")
	o.ctl("ctl release "+ana, 0, "released")
	g.leavesUnknown(s, "bo")
	o.ctl("ctl sell "+ana+" --order-id A1", 0, "oversold, not sold")
	o.ctl("ctl holds --search #A1", 0, ana)

	o.ctl("ctl total launch 1001 5 --from 1", 0)
	o.ctl("ctl total launch 1001 3 --from 1", 1, "the total is now 5, not 1")

	o.ctl("ctl limits set per-buyer --shadow on", 0)
	o.ctl("ctl limits ban per-buyer bot", 0, "bot listed but not refused")
	o.ctl("ctl limits set per-buyer --shadow off", 0, "bot banned")
}

func TestAnOperatorHandlesAComplaintOnTheDashboard(t *testing.T) {
	t.Parallel()
	g, s := openSale(t, launch(1), orderRoutes)
	id := g.leavesUnknown(s, "ana")
	d := openDashboard(testenv.StartBrowser(t), g)
	d.Click("#alarms a")
	d.Click("#holds .release")
	d.panelShows("#confirm", "Check the shop first")

	// The buyer pays while the question is open.
	g.settles(id+"/paid", `{"order_id": "A1"}`).hasStatus(200)
	d.panelShows("#confirm", "changed while you were looking, and is now: Sold")
	equal(t, "whether Release is ruled out", d.Text(`document.querySelector("#confirm-yes").disabled`), "true")
	d.Press(kb.Escape)
	g.hasHold("ana", "sold")

	d.goesTo("live")
	d.goesTo("holds")
	d.Text(`document.querySelector("#holds select").focus()`)
	d.Press(kb.Home)
	d.types("Buyer, order id or hold id", " #A 1 "+kb.Enter)
	d.panelShows("#holds .found", "1 hold")
	d.Click("#holds .open")
	d.panelShows("#hold .history", "The shop gave no clear answer")
	d.Click("#hold .copy")
	d.panelShows("#toast", "Copied "+id)
	d.Click("#hold .release")
	d.confirms("Release the hold of ana?")
	d.panelShows("#hold .history", "An operator released a paid order")

	// Another buyer takes the unit, so selling the hold again cannot give it one.
	s.answers(yes)
	g.soonWins(buy("bo"))
	d.Click("#hold .sell")
	d.Text(`document.querySelector("#confirm input").select()`)
	d.Press("A2")
	d.confirms("it will be oversold, not sold")
	d.panelShows("#toast", "is oversold, not sold")
	d.panelShows("#hold dl", "A2")
	g.hasHold("ana", "oversold")
	d.Fits("hold")
}
