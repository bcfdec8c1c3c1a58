package orders

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// countsPerTurn bounds what one turn asks of the shop. A larger sale's items take turns.
	countsPerTurn = 20
	// reconcileActor is the name on a pause that no person made.
	reconcileActor = "reconciliation"
)

// Reconciler compares the shop's own count of a sale's units with the ledger's, while the sale is open.
type Reconciler struct {
	Books
	sale   string
	orders *config.Orders
	skus   []string
	// alarmLasts outlives a round of all the items. An alarm that is over is ended sooner.
	alarmLasts time.Duration
}

// NewReconciler returns nil if the sale has no orders.count.
func NewReconciler(b Books, name string, sale *config.Sale) *Reconciler {
	if sale.Orders == nil || sale.Orders.Count.Kind == "" {
		return nil
	}
	round := sale.Orders.Every * time.Duration(1+len(sale.Items)/countsPerTurn)
	return &Reconciler{
		Books: b, sale: name, orders: sale.Orders, skus: slices.Sorted(maps.Keys(sale.Items)), alarmLasts: 2*round + 5*time.Minute,
	}
}

// Run returns when ctx ends.
func (r *Reconciler) Run(ctx context.Context) {
	for sleep.For(ctx, min(r.orders.Every/2, time.Second)) {
		if err := r.step(ctx); err != nil && ctx.Err() == nil && r.Keeper.Up() {
			r.Log.Warn("a reconciliation could not use the ledger; it is tried again", zap.String("sale", r.sale), zap.Error(err))
		}
	}
}

func (r *Reconciler) step(ctx context.Context) error {
	sale, err := r.Keeper.Sale(r.sale)
	// After the end, the shop's count takes in orders that are not this sale's.
	if err != nil || !r.Keeper.Up() || r.Keeper.Now().Before(sale.Starts) || r.saleOver(r.sale) {
		return err
	}
	if mine, err := r.takeTurn(ctx, "count "+r.sale, r.orders.Every); !mine {
		return err
	}
	return r.turn(ctx, sale.Starts)
}

// turn counts the next few items.
func (r *Reconciler) turn(ctx context.Context, starts time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, r.alarmLasts/2)
	defer cancel()
	skus, err := r.nextItems(ctx)
	if err != nil {
		return err
	}
	for _, sku := range skus {
		if err := r.reconcile(ctx, rules.ItemID{Sale: r.sale, SKU: sku}, starts); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reconciler) reconcile(ctx context.Context, id rules.ItemID, since time.Time) error {
	before, err := r.Ledger.Item(ctx, id) // memory may lack another gateway's latest holds
	if err != nil || before.Seq == 0 {
		return err
	}
	if since.IsZero() {
		first, err := r.Ledger.Journal(ctx, id, 0, 1)
		if err != nil || len(first) == 0 {
			return err
		}
		since = first[0].At
	}
	unread := fleet.Alarm{Kind: "count_unread", Sale: id.Sale, SKU: id.SKU}
	units, err := r.count(ctx, id.SKU, since)
	if err != nil {
		unread.Message = fmt.Sprintf("orders.count cannot be read, so orders that go round the gateway would not be noticed: %v", err)
		return r.raiseAlarm(ctx, unread, r.alarmLasts)
	}
	after, err := r.Ledger.Item(ctx, id)
	if err != nil {
		return err
	}
	return errors.Join(r.weigh(ctx, reading{before, after, units}), r.endAlarm(ctx, unread))
}

// count takes no rows as no orders, which is how GROUP BY says it.
func (r *Reconciler) count(ctx context.Context, sku string, since time.Time) (int, error) {
	text, found, err := r.Shop.Value(ctx, r.orders.Count, lookup.Params{"sku": sku, "since": since.UTC().Format(time.DateTime)})
	if err != nil || !found {
		return 0, err
	}
	return unitsOf(text)
}
