package orders

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// ForwardsRepeat reports whether a repeat of the hold's order may go to the shop, instead of being replayed.
func (j *Judge) ForwardsRepeat(h *rules.Hold) bool {
	return j.order.OnRepeat == config.ForwardRepeat && j.ordersOf(h).HasStatus() &&
		h.State == rules.Unpaid && h.OrderID != "" && h.Repeat != rules.RepeatForbidden
}

// IsStillPayable asks the shop whether a repeat would pay for the hold's own order.
// OrderID is the id that the repeat will have, if that is known beforehand.
func (j *Judge) IsStillPayable(h *rules.Hold, orderID string, now time.Time) bool {
	c := j.ordersOf(h)
	if orderID != h.OrderID && (orderID != "" || j.NeedsIDFirst()) {
		return false
	}
	// A repeat voids any look at the hold that is under way, so a stream of them could put off the expiry for ever.
	if (policy{c}).expired(h, now) && c.OnExpiry != config.WaitOnExpiry {
		return false
	}
	standing, err := newStatuses(c, j.lookups).ask(context.Background(), h, h.OrderID)
	if err != nil {
		j.log.Warn("an order's status could not be read, so its repeat is replayed", zap.String("hold", h.ID), zap.Error(err))
	}
	return standing.Kind == Unpaid
}

// AfterRepeat says whether another repeat may follow the one that got this word.
// It may only if the shop clearly made no second order.
func (j *Judge) AfterRepeat(h *rules.Hold, word rules.Move) rules.RepeatState {
	sameOrder := word.OrderID == h.OrderID && word.To != rules.Unknown
	noOrder := word.OrderID == "" && word.To == rules.Released
	if sameOrder || noOrder {
		return rules.RepeatAllowed
	}
	j.log.Warn("the shop may have made a second order of a repeat, so further repeats of this hold are replayed",
		zap.String("hold", h.ID), zap.String("order_id", h.OrderID), zap.String("repeat_order_id", word.OrderID))
	return rules.RepeatForbidden
}
