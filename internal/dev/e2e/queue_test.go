package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// ordersQueuedBy is orderRoutes with a queue of these settings.
func ordersQueuedBy(settings string) string {
	return strings.Replace(orderRoutes, "outcome: http_status", "outcome: http_status, queue: {"+settings+"}", 1)
}

// sharedSQLite lets gateways share a ledger, and the test read it.
func sharedSQLite(t *testing.T) (part string, open func() *ledger.Ledger) {
	url := "sqlite:" + filepath.Join(t.TempDir(), "ledger.db")
	return fmt.Sprintf("ledger: {url: %q}", url), func() *ledger.Ledger {
		l, err := ledger.Open(url)
		must(t, err)
		t.Cleanup(l.Close)
		_, err = l.Prepare(t.Context())
		must(t, err)
		return l
	}
}

// databaseOf gives the quoted URL in sharedSQLite's part, for a lookup that reads no table.
func databaseOf(part string) string {
	return strings.TrimSuffix(strings.TrimPrefix(part, "ledger: {url: "), "}")
}

func storedHold(t *testing.T, l *ledger.Ledger, buyer string) rules.Hold {
	t.Helper()
	page, err := l.Holds(t.Context(), ledger.HoldQuery{Buyer: buyer})
	if must(t, err); len(page.Holds) != 1 {
		t.Fatalf("%s has %d holds", buyer, len(page.Holds))
	}
	return page.Holds[0]
}

// endsErased waits for the hold's state, and checks its cause and that its request is gone.
func endsErased(t *testing.T, l *ledger.Ledger, buyer string, state rules.State, cause rules.Cause) {
	t.Helper()
	becomes(t, "the hold of "+buyer, func() rules.State { return storedHold(t, l, buyer).State }, state)
	h := storedHold(t, l, buyer)
	equal(t, "its cause", h.Cause, cause)
	equal(t, "the bytes of its request", len(h.Request), 0)
}

// closedShop refuses connections until it is opened.
func closedShop(t *testing.T) (s *shop, open func()) {
	addr := testenv.FreeAddr(t)
	s = &shop{t: t, answer: yes, url: "http://" + addr}
	return s, func() {
		listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", addr)
		must(t, err)
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: s, ReadHeaderTimeout: waitLimit}}
		server.Start()
		t.Cleanup(server.Close)
	}
}

func (g *gateway) queuesOrders(buyers ...string) {
	g.t.Helper()
	for _, buyer := range buyers {
		g.send(buy(buyer)).hasStatus(http.StatusAccepted)
	}
}

func (g *gateway) showsStuckQueue() bool {
	return strings.Contains(fmt.Sprint(g.status().Alarms), "queue_stuck")
}

func (g *gateway) funnel() map[string]int {
	return adminGet[struct{ Funnel map[string]int }](g, "/api/v1/stats").Funnel
}

func TestTwoGatewaysDeliverEveryWinnerOnceInOrderAndNoFasterThanTheRate(t *testing.T) {
	t.Parallel()
	const winners, rate, burst = 300, 100, 31
	s := startShop(t)
	shared, open := sharedSQLite(t)
	file := []string{s.upstream(), shared, buyerByHeader, launch(winners), ordersQueuedBy(fmt.Sprintf("rate: %d/s", rate))}
	a, b := startGateway(t, file...), startGateway(t, file...)

	began := time.Now()
	if got, want := buyers("b", winners+50, 20).rush(a, b), (tally{"202": winners, "sold_out": 50}); !maps.Equal(got, want) {
		t.Fatalf("the crowd got %v, want %v", got, want)
	}
	testenv.Eventually(t, "every order reaches the shop", func() bool {
		seen := len(s.visits()) // before the clock is read, so that a slow test only allows more
		if most := int(time.Since(began).Seconds()*rate) + burst; seen > most {
			t.Fatalf("the shop has %d orders, and the rate allows %d by now", seen, most)
		}
		return seen >= winners
	})
	a.hasCounts("1001", counts{Total: winners, Sold: winners})
	s.saw(winners)
	a.agreesWith(s)

	journal, err := open().Journal(t.Context(), rules.ItemID{Sale: "launch", SKU: "1001"}, 0, 4*winners)
	must(t, err)
	arrived, last, sent := map[string]time.Time{}, time.Time{}, 0
	for _, e := range journal {
		switch e.Cause {
		case rules.Claimed:
			arrived[e.HoldID] = e.At
		case rules.Dispatched:
			if arrived[e.HoldID].Before(last) {
				t.Fatalf("hold %s came at %v, and was sent after one that came at %v", e.HoldID, arrived[e.HoldID], last)
			}
			last, sent = arrived[e.HoldID], sent+1
		default:
		}
	}
	equal(t, "orders given a sender", sent, winners)
	equal(t, "the audit's exit code", run(t, a.dir, "audit", "-c", "gateway.yaml").code, 0)
}

