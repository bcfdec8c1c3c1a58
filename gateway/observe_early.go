package gateway

import (
	"net"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/gateway/internal/server"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/refusal"
)

// observeEarly counts and logs a refusal that the handler did not see.
func (g *Gateway) observeEarly(e server.EarlyRefusal) {
	p, outcome := g.plan.Load(), metrics.Refused(e.Reason)
	p.meters.unrouted.counts.Count(outcome, 0)
	if e.Reason == refusal.Busy {
		g.stores.counts.Load.CountShed(refusal.GatewayFull)
	}
	var dropped int64
	if !p.config.Log.Access || e.Id == "" {
		var ok bool
		if dropped, ok = g.quotas[outcome].Take(time.Since(g.self.Started), linesPerSecond); !ok {
			return
		}
	}
	address, _, _ := net.SplitHostPort(e.Peer.String()) // a TCP address always has a port
	fields := []zap.Field{
		zap.String("route", p.meters.unrouted.name), zap.String("reason", string(e.Reason)),
		zap.String("cause", e.Cause), zap.String("address", address),
	}
	if e.Id != "" {
		fields = append(fields, zap.String("request_id", e.Id))
	}
	if dropped > 0 {
		fields = append(fields, zap.Int64("dropped", dropped))
	}
	g.log.Named(requestLog).Info("refused a request", fields...)
}
