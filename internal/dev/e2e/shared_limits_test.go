package e2e

import (
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestTwoGatewaysShareALimitAndKeepItWhenRedisDies(t *testing.T) {
	t.Parallel()
	const limit = `{by: buyer, rate: 1/h, burst: 10, shared: true`
	redis := testenv.StartRedis(t)
	a, b := limited(t, limit+"}", patientRedis(redis)), limited(t, limit+"}", patientRedis(redis))
	shadow := limited(t, limit+", shadow: true}", patientRedis(redis))
	for _, g := range []*gateway{a, b, shadow} {
		g.reachesMode("redis")
	}
	visits := func(buyer string, n int) crowd {
		return crowd{n, min(n, 8), func(int) call { return get("/").by(buyer) }}
	}

	outcomes := visits("ana", 200).rush(a, b)
	equal(t, "requests that passed", outcomes[won], 10)
	equal(t, "requests refused", outcomes["rate_limited"], 190)
	shadow.send(get("/").by("ana")).passes()
	equal(t, "shadowed requests", shadow.status().Limits["it"].Shadowed, 1)

	a.answers(visits("bo", 6), tally{won: 6})
	b.send(get("/").by("bo")).passes()
	redis.Kill()
	b.answers(visits("bo", 20), tally{won: 3, "rate_limited": 17})
	b.answers(visits("cy", 20), tally{won: 10, "rate_limited": 10})
}

func TestASharedLimitWithoutRedisWarnsAndCountsLocally(t *testing.T) {
	t.Parallel()
	g := limited(t, `{by: all, rate: 1/h, burst: 1, shared: true}`)
	g.send(get("/")).passes()
	g.send(get("/")).isRefused("rate_limited")
	testenv.Eventually(t, "the warning is logged", func() bool {
		return strings.Contains(g.Output(), "limits.it.shared: there is no redis, so each gateway counts alone")
	})
}