func TestAQueuedOrderReachesTheShopAsADirectOneDoes(t *testing.T) {
	t.Parallel()
	for name, proxies := range map[string]string{"from a client": "", "from a proxy": "trusted_proxies: [127.0.0.1/32]"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := orderJSON("ana", `{"sku":"1001","quantity":1,`+"\r\n\r\n"+`"note":"`+strings.Repeat("x", 40<<10)+`"}`).at("/api/orders?from=a%2Fb&x").
				with("Cookie", "sid=1;  theme=dark").with("X-Forwarded-For", "203.0.113.9").with("X-Forwarded-Proto", "https").
				with("Stockgate-Hold", "forged").with("Accept", "a").with("Accept", "b")
			var seen []visit
			for _, routes := range []string{orderRoutes, ordersQueuedBy("rate: 100/s")} {
				g, s := openSale(t, proxies, launch(1), routes)
				g.send(c)
				g.hasHold("ana", "sold")
				g.agreesWith(s)
				v := s.last()
				equal(t, "the hold headers", len(v.header.Values("Stockgate-Hold")), 1)
				equal(t, "there is a request id", v.header.Get("X-Request-Id") != "", true)
				v.header.Del("Stockgate-Hold")
				v.header.Del("X-Request-Id")
				v.hold = ""
				seen = append(seen, v)
			}
			if direct, queued := fmt.Sprint(seen[0]), fmt.Sprint(seen[1]); direct != queued {
				t.Errorf("directly the shop got\n%.900s\nand through the queue\n%.900s", direct, queued)
			}
		})
	}
}

func TestAQueuedOrdersReplyIsJudgedAndKeptAndAnUnknownOneIsNeverSentAgain(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	s.answers(func(w http.ResponseWriter, v visit) {
		map[string]answer{"ana": yes, "bo": no, "cy": hangUp, "di": yes}[v.buyer](w, v)
	})
	shared, open := sharedSQLite(t)
	g := startGateway(t, s.upstream("max_in_flight: 1"), shared, buyerByHeader, launch(5, "max_unknown: 1"), ordersQueuedBy("rate: 100/s"))
	l := open()
	ana, bo := g.send(buy("ana")).ticketPath(), g.send(buy("bo")).ticketPath()
	g.queuesOrders("cy")
	endsErased(t, l, "ana", rules.Sold, rules.ShopSaidYes)
	endsErased(t, l, "bo", rules.Released, rules.ShopSaidNo)
	endsErased(t, l, "cy", rules.Unknown, rules.NoClearAnswer)
	equal(t, "ana's order id", storedHold(t, l, "ana").OrderID, "1")
	equal(t, "ana's reply", string(g.pollsTicket(ana).Reply.Body), `{"order_id":1}`)
	equal(t, "bo's reply", g.pollsTicket(bo).Reply.Status, http.StatusPaymentRequired)

	// At max_unknown an order is still taken, and waits.
	g.queuesOrders("di")
	testenv.Eventually(t, "it has waited", func() bool { return g.queueFigures("order").Age > 0.7 })
	s.saw(3)
	g.admin(post("/api/v1/holds/"+storedHold(t, l, "cy").ID+"/release", "application/json", "")).hasStatus(200)
	endsErased(t, l, "di", rules.Sold, rules.ShopSaidYes)
	s.saw(4)
}

func TestAQueueWaitsForItsShopEncryptedAndInOrder(t *testing.T) {
	t.Parallel()
	s, openShop := closedShop(t)
	shared, open := sharedSQLite(t)
	g := startGateway(t, s.upstream("max_in_flight: 1"), shared, buyerByHeader, launch(10), ordersQueuedBy("rate: 10/s"))
	l := open()
	ana := buy("ana").keyed("k").with("Cookie", "sid=opensesame")
	ticket := g.send(ana).ticketPath()
	testenv.Eventually(t, "a try fails", func() bool { return storedHold(t, l, "ana").Cause == rules.NeverSent })
	if stored := storedHold(t, l, "ana").Request; len(stored) == 0 || bytes.Contains(stored, []byte("opensesame")) {
		t.Errorf("the stored request is %q", stored)
	}
	g.queuesOrders("bo", "cy", "di")
	for range 2 {
		equal(t, "where a repeat is sent", g.send(ana).isRefused("in_progress").header.Get("Location"), ticket)
	}
	g.admin(call{method: "DELETE", target: "/api/v1/buyers/ana"}).hasStatus(409)

	openShop()
	g.hasCounts("1001", counts{Total: 10, Available: 6, Sold: 4})
	var order []string
	for _, v := range s.visits() {
		order = append(order, v.buyer)
	}
	equal(t, "the order of delivery", fmt.Sprint(order), "[ana bo cy di]")
	equal(t, "the funnel's held and sent", fmt.Sprint(g.funnel()["held"], g.funnel()["sent"]), "4 4")
	equal(t, "a repeat after the yes", g.send(ana).outcome(), replayed)
}

