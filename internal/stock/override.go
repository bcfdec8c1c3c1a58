package stock

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// overrides are those in force. The lock also orders everything that works out terms from them.
type overrides struct {
	mu      sync.Mutex
	last    mark
	inForce map[fleet.Setting]fleet.Override
	// read takes the place of inForce at the end of a reading. It is nil while nothing is new.
	read    map[fleet.Setting]fleet.Override
	changed func()
	// kept has every change that a ledger which has gone back still has, while they are read again. Otherwise it is nil.
	kept map[mark]bool
	// restored has the sales that this gateway has seen go back, and has not yet paused for the fleet.
	restored map[string]map[string]bool
	// readAt is when the last complete reading began, in milliseconds on the ledger's clock, or 0 before the first.
	readAt atomic.Int64
}

// Override records changes for the whole fleet, all or none. They bind this gateway once it returns.
func (k *Service) Override(ctx context.Context, changes ...fleet.Override) error {
	if err := k.ledger.AddOverrides(ctx, changes); err != nil {
		return err
	}
	if err := k.readOverrides(ctx); err != nil {
		return err
	}
	if p := k.plan.Load(); p.stocked.Load() {
		_ = k.recordEnds(ctx, p) // the change is in force, and the sync tries this again
	}
	return nil
}

// OnOverride has changed called after overrides are read, outside every lock, in place of any earlier function.
// Calls may overlap and come out of order, so it must ask Overrides for the last word.
func (k *Service) OnOverride(changed func()) {
	k.overrides.mu.Lock()
	defer k.overrides.mu.Unlock()
	k.overrides.changed = changed
}

// OverrideHistory returns the changes after a sequence number, in order.
func (k *Service) OverrideHistory(ctx context.Context, after int64, limit int) ([]fleet.Override, error) {
	return k.ledger.Overrides(ctx, after, limit)
}

// Pause stops or resumes a sale on every gateway.
func (k *Service) Pause(ctx context.Context, sale string, paused bool, actor string) error {
	value, _ := json.Marshal(paused)
	return k.Override(ctx, fleet.Override{Setting: pauseOf(sale), Value: value, Actor: actor})
}

// Overrides lists those in force, oldest first.
func (k *Service) Overrides() []fleet.Override {
	k.overrides.mu.Lock()
	defer k.overrides.mu.Unlock()
	return slices.SortedFunc(maps.Values(k.overrides.inForce), func(a, b fleet.Override) int { return cmp.Compare(a.Seq, b.Seq) })
}

// setTerms needs the overrides' lock.
func (k *Service) setTerms() {
	for _, sale := range k.plan.Load().sales {
		sale = k.overridden(sale)
		for _, offer := range sale.Items {
			k.Cache(rules.ItemID{sale.Name, offer.SKU}).setTerms(sale.terms(offer))
		}
	}
}

// overridden needs the overrides' lock.
func (k *Service) overridden(sale Sale) Sale {
	for key, field := range map[string]any{"paused": &sale.Paused, "starts": &sale.Starts, "ends": &sale.Ends, "per_buyer": &sale.PerBuyer} {
		if o, ok := k.overrides.inForce[fleet.Setting{fleet.SaleScope, sale.Name, key}]; ok {
			if err := json.Unmarshal(o.Value, field); err != nil {
				k.log.Error("an override in the ledger cannot be read, and is ignored; set it again",
					zap.String("sale", sale.Name), zap.String("setting", key), zap.Error(err))
			}
		}
	}
	sale.suspended = k.isSuspended(sale.Name)
	sale.Paused = sale.Paused || sale.suspended
	return sale
}

// withOverrides returns the sales as they would be in force.
func (k *Service) withOverrides(sales []Sale) []Sale {
	k.overrides.mu.Lock()
	defer k.overrides.mu.Unlock()
	inForce := make([]Sale, len(sales))
	for i, sale := range sales {
		inForce[i] = k.overridden(sale)
	}
	return inForce
}

// Sale returns a sale as it is in force, or ErrNoSale.
func (k *Service) Sale(name string) (Sale, error) {
	sales := k.plan.Load().sales
	i := slices.IndexFunc(sales, func(s Sale) bool { return s.Name == name })
	if i < 0 {
		return Sale{}, ErrNoSale
	}
	k.overrides.mu.Lock()
	defer k.overrides.mu.Unlock()
	return k.overridden(sales[i]), nil
}
