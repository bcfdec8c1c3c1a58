package breaker

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"
)

// reply is what a shop does with an order that starts at some time into the sale.
type reply func(at time.Duration, buyer string) (Outcome, time.Duration)

// result is what a crowd got. lastRefused is the time into the sale at which the last order was not sent.
type result struct {
	clear, unclear, refused int
	lastRefused             time.Duration
}

// sell lets a new buyer order one unit of the total at each interval.
func sell(t *testing.T, total int, lasts, interval time.Duration, shop reply) (r result) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		var b Breaker
		began, orders := time.Now(), int(lasts/interval)
		type ending struct {
			outcome Outcome
			at      time.Duration
		}
		ended := make(chan ending, orders)
		for i := range orders {
			go func() {
				o, at := Order{Buyer: fmt.Sprint(i), Units: 1, Total: total}, time.Since(began)
				for deadline := time.Now().Add(10 * time.Second); !b.Refuses([]byte(o.Buyer)) && b.Wait(o, deadline); {
					if pass, ok := b.Start(o); ok {
						outcome, takes := shop(time.Since(began), o.Buyer)
						time.Sleep(takes)
						b.End(pass, outcome)
						ended <- ending{outcome, at}
						return
					}
				}
				ended <- ending{NotSent, at}
			}()
			time.Sleep(interval)
		}
		for range orders {
			switch e := <-ended; e.outcome {
			case Clear:
				r.clear++
			case Unclear:
				r.unclear++
			case NotSent:
				r.refused, r.lastRefused = r.refused+1, max(r.lastRefused, e.at)
			}
		}
	})
	t.Logf("%+v", r)
	return r
}

// outage is a shop that answers in 20 ms, except for some time from its fifth second.
func outage(lasts, failsAfter time.Duration) reply {
	return func(at time.Duration, _ string) (Outcome, time.Duration) {
		if at >= 5*time.Second && at < 5*time.Second+lasts {
			return Unclear, failsAfter
		}
		return Clear, 20 * time.Millisecond
	}
}

func TestABadMinuteCostsFewUnitsAndEndsWithinTenSeconds(t *testing.T) {
	for name, c := range map[string]struct {
		lasts, failsAfter time.Duration
		mostUnclear       int
	}{
		"a hang of 14 s":               {14 * time.Second, 10 * time.Second, 14},
		"a hang with a long timeout":   {14 * time.Second, time.Minute, 14},
		"a hang of a minute":           {time.Minute, 10 * time.Second, 24},
		"a minute of immediate errors": {time.Minute, time.Millisecond, 24},
	} {
		t.Run(name, func(t *testing.T) {
			r := sell(t, 100, c.lasts+time.Minute, 10*time.Millisecond, outage(c.lasts, c.failsAfter))
			if r.unclear > c.mostUnclear || r.lastRefused > 5*time.Second+c.lasts+10*time.Second {
				t.Errorf("got %+v, want at most %d unclear and no refusal 10 s after the outage", r, c.mostUnclear)
			}
		})
	}
}

func TestProbesCostLittleInALongOutage(t *testing.T) {
	const lasts = 10 * time.Hour
	r := sell(t, 100, lasts*13/10, 5*time.Second, outage(lasts, time.Millisecond))
	if r.unclear > 70 || r.clear < 100 {
		t.Errorf("got %+v, want at most 70 unclear, and a recovery", r)
	}
}

func TestALargeSaleKeepsProbingOftenForLonger(t *testing.T) {
	const lasts = time.Hour
	r := sell(t, 10_000, lasts+time.Minute, time.Second, outage(lasts, time.Millisecond))
	if r.unclear > 1000 || r.lastRefused > lasts+15*time.Second {
		t.Errorf("got %+v, want at most a tenth of the stock unclear, and a quick recovery", r)
	}
}

func TestAShopThatWorksIsRefusedNothing(t *testing.T) {
	for name, shop := range map[string]reply{
		"2% of buyers get an unclear reply": func(at time.Duration, _ string) (Outcome, time.Duration) {
			if rand.New(rand.NewPCG(1, uint64(at))).IntN(50) == 0 {
				return Unclear, time.Millisecond
			}
			return Clear, 200 * time.Millisecond
		},
		"every order is slow": func(time.Duration, string) (Outcome, time.Duration) { return Clear, 4 * time.Second },
		"it pauses for 3 s": func(at time.Duration, _ string) (Outcome, time.Duration) {
			if at > 5*time.Second && at < 8*time.Second {
				return Clear, 8*time.Second - at
			}
			return Clear, 20 * time.Millisecond
		},
	} {
		t.Run(name, func(t *testing.T) {
			if r := sell(t, 100, time.Minute, 10*time.Millisecond, shop); r.refused > 0 {
				t.Errorf("got %+v", r)
			}
		})
	}
}

func fail(b *Breaker, buyer string) (sent bool) {
	pass, ok := b.Start(Order{Buyer: buyer, Units: 1})
	if ok {
		b.End(pass, Unclear)
	}
	return ok
}

func TestOneBuyerCannotOpenTheBreaker(t *testing.T) {
	var b Breaker
	for range 1000 {
		fail(&b, "mal")
	}
	if b.Refuses([]byte("ana")) || b.ShopIsDown() {
		t.Error("the breaker is open")
	}
}

func TestAnOpenBreakerSendsOneProbeAndPrefersANewBuyer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Breaker
		for i := range limit {
			fail(&b, fmt.Sprint(i))
		}
		if b.Room() != 0 || fail(&b, "ana") {
			t.Fatal("an order is sent before a probe is due")
		}
		if _, ok := b.Start(Order{Exempt: true}); !ok {
			t.Error("an exempt order is held back")
		}
		b.ProbeNow()
		if b.Room() != 1 || fail(&b, "0") || !fail(&b, "ana") || fail(&b, "bo") {
			t.Error("want one probe, by the new buyer")
		}
		time.Sleep(usualGap + suspectDelay)
		if !fail(&b, "ana") {
			t.Error("a suspect may not probe although nobody else has")
		}
	})
}
