package rehearse

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/ctl"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/orders/reconcile"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
	"github.com/stockgate/stockgate/upstream"
)

// books reads the ledger through the admin API, and the shop's orders through the config's lookups. It changes neither.
type books struct {
	config  *config.Config
	admin   *ctl.Client
	pools   map[string]*upstream.Pool
	lookups *lookup.Set
	// since is what the gateway gives to orders.count for each item.
	since map[rules.ItemID]time.Time
	// earlier has the ids of the holds that were there before the rehearsal.
	earlier map[string]bool
	sales   []string
}

func openBooks(cfg *config.Config, admin *ctl.Client) (_ *books, err error) {
	b := &books{config: cfg, admin: admin, pools: map[string]*upstream.Pool{}, since: map[rules.ItemID]time.Time{}, earlier: map[string]bool{}}
	for name, u := range cfg.Upstreams {
		unchecked := *u
		unchecked.Health = nil
		pool, err := upstream.New(name, &unchecked, &cfg.Server, zap.NewNop())
		if err != nil {
			b.close()
			return nil, err
		}
		b.pools[name] = pool
	}
	if b.lookups, err = lookup.New(cfg, b.pools, nil, zap.NewNop()); err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *books) close() {
	if b.lookups != nil {
		b.lookups.Close()
	}
	for _, pool := range b.pools {
		pool.Close()
	}
}

// watch makes holds give the holds that these sales get from now on.
func (b *books) watch(ctx context.Context, sales []string) error {
	b.sales = sales
	holds, err := b.holds(ctx)
	for _, h := range holds {
		b.earlier[h.ID] = true
	}
	return err
}

func (b *books) holds(ctx context.Context) ([]rules.Hold, error) {
	var all []rules.Hold
	for _, sale := range b.sales {
		holds, err := b.admin.Holds(ctx, sale)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(holds, func(h rules.Hold) bool { return b.earlier[h.ID] })...)
	}
	return all, nil
}

func (b *books) item(ctx context.Context, id rules.ItemID) (stock.ItemReport, error) {
	sale, err := b.admin.Sale(ctx, id.Sale)
	return sale.Items[id.SKU], err
}

// count is the shop's own count of an item's units.
func (b *books) count(ctx context.Context, id rules.ItemID) (int, error) {
	if b.since[id].IsZero() {
		sale, err := b.admin.Sale(ctx, id.Sale)
		if err != nil {
			return 0, err
		}
		first := rules.Entry{At: sale.Starts}
		if sale.Starts.IsZero() {
			if first, err = b.admin.FirstEntry(ctx, id.Sale, id.SKU); err != nil {
				return 0, err
			}
		}
		b.since[id] = first.At
	}
	units, err := reconcile.Count(ctx, b.lookups, b.config.Sales[id.Sale].Orders, id.SKU, b.since[id])
	if err != nil {
		return 0, fmt.Errorf("orders.count of sale %q cannot be read: %w; try the config with stockgate check --connect", id.Sale, err)
	}
	return units, nil
}

func (b *books) status(ctx context.Context, h *rules.Hold) (orders.Status, error) {
	return orders.NewStatusReader(b.config.Sales[h.Sale].Orders, b.lookups).Read(ctx, h, h.OrderID)
}
