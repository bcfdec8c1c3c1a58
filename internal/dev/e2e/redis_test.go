package e2e

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// Redis is never repaired here, so a buyer who waited on it would get no reply at all.
func TestLosingRedisInMidSaleStillGivesAHundredOrders(t *testing.T) {
	t.Parallel()
	for _, fault := range []struct {
		name  string
		cause func(*testenv.Redis)
		mode  string
	}{
		{"killed", (*testenv.Redis).Kill, "db_lock"},
		{"frozen", (*testenv.Redis).Freeze, "db_lock"},
		{"flushed", func(r *testenv.Redis) { r.Do("FLUSHALL") }, "redis"},
	} {
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			redis, shop := testenv.StartRedis(t), startShop(t)
			g := startGateway(t, shop.upstream("timeout: 30s"), sqliteLedger, buyerByHeader, failingRedis(redis),
				launch(100, "per_buyer: 1"), orderRoutes)
			g.reachesMode("redis")

			// With the shop stalled at its 20th order, 50 connections cannot take all that is left.
			resume := shop.stallsFrom(20)
			outcomes := buyers("buyer", 20_000, 50).beginRush(g)
			shop.awaits(20)
			fault.cause(redis)
			if c := g.counts("1001"); c.Available == 0 {
				t.Errorf("the fault came after the sale: %+v", c)
			}
			resume()

			equal(t, "the outcomes", fmt.Sprint(outcomes()), fmt.Sprint(tally{won: 100, "sold_out": 19_900}))
			shop.saw(100)
			g.hasCounts("1001", counts{Total: 100, Sold: 100})
			g.agreesWith(shop)
			g.reachesMode(fault.mode)
		})
	}
}

func TestNoBuyerHangsOnAFrozenRedisEvenIfTheBreakerStaysClosed(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	g, shop := openSale(t, launch(1500), orderRoutes,
		fmt.Sprintf(`redis: {url: %q, timeout: 100ms, breaker: {failures: 100000}}`, redis.URL()))
	g.reachesMode("redis")
	redis.Freeze()
	g.answers(buyers("buyer", 1400, 200), tally{won: 1400}) // more calls than the Redis client can queue

	// What Redis runs late must not cost the sale a unit.
	redis.Thaw()
	for i := range 100 {
		g.soonWins(buy(fmt.Sprint("late-", i)))
	}
	g.send(buy("last")).isRefused("sold_out")
	shop.saw(1500)
}

func TestAnIdleGatewayLeavesRedisAndComesBack(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	g, _ := openSale(t, failingRedis(redis), launch(1), orderRoutes)
	g.reachesMode("redis")

	redis.Kill()
	g.reachesMode("db_lock")
	redis.Start()
	g.reachesMode("redis")

	redis.Freeze()
	g.reachesMode("db_lock")
	redis.Thaw()
	g.reachesMode("redis")
}

func TestAGatewaySellsWithRedisDownAtStart(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	redis.Kill()
	g, _ := openSale(t, failingRedis(redis), launch(2, "per_buyer: 1"), orderRoutes)
	equal(t, "the mode", g.status().Mode, "db_lock")
	exchange(t, g.adminAddr, get("/healthz")).hasStatus(200)
	g.send(get("/catalog")).passes()
	g.send(buy("ana")).wins()

	redis.Start()
	g.reachesMode("redis")
	g.send(buy("ana")).isRefused("buyer_limit")
	g.send(buy("bo")).wins()
	g.send(buy("cy")).isRefused("sold_out")
}

func TestTheBreakerClosesAfterTrialsThatEndBadly(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	g, shop := openSale(t, failingRedis(redis), launch(1000), orderRoutes)
	g.reachesMode("redis")
	redis.Freeze()
	g.reachesMode("db_lock")

	// Trials meet a Redis that hangs and then dies, while buyers leave without their replies.
	for i := range 30 {
		conn := g.connect()
		_, err := io.WriteString(conn, buy(fmt.Sprint("buyer-", i)).String())
		must(t, err)
		shop.awaits(i + 1)
		must(t, conn.Close())
	}
	redis.Kill()
	redis.Start()
	g.reachesMode("redis")
}

func TestNobodyNoticesAScriptFlush(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	// One failure would open this breaker for the rest of the test.
	g, _ := openSale(t, launch(20), orderRoutes,
		fmt.Sprintf(`redis: {url: %q, timeout: 10s, breaker: {failures: 1, open_for: 1h}}`, redis.URL()))
	g.reachesMode("redis")
	g.answers(buyers("before", 10, 5), tally{won: 10})
	redis.Do("SCRIPT", "FLUSH")
	g.answers(buyers("after", 20, 5), tally{won: 10, "sold_out": 10})

	equal(t, "the mode", g.status().Mode, "redis")
	if stats := redis.Do("INFO", "memory"); !strings.Contains(stats, "number_of_cached_scripts:") ||
		strings.Contains(stats, "number_of_cached_scripts:0") {
		t.Errorf("no script was sent again:\n%s", stats)
	}
}

func TestARedisClusterSeesNoCrossSlotCall(t *testing.T) {
	t.Parallel()
	_, busPort, err := net.SplitHostPort(testenv.FreeAddr(t))
	must(t, err)
	redis := testenv.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", busPort, "--cluster-announce-ip", "127.0.0.1")
	redis.Do("CLUSTER", "ADDSLOTSRANGE", "0", "16383")
	testenv.Eventually(t, "the cluster is up", func() bool {
		return strings.Contains(redis.Do("CLUSTER", "INFO"), "cluster_state:ok")
	})

	g, _ := openSale(t, patientRedis(redis), cartRoutes,
		`sales: {launch: {per_buyer: 1, items: {"1001": {total: 10}, "}odd{": {total: 10}}}}`)
	g.reachesMode("redis")
	testenv.Eventually(t, "the counters are in Redis", func() bool { return redis.Do("DBSIZE") != "0" })
	g.send(cart("ana", line{"1001", 1}, line{"}odd{", 1})).wins()
	g.answers(crowd{100, 20, func(i int) call {
		return cart(fmt.Sprintf("{buyer-%d}", i), line{[]string{"1001", "}odd{"}[i%2], 1})
	}}, tally{won: 18, "sold_out": 82})

	equal(t, "the mode", g.status().Mode, "redis")
	if stats := redis.Do("INFO", "errorstats"); strings.Contains(stats, "CROSSSLOT") {
		t.Errorf("Redis refused calls:\n%s", stats)
	}
}
