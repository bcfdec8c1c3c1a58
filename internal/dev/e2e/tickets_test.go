package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	ticketsPath = "/_stockgate/tickets/"

	// stuckQueue sends next to nothing until its rate is raised.
	stuckQueue = `
routes:
  - name: order
    match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: ["json:sku", "form:sku"], outcome: http_status, queue: {rate: 1/h, max_depth: 20}}
    filters: [stock]
    cors: {origins: ["https://app.example"]}
  - {name: rest, match: {path_prefix: /}, upstream: shop}`
)

// ticketStatus is the answer to a poll.
type ticketStatus struct {
	State string
	Reply struct {
		Status int
		Body   json.RawMessage
	}
}

// ticketPath is where the ticket in a 202 is polled.
func (r reply) ticketPath() string {
	r.t.Helper()
	var accepted struct{ Ticket string }
	r.hasStatus(http.StatusAccepted).expect(json.Unmarshal([]byte(r.body), &accepted) == nil && accepted.Ticket != "", "a ticket")
	return ticketsPath + accepted.Ticket
}

// pollsTicket has no state if the poll was refused.
func (g *gateway) pollsTicket(path string) (s ticketStatus) {
	_ = json.Unmarshal([]byte(g.send(get(path)).body), &s)
	return s
}

type queueFigures struct {
	Depth int
	Age   float64 `json:"oldest_age_seconds"`
	Rate  string
}

func (g *gateway) queueFigures(route string) queueFigures { //nolint:unparam // a file may have several queues
	g.t.Helper()
	return adminGet[struct{ Queues map[string]queueFigures }](g, "/api/v1/status").Queues[route]
}

// backsUp queues orders on stuckQueue, of which each gateway may send one at once.
func (g *gateway) backsUp(orders int) (lastTicket string) {
	g.t.Helper()
	for n := range orders {
		lastTicket = g.send(buy(fmt.Sprint("ahead-", n))).ticketPath()
	}
	return lastTicket
}

func TestATicketIsSharedWithItsOriginAndKeptOutOfTheLog(t *testing.T) {
	t.Parallel()
	g, _ := openSale(t, launch(10), stuckQueue, "log: {access: true}")
	g.backsUp(2)
	shared := func(c call) reply {
		t.Helper()
		r := g.send(c.with("Origin", "https://app.example"))
		return r.expect(fmt.Sprint(r.header.Values("Access-Control-Allow-Origin")) == "[https://app.example]", "a reply that the page may read")
	}
	accepted := shared(buy("ana"))
	path := accepted.ticketPath()
	accepted.expect(accepted.header.Get("Location") == path && strings.Contains(accepted.header.Get("Access-Control-Expose-Headers"), "Location"), "a Location to read")
	first := shared(buy("bo").keyed("k")).ticketPath()
	equal(t, "where a repeat is pointed", shared(buy("bo").keyed("k")).header.Get("Location"), first)
	shared(call{method: "OPTIONS", target: path}.with("Access-Control-Request-Method", "GET")).hasStatus(204)
	poll := shared(get(path)).hasStatus(200)
	poll.expect(poll.body == `{"state":"queued"}`+"\n" && poll.header.Get("Cache-Control") == "no-store", "the state, uncached")
	equal(t, "what another origin may read", g.send(get(path).with("Origin", "https://other.example")).header.Get("Access-Control-Allow-Origin"), "")

	for _, mistyped := range []string{ticketsPath, path[:len(path)-4], path + "A", ticketsPath + g.holds("buyer=ana")[0].ID} {
		shared(get(mistyped)).isRefused("no_route")
	}
	shared(call{method: "POST", target: path}).isRefused("bad_request")

	g.stop()
	equal(t, "polls are logged", strings.Contains(g.Output(), ticketsPath+"{ticket}"), true)
	equal(t, "a ticket is logged", strings.Contains(g.Output(), path[len(ticketsPath):len(path)-4]), false)
}

