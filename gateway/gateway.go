// Package gateway runs Stockgate from a config file: it builds the parts, listens, routes each
// request through its filters, and drains when told to stop.
//
// Programs that embed the gateway start with Load and Gateway.Run.
//
// The package only wires parts together and replaces them at a reload. A request arrives in internal/server, and
// handle.go asks internal/router for its route and runs that route's chain of filters. filters.go lists the filters.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/filters/custom"
	"github.com/stockgate/stockgate/gateway/internal/capacity"
	"github.com/stockgate/stockgate/gateway/internal/certificate"
	"github.com/stockgate/stockgate/gateway/internal/eventloop"
	"github.com/stockgate/stockgate/gateway/internal/observe"
	"github.com/stockgate/stockgate/gateway/internal/server"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/roster"
	"github.com/stockgate/stockgate/internal/refusal/reply"
	"github.com/stockgate/stockgate/internal/report"
	"github.com/stockgate/stockgate/internal/version"
)

// startWait is how long a start waits, in all, for the ledger and for looked-up totals, so that the first buyers can order.
// The rest of the site must not wait longer than that.
const startWait = 2 * time.Second

// Gateway is one gateway, made by Load. It holds nothing open until Run, and runs once.
type Gateway struct {
	config   *config.Config // as at the start; the snapshot has the one in force
	warnings []string
	log      *zap.Logger
	builders custom.Builders

	started, stopping atomic.Bool
	ready             chan struct{}
	addr, adminAddr   string // set before ready is closed

	stores  *stores
	tuner   tuner
	current atomic.Pointer[snapshot]
	server  *server.Server

	certificates certificate.Set

	self     fleet.Self
	roster   *roster.Roster
	reports  *report.Keeper // nil without a ledger
	recorder *observe.Recorder
	reloads  reloads
}

// Report is what Check or Reload has to say, besides its error. It may gain fields.
type Report struct {
	// Warnings are the risks, each on one line with its place in the file.
	Warnings []string
	// Reached has a line for each server that answered, with Connect.
	Reached []string
}

// Check reads the file and builds what a gateway would. It writes nothing, and only with Connect does it connect to anything.
// Each line of the error is one problem with its place in the file.
func Check(ctx context.Context, path string, options ...Option) (Report, error) {
	g, err := Load(path, options...)
	if err != nil {
		return Report{}, err
	}
	report := Report{Warnings: g.warnings}
	if chosen, _ := choose(options); chosen.connect { // Load has checked them
		err = g.checkConnections(ctx, &report)
	}
	return report, err
}

// Load finds the problems that Check does offline, and returns a gateway that is ready to run. It logs to standard error.
func Load(path string, options ...Option) (*Gateway, error) {
	chosen, err := choose(options)
	if err != nil {
		return nil, err
	}
	file := read(path)
	cfg, warnings, err := file.parse(path)
	if err != nil {
		return nil, err
	}
	level, err := zap.ParseAtomicLevel(cfg.Log.Level)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	g := &Gateway{self: fleet.NewSelf(), config: cfg, warnings: warnings, log: observe.NewLogger(os.Stderr, level), ready: make(chan struct{})}
	g.builders = chosen.builders
	pairs, unfit := g.certificates.Prepare(cfg.Server.TLS, adminTLS(cfg))
	if err := tryBuilding(cfg, g.builders); err != nil || unfit != nil {
		return nil, errors.Join(unfit, inFile(path, err))
	}
	certificate.Use(pairs, g.log)
	g.reloads.path, g.reloads.level, g.reloads.tried = path, level, file
	g.reloads.noteLoaded(1)
	return g, nil
}

// Ready is closed once Run is serving, which it does within 3 seconds, also if the ledger is not ready.
// If Run fails before that it never is, so wait for either.
func (g *Gateway) Ready() <-chan struct{} { return g.ready }

// Addr is the host and port that buyers connect to, also when the file says port 0.
// Call it after Ready.
func (g *Gateway) Addr() string { return g.addr }

// AdminAddr is like Addr for the admin listener. It is empty when there is none.
func (g *Gateway) AdminAddr() string { return g.adminAddr }

