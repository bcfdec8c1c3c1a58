package e2e

import (
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func (g *gateway) seesOtherLedger() bool {
	for _, alarm := range g.status().Alarms {
		if alarm.Kind == "other_ledger" {
			return true
		}
	}
	return false
}

func TestOfTwoLedgersBehindOneRedisOnlyTheFirstSells(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	first, _ := openSale(t, failingRedis(redis), launch(10), orderRoutes)
	owns := func() bool {
		return strings.Contains(redis.Do("GET", "stockgate:{launch}:ledger"), first.status().Ledger.ID)
	}
	testenv.Eventually(t, "the first ledger owns the sale", owns)
	second, shop := openSale(t, patientRedis(redis), launch(777), orderRoutes)
	onlyFirstSells := func(buyer string) {
		t.Helper()
		second.send(buy(buyer)).isRefused("unavailable")
		equal(t, "the second's alarm", second.seesOtherLedger(), true)
		first.send(buy(buyer)).wins()
	}
	onlyFirstSells("ana")
	second.send(get("/catalog")).passes()
	testenv.Eventually(t, "the log names the other ledger", func() bool {
		return strings.Contains(second.Output(), first.status().Ledger.ID)
	})

	redis.Do("FLUSHALL")
	onlyFirstSells("bo")
	redis.Kill()
	first.reachesMode("db_lock")
	onlyFirstSells("cy")
	redis.Start()
	testenv.Eventually(t, "the first ledger owns the sale again", owns)
	onlyFirstSells("di")

	first.stop()
	testenv.Eventually(t, "the sale is unowned", func() bool {
		if counter := redis.Do("GET", "stockgate:{launch:1001}:counter"); strings.HasPrefix(counter, "777 ") {
			t.Fatalf("the refused gateway wrote the counter: %s", counter)
		}
		return redis.Do("EXISTS", "stockgate:{launch}:ledger") == "0"
	})
	before := len(shop.visits())
	becomes(t, "the second's alarm", second.seesOtherLedger, false)
	second.send(buy("ed")).wins()
	shop.saw(before + 1)
}

func TestGatewaysOfOneLedgerSellEveryUnitWhateverTheirShards(t *testing.T) {
	t.Parallel()
	redis, shop := testenv.StartRedis(t), startShop(t)
	ledger := `ledger: {url: "sqlite:` + t.TempDir() + `/ledger.db"}`
	start := func(shards string) *gateway {
		return startGateway(t, shop.upstream(), ledger, buyerByHeader, patientRedis(redis), orderRoutes,
			`sales: {launch: {per_buyer: 1, items: {"1001": {total: 30, per_buyer: 12, shards: `+shards+`}}}}`)
	}
	four, one := start("4"), start("1")
	testenv.Eventually(t, "the last shard is in Redis", func() bool {
		return redis.Do("GET", "stockgate:{launch:1001:3/4}:counter") == "7 1"
	})
	four.send(order("ana", "1001", 12)).wins() // more than any shard has
	one.send(buy("ana")).isRefused("buyer_limit")
	outcomes := buyers("buyer", 200, 10).rush(four, one)
	equal(t, "the winners", outcomes[won], 18)
	equal(t, "the losers", outcomes["sold_out"], 182)
	four.agreesWith(shop)
}
