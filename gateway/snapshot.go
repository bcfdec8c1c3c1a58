package gateway

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/filters/custom"
	"github.com/stockgate/stockgate/gateway/internal/observe"
	"github.com/stockgate/stockgate/gateway/internal/server"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/cors"
	"github.com/stockgate/stockgate/internal/form"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/queue/broker"
	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/internal/refusal/reply"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/router"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/token"
	"github.com/stockgate/stockgate/upstream"
)

// snapshot is everything that a config says about handling requests, built and never changed.
// A request loads the gateway's snapshot once, so swapping that one pointer swaps it all.
type snapshot struct {
	config      *config.Config
	settings    request.Settings
	table       *router.Table
	shadows     *router.Shadows
	routes      []route
	unrouted    answering
	pages       *page.Layout
	builtIn     *reply.Writer // for the refusals that the operator's replies do not shape
	pools       map[string]*upstream.Pool
	lookups     *lookup.Set
	tokens      *token.Set // fetches no keys until it is started
	specs       specs
	own         endpoints
	public      publicSales
	forms       *form.Sealer
	kept        *chain.Kept
	meters      observe.Meters
	sharedPools map[string]*sharedPool
	// brokers connect when they are first used.
	brokers       map[string]broker.Publisher
	sharedBrokers map[string]*sharedBroker
	// requests counts those that have entered the snapshot and not left.
	requests atomic.Int64
}

type route struct {
	answering
	buyer *request.Source
	chain *chain.Chain
}

// newSnapshot builds all that a config needs. It takes over the pools, buckets and counts of previous by name, and
// does not change them if it fails. At the start, previous is empty.
func newSnapshot(ctx context.Context, cfg *config.Config, builders custom.Builders, s *stores, previous *snapshot, log *zap.Logger) (*snapshot, error) {
	var err error
	p := &snapshot{
		config:      cfg,
		settings:    request.Settings{TrustedProxies: cfg.TrustedProxies, MaxBodySize: int(cfg.Server.MaxBodySize), Streaming: server.AllowLongUpload, KeepBody: server.KeepBody},
		table:       router.New(cfg.Routes),
		pages:       page.NewLayout(cfg.Pages),
		pools:       make(map[string]*upstream.Pool, len(cfg.Upstreams)),
		tokens:      token.New(cfg.JWTs, log),
		sharedPools: make(map[string]*sharedPool, len(cfg.Upstreams)),
		kept:        previous.kept.Next(),
		meters:      observe.NewMeters(cfg, &s.counts, s.demand()),
		public:      newPublicSales(cfg, s.stock),
	}
	p.unrouted, p.builtIn = newAnswering(cfg, p.pages, &config.Route{}), reply.NewWriter(p.pages, nil)
	for _, name := range slices.Sorted(maps.Keys(cfg.Upstreams)) {
		if err := p.addPool(name, previous, log); err != nil {
			p.close()
			return nil, err
		}
	}
	if p.lookups, err = lookup.New(cfg, p.pools, s.remembered, log); err != nil {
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
	parts := p.filterParts(s, log)
	if p.specs, err = newSpecs(builders, parts); err != nil {
		p.close()
		return nil, err
	}
	p.own, p.forms = p.specs.endpoints(), form.NewSealer(parts.Ring)
	for _, r := range cfg.Routes {
		p.routes = append(p.routes, route{
			answering: newAnswering(cfg, p.pages, r),
			buyer:     request.NewSource(r.Buyer),
			chain:     chain.New(r, p.specs, parts),
		})
	}
	p.kept.Seal()
	p.shadows = router.NewShadows(cfg.Routes, func(i int) bool { return p.routes[i].chain.InShadow() })
	return p, nil
}

func (p *snapshot) filterParts(s *stores, log *zap.Logger) *chain.Parts {
	return &chain.Parts{
		Config: p.config, Settings: p.settings, Upstreams: p.pools, Brokers: p.brokers, Lookups: p.lookups, Pages: p.pages, Kept: p.kept, Log: log,
		Ring: &s.ring, Counts: &s.counts, Redis: s.redis, Ledger: s.ledger, Stock: s.stock, Preview: s.preview,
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

// tryBuilding builds a snapshot and throws it away, to find the problems that parsing cannot. It has no
// ledger and no health checks, so nothing is opened.
func tryBuilding(cfg *config.Config, builders custom.Builders) error {
	if cfg.Redis != nil {
		if err := redisconn.Check(cfg.Redis); err != nil {
			return err
		}
	}
	p, err := newIdleSnapshot(cfg, builders, &stores{stock: stock.New(nil, nil, zap.NewNop())}, zap.NewNop())
	if err == nil {
		p.close()
	}
	return err
}

// newIdleSnapshot builds a snapshot with no Redis and no health checks, which connects only when it is used.
func newIdleSnapshot(cfg *config.Config, builders custom.Builders, s *stores, log *zap.Logger) (*snapshot, error) {
	offline := *cfg
	offline.Upstreams = make(map[string]*config.Upstream, len(cfg.Upstreams))
	for name, u := range cfg.Upstreams {
		unchecked := *u
		unchecked.Health = nil
		offline.Upstreams[name] = &unchecked
	}
	s.setSecrets(cfg, "")
	return newSnapshot(context.Background(), &offline, builders, s, &snapshot{}, log)
}

// answering says how the gateway writes its own replies, on a route or outside all routes.
type answering struct {
	replies *reply.Writer
	cors    *cors.Policy // nil for none
	// preflights means that the route is a guard with cors, and so answers them.
	preflights bool
}

func newAnswering(cfg *config.Config, layout *page.Layout, route *config.Route) answering {
	a := answering{cors: cors.New(cfg.CORS)}
	if route.CORS != nil {
		a.cors = cors.New(route.CORS)
	}
	var finish func(*fasthttp.RequestCtx)
	if a.cors != nil {
		finish, a.preflights = a.cors.Share, len(route.Filters) > 0
	}
	a.replies = reply.NewWriter(layout, finish, route.Replies, cfg.Replies)
	return a
}

const retirePoll = 100 * time.Millisecond

// enter returns the snapshot in force, which stays open until leave is called.
func (g *Gateway) enter() *snapshot {
	for {
		p := g.current.Load()
		p.requests.Add(1)
		if g.current.Load() == p {
			return p
		}
		p.leave() // it was replaced, and may have seen no requests and closed
	}
}

func (p *snapshot) leave() { p.requests.Add(-1) }

// retire closes a replaced snapshot after its last request, and its pools after their last stream.
// When ctx ends it waits no more.
func (p *snapshot) retire(ctx context.Context) {
	waitUntil(ctx, func() bool { return p.requests.Load() == 0 })
	unused := p.release()
	for _, pool := range unused {
		pool.Retire()
	}
	for _, pool := range unused {
		waitUntil(ctx, func() bool { return pool.Status().Streams == 0 })
		pool.Close()
	}
}

func waitUntil(ctx context.Context, done func() bool) {
	for ctx.Err() == nil && !done() {
		sleep.For(ctx, retirePoll)
	}
}

// release closes what only this snapshot has, and returns the pools that no snapshot has any more.
func (p *snapshot) release() (unused []*upstream.Pool) {
	p.tokens.Close()
	p.lookups.Close()
	p.releaseBrokers()
	for name, share := range p.sharedPools {
		if share.users.Add(-1) == 0 {
			unused = append(unused, p.pools[name])
		}
	}
	return unused
}

func (p *snapshot) close() {
	for _, pool := range p.release() {
		pool.Close()
	}
}
