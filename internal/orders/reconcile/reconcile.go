// Package reconcile keeps the ledger's counts in step with the shop's.
//
// Start with Reconciler, which pauses a sale when the shop has more orders than the ledger. Whether a difference is
// real is decided in history.go. Preheater, in preheat.go, copies items' totals from the shop before selling begins.
package reconcile

import (
	"context"
	"encoding/json"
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
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// countsPerTurn bounds what one turn asks of the shop. A larger sale's items take turns.
	countsPerTurn = 20
	// reconcileActor is recorded as the author of an automatic pause.
	reconcileActor = "reconciliation"
)

// Reconciler compares the shop's own count of a sale's units with the ledger's, while the sale is open.
type Reconciler struct {
	Parts
	sale   string
	orders *config.Orders
	skus   []string
	// alarmLasts is longer than a round of all the items. An alarm is ended sooner when its cause is gone.
	alarmLasts time.Duration
}

// New returns nil if the sale has no orders.count.
func New(parts Parts, name string, sale *config.Sale) *Reconciler {
	if sale.Orders == nil || sale.Orders.Count.Kind == "" {
		return nil
	}
	round := sale.Orders.Every * time.Duration(1+len(sale.Items)/countsPerTurn)
	return &Reconciler{
		Parts: parts, sale: name, orders: sale.Orders, skus: slices.Sorted(maps.Keys(sale.Items)), alarmLasts: 2*round + 5*time.Minute,
	}
}

// Run returns when ctx ends.
func (r *Reconciler) Run(ctx context.Context) {
	for sleep.For(ctx, min(r.orders.Every/2, time.Second)) {
		r.Stock.WaitWhileOver(ctx, r.sale)
		if err := r.step(ctx); err != nil && ctx.Err() == nil && r.Stock.Up() {
			r.Log.Warn("could not compare the shop's counts, because the ledger failed; trying again", zap.String("sale", r.sale), zap.Error(err))
		}
	}
}

