package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func TestABrokerRestartedInMidSaleLosesNoOrder(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) brokerRig{
		"rabbitmq": func(t *testing.T) brokerRig { return rabbitMQRig(testenv.StartRabbitMQ(t), "orders") },
		"kfake":    kafkaRig,
		"redis":    redisRig,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const units = 120
			b := start(t)
			parts := []string{fmt.Sprintf(`ledger: {url: "sqlite:%s/ledger.db"}`, t.TempDir()), b.part("timeout: 2s"), launch(units)}
			one, two := publishingGateway(t, parts...), publishingGateway(t, parts...)
			buyers("early", units/2, 8).rush(one, two)
			testenv.Eventually(t, "some orders are published", func() bool { return len(one.holds("state=unpaid")) > 0 })
			b.stop()
			equal(t, "losers", buyers("late", units, 8).rush(one, two)["sold_out"], units/2)
			testenv.Eventually(t, "a gateway misses the broker", func() bool {
				return strings.Contains(one.Output()+two.Output(), "the broker does not take messages")
			})
			b.start()

			orderIDs := two.consume(b, units)
			equal(t, "orders", len(orderIDs), units)
			one.hasCounts("1001", counts{Total: units, Sold: units})
			for _, h := range one.holds("state=sold") {
				equal(t, "the order of "+h.Buyer, h.OrderID, "order-of-"+h.Buyer)
			}
			equal(t, "the audit's exit code", run(t, one.dir, "audit", "-c", "gateway.yaml").code, 0)
		})
	}
}

func TestAPublishedOrderCarriesTheRequestWithoutItsCredentials(t *testing.T) {
	t.Parallel()
	b := redisRig(t)
	g := publishingGateway(t, sqliteLedger, b.part("forward: [x-region]"), launch(5))
	request := order("ana", "1001", 2).at("/api/orders?from=a%20b")
	g.send(request.with("Cookie", "sid=s3cret").with("Authorization", "Bearer s3cret").with("X-Session", "s3cret").with("X-Region", "north")).hasStatus(202)
	g.hasHold("ana", "unpaid")

	o := published[publishedOrder](t, b)[0]
	equal(t, "the hold", o.HoldID, g.holds("buyer=ana")[0].ID)
	equal(t, "the order", fmt.Sprint(o.Sale, " ", o.Buyer, " ", o.Route, " ", o.Lines), "launch ana order [{1001 2}]")
	equal(t, "the request", o.Request.Method+" "+o.Request.Target+" "+o.Request.Body, "POST "+request.target+" "+request.body)
	equal(t, "the headers", o.Request.Headers.Get("X-Region")+" "+o.Request.Headers.Get("Content-Type"), "north application/json")
	equal(t, "whether a credential travelled", strings.Contains(b.bodies()[0], "s3cret"), false)
}

func TestAConsumersReportsAreSafeToRepeat(t *testing.T) {
	t.Parallel()
	type step struct {
		kind, orderID string
		status        int
		state         string
	}
	stories := map[string][]step{
		"paid":              {{"placed", "1", 200, "unpaid"}, {"paid", "", 200, "sold"}, {"placed", "1", 200, "sold"}, {"failed", "", 409, "sold"}},
		"closed":            {{"placed", "2", 200, "unpaid"}, {"closed", "", 200, "released"}, {"placed", "2", 200, "released"}},
		"failed":            {{"failed", "", 200, "released"}},
		"failed-then-works": {{"failed", "", 200, "released"}, {"placed", "3", 200, "unpaid"}, {"failed", "", 409, "unpaid"}},
		"paid-first":        {{"paid", "", 200, "sold"}, {"placed", "4", 200, "sold"}, {"placed", "5", 409, "sold"}},
		"closed-first":      {{"closed", "", 200, "released"}, {"placed", "6", 200, "released"}},
		"paid-late":         {{"closed", "7", 200, "released"}, {"paid", "7", 200, "sold"}},
		"muddled":           {{"placed", "", 400, "unpaid"}, {"failed", "8", 400, "unpaid"}, {"placed", "8", 200, "unpaid"}, {"paid", "9", 409, "unpaid"}},
	}
	g := publishingGateway(t, sqliteLedger, redisRig(t).part(), launch(20, "orders: {}"))
	for buyer := range stories {
		g.send(buy(buyer)).hasStatus(202)
	}
	for buyer, steps := range stories {
		g.hasHold(buyer, "unpaid")
		id := g.holds("buyer=" + buyer)[0].ID
		for i, s := range steps {
			for range 2 {
				equal(t, fmt.Sprintf("%s: the status of step %d", buyer, i), g.report(id, s.kind, s.orderID).status, s.status)
				equal(t, fmt.Sprintf("%s: the state after step %d", buyer, i), g.holds("buyer=" + buyer)[0].State, s.state)
			}
		}
	}
	g.send(buy("copycat")).hasStatus(202)
	g.hasHold("copycat", "unpaid")
	g.report(g.holds("buyer=copycat")[0].ID, "placed", "1").hasStatus(409)
	g.report("no-such-hold", "failed", "").hasStatus(404)
	g.hasCounts("1001", counts{Total: 20, Available: 14, Held: 3, Sold: 3})
	// The live figures count each order's first report. The sale's report also knows the order that worked after all.
	type results struct {
		Orders struct{ Placed, Declined, Unknown int }
	}
	equal(t, "the orders in the stats", fmt.Sprint(adminGet[results](g, "/api/v1/stats").Orders), "{6 2 0}")
	equal(t, "the orders in the report", fmt.Sprint(adminGet[results](g, "/api/v1/sales/launch/report").Orders), "{7 2 0}")
	equal(t, "the audit's exit code", run(t, g.dir, "audit", "-c", "gateway.yaml").code, 0)
}

