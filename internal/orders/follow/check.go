package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// check is one check of one hold: it asks the shop, decides on a move, and commits it.
type check struct {
	*saleFollower
	hold *rules.Hold
	// began is just before the shop was asked. Its answer says nothing about any later time.
	began time.Time
	// alarm has a Kind if the check found a problem. The hold is then checked again after retry.
	alarm fleet.Alarm
	retry time.Duration
	// err is an error from the ledger.
	err error
}

// run leaves the hold alone if it has changed meanwhile. Whoever changed it had newer facts, and has set the next
// check.
func (c *check) run(ctx context.Context) error {
	c.began = c.stock.Now()
	move, current, err := c.decide(ctx)
	if err != nil || ctx.Err() != nil {
		return err
	}
	// The wait counts from the start, so that a deadline which passed during this check gets another check.
	move.LookAgain = c.NextCheck(&move, c.began)
	if !current && move.To.AtRest() {
		move.LookAgain = 0
	}
	if c.alarm.Kind != "" {
		move.LookAgain = min(move.LookAgain, max(c.Every, maxRetryWait))
		c.retry = move.LookAgain
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	_, err = c.stock.Move(ctx, move)
	return err
}

// decide also reports whether the hold is still the one that its order's status applies to.
func (c *check) decide(ctx context.Context) (move rules.Move, current bool, err error) {
	h := c.hold
	if current, err = c.isCurrent(ctx); !current {
		if h.State == rules.Oversold { // the order belongs to another hold
			return rules.Move{Hold: *h, To: rules.Released, Cause: rules.DuplicateOrder}, false, err
		}
		return orders.Stay(h), false, err
	}
	answer := orders.Status{Kind: orders.Unpaid}
	switch {
	case h.OrderID == "" && h.Buyer != "" && h.State.Held() && c.HasFind():
		if move, answer, err = c.find(ctx); err != nil {
			return move, true, err
		}
	case c.CanAsk(h):
		answer = c.ask(ctx, h.OrderID)
		move = c.Apply(h, answer, c.began)
	case h.State == rules.Oversold:
		move = rules.Move{Hold: *h, To: rules.Unpaid, Cause: rules.UnitsFreed, NeedsFreeOrderID: true}
		if orders.WasPaid(h) || !c.paysLater {
			move.To = rules.Sold
		}
	case c.HasStatus(): // the shop cannot be asked without an order id or buyer, and the order may have been paid
		return orders.Stay(h), true, nil
	default:
		move = orders.Stay(h)
	}
	if c.MayBePaying(h, c.began) && (move.To == rules.Released || move.To == h.State) {
		return orders.Stay(h), true, nil
	}
	if move.To == h.State && c.Expired(h, c.began) && (answer.Kind == orders.Unpaid || answer.Kind == orders.NotPlaced) {
		return c.expire(ctx, move), true, nil
	}
	if move.To != h.State {
		if holds, err := c.stillHolds(ctx, &move); !holds {
			return orders.Stay(h), true, err
		}
	}
	return move, true, nil
}

func (c *check) isCurrent(ctx context.Context) (bool, error) {
	if c.hold.OrderID == "" || c.hold.OwnsOrder {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	holds, err := c.ledger.OrderHolds(ctx, c.hold.OrderID)
	first := orders.CurrentHold(holds, c.sale)
	return first != nil && first.ID == c.hold.ID, err
}

// stillHolds checks that the order has not passed to a newer hold while the shop was answering.
func (c *check) stillHolds(ctx context.Context, m *rules.Move) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	if wait, err := orders.AwaitsSender(ctx, c.ledger, m); wait || err != nil {
		return false, err
	}
	return c.isCurrent(ctx)
}

// ask gives Unlisted, which changes nothing, if the lookup fails.
func (c *check) ask(ctx context.Context, orderID string) orders.Status {
	answer, err := c.statuses.Read(ctx, c.hold, orderID)
	switch {
	case err != nil:
		c.failed(lookupFailing, "the status of orders cannot be read, so their holds stay as they are", err)
	case answer.Kind == orders.Unlisted && (answer.Text != config.MissingStatus || c.shouldExist()):
		c.alarm = fleet.Alarm{Kind: unlistedStatus, Sale: c.sale, Message: fmt.Sprintf(
			"order %q of hold %s has the status %.64q, which changes nothing; list it under unpaid, paid, closed or not_placed",
			orderID, c.hold.ID, answer.Text)}
	}
	return answer
}

// shouldExist is false if it is normal for the shop to lack the order: it may be on its way, or was never placed.
func (c *check) shouldExist() bool {
	h := c.hold
	return h.State != rules.Released && !orders.MayBeAtBroker(h) && (h.State != rules.Unknown || !c.began.Before(c.GraceEnds(h)))
}

// expire handles an order that is still unpaid after pay_within. The move passed in is what would happen otherwise.
func (c *check) expire(ctx context.Context, move rules.Move) rules.Move {
	switch c.OnExpiry {
	case config.ReleaseOnExpiry:
		move.To, move.Cause = rules.Released, rules.Expired
	case config.CancelOnExpiry:
		c.cancel(ctx, move.OrderID)
	case config.WaitOnExpiry:
	}
	return move
}

// cancel asks the shop to cancel the order. It frees no units, whatever the shop answers, because a payment may have
// come first. The next check reads the status.
func (c *check) cancel(ctx context.Context, found string) {
	readCtx, done := context.WithTimeout(ctx, ledgerTimeout)
	defer done()
	h, err := c.ledger.Hold(readCtx, c.hold.ID)
	if err != nil || h.Version != c.hold.Version {
		return // it may have been paid while it waited for this check
	}
	if found != "" {
		h.OrderID = found
	}
	if err := c.shop.Call(ctx, c.Cancel, orders.HoldParams(&h, h.OrderID)); err != nil {
		c.failed(cancelFailing, "orders that are overdue cannot be cancelled, so their units stay held", err)
	}
}

func (c *check) failed(kind, what string, err error) {
	c.alarm = fleet.Alarm{Kind: kind, Sale: c.sale, Message: fmt.Sprintf("%s: %.300s", what, err.Error())}
}

const (
	// maxFound is how many orders a search may give before it is taken to be too wide.
	maxFound = 100
	// maxCandidates is how many of them are asked for their status.
	maxCandidates = 3
)

// find searches the shop for the order of a hold that has no order id.
func (c *check) find(ctx context.Context) (rules.Move, orders.Status, error) {
	h := c.hold
	ids, err := c.shop.Values(ctx, c.Find, orders.HoldParams(h, ""))
	if err == nil && (len(ids) > maxFound || slices.ContainsFunc(ids, isNoOrderID)) {
		err = errors.New("find gave too many rows, or one that is no order id; narrow it by buyer and since")
	}
	if err != nil {
		c.failed(lookupFailing, "the orders of unknown holds cannot be searched for", err)
		return orders.Stay(h), orders.Status{}, nil
	}
	ids, sure, err := c.unclaimed(ctx, ids)
	if !sure {
		return orders.Stay(h), orders.Status{}, err
	}
	id, answer := c.pick(ctx, ids)
	move := c.Apply(h, answer, c.began)
	move.OrderID = id
	if id != "" && move.To.Live() {
		move.NeedsFreeOrderID = true
		if move.To != rules.Sold {
			move.Cause = rules.Found
		}
	}
	return move, answer, nil
}

func isNoOrderID(id string) bool { return id == "" || !rules.Storable(id) }

// unclaimed drops the orders that other holds have. It is not sure while the buyer is sending another order, whose id
// no hold has yet. It checks that first, so that it sees an id which is recorded in between.
func (c *check) unclaimed(ctx context.Context, ids []string) (free []string, sure bool, err error) {
	if len(ids) == 0 {
		return nil, true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	if sending, err := c.ledger.IsSending(ctx, c.hold.Buyer); sending || err != nil {
		return nil, false, err
	}
	// Another sale may be at another shop, whose ids are its own.
	related := func(other rules.Hold) bool { return other.InSale(c.sale) || other.Buyer == c.hold.Buyer }
	for _, id := range ids {
		holds, err := c.ledger.OrderHolds(ctx, id)
		if err != nil {
			return nil, false, err
		}
		if !slices.ContainsFunc(holds, related) {
			free = append(free, id)
		}
	}
	return free, true, nil
}

// pick chooses among the orders found, and prefers one that is unpaid or paid. It returns no id if the search must be
// repeated later.
func (c *check) pick(ctx context.Context, ids []string) (id string, answer orders.Status) {
	switch {
	case len(ids) == 0:
		answer = c.statuses.Classify(config.MissingStatus)
		if c.hold.State == rules.Unknown {
			return "", answer
		}
		return "", orders.Status{} // the shop said yes, so the search is at fault
	case !c.HasStatus():
		return ids[0], orders.Status{Kind: orders.Unpaid}
	}
	for _, candidate := range ids[:min(len(ids), maxCandidates)] {
		switch s := c.ask(ctx, candidate); {
		case s.Kind == orders.Unlisted:
			return "", s
		case s.Kind == orders.Unpaid, s.Kind == orders.Paid:
			return candidate, s
		case id == "":
			id, answer = candidate, s
		}
	}
	switch {
	case len(ids) > maxCandidates: // one that was not asked about may be alive
		return "", orders.Status{}
	case c.MayStillArrive(c.hold, c.began): // a closed order may be from another attempt, and this one may still arrive
		return "", orders.Status{}
	}
	return id, answer
}
