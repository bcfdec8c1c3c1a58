package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/ledger"
)

const tlsIsFixed = "cannot be added or removed while the gateway runs; put it back, or restart"

// fixedChanges names each changed setting that needs a restart.
// It shows no value, since some are secrets.
func fixedChanges(old, next *config.Config) (problems []error) {
	keep := func(key string, was, is any) {
		if !reflect.DeepEqual(was, is) {
			problems = append(problems, fmt.Errorf("%s: cannot change while the gateway runs; put it back, or restart", key))
		}
	}
	keep("listen", old.Listen, next.Listen)
	keep("admin.listen", adminListen(old), adminListen(next))
	if (old.Server.TLS == nil) != (next.Server.TLS == nil) {
		problems = append(problems, errors.New("server.tls: "+tlsIsFixed))
	}
	if adminListen(old) == adminListen(next) && (adminTLS(old) == nil) != (adminTLS(next) == nil) {
		problems = append(problems, errors.New("admin.tls: "+tlsIsFixed))
	}
	keep("ledger", old.Ledger, next.Ledger)
	keep("redis", old.Redis, next.Redis)

	// Every server setting but these is fixed, so that a new one cannot be ignored by oversight.
	server := next.Server
	server.MaxBodySize, server.MaxInFlight, server.DrainDelay = old.Server.MaxBodySize, old.Server.MaxInFlight, old.Server.DrainDelay
	server.TLS = old.Server.TLS
	was, is := reflect.ValueOf(old.Server), reflect.ValueOf(server)
	for i := range was.NumField() {
		keep("server."+was.Type().Field(i).Tag.Get("yaml"), was.Field(i).Interface(), is.Field(i).Interface())
	}
	return problems
}

func adminListen(cfg *config.Config) string {
	if cfg.Admin == nil {
		return ""
	}
	return cfg.Admin.Listen
}

// checkQueueDrops says why a file would strand queued orders. While the ledger is down it allows a file that drops no queue.
func (g *Gateway) checkQueueDrops(ctx context.Context, old, next *config.Config) error {
	var running []ledger.Backlog
	for name, r := range old.QueuedRoutes() {
		running = append(running, ledger.Backlog{Route: name, Holds: 1, Repeatable: r.Order.Queue.Broker != ""})
	}
	dropsQueue := strandedOrders(next, running) != nil
	if !dropsQueue && !g.stores.stock.Up() {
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

// lostRoutes warns of each route that took orders for a sale that is still open, and no longer does. It is no error,
// because the route may only have a new name, or the shop may have closed that path.
func (g *Gateway) lostRoutes(old, next *config.Config) (warnings []string) {
	for _, was := range old.Routes {
		if !was.TakesHolds() {
			continue
		}
		for _, name := range was.Order.Sale {
			sale, err := g.stores.stock.Sale(name)
			if err != nil || sale.Over(g.stores.stock.Now()) || slices.ContainsFunc(next.Routes, func(is *config.Route) bool {
				return is.Name == was.Name && is.TakesHolds() && slices.Contains(is.Order.Sale, name)
			}) {
				continue
			}
			warnings = append(warnings, fmt.Sprintf("%s: warning: routes: route %q took orders for the open sale %q, and this file has no "+
				"such route; be sure that another route guards its path, or its orders reach the shop with no hold", g.reloads.path, was.Name, name))
		}
	}
	return warnings
}
