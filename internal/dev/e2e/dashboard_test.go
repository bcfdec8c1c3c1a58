package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	dashboardRoutes = `
limits: {per-buyer: {by: buyer, rate: 100/s, burst: 100}}
routes:
  - match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", quantity: "json:quantity", outcome: http_status, order_id: "json:order_id"}
    filters: [{limit: per-buyer}, stock]`

	htmlBuyer   = `<img src=x onerror="document.title='run'"></b>`
	screenToken = "e2e-wall-token-0123456789abcdef0"
)

// dashboard is a tab on a gateway's dashboard.
type dashboard struct {
	*testenv.Tab
	g *gateway
}

func TestAnOperatorRunsASaleFromTheDashboard(t *testing.T) {
	t.Parallel()
	g, _ := openSale(t, launch(1), dashboardRoutes)
	d := dashboard{testenv.StartBrowser(t).NewTab(t), g}
	d.Do(chromedp.Navigate(testenv.InsecureOrigin(g.adminAddr) + "/#token=" + adminToken))
	d.panelShows("#stock", "1 left")
	equal(t, "what is left of the token in the address", d.Text("location.hash"), "")

	d.panelShows("#health", "Ledger")
	equal(t, "the queues' panel shows, though no route queues", d.Text("queues.checkVisibility()"), "false")

	d.showsHTMLAsText()
	d.restocks()
	d.releasesAHold()
	d.bans()
	d.editsALimit()
	d.pauses()
	d.Fits("dashboard")
	d.onlyWatches()

	g.stop()
	d.Shows("Offline since")
	d.panelShows("#stock", "Stale since")
}

func (d dashboard) showsHTMLAsText() {
	d.g.send(buy(htmlBuyer)).wins()
	d.panelShows("#holds", htmlBuyer)
	d.panelShows("#busiest", htmlBuyer)
	equal(d.g.t, "images among the panels", d.Text(`document.querySelectorAll("main img").length`), "0")
	equal(d.g.t, "what the browser makes of markup from a string",
		d.Text(`(() => { try { document.createElement("p").innerHTML = "<b>" } catch (e) { return e.name } })()`), "TypeError")
}

func (d dashboard) restocks() {
	d.g.send(buy("ana")).isRefused("sold_out")
	d.panelShows("#stock", "Sold out")
	d.types("Total of 1001", "0"+kb.Enter)
	becomes(d.g.t, "the toast for a total below what is sold", func() string { return d.Text("toast.className") }, "bad")

	d.types("Total of 1001", "3"+kb.Enter)
	d.panelShows("#stock", "2 left")

	// A poll that brings another total leaves a half-made edit alone, also once the focus has gone.
	d.types("Total of 1001", "77")
	d.Text("document.activeElement.blur()")
	d.g.admin(call{method: "PATCH", target: "/api/v1/sales/launch/items/1001", body: `{"total": 4}`}).hasStatus(200)
	d.panelShows("#stock", "3 left")
	equal(d.g.t, "the edit", d.Text(`document.querySelector("#stock input").value`), "77")
	d.types("Total of 1001", kb.Escape)
	equal(d.g.t, "the total after Escape", d.Text(`document.querySelector("#stock input").value`), "4")

	d.g.soonWins(buy("ana"))
	d.g.hasCounts("1001", counts{Total: 4, Available: 2, Sold: 2})
}

func (d dashboard) releasesAHold() {
	d.types("Buyer", "ana"+kb.Enter)
	becomes(d.g.t, "the holds found", func() string {
		return d.Text(`[...document.querySelectorAll("#holds td.wide, #holds .badge")].map((cell) => cell.textContent)`)
	}, "ana,Sold")
	d.confirms("#holds .release", "Release the hold of ana?")
	d.g.hasHold("ana", "released")
}

func (d dashboard) bans() {
	d.confirms(`#busiest td[title^="<img"] ~ td button`, "Ban "+htmlBuyer+"?")
	d.panelShows("#limits", htmlBuyer)
	d.refuses(htmlBuyer, "denied")
	d.confirms("#limits .lift", "Unban "+htmlBuyer+"?")
	becomes(d.g.t, "the bans", func() int { return len(adminGet[struct{ Deny []string }](d.g, "/api/v1/limits/per-buyer").Deny) }, 0)
}

func (d dashboard) editsALimit() {
	d.types("Rate of per-buyer", "1/h"+kb.Enter)
	d.types("Burst of per-buyer", "1"+kb.Enter)
	type limit struct {
		Rate  string
		Burst int
	}
	read := func() limit { return adminGet[limit](d.g, "/api/v1/limits/per-buyer") }
	becomes(d.g.t, "the limit", read, limit{"1/h", 1})
	d.refuses("bo", "rate_limited")
}

func (d dashboard) pauses() {
	d.confirms("#stock .pause", "Pause launch?")
	d.panelShows("#stock", "Paused")
	equal(d.g.t, "paused", adminGet[struct{ Paused bool }](d.g, "/api/v1/sales/launch").Paused, true)
}

func (d dashboard) onlyWatches() {
	path := filepath.Join(d.g.dir, "gateway.yaml")
	file, err := os.ReadFile(path)
	must(d.g.t, err)
	withWall := strings.Replace(string(file), adminToken, adminToken+", tokens: [{name: wall, role: read, token: "+screenToken+"}]", 1)
	must(d.g.t, os.WriteFile(path, []byte(withWall), 0o600))
	d.g.admin(call{method: "POST", target: "/api/v1/reload"}).hasStatus(200)

	d.Do(chromedp.Click("#sign-out"))
	d.Shows("Admin token")
	d.Text("token.focus()")
	d.Press("mistyped" + kb.Enter)
	d.Shows("does not know this token")
	d.Text("token.select()")
	d.Press(screenToken + kb.Enter)
	d.Shows("wall, read-only")
	d.panelShows("#stock", "Paused")
	d.panelShows("#limits", "per-buyer")
	d.panelShows("#holds", "ana")
	equal(d.g.t, "controls that change something", d.Text(`[...document.querySelectorAll("main .content :is(button, input):enabled")]
		.filter((control) => control.checkVisibility()).length`), "0")
}

func (d dashboard) panelShows(panel, want string) {
	d.g.t.Helper()
	testenv.Eventually(d.g.t, panel+" shows "+want, func() bool {
		return strings.Contains(d.Text(fmt.Sprintf("document.querySelector(%q).innerText", panel)), want)
	})
}

// types presses keys over what a field has.
func (d dashboard) types(label, keys string) {
	d.g.t.Helper()
	field := fmt.Sprintf("input[aria-label=%q]", label)
	becomes(d.g.t, "whether "+label+" is ready", func() string {
		return d.Text(fmt.Sprintf(`((field) => (field.focus(), field.select(), !field.form.querySelector("button").disabled))(document.querySelector(%q))`, field))
	}, "true")
	d.Press(keys)
}

// confirms clicks by script, since a poll may move a row between aiming at it and pressing.
func (d dashboard) confirms(button, question string) {
	d.g.t.Helper()
	becomes(d.g.t, "the click on "+button, func() string { return d.Text(fmt.Sprintf("document.querySelector(%q).click()", button)) }, "undefined")
	d.panelShows("#confirm", question)
	d.Do(chromedp.Click("#confirm-yes"))
}

// refuses asks for more than there is, so that it takes nothing while a change is on its way.
func (d dashboard) refuses(buyer, reason string) {
	d.g.t.Helper()
	becomes(d.g.t, "the answer to "+buyer, func() string { return d.g.send(order(buyer, "1001", 99)).outcome() }, reason)
}
