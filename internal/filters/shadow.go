package filters

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
)

// shadower is a filter's part on a route in shadow. It takes no hold or lease, and does not make the request wait.
type shadower interface {
	wouldRefuse(r *request.Request) refusal.Refusal
}

// ShadowStatus is what a route has seen in shadow.
type ShadowStatus struct {
	Requests uint64 `json:"requests"`
	// WouldRefuse counts, by reason, the requests that only the shadow let through.
	WouldRefuse map[string]uint64 `json:"would_refuse"`
}

// shadow is a chain's switch, and its counts.
type shadow struct {
	on      atomic.Bool
	route   string
	log     *zap.Logger
	logging rate.Sometimes
	*shadowCounts
}

// shadowCounts outlive reloads.
type shadowCounts struct {
	requests atomic.Uint64
	mu       sync.Mutex
	refusals map[string]uint64
}

func (s *shadow) start(route *config.Route, log *zap.Logger) {
	s.route, s.log, s.logging.Interval = route.Name, log, time.Second
	s.shadowCounts = &shadowCounts{refusals: map[string]uint64{}}
	s.on.Store(route.Shadow)
}

// InShadow reports whether the chain forwards everything.
func (c *Chain) InShadow() bool { return c.shadow.on.Load() }

// SetShadow moves the switch. Requests that are in the chain end as they began.
func (c *Chain) SetShadow(on bool) { c.shadow.on.Store(on) }

// ShadowStatus takes a snapshot.
func (c *Chain) ShadowStatus() ShadowStatus {
	c.shadow.mu.Lock()
	defer c.shadow.mu.Unlock()
	return ShadowStatus{Requests: c.shadow.requests.Load(), WouldRefuse: maps.Clone(c.shadow.refusals)}
}

// Overlook counts a request that the shadow lets through, and its refusal if there would have been one.
func (c *Chain) Overlook(r *request.Request, refused refusal.Refusal) {
	s := &c.shadow
	s.requests.Add(1)
	if !refused.IsSet() {
		return
	}
	s.mu.Lock()
	s.refusals[string(refused.Reason)]++
	count := s.refusals[string(refused.Reason)]
	s.mu.Unlock()
	s.logging.Do(func() {
		s.log.Info("a shadow route would have refused a request", zap.String("route", s.route), zap.String("reason", string(refused.Reason)),
			zap.String("message", refused.Message), zap.Stringer("address", r.Address()), zap.Uint64("count", count))
	})
}

func (c *Chain) serveInShadow(r *request.Request) refusal.Refusal {
	var refused refusal.Refusal
	for _, f := range c.filters {
		refused = f.(shadower).wouldRefuse(r)
		if observe(r, f, refusal.None()); refused.IsSet() || r.FiltersSkipped() {
			break
		}
	}
	c.Overlook(r, refused)
	return c.upstream.Forward(r)
}

// wouldRefuse spends the token, or no request would ever be counted as over the limit.
func (f *limit) wouldRefuse(r *request.Request) refusal.Refusal {
	t := f.terms.Load()
	_, refused := f.decide(r, t, t.Delay)
	if refused.IsSet() && t.Shadow {
		f.noteShadowed(r, refused)
		return refusal.None()
	}
	return refused
}

func (f *stockCheck) wouldRefuse(r *request.Request) refusal.Refusal { return f.Check(r) }

func (f *stockFilter) wouldRefuse(r *request.Request) refusal.Refusal {
	var wants [usualLines]stock.Want
	attempt, refused := f.readWhole(r, wants[:0])
	if refused.IsSet() || len(attempt.Wants) == 0 {
		return refused
	}
	if reason := f.keeper.Check(attempt); reason != "" && !f.passesAfterEnd(attempt, reason) {
		return f.refuse(r, attempt, reason)
	}
	return refusal.None()
}

func (f *oneAtATime) wouldRefuse(r *request.Request) refusal.Refusal { return f.Check(r) }

func (f deny) wouldRefuse(r *request.Request) refusal.Refusal { return f.Check(r) }