func TestAQueueThatIsFullRefusesAllButARepeat(t *testing.T) {
	t.Parallel()
	g, s := openSale(t, launch(100), ordersQueuedBy("rate: 1/h, max_depth: 5"))
	g.queuesOrders("first")
	g.hasHold("first", "sold")
	ana := buy("ana").keyed("k")
	g.send(ana).hasStatus(http.StatusAccepted)
	testenv.Eventually(t, "a crowd fills it", func() bool { return buyers("b", 40, 20).rush(g)["busy"] == 40 && len(g.holds("state=queued")) >= 5 })
	g.send(buy("ana").keyed("another")).isRefused("busy")
	g.send(ana).isRefused("in_progress")
	g.hasCounts("1001", counts{Total: 100, Available: 94, Held: 5, Sold: 1})

	g.reloadWith(s.upstream(), sqliteLedger, buyerByHeader, launch(100), ordersQueuedBy("rate: 100/s, max_depth: 5"))
	s.awaits(6)
	becomes(t, "a later order", func() string { return g.send(buy("bo")).outcome() }, "202")
}

func TestAnOrderThatWaitsTooLongIsReleasedAfterAnAlarm(t *testing.T) {
	t.Parallel()
	s, _ := closedShop(t)
	shared, open := sharedSQLite(t)
	file := func(maxAge string) []string {
		return []string{s.upstream(), shared, buyerByHeader, launch(2), ordersQueuedBy("rate: 100/s, max_age: " + maxAge)}
	}
	g := startGateway(t, file("10s")...)
	g.queuesOrders("ana")
	becomes(t, "the alarm", g.showsStuckQueue, true)
	g.reloadWith(file("1s")...)
	endsErased(t, open(), "ana", rules.Released, rules.WaitedTooLong)
	g.hasCounts("1001", counts{Total: 2, Available: 2})
	becomes(t, "the alarm", g.showsStuckQueue, false)
}

func TestAReloadKeepsAQueueWithOrdersAndARestartWithoutItReleasesThemInTime(t *testing.T) {
	t.Parallel()
	s, openShop := closedShop(t)
	shared, open := sharedSQLite(t)
	file := func(routes string) []string { return []string{s.upstream(), shared, buyerByHeader, launch(2), routes} }
	g := startGateway(t, file(ordersQueuedBy("rate: 100/s"))...)
	g.queuesOrders("ana")
	g.configure(file(orderRoutes)...)
	refused := g.askToReload()
	refused.expect(refused.status >= 400 && strings.Contains(refused.body, "has 1 orders"), "a refusal that counts the orders")

	g.reloadWith(file(ordersQueuedBy("rate: 100/s, max_age: 3s"))...)
	g.queuesOrders("bo")
	g.restartWith(file(orderRoutes)...)
	openShop()
	endsErased(t, open(), "bo", rules.Released, rules.WaitedTooLong)
	s.saw(0)
}

func TestAnOrderIsSentUnderAPreviousSecretAndReleasedUnderAStrangeOne(t *testing.T) {
	t.Parallel()
	s, openShop := closedShop(t)
	shared, open := sharedSQLite(t)
	file := func(secrets string) []string {
		return []string{s.upstream(), shared, buyerByHeader, launch(2), ordersQueuedBy("rate: 100/s"), secrets}
	}
	one, two, three := strings.Repeat("1a", 20), strings.Repeat("2b", 20), strings.Repeat("3c", 20)
	g := startGateway(t, file("secret: "+one)...)
	g.queuesOrders("ana")
	g.reloadWith(file(fmt.Sprintf("secret: %s\nprevious_secrets: [%s]", two, one))...)
	ticket := g.send(buy("bo")).ticketPath()
	g.stop()
	openShop()
	g.configure(file(fmt.Sprintf("secret: %s\nprevious_secrets: [%s]", three, two))...)
	g.start()
	l := open()
	endsErased(t, l, "ana", rules.Released, rules.Unreadable)
	endsErased(t, l, "bo", rules.Sold, rules.ShopSaidYes)
	equal(t, "the old ticket's state", g.pollsTicket(ticket).State, "sold")
	s.saw(1)
	equal(t, "the log says what to do", strings.Contains(g.Output(), "previous_secrets"), true)
}

