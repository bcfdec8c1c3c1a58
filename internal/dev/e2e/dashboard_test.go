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

// openDashboard signs in by a link, in a browser whose language is English.
func openDashboard(browser *testenv.Browser, g *gateway) dashboard {
	d := dashboard{browser.NewTab(g.t), g}
	d.Speaks("en-US")
	d.Do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(testenv.InsecureOrigin(g.adminAddr)+"/#token="+adminToken))
	return d
}

func TestAnOperatorRunsASaleFromTheDashboard(t *testing.T) {
	t.Parallel()
	g, _ := openSale(t, launch(1), dashboardRoutes)
	d := openDashboard(testenv.StartBrowser(t), g)
	d.panelShows("#stock", "1 left")
	equal(t, "what is left of the token in the address", d.Text("location.hash"), "")

	d.panelShows("#health", "The config has no Redis")
	equal(t, "the queues' panel shows, though no route queues", d.Text("queues.checkVisibility()"), "false")

	d.showsHTMLAsText()
	d.restocks()
	d.pauses()
	d.Fits("dashboard")
	d.bans()
	d.editsALimit()
	d.onlyWatches()

	g.stop()
	d.Shows("Offline since")
	d.panelShows("#stock", "Stale since")
}

func (d dashboard) showsHTMLAsText() {
	d.g.send(buy(htmlBuyer)).wins()
	d.looksBusy()
	for _, place := range [][2]string{{"holds", "#holds"}, {"live", "#busiest"}} {
		d.goesTo(place[0])
		d.panelShows(place[1], htmlBuyer)
		equal(d.g.t, "images among the panels", d.Text(`document.querySelectorAll("main img").length`), "0")
	}
	equal(d.g.t, "what the browser makes of markup from a string",
		d.Text(`(() => { try { document.createElement("p").innerHTML = "<b>" } catch (e) { return e.name } })()`), "TypeError")
}

// looksBusy sends enough requests to stay among the busiest clients, whose counts fade.
func (d dashboard) looksBusy() {
	for range 32 {
		d.g.send(order(htmlBuyer, "1001", 99))
	}
}

func (d dashboard) restocks() {
	d.g.send(buy("ana")).isRefused("sold_out")
	d.panelShows("#stock", "1/1 items sold out")
	d.Click("#stock .item")
	d.types("Total", "0"+kb.Enter)
	d.panelShows("#item", "cannot be below 1")
	d.types("Total", "3"+kb.Enter)
	d.panelShows("#toast", "is now 3, with 2 left")

	d.Click("#stock .item")
	d.types("Total", "300"+kb.Enter)
	d.panelShows("#confirm", "This is a large change")
	d.Click("#confirm-no")

	// One colleague's change comes while the total is typed, and another while the question is open.
	d.types("Total", "4")
	d.g.patches("sales/launch/items/1001", `{"total": 5}`).hasStatus(200)
	d.panelShows("#item", "Somebody changed the total from 3 to 5")
	d.Press(kb.Enter)
	d.panelShows("#confirm", "Change the total from 5 to 4?")
	d.g.patches("sales/launch/items/1001", `{"total": 6}`).hasStatus(200)
	d.Click("#confirm-yes")
	d.panelShows("#toast", "the total is now 6, not 5")
	d.types("Total", "4"+kb.Enter)
	d.confirms("Change the total from 6 to 4?")
	d.panelShows("#stock", "3 left")
	d.g.hasCounts("1001", counts{Total: 4, Available: 3, Sold: 1})
}

func (d dashboard) bans() {
	var many []string
	for i := range 60 {
		many = append(many, fmt.Sprintf(`"bot-%02d"`, i))
	}
	d.g.patches("limits/per-buyer", `{"shadow": true, "deny": [`+strings.Join(many, ",")+`]}`).hasStatus(200)
	d.goesTo("limits")
	d.panelShows("#bans", "60 bans")
	d.looksBusy()
	d.Click(`#busiest td[title^="<img"] ~ td button`)
	d.confirms("is in shadow, so this client can still buy")
	d.panelShows("#toast", "can still buy")
	d.panelShows("#bans", "Not enforced")

	d.Click(`#limits input[type="checkbox"]`)
	d.panelShows("#bans", "Banned")
	d.refuses(htmlBuyer, "denied")

	d.Click("#bans .more")
	d.panelShows("#bans", "bot-00")
	d.types("Search the bans", "BOT-00")
	d.panelShows("#bans", "1 of 61")
	d.Click("#bans .lift")
	d.confirms("Unban bot-00?")
	d.panelShows("#bans", "0 of 60")
}

func (d dashboard) editsALimit() {
	// A poll that brings another value leaves a half-made edit alone.
	const rate = `document.querySelector("#limits input").value`
	d.types("Rate of per-buyer", "77")
	d.g.patches("limits/per-buyer", `{"rate": "9/s"}`).hasStatus(200)
	d.panelShows("#limits", "rate")
	equal(d.g.t, "the edit", d.Text(rate), "77")
	d.types("Rate of per-buyer", kb.Escape)
	equal(d.g.t, "the rate after Escape", d.Text(rate), "9/s")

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
	d.Click("#stock .pause")
	d.confirms("Pause launch?")
	d.panelShows("#stock", "Paused")
	d.g.send(buy("ana")).isRefused("paused")
	d.panelShows("#requests", "Paused")
}

func (d dashboard) onlyWatches() {
	path := filepath.Join(d.g.dir, "gateway.yaml")
	file, err := os.ReadFile(path)
	must(d.g.t, err)
	withWall := strings.Replace(string(file), adminToken, adminToken+", tokens: [{name: wall, role: read, token: "+screenToken+"}]", 1)
	must(d.g.t, os.WriteFile(path, []byte(withWall), 0o600))
	d.g.admin(call{method: "POST", target: "/api/v1/reload"}).hasStatus(200)

	d.Click("#sign-out")
	d.Shows("Admin token")
	d.Text("token.focus()")
	d.Press("mistyped" + kb.Enter)
	d.Shows("does not know this token")
	d.Text("token.select()")
	d.Press(screenToken + kb.Enter)
	d.Shows("wall, read-only")
	for _, place := range [][2]string{{"limits", "bot-59"}, {"holds", htmlBuyer}, {"live", "Paused"}} {
		d.goesTo(place[0])
		d.panelShows("main", place[1])
		equal(d.g.t, "controls that change something in "+place[0], d.Text(`[...document.querySelectorAll(
			"main :is(.ban, .lift, .sell, .release, .pause, .editable input, [type=checkbox]):enabled")].filter((control) => control.checkVisibility()).length`), "0")
	}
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
		return d.Text(fmt.Sprintf(`((field) => (field.focus(), field.select(), !field.form?.querySelector(".primary:disabled")))(document.querySelector(%q))`, field))
	}, "true")
	d.Press(keys)
}

func (d dashboard) goesTo(view string) {
	d.g.t.Helper()
	d.Click(`nav a[href="#/` + view + `"]`)
}

func (d dashboard) confirms(question string) {
	d.g.t.Helper()
	d.panelShows("#confirm", question)
	d.Click("#confirm-yes")
}

// refuses asks for more than there is, so that it takes nothing while a change is on its way.
func (d dashboard) refuses(buyer, reason string) {
	d.g.t.Helper()
	becomes(d.g.t, "the answer to "+buyer, func() string { return d.g.send(order(buyer, "1001", 99)).outcome() }, reason)
}
