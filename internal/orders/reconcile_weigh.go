package orders

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// streakLasts keeps an accepted excess through the longest sale.
const streakLasts = 365 * 24 * time.Hour

// weigh adds a reading to the item's streak, and acts on it.
func (r *Reconciler) weigh(ctx context.Context, read reading) error {
	id := read.after.ID
	name := fmt.Sprintf("streak %q %s", id.Sale, id.SKU)
	old, err := recall[streak](ctx, r.Books, name)
	if err != nil {
		return err
	}
	sale, err := r.Keeper.Sale(r.sale)
	if err != nil {
		return err
	}
	s := old
	// The pause comes before the note: the other way round, a crash would accept an excess unseen.
	if s.addExcess(read, sale.Paused) {
		if err := r.Keeper.Pause(ctx, r.sale, true, reconcileActor); err != nil {
			return err
		}
		r.Log.Error("paused the sale, because the shop has more orders than the ledger",
			zap.String("sale", id.Sale), zap.String("sku", id.SKU), zap.Int("excess", s.Drift))
	}
	if s.stands(read) {
		if err := r.calmDown(ctx, &s, read); err != nil {
			return err
		}
	}
	if err := r.show(ctx, id, old, s); err != nil || s == old {
		return err
	}
	return remember(ctx, r.Books, name, s)
}

// calmDown waits until every order has been asked about, since one that the shop has closed looks like a shortfall until then.
func (r *Reconciler) calmDown(ctx context.Context, s *streak, read reading) error {
	if s.Calm == lastingTurns {
		return nil
	}
	fresh := s.LookedBy == 0
	for _, state := range r.freedByStatus() {
		if fresh {
			last, err := r.Ledger.LastDue(ctx, r.sale, state)
			if err != nil {
				return err
			}
			s.LookedBy = max(s.LookedBy, last.UnixMilli())
		} else if due, err := r.Ledger.Due(ctx, stock.DueQuery{Sale: r.sale, State: state, By: s.lookedBy(), Limit: 1}); err != nil || len(due) > 0 {
			return err
		}
	}
	if fresh {
		s.LookedBy = max(s.LookedBy, 1)
		return nil
	}
	if s.Calm++; s.Calm < lastingTurns {
		return nil
	}
	unconfirmed, err := r.Ledger.Unconfirmed(ctx, read.after.ID)
	if err != nil {
		return err
	}
	if now, err := r.Ledger.Item(ctx, read.after.ID); err != nil || now.Seq != read.after.Seq {
		return err // a hold moved meanwhile, so the next reading starts afresh
	}
	s.settle(read, unconfirmed)
	return nil
}

// freedByStatus lists the states whose units the next look at their orders may free.
func (r *Reconciler) freedByStatus() []rules.State {
	switch {
	case !r.orders.HasStatus():
		return nil
	case r.orders.Restock:
		return []rules.State{rules.Unpaid, rules.Sold}
	}
	return []rules.State{rules.Unpaid}
}

func (r *Reconciler) show(ctx context.Context, id rules.ItemID, old, s streak) error {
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
			"units that the shop has in live orders beyond the ledger's: %d; the sale pauses whenever that grows; find the orders that went round the gateway, then resume it"),
		set("shortfall", old.Missing, s.Missing,
			"units that the ledger has in orders which the shop does not count: %d; they stay off sale until their holds are released"))
}

// nextItems moves the fleet's place in a large sale on by one turn.
func (r *Reconciler) nextItems(ctx context.Context) ([]string, error) {
	if len(r.skus) <= countsPerTurn {
		return r.skus, nil
	}
	name := fmt.Sprintf("counted %q", r.sale)
	from, err := recall[int](ctx, r.Books, name)
	if err != nil {
		return nil, err
	}
	if from < 0 || from >= len(r.skus) {
		from = 0
	}
	to := min(from+countsPerTurn, len(r.skus))
	return r.skus[from:to], remember(ctx, r.Books, name, to)
}

// recall gives the zero value for a note that is gone or cannot be read.
func recall[T any](ctx context.Context, b Books, name string) (value T, err error) {
	notes, err := b.Ledger.Notes(ctx, name)
	if len(notes) > 0 && notes[0].Name == name {
		_ = json.Unmarshal([]byte(notes[0].Value), &value)
	}
	return value, err
}

func remember[T any](ctx context.Context, b Books, name string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return b.Ledger.Post(ctx, fleet.Note{Name: name, Value: string(text)}, streakLasts)
}