func TestADeliveryInFlightOutlastsAReloadAndSIGTERM(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	resume := s.stallsFrom(1)
	shared, open := sharedSQLite(t)
	file := func(timeout string) []string {
		return []string{s.upstream("timeout: " + timeout), shared, buyerByHeader, launch(2), ordersQueuedBy("rate: 100/s")}
	}
	g := startGateway(t, file("60s")...)
	g.queuesOrders("ana")
	s.awaits(1)
	g.reloadWith(file("61s")...) // a new pool, and the reload does not wait for the shop
	g.queuesOrders("bo")
	s.awaits(2)
	g.Signal(syscall.SIGTERM)
	testenv.Eventually(t, "its buyers are gone", func() bool { return strings.Contains(g.Output(), "drained") })
	resume()
	equal(t, "the exit code", g.Wait(), 0)
	l := open()
	endsErased(t, l, "ana", rules.Sold, rules.ShopSaidYes)
	endsErased(t, l, "bo", rules.Sold, rules.ShopSaidYes)
}

func TestSIGTERMClosesNothingThatADeliveryStillNeeds(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	resume := s.stallsFrom(1)
	shared, open := sharedSQLite(t)
	l := open()
	status := `lookups: {status: {database: ` + databaseOf(shared) + `, sql: "SELECT 'paid' AS state WHERE :order_id <> ''"}}`
	routes := strings.Replace(ordersQueuedBy("rate: 100/s"), "http_status", "order_status", 1)
	g := startGateway(t, s.upstream("timeout: 60s"), shared, buyerByHeader, status, routes,
		launch(1, `orders: {status: "lookup:status.state", unpaid: [new], paid: [paid], closed: [gone]}`))
	g.queuesOrders("ana")
	s.awaits(1)
	g.Signal(syscall.SIGTERM)
	testenv.Eventually(t, "its buyers are gone", func() bool { return strings.Contains(g.Output(), "drained") })
	time.Sleep(500 * time.Millisecond) // a gateway that did not wait would have closed its lookups by now
	resume()
	equal(t, "the exit code", g.Wait(), 0)
	endsErased(t, l, "ana", rules.Sold, rules.ShopSaidYes)
}

func TestAGatewayKilledInMidDeliveryLeavesOneUnknownAndTheRestToAnother(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	resume := s.stallsFrom(1)
	shared, open := sharedSQLite(t)
	file := []string{s.upstream("max_in_flight: 1", "timeout: 2s"), shared, buyerByHeader, launch(3), ordersQueuedBy("rate: 100/s")}
	a := startGateway(t, file...)
	a.queuesOrders("ana", "bo", "cy")
	s.awaits(1)
	a.Kill()
	resume()
	b := startGateway(t, file...)
	b.hasHold("ana", "unknown")
	b.hasCounts("1001", counts{Total: 3, Held: 1, Sold: 2})
	equal(t, "the bytes of ana's request", len(storedHold(t, open(), "ana").Request), 0)
	s.saw(3)
	b.agreesWith(s)
}

func TestExplainShadowAndResetKnowOfTheQueue(t *testing.T) {
	t.Parallel()
	routes := ordersQueuedBy("rate: 20/s")
	g, s := openSale(t, launch(500), routes)
	told := run(t, g.dir, "explain", "-c", "gateway.yaml", "-H", "X-User-Id: ana", "-d", `{"sku":"1001","quantity":1}`, "/api/orders").stdout
	if !strings.Contains(told, `202 with a ticket, and is queued for upstream "shop"`) {
		t.Errorf("explain said:\n%s", told)
	}
	g.answers(buyers("b", 500, 20), tally{"202": 500})
	g.patches("sales/launch", `{"paused": true}`).hasStatus(200)
	g.admin(post("/api/v1/sales/launch/reset", "application/json", "")).hasStatus(200)
	equal(t, "the counts after a reset", g.counts("1001"), counts{Total: 500, Available: 500})
	equal(t, "the audit's exit code", run(t, g.dir, "audit", "-c", "gateway.yaml").code, 0)

	g.reloadWith(s.upstream(), sqliteLedger, buyerByHeader, launch(500), strings.Replace(routes, "filters:", "shadow: true\n    filters:", 1))
	g.send(buy("ana")).passes()
	equal(t, "ana's holds", len(g.holds("buyer=ana")), 0)
}
