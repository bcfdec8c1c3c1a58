package upstream

import (
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// paced returns a pool with ten slots that serves a hundred requests a second.
func paced(t *testing.T) *Pool {
	p := newRig(t, config.Upstream{Servers: []string{newShop(t).url()}, MaxInFlight: 10, Timeout: 5 * time.Second, MaxWait: time.Second}).pool
	for range minSamples {
		p.slots.take(ordinaryLane, 0)
		p.slots.release(usage{sent: p.created, ended: p.created.Add(100 * time.Millisecond)})
	}
	return p
}

func TestABurstMayWaitUpToTheTimeoutButOverloadIsKeptShort(t *testing.T) {
	p := paced(t)
	shedsBehind := func(waiting int64) bool {
		p.slots.waiting[ordinaryLane].Store(waiting)
		return p.sheds(ordinaryLane)
	}
	same(t, shedsBehind(500), false)
	same(t, shedsBehind(501), true)
	same(t, shedsBehind(101), true)
	same(t, shedsBehind(100), false)
	p.created = p.created.Add(-overloadLasts)
	same(t, shedsBehind(500), false)
}

func TestOnlyRequestsAheadCountTowardsTheWait(t *testing.T) {
	p := paced(t)
	p.slots.waiting[ordinaryLane].Store(1000)
	same(t, p.ShedsOrders(), false)
	p.slots.waiting[ordinaryLane].Store(0)
	p.slots.waiting[orderLane].Store(1000)
	same(t, p.ShedsOrders(), true)
	same(t, p.sheds(ordinaryLane), false)
	p.slots.waiting[ordinaryLane].Store(126) // pages have a quarter of the shop
	same(t, p.sheds(ordinaryLane), true)
	same(t, p.sheds(priorityLane), false)
	p.slots.waiting[priorityLane].Store(minWaiters)
	same(t, p.sheds(priorityLane), true)
}

func TestOrdersAtTheLedgerCountOnlyUnderOverload(t *testing.T) {
	p := paced(t)
	for range 1000 {
		p.ExpectOrder()
	}
	same(t, p.ShedsOrders(), false)
	p.markOverloaded(orderLane)
	same(t, p.ShedsOrders(), true)
	for range 900 {
		p.EndExpectedOrder()
	}
	same(t, p.ShedsOrders(), false)
}

func TestSheddingAllocatesNothingAndTakesNoLock(t *testing.T) {
	p := paced(t)
	p.slots.waiting[ordinaryLane].Store(1000)
	p.slots.mu.Lock()
	defer p.slots.mu.Unlock()
	var (
		ctx      fasthttp.RequestCtx
		r        request.Request
		settings request.Settings
	)
	ctx.Response.KeepBodyBuffer = true // the race detector makes pools lose buffers
	same(t, testing.AllocsPerRun(100, func() {
		r.Reset(&ctx, &settings)
		refused := p.Forward(&r)
		same(t, refused.Overload, refusal.UpstreamFull)
		r.Replies.Write(r.HTTP, r.ID(), refused)
	}), 0)
}
