package gateway

import (
	"net"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/refusal"
)

// earlyRefusal is a refusal that the server makes by itself, outside any route.
type earlyRefusal struct {
	reason refusal.Reason
	// cause is for the operator, and never quotes the request.
	cause string
	peer  net.Addr
	// id is empty for a connection on which no request was read.
	id string
}

// observeEarly counts and logs a refusal that the handler did not see.
func (g *Gateway) observeEarly(e earlyRefusal) {
	p, outcome := g.plan.Load(), metrics.Refused(e.reason)
	p.meters.unrouted.counts.Count(outcome, 0)
	if e.reason == refusal.Busy {
		g.stores.counts.Load.CountShed(refusal.GatewayFull)
	}
	var dropped int64
	if !p.config.Log.Access || e.id == "" {
		var ok bool
		if dropped, ok = g.quotas[outcome].Take(time.Since(g.self.Started), linesPerSecond); !ok {
			return
		}
	}
	address, _, _ := net.SplitHostPort(e.peer.String()) // a TCP address always has a port
	fields := []zap.Field{
		zap.String("route", p.meters.unrouted.name), zap.String("reason", string(e.reason)),
		zap.String("cause", e.cause), zap.String("address", address),
	}
	if e.id != "" {
		fields = append(fields, zap.String("request_id", e.id))
	}
	if dropped > 0 {
		fields = append(fields, zap.Int64("dropped", dropped))
	}
	g.log.Named(requestLog).Info("refused a request", fields...)
}
