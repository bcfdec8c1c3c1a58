package limit

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// limitRig is one limit on one route, behind the trusted proxy 10.0.0.1.
type limitRig struct {
	t      testing.TB
	route  *config.Route
	limits *limits
	filter *filter
	buyer  *request.Source
	logs   *observer.ObservedLogs
}

func newLimitRig(t testing.TB, limit, buyer string) *limitRig {
	t.Helper()
	text := "version: 1\nupstreams: {shop: {servers: [\"http://127.0.0.1:1\"]}}\nlimits: {l: {" + limit + "}}\n" +
		"routes: [{match: {path_prefix: /}, upstream: shop, filters: [{limit: l}]}]\n"
	if buyer != "" {
		text += "buyer: " + buyer + "\n"
	}
	c, _, err := config.Parse("test.yaml", []byte(text), func(string) (string, bool) { return "", false })
	if err != nil {
		t.Fatal(err)
	}
	core, logs := observer.New(zap.InfoLevel)
	g := &limitRig{t: t, route: c.Routes[0], limits: newLimits(partsOf(c.Limits, zap.New(core))), logs: logs}
	g.filter, g.buyer = newFilter(g.route, g.limits.byName["l"], clientWatch{}), request.NewSource(g.route.Buyer)
	return g
}

func (g *limitRig) request(from string) *request.Request {
	r := rawhttp.RequestFrom(g.t, from)
	r.SetBuyer(g.buyer)
	return r
}

func (g *limitRig) want(from string, want refusal.Reason) {
	g.t.Helper()
	var got refusal.Reason
	if refused := g.filter.check(g.request(from)); refused.IsSet() {
		got = refused.Reason
	}
	if got != want {
		g.t.Errorf("%s: got %q, want %q", from, got, want)
	}
}

func TestLimitKeys(t *testing.T) {
	const a, b, passes, limited = "192.0.2.1", "192.0.2.2", refusal.Reason(""), refusal.RateLimited
	type step struct {
		from string
		want refusal.Reason
	}
	by64 := []step{{"2001:db8:1:2::1", passes}, {"2001:db8:1:2:aa::2", limited}, {"2001:db8:1:3::1", passes}}
	byUser := append([]step{
		{a + "|U: ana", passes}, {b + "|U: ana", limited}, {a + "|U: bo", passes},
		{b + "|U: " + a, passes}, {a, passes}, {a, limited}, {a + "|U:", limited}, {b, passes},
		{a + "|U: cy|U: di", passes}, {a + "|U: di", limited}, {a + "|U: ed|U: flo|U: gus", refusal.BadRequest},
	}, by64...)
	for name, c := range map[string]struct {
		limit, buyer string
		steps        []step
	}{
		"all":                        {"by: all", "", []step{{a, passes}, {b, limited}}},
		"IPv6 by /64":                {"by: ip", "", by64},
		"a header, else the address": {"by: header:U", "", byUser},
		"a list that ends in ip":     {"by: [header:U, ip]", "", byUser},
		"buyer":                      {"by: buyer", "header:U", byUser},
		"a buyer that may be an ip":  {"by: buyer", "[header:U, ip]", byUser},
		"a buyer that is the ip":     {"by: buyer", "ip", by64},
		"an untrusted peer cannot choose its address": {"by: ip", "", []step{
			{a + "|X-Forwarded-For: 203.0.113.1", passes}, {a + "|X-Forwarded-For: 203.0.113.2", limited}}},
		"a trusted proxy names the client": {"by: ip", "", []step{
			{"10.0.0.1|X-Forwarded-For: 203.0.113.1, " + a, passes}, {"10.0.0.1|X-Forwarded-For: 203.0.113.2, " + a, limited},
			{"10.0.0.1|X-Forwarded-For: " + b, passes}}},
		"exempt": {"by: header:U, exempt: [ana, 192.0.2.1, '2001:db8::/32']", "", []step{
			{b + "|U: ana", passes}, {b + "|U: ana", passes}, {a + "|U: bo", passes}, {a + "|U: bo", passes},
			{"2001:db8::1", passes}, {"2001:db8::1", passes}, {b + "|U: bo", passes}, {b + "|U: bo", limited},
			{b + "|U: " + a, passes}, {b + "|U: " + a, limited}}},
		"deny wins over exempt": {"by: header:U, exempt: [ana, 192.0.2.0/24], deny: [bo, 192.0.2.2]", "", []step{
			{a + "|U: bo", refusal.Denied}, {b + "|U: ana", refusal.Denied}, {a + "|U: ana", passes}}},
	} {
		t.Run(name, func(t *testing.T) {
			g := newLimitRig(t, "rate: 1/h, "+c.limit, c.buyer)
			for _, s := range c.steps {
				g.want(s.from, s.want)
			}
		})
	}
}

