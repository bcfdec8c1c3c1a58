package gateway

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/filters/custom"
	"github.com/stockgate/stockgate/gateway/internal/router"
	"github.com/stockgate/stockgate/gateway/internal/server"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/queue/broker"
	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/token"
	"github.com/stockgate/stockgate/upstream"
)

// snapshot is everything that a config says about handling requests, built and never changed.
// A request loads the gateway's plan once, so swapping that one pointer swaps it all.
type snapshot struct {
	config   *config.Config
	settings request.Settings
	table    *router.Table
	shadows  *router.Shadows
	routes   []route
	unrouted answering
	pools    map[string]*upstream.Pool
	lookups  *lookup.Set
	tokens   *token.Set // fetches no keys until it is started
	specs    specs
	own      endpoints
	kept     *chain.Kept
	meters   meters
	shares   map[string]*poolShare
	// brokers connect when they are first used.
	brokers      map[string]broker.Publisher
	brokerShares map[string]*brokerShare
	// requests counts those that have entered the plan and not left.
	requests atomic.Int64
}

type route struct {
	answering
	buyer *request.Source
	chain *chain.Chain
}

// newPlan finds by name what previous has that outlives a reload, and leaves it untouched if it fails.
// The first plan's previous is an empty one.
func newPlan(ctx context.Context, cfg *config.Config, builders custom.Builders, s *stores, previous *snapshot, log *zap.Logger) (*snapshot, error) {
	var err error
	p := &snapshot{
		config:   cfg,
		settings: request.Settings{TrustedProxies: cfg.TrustedProxies, MaxBodySize: int(cfg.Server.MaxBodySize), Streaming: server.AllowLongUpload},
		table:    router.New(cfg.Routes),
		unrouted: newAnswering(cfg, &config.Route{}),
		pools:    make(map[string]*upstream.Pool, len(cfg.Upstreams)),
		tokens:   token.New(cfg.JWTs, log),
		shares:   make(map[string]*poolShare, len(cfg.Upstreams)),
		kept:     previous.kept.Next(),
		meters:   newMeters(cfg, &s.counts),
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Upstreams)) {
		if err := p.addPool(name, previous, log); err != nil {
			p.close()
			return nil, err
		}
	}
	if p.lookups, err = lookup.New(cfg, p.pools, log); err != nil {
		p.close()
		return nil, err
	}
	if err := p.addBrokers(previous, log); err != nil {
		p.close()
		return nil, err
	}
	if previous.tokens != nil {
		if err := p.tokens.Inherit(ctx, previous.tokens); err != nil {
			p.close()
			return nil, fmt.Errorf("jwks: %w", err)
		}
	}
	p.settings.Lookups, p.settings.Tokens = p.lookups, p.tokens
	p.settings.BodyMemory = cmp.Or(previous.settings.BodyMemory, new(request.BodyMemory))
	parts := p.filterParts(s, log)
	if p.specs, err = newSpecs(builders, parts); err != nil {
		p.close()
		return nil, err
	}
	p.own = p.specs.endpoints()
	for _, r := range cfg.Routes {
		p.routes = append(p.routes, route{
			answering: newAnswering(cfg, r),
			buyer:     request.NewSource(r.Buyer),
			chain:     chain.New(r, p.specs, parts),
		})
	}
	p.shadows = router.NewShadows(cfg.Routes, func(i int) bool { return p.routes[i].chain.InShadow() })
	return p, nil
}

func (p *snapshot) filterParts(s *stores, log *zap.Logger) *chain.Parts {
	return &chain.Parts{
		Config: p.config, Settings: p.settings, Upstreams: p.pools, Brokers: p.brokers, Lookups: p.lookups, Kept: p.kept, Log: log,
		Ring: &s.ring, Counts: &s.counts, Redis: s.redis, Ledger: s.ledger, Stock: s.keeper, Preview: s.preview,
		AwaitSecrets: secretReader{p.config, s, log}.Run,
		HoldOpen: func() func() {
			p.requests.Add(1)
			s.deliveries.Add(1)
			return func() {
				p.leave()
				s.deliveries.Done()
			}
		},
	}
}

// rehearse builds a plan and throws it away, to find what only building can find. It has no
// ledger and no health checks, so nothing is opened.
func rehearse(cfg *config.Config, builders custom.Builders) error {
	if cfg.Redis != nil {
		if err := redisconn.Check(cfg.Redis); err != nil {
			return err
		}
	}
	p, err := newIdlePlan(cfg, builders, &stores{keeper: stock.New(nil, nil, zap.NewNop())}, zap.NewNop())
	if err == nil {
		p.close()
	}
	return err
}

// newIdlePlan builds a plan with no Redis and no health checks, which connects only when it is used.
func newIdlePlan(cfg *config.Config, builders custom.Builders, s *stores, log *zap.Logger) (*snapshot, error) {
	offline := *cfg
	offline.Upstreams = make(map[string]*config.Upstream, len(cfg.Upstreams))
	for name, u := range cfg.Upstreams {
		unchecked := *u
		unchecked.Health = nil
		offline.Upstreams[name] = &unchecked
	}
	s.setSecrets(cfg, "")
	return newPlan(context.Background(), &offline, builders, s, &snapshot{}, log)
}
