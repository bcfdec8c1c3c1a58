package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

const behindABalancer = `trusted_proxies: [127.0.0.1/32, 10.0.0.0/8]`

// limited starts a gateway that puts every request through one limit, named "it".
func limited(t *testing.T, limit string, parts ...string) *gateway {
	t.Helper()
	return startGateway(t, append(parts, startShop(t).upstream(), buyerByHeader, "limits: {it: "+limit+"}",
		`routes: [{match: {path_prefix: /}, upstream: shop, filters: [{limit: it}]}]`)...)
}

func from(forwardedFor string) call { return get("/").with("X-Forwarded-For", forwardedFor) }

func TestAnUntrustedPeerCannotChooseItsAddress(t *testing.T) {
	t.Parallel()
	g := limited(t, `{by: ip, rate: 1/h, burst: 3}`)
	g.answers(crowd{50, 5, func(i int) call { return from(fmt.Sprint("203.0.113.", i)) }}, tally{won: 3, "rate_limited": 47})
	equal(t, "refusals in the status", g.status().Limits["it"].Refused, 47)
}

func TestTheClientIsTheRightmostUntrustedAddress(t *testing.T) {
	t.Parallel()
	g := limited(t, `{by: ip, rate: 1/h, burst: 1}`, behindABalancer)
	g.send(from("198.51.100.7")).passes()
	for _, same := range []call{
		from("203.0.113.1, 198.51.100.7"),
		from("203.0.113.2,198.51.100.7, 10.1.2.3"),
		from("203.0.113.3").with("X-Forwarded-For", "198.51.100.7"),
		from("nonsense, 198.51.100.7:4711"),
		from("::ffff:198.51.100.7"),
		from("[::ffff:198.51.100.7]:4711"),
	} {
		g.send(same).isRefused("rate_limited")
	}
	g.send(from("198.51.100.7, 198.51.100.8")).passes()
}

func TestAnIPv6NetworkSharesOneBucket(t *testing.T) {
	t.Parallel()
	g := limited(t, `{by: ip, rate: 1/h, burst: 2}`, behindABalancer)
	g.answers(crowd{20, 1, func(i int) call { return from(fmt.Sprintf("2001:db8:1:2:%x::1", i)) }}, tally{won: 2, "rate_limited": 18})
	g.send(from("2001:db8:1:3::1")).passes()
}

func TestARefusalSaysWhenToComeBack(t *testing.T) {
	t.Parallel()
	g := limited(t, `{by: buyer, rate: 1/h, burst: 1}`)
	g.send(get("/").by("ana")).passes()
	g.send(get("/").by("bo")).passes()
	r := g.send(get("/").by("ana")).isRefused("rate_limited")
	seconds, err := strconv.Atoi(r.header.Get("Retry-After"))
	r.expect(err == nil && seconds > 3000 && seconds <= 3600, "Retry-After of nearly an hour")
}

func TestLeavingTheKeyOutIsNoWayRoundALimit(t *testing.T) {
	t.Parallel()
	g := limited(t, `{by: "header:X-Key", rate: 1/h, burst: 1}`, behindABalancer)
	g.send(from("198.51.100.7")).passes()
	g.send(from("198.51.100.7")).isRefused("rate_limited")
	g.send(from("198.51.100.8")).passes()
}

func TestALimitForAllHasOneBucketAndRefills(t *testing.T) {
	t.Parallel()
	g := limited(t, `{by: all, rate: 2/s, burst: 1}`, behindABalancer)
	n := 0
	next := func() string {
		n++
		return g.send(from(fmt.Sprint("203.0.113.", n%250))).outcome()
	}
	becomes(t, "a new client's outcome", next, "rate_limited")
	becomes(t, "a new client's outcome", next, won)
}

func TestADelayPacesRatherThanRefuses(t *testing.T) {
	t.Parallel()
	g := limited(t, `{by: all, rate: 10/s, burst: 1, delay: 10s}`)
	began := time.Now()
	g.answers(crowd{6, 6, func(int) call { return get("/") }}, tally{won: 6})
	if took := time.Since(began); took < 450*time.Millisecond {
		t.Errorf("6 requests at 10/s passed in %v", took)
	}
}

func TestExemptAndDeniedClients(t *testing.T) {
	t.Parallel()
	g := limited(t, `{by: buyer, rate: 1/h, burst: 1, exempt: [staff, 192.0.2.0/24], deny: [tout, 203.0.113.0/24]}`, behindABalancer)
	for range 3 {
		g.send(get("/").by("staff")).passes()
		g.send(from("192.0.2.9").by("ana")).passes()
	}
	g.send(get("/").by("tout")).isRefused("denied")
	g.send(from("203.0.113.9").by("bo")).isRefused("denied")
}

func TestAShadowLimitOnlyCounts(t *testing.T) {
	t.Parallel()
	g := limited(t, `{by: ip, rate: 1/h, burst: 2, shadow: true}`)
	g.answers(crowd{10, 1, func(int) call { return get("/") }}, tally{won: 10})
	equal(t, "what would have been refused", g.status().Limits["it"].Shadowed, 8)
}

func TestAFloodOfKeysStaysUnderTheCapAndFreesNobody(t *testing.T) {
	t.Parallel()
	g := limited(t, `{by: "header:X-Key", rate: 1/h, burst: 5, max_keys: 500}`)
	tout := get("/").with("X-Key", "tout")
	g.answers(crowd{6, 1, func(int) call { return tout }}, tally{won: 5, "rate_limited": 1})

	flood := crowd{2000, 8, func(i int) call {
		if i%100 == 0 {
			return get("/").with("X-Key", fmt.Sprint(strings.Repeat("k", 20<<10), i))
		}
		return get("/").with("X-Key", fmt.Sprint(i))
	}}.rush(g)
	equal(t, "requests without a reply", flood[noReply], 0)
	if keys := g.status().Limits["it"].Keys; keys == 0 || keys > 500 {
		t.Errorf("the limit keeps %d keys, and max_keys is 500", keys)
	}
	g.send(tout).isRefused("rate_limited")
}

func TestBucketsAreAllocatedOnUse(t *testing.T) {
	t.Parallel()
	var limits, routes strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&limits, "\n  l%d: {by: ip, rate: 1/h, burst: 1}", i)
		fmt.Fprintf(&routes, "\n  - {match: {path: /r%d}, upstream: shop, filters: [{limit: l%d}]}", i, i)
	}
	g := startGateway(t, startShop(t).upstream(), "limits:"+limits.String(), "routes:"+routes.String())
	g.send(get("/r1499")).passes()
	g.send(get("/r1499")).isRefused("rate_limited")
	g.send(get("/r0")).passes()

	// Room for a million keys in even a few of the limits would pass this bound.
	if peak := g.peakMegabytes(); peak > 300 {
		t.Errorf("1,500 limits took %d MB", peak)
	}
}
