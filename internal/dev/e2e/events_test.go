package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

type stockEvent struct {
	Sale, SKU string
	Seq       int
	After     counts
}

// stockTable is a shop's own, kept by taking only the event that is next for its item.
func stockTable(events []stockEvent) (table map[string]counts, repeats int) {
	table, seqs := map[string]counts{}, map[string]int{}
	for _, e := range events {
		if item := e.Sale + "/" + e.SKU; e.Seq == seqs[item]+1 {
			e.After.Available = e.After.Total - e.After.Held - e.After.Sold
			table[item], seqs[item] = e.After, e.Seq
		} else {
			repeats++
		}
	}
	return table, repeats
}

func (g *gateway) eventsCatchUp(b brokerRig) (repeats int) {
	g.t.Helper()
	testenv.Eventually(g.t, "the events give the ledger's counts", func() bool {
		var table map[string]counts
		table, repeats = stockTable(published[stockEvent](g.t, b))
		return len(table) == 2 && table["launch/1001"] == g.counts("1001") && table["launch/1002"] == g.counts("1002")
	})
	return repeats
}

func (g *gateway) eventsAreBehind(want bool) {
	g.t.Helper()
	becomes(g.t, "whether events are behind", func() bool {
		return slices.ContainsFunc(g.status().Alarms, func(a struct{ Kind, Message string }) bool { return a.Kind == "events_behind" })
	}, want)
}

func TestEventsRebuildTheStockCounts(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) brokerRig{"kfake": kafkaRig, "redis": redisRig} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := start(t)
			parts := []string{
				fmt.Sprintf(`ledger: {url: "sqlite:%s/ledger.db"}`, t.TempDir()), startShop(t).upstream(), buyerByHeader, orderRoutes,
				`sales: {launch: {items: {"1001": {total: 100}, "1002": {total: 3}}}, other: {items: {"9": {total: 1}}}}`,
				b.part(), `events: {broker: mq, sales: [launch], max_lag: 1s}`,
			}
			one, two := startGateway(t, parts...), startGateway(t, parts...)
			equal(t, "winners", buyers("early", 40, 8).rush(one, two)[won], 40)
			two.send(order("ana", "1002", 2)).wins()
			one.hasCounts("1001", counts{Total: 100, Available: 60, Sold: 40})
			equal(t, "repeats from two gateways", one.eventsCatchUp(b), 0)

			b.stop()
			equal(t, "winners while the broker is down", buyers("late", 20, 4).rush(one, two)[won], 20)
			two.eventsAreBehind(true)
			two.stop()
			one.restartWith(parts...)
			one.eventsAreBehind(true)
			b.start()
			one.admin(post("/api/v1/holds/"+one.holds("buyer=ana")[0].ID+"/release", "application/json", "")).hasStatus(200)
			if repeats := one.eventsCatchUp(b); repeats >= 40 {
				t.Errorf("%d repeats: the restart began again", repeats)
			}
			one.eventsAreBehind(false)
		})
	}
}

func TestEventsAddedByAReloadStartFromTheFirstEntry(t *testing.T) {
	t.Parallel()
	const units = 510 // two entries each: more than a batch
	server := testenv.StartRedis(t)
	g, s := openSale(t, launch(units), orderRoutes)
	equal(t, "winners", buyers("crowd", units, 16).rush(g)[won], units)
	g.hasCounts("1001", counts{Total: units, Sold: units})
	g.configure(s.upstream(), sqliteLedger, buyerByHeader, launch(units), orderRoutes,
		fmt.Sprintf("brokers: {mq: {url: %q, stream: events, timeout: 1m}}", server.URL()), "events: {broker: mq}")
	g.admin(post("/api/v1/reload", "application/json", "")).hasStatus(200)
	becomes(t, "events", func() string { return server.Do("XLEN", "events") }, strconv.Itoa(1+2*units))
}
