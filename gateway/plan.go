package gateway

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/gateway/internal/router"
	"github.com/stockgate/stockgate/gateway/internal/server"
	"github.com/stockgate/stockgate/internal/captcha"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/filters"
	"github.com/stockgate/stockgate/internal/lease"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/queue"
	"github.com/stockgate/stockgate/internal/queue/broker"
	"github.com/stockgate/stockgate/internal/queue/ticket"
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
	limits   *filters.Limits
	leases   *lease.Table
	lookups  *lookup.Set
	tokens   *token.Set // fetches no keys until it is started
	captchas map[string]*captcha.Captcha
	desks    map[string]*captchaDesk
	queues   map[string]*queue.Queue
	tickets  *queue.Tickets
	polls    *ticket.Reader
	own      ownRoutes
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
	chain *filters.Chain
}

// newPlan finds by name what previous has that outlives a reload, and leaves it untouched if it fails.
// The first plan's previous is an empty one.
func newPlan(ctx context.Context, cfg *config.Config, builders filters.Builders, s *stores, previous *snapshot, log *zap.Logger) (*snapshot, error) {
	customs, err := builders.Build(cfg)
	if err != nil {
		return nil, err
	}
	p := &snapshot{
		config:   cfg,
		settings: request.Settings{TrustedProxies: cfg.TrustedProxies, MaxBodySize: int(cfg.Server.MaxBodySize), Streaming: server.AllowLongUpload},
		table:    router.New(cfg.Routes),
		unrouted: newAnswering(cfg, &config.Route{}),
		pools:    make(map[string]*upstream.Pool, len(cfg.Upstreams)),
		limits:   filters.NewLimits(cfg.Limits, s.redis, log, previous.limits),
		tokens:   token.New(cfg.JWTs, log),
		leases:   cmp.Or(previous.leases, lease.NewTable(s.redis)),
		shares:   make(map[string]*poolShare, len(cfg.Upstreams)),
		own:      ownRoutes{},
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
	p.addCaptchas(s, previous, log)
	p.addQueues(s, previous, log)
	for _, r := range cfg.Routes {
		parts := filters.Parts{
			Config: cfg, Stock: s.keeper, Upstream: p.pools[r.Upstream], Limits: p.limits, Leases: p.leases,
			Lookups: p.lookups, Captchas: p.captchas, Queue: p.queues[r.Name], Tickets: p.tickets, Counts: &s.counts, Log: log,
			Customs: customs,
		}
		p.routes = append(p.routes, route{
			answering: newAnswering(cfg, r),
			buyer:     request.NewSource(r.Buyer),
			chain:     filters.NewChain(r, parts),
		})
	}
	p.shadows = router.NewShadows(cfg.Routes, func(i int) bool { return p.routes[i].chain.InShadow() })
	p.addTicketDoor(s, previous)
	p.inheritChains(previous)
	return p, nil
}

func (p *snapshot) inheritChains(previous *snapshot) {
	before := make(map[string]*filters.Chain, len(previous.routes))
	for i := range previous.routes {
		before[previous.config.Routes[i].Name] = previous.routes[i].chain
	}
	for i, r := range p.config.Routes {
		if chain := before[r.Name]; chain != nil {
			p.routes[i].chain.Inherit(chain)
		}
	}
}

// rehearse builds a plan and throws it away, to find what only building can find. It has no
// ledger and no health checks, so nothing is opened.
func rehearse(cfg *config.Config, builders filters.Builders) error {
	if cfg.Redis != nil {
		if err := redisconn.Check(cfg.Redis); err != nil {
			return err
		}
	}
	p, err := newIdlePlan(cfg, builders, stock.New(nil, nil, zap.NewNop()), zap.NewNop())
	if err == nil {
		p.close()
	}
	return err
}

// newIdlePlan builds a plan with no Redis and no health checks, which connects only when it is used.
func newIdlePlan(cfg *config.Config, builders filters.Builders, keeper *stock.Service, log *zap.Logger) (*snapshot, error) {
	offline := *cfg
	offline.Upstreams = make(map[string]*config.Upstream, len(cfg.Upstreams))
	for name, u := range cfg.Upstreams {
		unchecked := *u
		unchecked.Health = nil
		offline.Upstreams[name] = &unchecked
	}
	s := &stores{keeper: keeper, spent: captcha.NewSpent(nil)}
	s.setSecrets(cfg, "")
	return newPlan(context.Background(), &offline, builders, s, &snapshot{}, log)
}
