package limit

import (
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/bucket"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
)

// limits has every named limit. Routes that name the same limit share its buckets.
type limits struct {
	byName map[string]*namedLimit
	fleet  *bucket.Fleet // nil without Redis, and shared limits then count locally
}

// NewSpec describes the filter limit.
func NewSpec(parts *chain.Parts) (chain.Spec, error) {
	all := newLimits(parts)
	return chain.Spec{
		Kinds: []config.FilterKind{config.LimitFilter},
		Build: func(f config.Filter, route *config.Route) chain.Step {
			return chain.Step{
				Filter:      newFilter(route, all.byName[f.Name], newClientWatch(f.Name, route, parts)),
				LongestWait: parts.Config.Limits[f.Name].Delay,
			}
		},
		Tune: func(s *tuning.Settings) {
			for name, limit := range s.Limits {
				all.tune(name, limit)
			}
		},
		Status: func(s *admin.Status) { s.Limits = all.status() },
	}, nil
}

// newLimits leaves the buckets of a limit that is already running as they are, until tune.
func newLimits(parts *chain.Parts) *limits {
	l := &limits{byName: make(map[string]*namedLimit, len(parts.Config.Limits))}
	if parts.Redis != nil {
		l.fleet = bucket.NewFleet(parts.Redis)
	}
	for name, c := range parts.Config.Limits {
		n := &namedLimit{name: name, log: parts.Log, shadowLog: rate.Sometimes{Interval: time.Second}}
		n.limitState = chain.Keep(parts.Kept, "limit "+name, func() *limitState {
			return &limitState{buckets: bucket.New(c.Rate.PerSecond(), c.Burst, c.MaxKeys)}
		})
		n.terms.Store(newLimitTerms(c))
		l.byName[name] = n
	}
	return l
}

// namedLimit is the part of a limit that its routes share.
type namedLimit struct {
	*limitState
	name      string
	terms     atomic.Pointer[limitTerms]
	log       *zap.Logger
	shadowLog rate.Sometimes
}

// limitState outlives reloads, so that editing the file refills no bucket.
type limitState struct {
	buckets           *bucket.Set
	waiting           atomic.Int64
	refused, shadowed atomic.Uint64
}

// limitTerms are the file's settings with the overrides over them. They are replaced, never changed.
type limitTerms struct {
	*config.Limit
	exempt, deny clients
}

func newLimitTerms(c *config.Limit) *limitTerms {
	return &limitTerms{Limit: c, exempt: newClients(c.Exempt).withoutTypedAddresses(), deny: newClients(c.Deny)}
}

// tune puts a limit's settings in force, for known clients too. It gives nobody a token.
func (l *limits) tune(name string, c *config.Limit) {
	n := l.byName[name]
	n.buckets.Tune(c.Rate.PerSecond(), c.Burst)
	n.buckets.SetMaxKeys(c.MaxKeys)
	if c.Shared {
		n.buckets.Share(l.fleet, name)
	} else {
		n.buckets.Share(nil, name)
	}
	n.terms.Store(newLimitTerms(c))
}

func (l *limits) status() map[string]admin.LimitStatus {
	status := make(map[string]admin.LimitStatus, len(l.byName))
	for name, n := range l.byName {
		status[name] = admin.LimitStatus{Keys: n.buckets.Len(), Refused: n.refused.Load(), Shadowed: n.shadowed.Load()}
	}
	return status
}
