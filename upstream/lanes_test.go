package upstream

import (
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
)

func TestPagesKeepAQuarterOfTheShopWhateverTheyCost(t *testing.T) {
	for _, costs := range [][lanes]time.Duration{{100, 100, 100}, {1, 100, 10}, {100, 1, 1}} {
		var q line
		var got [lanes]time.Duration
		laneOf := map[chan struct{}]lane{}
		for l := range lanes {
			granted := make(chan struct{})
			laneOf[granted] = l
			q.join(l, granted)
		}
		for range 100_000 {
			granted := q.next()
			l := laneOf[granted]
			got[l] += costs[l]
			q.recordDuration(l, costs[l]*time.Millisecond)
			q.join(l, granted)
		}
		if share := 100 * got[ordinaryLane] / (got[ordinaryLane] + got[orderLane] + got[priorityLane]); share < 23 || share > 27 {
			t.Errorf("with costs of %d, pages got %d%%", costs, share)
		}
	}
}

func TestAPageExpectsOrdersToKeepOvertakingIt(t *testing.T) {
	var q line
	for range 10 {
		q.recordDuration(orderLane, time.Second)
		q.join(ordinaryLane, make(chan struct{}))
	}
	same(t, q.workAhead(ordinaryLane, 0), 10*time.Second)
	for range 10 * minSamples {
		for range 2 {
			q.join(orderLane, make(chan struct{}))
			q.next()
		}
		q.next()
		q.join(ordinaryLane, make(chan struct{}))
	}
	same(t, q.workAhead(ordinaryLane, 0), 30*time.Second)
}

func TestUnderOverloadAnOrderWhoseBuyerHasLeftIsNotSent(t *testing.T) {
	s := newShop(t)
	g := newRig(t, config.Upstream{Servers: []string{s.url()}, MaxInFlight: 1})
	g.pool.overloadedUntil[orderLane].Store(int64(time.Hour))
	g.pool.slots.take(ordinaryLane, 0)
	gone := g.dial().ask("GET /order/gone")
	g.reaches(1, 1, 0)
	gone.stopsSending()
	g.dial().ask("GET /order/stayed")
	g.reaches(1, 2, 0)
	g.pool.slots.release(usage{})
	gone.isRefused(refusal.Busy, NotSent)
	_, head := s.next()
	same(t, strings.Fields(head)[1], "/order/stayed")
}

func TestSlowUploadsLeaveAnAdaptiveLimitFree(t *testing.T) {
	s := newShop(t)
	g := before(t, s, func(g *rig) { g.pool.SetMaxInFlight(0) })
	for range 2 * g.pool.MaxInFlight() {
		g.dial().say("PUT /file HTTP/1.1\r\nHost: shop\r\nContent-Length: 1000000\r\n\r\n" + strings.Repeat("x", 50_000))
		s.next()
	}
	g.reaches(0, 0, 0)
}

func TestAFixedLimitReplacesTheAdaptiveOneUntilItIsCleared(t *testing.T) {
	p := before(t, newShop(t), func(g *rig) { g.pool.SetMaxInFlight(0) }).pool
	start := p.MaxInFlight()
	fill := func() (taken int) {
		for ok := true; ok; taken++ {
			ok, _ = p.slots.take(ordinaryLane, 0)
		}
		return taken - 1
	}
	serve := func(failed bool) {
		for range 4 {
			for range fill() {
				now := time.Now()
				p.slots.release(usage{sent: now.Add(-time.Nanosecond), ended: now, failed: failed})
			}
		}
	}
	for range minSamples {
		p.slots.recordDuration(ordinaryLane, time.Second)
	}
	serve(true)
	same(t, p.MaxInFlight(), start) // quick failures are no sign of room
	serve(false)
	learned := p.MaxInFlight()
	same(t, learned > start, true)
	p.SetMaxInFlight(0) // as at every reload
	same(t, p.MaxInFlight(), learned)

	p.SetMaxInFlight(3)
	serve(false)
	same(t, fill(), 3)
	same(t, p.Status().Adaptive, false)
	p.SetMaxInFlight(0)
	same(t, fill(), start-3)
	same(t, p.Status().Adaptive, true)
}
