package request

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
)

// hotPaths are the refusals that a whole crowd gets. Each function serves its request afresh.
func hotPaths(t testing.TB) map[string]func() {
	const body = `{"sku":"1001","quantity":1,"address_id":48213,"note":"leave it at the door"}`
	r := parse(t, post("/api/orders", body, asJSON, "Accept: */*", "User-Agent: app/1.0", "X-User-Id: buyer-123456",
		"Idempotency-Key: 7c9e6679-7425-40de", "X-Forwarded-For: 198.51.100.7:4711"))
	ctx, settings, stream := r.HTTP, testSettings(), strings.NewReader(body)
	ctx.SetRemoteAddr(&net.TCPAddr{IP: net.ParseIP("10.0.0.1")})
	buyer, order := NewSource(sources(t, "header:X-User-Id")), newOrder(t, "", "json:sku", "json:quantity")
	ctx.Request.KeepBodyBuffer, ctx.Response.KeepBodyBuffer = true, true // the race detector makes pools lose buffers
	limited := func() {
		refused := refusal.New(refusal.RateLimited, "").After(time.Second)
		r.Replies.Write(r.HTTP, r.ID(), refused)
	}
	return map[string]func(){
		"sold out": func() {
			stream.Reset(body)
			ctx.Request.SetBodyStream(stream, len(body))
			r.Reset(ctx, settings)
			r.SetBuyer(buyer)
			lines, _ := order.Lines(r)
			id, _ := r.Buyer()
			if key, _ := order.Key(r); len(lines) != 1 || id == nil || key == nil {
				t.Fatal("the order was not read")
			}
			r.Replies.Write(r.HTTP, r.ID(), refusal.New(refusal.SoldOut, ""))
		},
		"limit by address": func() {
			if r.Reset(ctx, settings); r.Address() == r.Peer() {
				t.Fatal("the client was not found")
			}
			limited()
		},
		"limit by header": func() {
			r.Reset(ctx, settings)
			if _, ok, _ := buyer.Read(r); !ok {
				t.Fatal("the header was not read")
			}
			limited()
		},
	}
}

func TestHotPathsAllocateNothing(t *testing.T) {
	for name, serve := range hotPaths(t) {
		if allocations := testing.AllocsPerRun(100, serve); allocations != 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

func BenchmarkHotPaths(b *testing.B) {
	for name, serve := range hotPaths(b) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				serve()
			}
		})
	}
}
