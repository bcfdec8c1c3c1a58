package metrics

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
)

func TestEveryReasonHasAnOutcome(t *testing.T) {
	for _, reason := range config.Reasons() {
		if o := Refused(refusal.Reason(reason)); o.String() != reason || !o.IsRefusal() {
			t.Errorf("%s is counted as %s; add it to outcomeNames", reason, o)
		}
	}
}

func TestALatencyOnABoundIsInThatBucket(t *testing.T) {
	var c Counts
	for _, took := range []time.Duration{10 * time.Microsecond, 10*time.Microsecond + 1, time.Hour} {
		c.Route("r").Count(Refused("sold_out"), took)
	}
	l := c.Report().Latency
	want := make([]uint64, len(l.BoundsMS)+1)
	want[0], want[1], want[len(l.BoundsMS)] = 1, 1, 1
	if !reflect.DeepEqual(l.Refused, want) || l.BoundsMS[0] != 0.01 {
		t.Errorf("got %v under %v", l.Refused, l.BoundsMS)
	}
}

func TestAQuotaCountsWhatItDrops(t *testing.T) {
	var q Quota
	taken := 0
	for range 10 {
		if _, ok := q.Take(time.Millisecond, 3); ok {
			taken++
		}
	}
	first, ok := q.Take(time.Second, 3)
	second, _ := q.Take(time.Second, 3)
	if taken != 3 || !ok || first != 7 || second != 0 {
		t.Errorf("%d taken; then %d and %d reported dropped", taken, first, second)
	}
}

func TestTheBusiestClientIsFoundAmongManyAndLaterForgotten(t *testing.T) {
	var c Counts
	table, now, samples := c.Clients("per-ip"), time.Unix(0, 0), 0
	all := func(string) bool { return true }
	const requests = 200_000 // in 4 seconds; a fifth of them are one client's
	for i := range requests {
		now = now.Add(20 * time.Microsecond)
		weight := table.Sample()
		if weight == 0 {
			continue
		}
		if samples++; i%5 == 0 {
			table.Add([]byte("bot"), weight, true, now)
		} else {
			table.Add(fmt.Append(nil, i), weight, false, now)
		}
	}
	top := c.Busiest(all, now)
	if len(top) != 1 || top[0].Client != "bot" || top[0].Refused != top[0].Requests || top[0].Requests < 25_000 || top[0].Requests > 55_000 {
		t.Errorf("want only the bot, with about 40,000: %+v", top)
	}
	if samples > requests/20 {
		t.Errorf("%d requests of %d were sampled", samples, requests)
	}
	if top := c.Busiest(func(string) bool { return false }, now); len(top) != 0 {
		t.Errorf("a limit that is gone has %+v", top)
	}
	if top := c.Busiest(all, now.Add(10*time.Minute)); len(top) != 0 || table.Sample() != 1 {
		t.Errorf("after ten quiet minutes: %+v, sample shift %d", top, table.sampleShift.Load())
	}
}

func BenchmarkCount(b *testing.B) {
	var c Counts
	route, clients, client := c.Route("order"), c.Clients("per-ip"), []byte("192.0.2.1")
	b.ReportAllocs()
	for b.Loop() {
		route.Count(Refused("sold_out"), 5*time.Microsecond)
		route.CountOrder(PastCaptcha)
		if weight := clients.Sample(); weight > 0 {
			clients.Add(client, weight, false, time.Now())
		}
	}
}

func TestARemovedRouteStaysInTheSums(t *testing.T) {
	var c Counts
	for _, name := range []string{"kept", "gone"} {
		c.Route(name).Count(Won, time.Millisecond)
		c.Clients(name)
	}
	isKept := func(name string) bool { return name == "kept" }
	c.Forget(isKept, isKept)
	if len(c.routes) != 1 || c.routes["kept"] == nil || len(c.clients) != 1 || c.clients["kept"] == nil {
		t.Errorf("left are the routes %v and the limits %v", c.routes, c.clients)
	}
	if got := c.Report().Requests[Won.String()]; got != 2 {
		t.Errorf("%d winners are reported, want 2", got)
	}
}