func (r *Reconciler) step(ctx context.Context) error {
	sale, err := r.Stock.Sale(r.sale)
	// After the end, the shop's count includes orders that are not this sale's.
	if err != nil || !r.Stock.Up() || r.Stock.Now().Before(sale.Starts) || r.saleOver(r.sale) {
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
	units, err := Count(ctx, r.Shop, r.orders, id.SKU, since)
	if err != nil {
		unread.Message = fmt.Sprintf("orders.count cannot be read, so orders that bypass the gateway would not be noticed: %v", err)
		return r.raiseAlarm(ctx, unread, r.alarmLasts)
	}
	after, err := r.Ledger.Item(ctx, id)
	if err != nil {
		return err
	}
	return errors.Join(r.compare(ctx, sample{before, after, units}), r.endAlarm(ctx, unread))
}

// Count asks the shop for orders.count. It treats no rows as no orders, because that is what GROUP BY returns for none.
func Count(ctx context.Context, shop Shop, orders *config.Orders, sku string, since time.Time) (int, error) {
	text, found, err := shop.Value(ctx, orders.Count, lookup.Params{"sku": sku, "since": since.UTC().Format(time.DateTime)})
	if err != nil || !found {
		return 0, err
	}
	return unitsOf(text)
}

// noteLifetime keeps an accepted excess through the longest sale.
const noteLifetime = 365 * 24 * time.Hour

// compare adds a sample to the item's history, then pauses the sale or raises alarms if the history calls for it.
func (r *Reconciler) compare(ctx context.Context, read sample) error {
	id := read.after.ID
	name := fmt.Sprintf("streak %q %s", id.Sale, id.SKU) // the note's name is stored in ledgers, so it must not change
	old, err := loadNote[history](ctx, r.Parts, name)
	if err != nil {
		return err
	}
	sale, err := r.Stock.Sale(r.sale)
	if err != nil {
		return err
	}
	s := old
	// The sale is paused before the history is saved. In the other order, a crash would accept an excess with no pause.
	if s.addExcess(read, sale.Paused) {
		if err := r.Stock.Overrides.Pause(ctx, r.sale, true, reconcileActor); err != nil {
			return err
		}
		r.Log.Error("paused the sale, because the shop has more orders than the ledger",
			zap.String("sale", id.Sale), zap.String("sku", id.SKU), zap.Int("excess", s.Drift))
	}
	if s.isUnchanged(read) {
		if err := r.confirmShortfall(ctx, &s, read); err != nil {
			return err
		}
	}
	if err := r.updateAlarms(ctx, id, old, s); err != nil || s == old {
		return err
	}
	return saveNote(ctx, r.Parts, name, s)
}

// confirmShortfall first waits until every order has been checked. Until then, an order that the shop has closed looks
// like a shortfall.
func (r *Reconciler) confirmShortfall(ctx context.Context, s *history, read sample) error {
	if s.Stable == samplesToConfirm {
		return nil
	}
	fresh := s.CheckedBy == 0
	for _, state := range r.freedByStatus() {
		if fresh {
			last, err := r.Ledger.LastDue(ctx, r.sale, state)
			if err != nil {
				return err
			}
			s.CheckedBy = max(s.CheckedBy, last.UnixMilli())
		} else if due, err := r.Ledger.Due(ctx, stock.DueQuery{Sale: r.sale, State: state, By: s.checkedBy(), Limit: 1}); err != nil || len(due) > 0 {
			return err
		}
	}
	if fresh {
		s.CheckedBy = max(s.CheckedBy, 1)
		return nil
	}
	if s.Stable++; s.Stable < samplesToConfirm {
		return nil
	}
	unconfirmed, err := r.Ledger.Unconfirmed(ctx, read.after.ID)
	if err != nil {
		return err
	}
	if now, err := r.Ledger.Item(ctx, read.after.ID); err != nil || now.Seq != read.after.Seq {
		return err // a hold moved meanwhile, so the next sample starts over
	}
	s.confirm(read, unconfirmed)
	return nil
}

// freedByStatus lists the states whose units the next check of their orders may free.
func (r *Reconciler) freedByStatus() []rules.State {
	switch {
	case !r.orders.HasStatus():
		return nil
	case r.orders.Restock:
		return []rules.State{rules.Unpaid, rules.Sold}
	}
	return []rules.State{rules.Unpaid}
}

func (r *Reconciler) updateAlarms(ctx context.Context, id rules.ItemID, old, s history) error {
	set := func(kind string, was, units int, format string) error {
		alarm := fleet.Alarm{Kind: kind, Sale: id.Sale, SKU: id.SKU, Message: fmt.Sprintf(format, units)}
		switch {
		case units > 0:
			return r.raiseAlarm(ctx, alarm, r.alarmLasts)
		case was > 0:
			return r.raiseAlarm(ctx, alarm, 0)
		}
		return nil
	}
	return errors.Join(
		set("drift", old.Drift, s.Drift,
			"units that the shop has in live orders beyond the ledger's: %d; the sale pauses whenever that grows; find the orders that bypassed the gateway, then resume it"),
		set("shortfall", old.Missing, s.Missing,
			"units that the ledger has in orders which the shop does not count: %d; they stay off sale until their holds are released"))
}

// nextItems returns the items for this turn. For a large sale it saves in the ledger where the next turn starts.
func (r *Reconciler) nextItems(ctx context.Context) ([]string, error) {
	if len(r.skus) <= countsPerTurn {
		return r.skus, nil
	}
	name := fmt.Sprintf("counted %q", r.sale)
	from, err := loadNote[int](ctx, r.Parts, name)
	if err != nil {
		return nil, err
	}
	if from < 0 || from >= len(r.skus) {
		from = 0
	}
	to := min(from+countsPerTurn, len(r.skus))
	return r.skus[from:to], saveNote(ctx, r.Parts, name, to)
}

// loadNote gives the zero value for a note that is gone or cannot be read.
func loadNote[T any](ctx context.Context, parts Parts, name string) (value T, err error) {
	notes, err := parts.Ledger.Notes(ctx, name)
	if len(notes) > 0 && notes[0].Name == name {
		_ = json.Unmarshal([]byte(notes[0].Value), &value)
	}
	return value, err
}

func saveNote[T any](ctx context.Context, parts Parts, name string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return parts.Ledger.Post(ctx, fleet.Note{Name: name, Value: string(text)}, noteLifetime)
}
