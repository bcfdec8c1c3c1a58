package observe

import (
	"bytes"
	"hash/maphash"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/queue/ticket"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

const (
	// linesPerSecond is for each outcome, so that a flood of one reason does not hide a rare one.
	linesPerSecond = 5
	maxLoggedText  = 256
	// causeQuotas bounds the lines about causes that keep changing. Causes with the same hash share a quota.
	causeQuotas = 32
)

// visit is a request that has had its answer.
type visit struct {
	r           *request.Request
	meter       *Meter
	refused     refusal.Refusal
	outcome     metrics.Outcome
	ended, took time.Duration
}

// logVisit writes at most one line. Every request that took a hold gets one, since the stock limits their number.
func (rec *Recorder) logVisit(v *visit) {
	access, tookHold := v.meter.access, v.r.Trail.Stage >= metrics.Held
	if v.outcome == metrics.Passed && !access || !rec.log.Core().Enabled(zap.InfoLevel) {
		return
	}
	var dropped int64
	if !access && !tookHold {
		var ok bool
		if dropped, ok = rec.quotaOf(v).Take(v.ended, linesPerSecond); !ok {
			return
		}
	}
	message, fields := "answered a request", v.fields()
	switch {
	case tookHold:
		message = "an order took a hold"
	case v.refused.IsSet():
		message = "refused a request"
	}
	if access {
		h := &v.r.HTTP.Request.Header
		fields = append(fields, text("method", h.Method()), text("path", withoutTicket(barePath(h.RequestURI()))))
	}
	if dropped > 0 {
		fields = append(fields, zap.Int64("dropped", dropped))
	}
	rec.log.Named(RequestLog).Info(message, fields...)
}

// quotaOf gives the causes of Unavailable quotas of their own, so that one failing part does not hide another.
func (rec *Recorder) quotaOf(v *visit) *metrics.Quota {
	if v.refused.Reason == refusal.Unavailable {
		return &rec.causes[maphash.String(rec.seed, v.refused.Cause())%causeQuotas]
	}
	return &rec.quotas[v.outcome]
}

func (v *visit) fields() []zap.Field {
	r := v.r
	fields := append(make([]zap.Field, 0, 12), text("request_id", r.ID()), zap.String("route", v.meter.name))
	if v.refused.IsSet() {
		fields = append(fields, zap.String("reason", string(v.refused.Reason)))
		if cause := v.refused.Cause(); cause != "" {
			fields = append(fields, zap.String("cause", cause))
		}
	} else {
		fields = append(fields, zap.Stringer("outcome", v.outcome), zap.Int("status", r.HTTP.Response.StatusCode()))
	}
	fields = append(fields, zap.Stringer("address", r.Address()), zap.Duration("took", v.took))
	if buyer := r.BuyerIfRead(); buyer != nil && v.meter.showsBuyer {
		fields = append(fields, text("buyer", buyer))
	}
	if r.Trail.Hold != "" {
		fields = append(fields, zap.String("hold", r.Trail.Hold))
	}
	if trace := r.TraceID(); trace != nil {
		fields = append(fields, text("trace_id", trace))
	}
	return fields
}

// text copies, since the request's bytes are reused.
func text(key string, value []byte) zap.Field {
	return zap.String(key, string(value[:min(len(value), maxLoggedText)]))
}

// barePath leaves out the parts of a target that carry credentials: the query, ;parameters, and an absolute target's user.
func barePath(target []byte) []byte {
	if end := bytes.IndexAny(target, "?#;"); end >= 0 {
		target = target[:end]
	}
	if bytes.HasPrefix(target, []byte("/")) {
		return target
	}
	_, rest, _ := bytes.Cut(target, []byte("://"))
	if start := bytes.IndexByte(rest, '/'); start >= 0 {
		return rest[start:]
	}
	return nil
}

// withoutTicket hides a ticket, with which anybody could read the shop's reply.
func withoutTicket(path []byte) []byte {
	if bytes.Contains(path, []byte(ticket.Path)) {
		return []byte(ticket.Path + "{ticket}")
	}
	return path
}
