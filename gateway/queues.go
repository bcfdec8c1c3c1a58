package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/queue"
)

// addQueues needs the plan's pools, lookups and brokers.
func (p *snapshot) addQueues(s *stores, previous *snapshot, log *zap.Logger) {
	p.queues, p.tickets = map[string]*queue.Queue{}, queue.NewTickets(&s.ring)
	keep := func() func() {
		p.requests.Add(1)
		s.deliveries.Add(1)
		return func() {
			p.leave()
			s.deliveries.Done()
		}
	}
	for name, r := range queuedRoutes(p.config) {
		receiver := queue.ToShop(p.pools[r.Upstream], orders.NewJudge(r.Order, p.config.Sales, p.lookups, log), s.keeper)
		if broker := r.Order.Queue.Broker; broker != "" {
			receiver = queue.ToBroker(p.brokers[broker], p.config.Brokers[broker], p.config.Sales)
		}
		parts := queue.Parts{
			Route: r, Receiver: receiver, Stock: s.keeper, Ledger: s.ledger, Ring: &s.ring,
			Keep: keep, Sent: s.counts.Route(name).CountDelivery, Log: log,
		}
		p.queues[name] = queue.New(parts, previous.queues[name])
	}
}

func queuedRoutes(cfg *config.Config) map[string]*config.Route {
	routes := map[string]*config.Route{}
	for _, r := range cfg.Routes {
		if r.Order != nil && r.Order.Queue != nil {
			routes[r.Name] = r
		}
	}
	return routes
}

// needsSecret reports whether the plan signs or encrypts anything.
func (p *snapshot) needsSecret() bool { return len(p.captchas) > 0 || len(p.queues) > 0 }

func (g *Gateway) queueWorkers(p *snapshot) []worker {
	all := []worker{
		queue.NewMonitor(g.stores.keeper, g.stores.ledger, p.queues, g.log),
		queue.NewReportWatch(g.stores.keeper, g.stores.ledger, p.queues, g.log),
	}
	for _, q := range p.queues {
		all = append(all, deliverer{secretReader{p.config, g.stores, g.log}, q})
	}
	return all
}

// deliverer waits for every secret, or it would release as unreadable what a previous one encrypted.
type deliverer struct {
	secrets secretReader
	queue   *queue.Queue
}

func (d deliverer) Run(ctx context.Context) {
	d.secrets.Run(ctx)
	d.queue.Run(ctx)
}

// checkQueueDrops says why a file would strand queued orders. While the ledger is down it allows a file that drops no queue.
func (g *Gateway) checkQueueDrops(ctx context.Context, old, next *config.Config) error {
	var running []ledger.Backlog
	for name, r := range queuedRoutes(old) {
		running = append(running, ledger.Backlog{Route: name, Holds: 1, Repeatable: r.Order.Queue.Broker != ""})
	}
	dropsQueue := strandedOrders(next, running) != nil
	if !dropsQueue && !g.stores.keeper.Up() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, configureWait)
	defer cancel()
	backlogs, err := g.stores.ledger.Backlogs(ctx)
	if err != nil && dropsQueue {
		return fmt.Errorf("routes: a queue is dropped, but the ledger cannot say whether it has orders (%w); reload when the ledger is back", err)
	}
	return strandedOrders(next, backlogs)
}

// strandedOrders has a line for each route with queued orders that the file could not deliver.
func strandedOrders(cfg *config.Config, backlogs []ledger.Backlog) error {
	queued, stranded := queuedRoutes(cfg), map[string]int{}
	for _, b := range backlogs {
		if r := queued[b.Route]; r == nil || (r.Order.Queue.Broker != "") != b.Repeatable {
			stranded[b.Route] += b.Holds
		}
	}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(stranded)) {
		problems = append(problems, fmt.Errorf("routes: the queue of route %q has %d orders, so it cannot be dropped, renamed, "+
			"or moved between shop and broker; keep it as it was, pause the sale, and let it empty first", name, stranded[name]))
	}
	return errors.Join(problems...)
}