func TestAPublishedOrderIsInProgressAndAlarmsUntilItIsReported(t *testing.T) {
	t.Parallel()
	g := publishingGateway(t, sqliteLedger, redisRig(t).part(), launch(5))
	ana := buy("ana").keyed("k")
	ticket := g.send(ana).ticketPath()
	g.hasHold("ana", "unpaid")
	for range 2 {
		equal(t, "where a repeat is sent", g.send(ana).isRefused("in_progress").header.Get("Location"), ticket)
	}

	alarms := func() bool { return strings.Contains(fmt.Sprint(g.status().Alarms), "unreported") }
	g.editFile("broker: mq", "broker: mq, max_age: 1s")
	g.askToReload().hasStatus(200)
	becomes(t, "the alarm", alarms, true)
	g.reports(g.holds("buyer=ana")[0].ID, "placed", "1")
	equal(t, "a repeat after the report", g.send(ana).outcome(), replayed)
	becomes(t, "the alarm", alarms, false)
}

func TestAnOrderThatMayBeAtABrokerIsNotFreedForBeingMissingAtTheShop(t *testing.T) {
	t.Parallel()
	for list, state := range map[string]rules.State{"closed": rules.Unpaid, "not_placed": rules.Unknown} {
		t.Run(list, func(t *testing.T) {
			t.Parallel()
			b, relay := behindRelay(t)
			shared, open := sharedSQLite(t)
			l := open()
			status := `lookups: {status: {database: ` + databaseOf(shared) + `, sql: "SELECT 'new' AS state WHERE :hold_id = ''"}}`
			lists := map[string]string{"closed": "closed: [missing]", "not_placed": "closed: [gone], not_placed: [missing]"}[list]
			sale := launch(1, `orders: {status: "lookup:status.state", unpaid: [new], paid: [paid], `+lists+`, every: 100ms, grace: 1s}`)
			g := publishingGateway(t, shared, b.part("timeout: 1s"), status, sale)
			if state == rules.Unknown { // it is published by a gateway that dies, and the next has no queue to publish it again
				stalled := relay.StallAtNextReplyTo("XADD")
				g.queuesOrders("ana")
				<-stalled
				g.Kill()
				g.configure(shared, status, sale, startShop(t).upstream(), buyerByHeader, orderRoutes)
				g.start()
			} else {
				g.queuesOrders("ana")
			}
			testenv.Eventually(t, "the shop is asked after the grace", func() bool {
				h := storedHold(t, l, "ana")
				return h.State == rules.Released || h.State == state && h.Due.After(h.SendBy.Add(2*time.Second))
			})
			equal(t, "the hold", storedHold(t, l, "ana").State, state)
		})
	}
}

