package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/ledger"
)

// checkQueueDrops says why a file would strand queued orders. While the ledger is down it allows a file that drops no queue.
func (g *Gateway) checkQueueDrops(ctx context.Context, old, next *config.Config) error {
	var running []ledger.Backlog
	for name, r := range old.QueuedRoutes() {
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
	queued, stranded := cfg.QueuedRoutes(), map[string]int{}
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