func TestRoutesShareALimitAndLearnWhenToRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newLimitRig(t, "by: ip, rate: 6/m", "")
		g.want("192.0.2.1", "")
		other := newFilter(&config.Route{Name: "other"}, g.limits.byName["l"], clientWatch{})
		refused := other.check(g.request("192.0.2.1"))
		if !refused.IsSet() || refused.RetryAfter != 10*time.Second {
			t.Errorf("got %+v, want a refusal for 10s", refused)
		}
		if got := g.limits.status()["l"]; got != (admin.LimitStatus{Keys: 1, Refused: 1}) {
			t.Errorf("status %+v", got)
		}
	})
}

func TestDelaySpacesRequestsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newLimitRig(t, "by: all, rate: 1/s, delay: 2s", "")
		start := time.Now()
		var crowd sync.WaitGroup
		for range 3 {
			crowd.Go(func() { g.want("192.0.2.1", "") })
		}
		synctest.Wait()
		g.want("192.0.2.1", refusal.RateLimited)
		crowd.Wait()
		if took := time.Since(start); took != 2*time.Second {
			t.Errorf("three requests took %v, want 2s", took)
		}
	})
}

func TestDelayBoundsItsWaiters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newLimitRig(t, "by: ip, rate: 1/s, delay: 10s", "")
		g.limits.byName["l"].waiting.Store(maxWaiting - 1)
		g.want("192.0.2.1", "")
		var last sync.WaitGroup
		last.Go(func() { g.want("192.0.2.1", "") })
		synctest.Wait()
		g.want("192.0.2.1", refusal.RateLimited)
		g.want("192.0.2.2", "") // it need not wait
		last.Wait()
		g.want("192.0.2.1", "")
	})
}

func TestShadowCountsAndRefusesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newLimitRig(t, "by: header:U, rate: 1/m, delay: 1m, deny: [bo], shadow: true", "")
		start := time.Now()
		for range 50 {
			g.want("192.0.2.1|U: secret", "")
		}
		g.want("192.0.2.1|U: bo", "")
		if time.Since(start) != 0 {
			t.Error("a shadow delayed a request")
		}
		time.Sleep(2 * time.Second)
		g.want("192.0.2.1|U: a|U: b|U: c", "")
		if got := g.limits.status()["l"]; got != (admin.LimitStatus{Keys: 1, Shadowed: 50}) {
			t.Errorf("status %+v", got)
		}
		if logs := g.logs.All(); len(logs) != 2 || strings.Contains(fmt.Sprint(logs), "secret") {
			t.Errorf("want two lines without the key, got %v", logs)
		}
	})
}

func TestShadowNeverForwardsHalfABody(t *testing.T) {
	g := newLimitRig(t, "by: json:user, rate: 1/m, shadow: true", "")
	for length, wantRefusal := range map[int]bool{5000: false, -1: true} {
		r := g.request("192.0.2.1|Content-Type: application/json")
		r.HTTP.Request.SetBodyStream(strings.NewReader(strings.Repeat(" ", 5000)), length)
		if refused := g.filter.check(r); (refused.IsSet()) != wantRefusal {
			t.Errorf("length %d: got %+v", length, refused)
		}
	}
}

func TestLimitAllocatesNothing(t *testing.T) {
	for _, limit := range []string{
		"by: ip, rate: 1/h", "by: all, rate: 1000000/s", "by: buyer, rate: 1/h, delay: 1s",
		"by: header:U, rate: 1/h, exempt: [x, 10.0.0.0/8], deny: ['2001:db8::/48']", "by: header:U, rate: 1/h, deny: [ana]",
	} {
		g := newLimitRig(t, limit, "header:U")
		r, settings := g.request("192.0.2.1|U: ana"), new(request.Settings)
		allocs := testing.AllocsPerRun(100, func() {
			r.Reset(r.HTTP, settings)
			r.SetBuyer(g.buyer)
			g.filter.check(r)
		})
		if allocs != 0 {
			t.Errorf("%s: %v allocations", limit, allocs)
		}
	}
}

func BenchmarkStart1500Limits(b *testing.B) {
	one, limits := newLimitRig(b, "by: ip, rate: 1/s", "").limits.byName["l"].terms.Load().Limit, map[string]*config.Limit{}
	for i := range 1500 {
		limits[fmt.Sprint(i)] = one
	}
	b.ReportAllocs()
	for b.Loop() {
		newLimits(partsOf(limits, zap.NewNop()))
	}
}

func partsOf(limits map[string]*config.Limit, log *zap.Logger) *chain.Parts {
	return &chain.Parts{Config: &config.Config{Limits: limits}, Kept: new(chain.Kept).Next(), Log: log}
}
