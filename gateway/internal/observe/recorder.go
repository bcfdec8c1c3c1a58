package observe

import (
	"hash/maphash"
	"net"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/gateway/internal/server"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// Recorder counts and logs requests. There is one for a gateway's whole life.
type Recorder struct {
	started time.Time
	load    *metrics.Load
	orders  *metrics.OrderCounts
	log     *zap.Logger
	// quotas cap the log's lines about requests.
	quotas [metrics.Outcomes]metrics.Quota
	causes [causeQuotas]metrics.Quota
	seed   maphash.Seed
}

// NewRecorder returns a recorder whose clock starts now.
func NewRecorder(counts *metrics.Counts, log *zap.Logger) *Recorder {
	return &Recorder{started: time.Now(), load: &counts.Load, orders: &counts.Orders, log: log, seed: maphash.MakeSeed()}
}

// Now is the time since the start, which is cheaper to read than the time of day.
func (rec *Recorder) Now() time.Duration { return time.Since(rec.started) }

// Record counts and logs a request whose reply is ready. Began is a reading of Now.
func (rec *Recorder) Record(r *request.Request, m *Meter, refused refusal.Refusal, began time.Duration) {
	v := visit{r: r, meter: m, refused: refused, ended: rec.Now()}
	v.took = v.ended - began
	switch {
	case refused.IsSet():
		v.outcome = metrics.Refused(refused.Reason)
		if refused.Overload != refusal.NotShed {
			rec.load.CountShed(refused.Overload)
		}
	case r.Trail.Shown != "":
		v.outcome = metrics.Refused(r.Trail.Shown)
	case r.Trail.Replayed:
		v.outcome = metrics.Replayed
	case r.Trail.Queued:
		v.outcome = metrics.Queued
	case r.Trail.Hold != "" && !r.Trail.HeldBefore:
		v.outcome = metrics.Won
	}
	m.counts.Count(v.outcome, v.took)
	if m.hasStock {
		m.counts.CountOrder(r.Trail.Stage)
		if isFailure(&refused) {
			rec.orders.Failed.Add(1)
		}
	}
	if isRepeat := r.Trail.Replayed || refused.Reason == refusal.InProgress; m.sales != nil && !isRepeat {
		m.sales.Count(r.Trail.Asked, v.outcome)
	}
	rec.logVisit(&v)
}

// isFailure reports whether an order was refused because something does not work.
func isFailure(refused *refusal.Refusal) bool {
	return refused.Reason == refusal.Unavailable || refused.Reason == refusal.ShopUnreachable || refused.Reason == refusal.Busy && refused.Overload == refusal.NotShed
}

// RecordEarly counts and logs a refusal that the handler did not see.
func (rec *Recorder) RecordEarly(e server.EarlyRefusal, m *Meter) {
	outcome := metrics.Refused(e.Reason)
	m.counts.Count(outcome, 0)
	if e.Reason == refusal.Busy {
		rec.load.CountShed(refusal.GatewayFull)
	}
	var dropped int64
	if !m.access || e.ID == "" {
		var ok bool
		if dropped, ok = rec.quotas[outcome].Take(rec.Now(), linesPerSecond); !ok {
			return
		}
	}
	address, _, _ := net.SplitHostPort(e.Peer.String()) // a TCP address always has a port
	fields := []zap.Field{
		zap.String("route", m.name), zap.String("reason", string(e.Reason)),
		zap.String("cause", e.Cause), zap.String("address", address),
	}
	if e.ID != "" {
		fields = append(fields, zap.String("request_id", e.ID))
	}
	if dropped > 0 {
		fields = append(fields, zap.Int64("dropped", dropped))
	}
	rec.log.Named(RequestLog).Info("refused a request", fields...)
}
