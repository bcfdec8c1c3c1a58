package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestAShardedRedisBehindOneAddressRunsEveryScript(t *testing.T) {
	t.Parallel()
	redis := testenv.StartShardedRedis(t)
	const limit = `{by: buyer, rate: 1/h, burst: 3, shared: true}`
	a, b := limited(t, limit, patientRedis(redis)), limited(t, limit, patientRedis(redis))
	g, _ := openSale(t, "sales: {launch: {items: {a: {total: 1000}, b: {total: 1000}, c: {total: 9, shards: 3}}}}", cartRoutes, patientRedis(redis))
	for _, each := range []*gateway{a, b, g} {
		each.reachesMode("redis")
	}

	visits := crowd{210, 21, func(i int) call { return get("/").by(fmt.Sprint(i % 21)) }}
	equal(t, "requests that passed the shared limit", visits.rush(a, b)[won], 21*3)
	for _, sku := range []string{"a", "b"} {
		g.isRefusedByRedis(sku, func(buyer string) call { return cart(buyer, line{sku, 1}) }, redis)
	}
	testenv.Eventually(t, "the sale has an owner", func() bool { return redis.Do("GET", "stockgate:{launch}:ledger") != "" })
}

func TestAScriptThatKeepsFailingRaisesAnAlarm(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	const counter = "stockgate:{launch:1001}:counter"
	redis.Do("LPUSH", counter, "not a counter")
	g, _ := openSale(t, launch(10), orderRoutes, patientRedis(redis))
	g.tellsOf("sync.lua keeps failing")
	g.send(buy("ana")).wins()
	redis.Do("DEL", counter)
	testenv.Eventually(t, "the alarm ends", func() bool { return !strings.Contains(fmt.Sprint(g.status().Alarms), "sync.lua") })
}