func TestCtlReportsForAConsumer(t *testing.T) {
	t.Parallel()
	g := publishingGateway(t, sqliteLedger, redisRig(t).part(), launch(5, "orders: {}"))
	o, ids := operator{gateway: g, token: shopToken}, map[string]string{}
	for _, buyer := range []string{"ana", "bo", "cy"} {
		g.queuesOrders(buyer)
		g.hasHold(buyer, "unpaid")
		ids[buyer] = g.holds("buyer=" + buyer)[0].ID
	}
	o.ctl("ctl report placed "+ids["ana"], 2, "--order-id")
	o.ctl("ctl report release "+ids["ana"], 2, "placed, failed, paid, closed")
	o.ctl("ctl report placed "+ids["ana"]+" --order-id A7", 0, "unpaid", "ana A7")
	o.ctl("ctl report failed "+ids["ana"], 1, "was placed")
	o.ctl("ctl report paid "+ids["ana"], 0, "sold")
	o.ctl("ctl report failed "+ids["bo"], 0, "released")
	o.ctl("ctl report closed "+ids["cy"], 0, "released closed")
	g.hasCounts("1001", counts{Total: 5, Available: 4, Sold: 1})
}

// behindRelay puts a relay between the gateway and a Redis Stream.
func behindRelay(t *testing.T) (brokerRig, *testenv.Relay) {
	b := redisRig(t)
	var addr string
	_, err := fmt.Sscanf(b.settings, `url: "redis://%s`, &addr)
	must(t, err)
	addr = strings.TrimSuffix(addr, `",`)
	relay := testenv.NewRelay(t, addr)
	b.settings = strings.Replace(b.settings, addr, relay.Addr(), 1)
	return b, relay
}

func TestAReportMayOvertakeTheGatewaysRecordOfThePublish(t *testing.T) {
	t.Parallel()
	b, relay := behindRelay(t)
	g := publishingGateway(t, sqliteLedger, b.part("timeout: 1m"), launch(1))
	stalled := relay.StallAtNextReplyTo("XADD")
	g.send(buy("ana")).hasStatus(202)
	<-stalled
	id := published[publishedOrder](t, b)[0].HoldID
	g.report(id, "failed", "").hasStatus(503)
	g.hasHold("ana", "sending")

	waiting := inBackground(func() reply { return g.report(id, "failed", "") })
	relay.Heal()
	if waiting().status != 200 { // the machine was too busy for its wait
		g.reports(id, "failed", "")
	}
	g.hasCounts("1001", counts{Total: 1, Available: 1})
}

func TestAnOrderWhoseConfirmationIsLostIsPublishedAgainUnderTheSameID(t *testing.T) {
	t.Parallel()
	b, relay := behindRelay(t)
	g := publishingGateway(t, sqliteLedger, b.part(), launch(5))
	relay.LoseNextReplyTo("XADD")
	g.send(buy("ana")).hasStatus(202)
	g.hasHold("ana", "unpaid")
	equal(t, "messages", len(b.bodies()), 2)
	equal(t, "the funnel's sent", g.funnel()["sent"], 1)
	equal(t, "orders", len(g.consume(b, 1)), 1)
	g.hasCounts("1001", counts{Total: 5, Available: 4, Sold: 1})
}

func TestCheckTriesBrokers(t *testing.T) {
	t.Parallel()
	forgetful := testenv.StartRedis(t, "--requirepass", "right")
	g := &gateway{t: t, addr: testenv.FreeAddr(t), adminAddr: testenv.FreeAddr(t), dir: t.TempDir()}
	g.configure(startShop(t).upstream(), passEverything, fmt.Sprintf(`brokers:
  good: {%s}
  forgetful: {url: %q, stream: s}
  locked: {url: "redis://:s3cret@%s", stream: s}
  away: {url: "amqp://shop:s3cret@%s", routing_key: q}`, redisRig(t).settings, forgetful.URL(), forgetful.Addr(), testenv.FreeAddr(t)))
	equal(t, "the exit code offline", run(t, g.dir, "check", "-c", "gateway.yaml").code, 0)

	got := run(t, g.dir, "check", "-c", "gateway.yaml", "--connect")
	said := got.stdout + got.stderr
	equal(t, "the exit code", got.code, 1)
	for _, want := range []string{"ok  brokers.good.url", "brokers.forgetful.url: a restart", "brokers.locked.url: WRONGPASS", "brokers.away.url: dial"} {
		if !strings.Contains(said, want) || strings.Contains(said, "s3cret") {
			t.Errorf("want %q and no password in:\n%s", want, said)
		}
	}
}
