package queue

import (
	"testing"
	"time"
)

func TestAnOrderAgesOnlyForTimeThatAGatewayHasSeenPass(t *testing.T) {
	const s = time.Second
	// A tick is a gateway's round: the ledger's time since the order was queued, and the time that it vouches for.
	type tick struct{ at, ran time.Duration }
	for name, c := range map[string]struct {
		ticks []tick
		want  time.Duration
	}{
		"jitter counts":                     {[]tick{{s, s}, {2 * s, 900 * time.Millisecond}}, 2 * s},
		"two gateways count a second once":  {[]tick{{s, s}, {3 * s / 2, s}, {2 * s, s}, {5 * s / 2, s}}, 5 * s / 2},
		"the shop is down":                  {[]tick{{s, s}, {2 * s, 0}, {60 * s, 0}, {61 * s, s}}, 2 * s},
		"only one gateway reaches the shop": {[]tick{{s, s}, {3 * s / 2, 0}, {2 * s, s}}, 2 * s},
		"the clock jumps forward":           {[]tick{{s, s}, {time.Hour, s}}, 2 * s},
		"the clock jumps back, and returns": {[]tick{{s, s}, {-time.Hour, s}, {3 * s, s}}, s},
		"time before the order":             {[]tick{{s, 5 * s}}, s},
	} {
		queued := time.UnixMilli(1_800_000_000_000)
		var all clock
		for _, tick := range c.ticks {
			all = all.advance(queued, queued.Add(tick.at), tick.ran)
		}
		if got := all.since(queued); got != c.want {
			t.Errorf("%s: the age is %v, want %v", name, got, c.want)
		}
	}
}

func TestAClockStaysSmallAndGoesOnCounting(t *testing.T) {
	queued := time.UnixMilli(1_800_000_000_000)
	var c clock
	now := queued
	for range 1000 {
		now = now.Add(time.Minute)
		c = c.advance(queued, now, 2*time.Second)
	}
	before := c.since(queued)
	for range 100 {
		now = now.Add(time.Second)
		c = c.advance(queued, now, time.Second)
	}
	if got := c.since(queued) - before; len(c) > maxSpans || got != 100*time.Second {
		t.Errorf("%d spans counted %v of 100 s", len(c), got)
	}
}