// Run serves until ctx ends. Its readiness then fails, and after server.drain_delay it stops accepting, lets the
// requests in flight finish and settle, closes everything and returns nil.
// An error means that the gateway could not start.
func (g *Gateway) Run(ctx context.Context) error {
	if g.started.Swap(true) {
		return errors.New("this gateway has already run; Load the file again for another")
	}
	// Ports come first: a second gateway started by mistake must not touch the ledger.
	buyers, operators, err := bind(g.config)
	if err != nil {
		return err
	}
	defer buyers.Close()
	if operators != nil {
		defer operators.Close()
		g.adminAddr = operators.Addr().String()
	}
	g.addr = buyers.Addr().String()
	g.logRisks(g.warnings)

	starting, done := context.WithTimeout(ctx, startWait)
	defer done()
	if g.stores, err = openStores(starting, g.config, g.log); err != nil {
		return err
	}
	defer g.stores.close()
	g.recorder = observe.NewRecorder(&g.stores.counts, g.log)
	shares := g.measureShares()
	g.server = server.New(server.Options{
		Limits: g.config.Server, Shares: shares, Handle: g.handle, Log: g.log, TLS: g.certificates.Buyers.ServerConfig(),
		Observe:        func(e server.EarlyRefusal) { g.recorder.RecordEarly(e, &g.current.Load().meters.Unrouted) },
		Replies:        func() *reply.Writer { return g.current.Load().builtIn },
		TrustedProxies: func() []netip.Prefix { return g.current.Load().config.TrustedProxies },
	})
	first, err := newSnapshot(ctx, g.config, g.builders, g.stores, &snapshot{}, g.log)
	if err != nil {
		return err
	}
	g.applyOverrides(first)
	g.current.Store(first)
	defer func() { g.current.Load().close() }()

	g.roster = g.newRoster()
	defer g.keepCurrent(starting, first)()
	defer g.keepReports()()
	defer background(context.Background(), g.roster.Run)()
	if operators != nil {
		defer g.serveAdmin(operators, shares.Admin)()
	}
	g.serveUntil(ctx, buyers)
	return nil
}

// measureShares warns if the process's limit on open files allows fewer connections than the file does.
func (g *Gateway) measureShares() capacity.Shares {
	shares := capacity.Measure(g.config.Server.MaxConnections)
	if shares.Clients < g.config.Server.MaxConnections {
		g.log.Warn("server.max_connections is lowered to fit the limit on open files; raise ulimit -Hn to allow more",
			zap.Int("max_connections", shares.Clients), zap.Int("open_files", shares.Descriptors))
	}
	return shares
}

func (g *Gateway) serveUntil(ctx context.Context, buyers eventloop.Listener) {
	defer context.AfterFunc(ctx, func() {
		g.stopping.Store(true)
		if delay := g.current.Load().config.Server.DrainDelay; delay > 0 {
			g.log.Info("no longer ready; still serving, so that the balancer can notice", zap.Duration("for", delay))
			time.Sleep(delay)
		}
		_ = buyers.Close()
	})()
	g.log.Info("listening", zap.String("listen", g.addr), zap.String("admin", g.adminAddr),
		zap.String("mode", string(g.stores.mode())), zap.String("version", version.String()))
	close(g.ready)
	g.server.Serve(buyers)

	limit := g.longestDrain()
	g.log.Info("draining", zap.Duration("at_most", limit))
	if abandoned := g.server.Drain(limit); abandoned > 0 {
		g.log.Warn("gave up on requests in flight; look for holds in the state unknown", zap.Int("requests", abandoned))
	}
	g.log.Info("drained")
}

// drainLimit is the longest that a request can take: its filters' waits, a wait for a slot, a wait for the
// shop, and a margin for its lookups and its settlement.
func (p *snapshot) drainLimit() time.Duration {
	var shop, filters time.Duration
	for _, u := range p.config.Upstreams {
		shop = max(shop, u.Timeout)
	}
	for _, r := range p.routes {
		filters = max(filters, r.chain.LongestWait())
	}
	return filters + 2*shop + 5*time.Second
}

// bind takes both ports or neither. operators is nil when the file has no admin listener.
func bind(cfg *config.Config) (buyers eventloop.Listener, operators net.Listener, err error) {
	port, err := server.Listen("listen", cfg.Listen)
	if err != nil {
		return nil, nil, err
	}
	if buyers, err = eventloop.New(port); err != nil {
		return nil, nil, fmt.Errorf("listen: %w", err)
	}
	if cfg.Admin == nil {
		return buyers, nil, nil
	}
	if operators, err = server.Listen("admin.listen", cfg.Admin.Listen); err != nil {
		_ = buyers.Close()
		return nil, nil, err
	}
	return buyers, operators, nil
}

func adminTLS(cfg *config.Config) *config.ListenerTLS {
	if cfg.Admin == nil {
		return nil
	}
	return cfg.Admin.TLS
}