func TestWithoutTheLedgerATrueTicketIsToBeAskedAgainAndAFalseOneIsStillRefused(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
	relay := testenv.NewRelay(t, server.Addr())
	g := startGateway(t, startShop(t).upstream(), buyerByHeader, launch(10), stuckQueue,
		fmt.Sprintf("ledger: {url: %q}", strings.Replace(server.NewDatabase(t), server.Addr(), relay.Addr(), 1)))
	path := g.backsUp(3)
	relay.Cut()
	r := g.send(get(path)).isRefused("unavailable")
	r.expect(r.header.Get("Retry-After") != "", "Retry-After")
	g.send(get(path[:len(path)-8] + "AAAAAAAA")).isRefused("no_route")
	relay.Heal()
	becomes(t, "the ticket", func() string { return g.pollsTicket(path).State }, "queued")
}

func TestAQueueIsWatchedAndItsRateChangedForTheFleet(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	parts := []string{s.upstream(), buyerByHeader, launch(30), stuckQueue, fmt.Sprintf(`ledger: {url: "sqlite:%s"}`, filepath.Join(t.TempDir(), "ledger.db"))}
	a, b := startGateway(t, parts...), startGateway(t, parts...)
	op := operator{gateway: a, token: adminToken}
	last := a.backsUp(10)
	testenv.Eventually(t, "the other gateway sees the queue age", func() bool {
		q := b.queueFigures("order")
		return q.Depth >= 8 && q.Depth == 10-len(s.visits()) && q.Age > 0
	})
	op.ctl("ctl status", 0, "QUEUE DEPTH", "1/h")
	op.ctl("ctl metrics", 0, `stockgate_requests_total{outcome="queued"} 10`, `stockgate_queue_max_depth{route="order"} 20`)

	op.ctl("ctl route queue-rate rest 5/s", 1, `route "rest" has no queue`)
	for _, bad := range []string{`"fast"`, `"0/s"`, `true`} {
		a.patches("routes/order", `{"queue_rate": `+bad+`}`).hasStatus(400)
	}
	op.ctl("ctl route queue-rate order 200/s", 0, "200/s")
	op.ctl("ctl overrides", 0, "route order queue_rate", "200/s", "1/h")
	a.stop() // the other gateway delivers what is left
	becomes(t, "the last ticket", func() string { return b.pollsTicket(last).State }, "sold")
	equal(t, "the shop's reply", b.pollsTicket(last).Reply.Status, 201)
	becomes(t, "the queue", func() queueFigures { return b.queueFigures("order") }, queueFigures{Rate: "200/s"})
	s.saw(10)

	a.start()
	equal(t, "the rate after a restart", a.queueFigures("order").Rate, "200/s")
	a.admin(call{method: "POST", target: "/api/v1/reload"}).hasStatus(200)
	equal(t, "the rate after a reload", a.queueFigures("order").Rate, "200/s")
	op.ctl("ctl overrides clear route order queue_rate", 0)
	becomes(t, "the rate once cleared", func() string { return b.queueFigures("order").Rate }, "1/h")
}

func TestABuyersPageWaitsByItselfWhileAnOperatorOpensTheQueue(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	site := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><form method="post" action="/api/orders"><input name="sku" value="1001"><button>Buy</button></form>`)
	})
	g := startGateway(t, sqliteLedger, "buyer: ip", launch(30), strings.Replace(stuckQueue, "/}, upstream: shop", "/}, upstream: site", 1),
		fmt.Sprintf("upstreams: {shop: {servers: [%q]}, site: {servers: [%q]}}", s.url, site))
	g.backsUp(9)
	browser := testenv.StartBrowser(t)
	buyer := browser.NewTab(t)
	buyer.Do(chromedp.Navigate(testenv.InsecureOrigin(g.addr)))
	buyer.Text("document.forms[0].submit()")
	buyer.Shows("Your order is in the queue")
	buyer.Fits("ticket")
	equal(t, "the address, which a reload asks for, is the ticket's", strings.HasPrefix(buyer.Text("location.pathname"), ticketsPath), true)

	d := openDashboard(browser, g)
	testenv.Eventually(t, "the panel shows the depth", func() bool {
		return d.Text(`document.querySelector("#queues:not([hidden]) .depth")?.textContent`) == fmt.Sprint(10-len(s.visits()))
	})
	d.Fits("dashboard-queues")
	d.types("Queue rate of order", "100/s"+kb.Enter)

	buyer.Shows("Your order is placed")
	buyer.Shows(`"order_id":`)
	s.saw(10)
}
