package chain

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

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

func (s *shadow) start(route *config.Route, parts *Parts) {
	s.route, s.log, s.logging.Interval = route.Name, parts.Log, time.Second
	s.shadowCounts = Keep(parts.Kept, "shadow "+route.Name, func() *shadowCounts { return &shadowCounts{refusals: map[string]uint64{}} })
	s.on.Store(route.Shadow)
}

// InShadow reports whether the chain forwards everything.
func (c *Chain) InShadow() bool { return c.shadow.on.Load() }

// SetShadow turns shadow on or off. It does not affect requests that are already in the chain.
func (c *Chain) SetShadow(on bool) { c.shadow.on.Store(on) }

// ShadowStatus returns the counts so far.
func (c *Chain) ShadowStatus() admin.ShadowStatus {
	c.shadow.mu.Lock()
	defer c.shadow.mu.Unlock()
	return admin.ShadowStatus{Requests: c.shadow.requests.Load(), WouldRefuse: maps.Clone(c.shadow.refusals)}
}

// CountShadowed counts a request that the shadow lets through, and its refusal if there would have been one.
func (c *Chain) CountShadowed(r *request.Request, refused refusal.Refusal) {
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
	var verdict Verdict
	for _, step := range c.steps {
		verdict = step.Filter.Shadow(r)
		if verdict.Refused.IsSet() || verdict.Skips {
			break
		}
	}
	c.CountShadowed(r, verdict.Refused)
	return c.upstream.Forward(r)
}
