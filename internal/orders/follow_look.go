package orders

import (
	"context"
	"fmt"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// look is one look at one hold: ask the shop, decide, commit.
type look struct {
	*saleFollower
	hold *rules.Hold
	// began is before the shop was asked: an answer proves nothing of any later time.
	began time.Time
	// trouble is the alarm that the look gives cause for, if it has a Kind. It is next tried after retry.
	trouble fleet.Alarm
	retry   time.Duration
	// err is the ledger's.
	err error
}

// run leaves the hold alone if it has changed meanwhile: whoever changed it knew better, and set the next look.
func (l *look) run(ctx context.Context) error {
	l.began = l.keeper.Now()
	move, current, err := l.decide(ctx)
	if err != nil || ctx.Err() != nil {
		return err
	}
	// The wait counts from the start, so that a deadline which passed during the look gets a look of its own.
	if move.LookAgain = l.wait(&move, l.began); !current && move.To.AtRest() {
		move.LookAgain = 0
	}
	if l.trouble.Kind != "" {
		move.LookAgain = min(move.LookAgain, max(l.Every, maxTroubleWait))
		l.retry = move.LookAgain
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerWait)
	defer cancel()
	_, err = l.keeper.Move(ctx, move)
	return err
}

// decide also reports whether the hold is still the one that its order's news applies to.
func (l *look) decide(ctx context.Context) (move rules.Move, current bool, err error) {
	h := l.hold
	if current, err = l.isSubject(ctx); !current {
		if h.State == rules.Oversold { // another hold answers for the order
			return rules.Move{Hold: *h, To: rules.Released, Cause: rules.DuplicateOrder}, false, err
		}
		return stay(h), false, err
	}
	standing := Standing{Kind: Unpaid}
	switch {
	case h.OrderID == "" && h.Buyer != "" && h.State.Held() && l.finds():
		if move, standing, err = l.find(ctx); err != nil {
			return move, true, err
		}
	case l.canAsk(h):
		standing = l.ask(ctx, h.OrderID)
		move = l.apply(h, standing, l.began)
	case h.State == rules.Oversold:
		move = rules.Move{Hold: *h, To: rules.Unpaid, Cause: rules.UnitsFreed, NeedsFreeOrderID: true}
		if wasPaid(h) || !l.paysLater {
			move.To = rules.Sold
		}
	case l.HasStatus(): // with no order id or buyer to ask by, it may have been paid for all we know
		return stay(h), true, nil
	default:
		move = stay(h)
	}
	if move.To == h.State && l.expired(h, l.began) && (standing.Kind == Unpaid || standing.Kind == NotPlaced) {
		return l.expire(ctx, move), true, nil
	}
	if move.To != h.State {
		if holds, err := l.stillHolds(ctx, &move); !holds {
			return stay(h), true, err
		}
	}
	return move, true, nil
}

func (l *look) isSubject(ctx context.Context) (bool, error) {
	if l.hold.OrderID == "" || l.hold.OwnsOrder {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerWait)
	defer cancel()
	holds, err := l.ledger.OrderHolds(ctx, l.hold.OrderID)
	first := subject(holds, l.sale)
	return first != nil && first.ID == l.hold.ID, err
}

// stillHolds checks that the order has not passed to a newer hold while the shop was answering.
func (l *look) stillHolds(ctx context.Context, m *rules.Move) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, ledgerWait)
	defer cancel()
	if wait, err := awaitsSender(ctx, l.ledger, m); wait || err != nil {
		return false, err
	}
	return l.isSubject(ctx)
}

// ask gives Unlisted, which changes nothing, if the lookup fails.
func (l *look) ask(ctx context.Context, orderID string) Standing {
	standing, err := l.statuses.ask(ctx, l.hold, orderID)
	switch {
	case err != nil:
		l.failed(lookupFailing, "the status of orders cannot be read, so their holds stay as they are", err)
	case standing.Kind == Unlisted && (standing.Text != config.MissingStatus || l.missedForGood()):
		l.trouble = fleet.Alarm{Kind: unlistedStatus, Sale: l.sale, Message: fmt.Sprintf(
			"order %q of hold %s has the status %.64q, which changes nothing; list it under unpaid, paid, closed or not_placed",
			orderID, l.hold.ID, standing.Text)}
	}
	return standing
}

// missedForGood is false where an order is expected to be missing: it may be on its way, or was never placed.
func (l *look) missedForGood() bool {
	h := l.hold
	return h.State != rules.Released && !mayBeAtBroker(h) && (h.State != rules.Unknown || !l.began.Before(l.graceEnds(h)))
}

// expire deals with an order that is still unpaid after pay_within. Move is what would happen otherwise.
func (l *look) expire(ctx context.Context, move rules.Move) rules.Move {
	switch l.OnExpiry {
	case config.ReleaseOnExpiry:
		move.To, move.Cause = rules.Released, rules.Expired
	case config.CancelOnExpiry:
		l.cancel(ctx, move.OrderID)
	case config.WaitOnExpiry:
	}
	return move
}

// cancel frees nothing, whatever the shop answers: the payment may have won.
func (l *look) cancel(ctx context.Context, found string) {
	reading, done := context.WithTimeout(ctx, ledgerWait)
	defer done()
	h, err := l.ledger.Hold(reading, l.hold.ID)
	if err != nil || h.Version != l.hold.Version {
		return // it may have been paid while it waited for this look
	}
	if found != "" {
		h.OrderID = found
	}
	if err := l.shop.Call(ctx, l.Cancel, holdParams(&h, h.OrderID)); err != nil {
		l.failed(cancelFailing, "orders that are overdue cannot be cancelled, so their units stay held", err)
	}
}

func (l *look) failed(kind, what string, err error) {
	l.trouble = fleet.Alarm{Kind: kind, Sale: l.sale, Message: fmt.Sprintf("%s: %.300s", what, err.Error())}
}
