package queue

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// idleDelay is the time between checks of a queue that is empty or cannot send.
	idleDelay = 200 * time.Millisecond
	// maxPostponed is the longest that a queued order is put off. If it is due later, the ledger's clock has gone back.
	maxPostponed = maxBackOff + time.Second
	// ledgerTimeout bounds one read of the ledger.
	ledgerTimeout = 5 * time.Second
)

// Run delivers until ctx ends. The orders that are then in flight go on, and settle.
func (q *Queue) Run(ctx context.Context) {
	logging := rate.Sometimes{Interval: 10 * time.Second}
	for ctx.Err() == nil {
		delay, err := q.step(ctx)
		if err != nil && ctx.Err() == nil {
			logging.Do(func() { q.Log.Warn("could not deliver queued orders; trying again", zap.Error(err)) })
			sleep.For(ctx, idleDelay)
		} else if delay == idleDelay {
			q.idle(ctx)
		} else if delay > 0 {
			sleep.For(ctx, delay)
		}
	}
}

// idle waits until an order is queued or settled on this gateway, or for idleDelay.
func (q *Queue) idle(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-q.wake:
	case <-time.After(idleDelay):
	}
}

// step books a slot and uses it, or says how long to wait. A gateway that cannot send books nothing, which leaves the
// whole rate to the others.
func (q *Queue) step(ctx context.Context) (delay time.Duration, err error) {
	delay, failing := q.backOff.read()
	if delay > 0 {
		return delay, nil
	}
	capacity := q.Receiver.capacity(int(q.inFlight.Load()), failing)
	if capacity <= 0 || !q.Stock.Up() {
		return idleDelay, nil
	}
	readCtx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	booked, now, err := q.Ledger.Booked(readCtx, q.Route.Name)
	if err != nil {
		return 0, err
	}
	here := time.Now()
	s, wait := nextSlot(booked, now, q.gap())
	if wait > 0 {
		return min(wait, slotLength), nil // the rate may change
	}
	head, delay, err := q.head(readCtx, min(s.orders, capacity))
	if len(head) == 0 {
		return delay, err
	}
	s.orders = len(head)
	if mine, err := q.Ledger.Book(readCtx, q.Route.Name, booked, s.end()); !mine {
		return 0, err
	}
	s.start = here.Add(s.start.Sub(now))
	return 0, q.use(ctx, s, head)
}

// use takes each order from the ledger only when its time has come. If the gateway dies, the orders that it has taken
// become unknown.
func (q *Queue) use(ctx context.Context, s slot, head []rules.Hold) (err error) {
	for sent := 0; sent < s.orders; {
		due := s.orders // an unknown repeatable order is simply sent again, and batches are faster
		if !q.Receiver.repeatable() {
			if early := time.Until(s.start.Add(time.Duration(sent) * s.gap)); early > 0 {
				sleep.For(ctx, early)
			}
			due = max(s.due(time.Now()), sent+1)
		}
		if delay, _ := q.backOff.read(); delay > 0 || ctx.Err() != nil {
			return nil
		}
		if len(head) == 0 {
			if head, _, err = q.head(ctx, s.orders-sent); len(head) == 0 {
				return err
			}
		}
		batch := head[:min(due-sent, len(head))]
		taken, err := q.dispatch(ctx, batch)
		sent, head = sent+taken, head[len(batch):]
		if err != nil {
			return err
		} else if taken < len(batch) {
			head = nil // another gateway took some of them
		}
	}
	return nil
}

// head gives the next orders that may be sent, or else how long to wait.
func (q *Queue) head(ctx context.Context, most int) (head []rules.Hold, delay time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	if q.Receiver.repeatable() { // sending an unknown order again settles it, so max_unknown does not stop these
		head, err = q.Stock.Waiting(ctx, q.Route.Name, rules.Unknown, most)
		head = slices.DeleteFunc(head, func(h rules.Hold) bool { return q.Stock.Suspended(&h) })
		if err != nil || len(head) == most {
			return head, 0, err
		}
	}
	queued, err := queuedHolds(ctx, q.Ledger, q.Route.Name, most-len(head))
	if err != nil {
		return nil, 0, err
	}
	var aside []rules.Move
	now, planned := q.Stock.Now(), map[string]int{}
	queued = slices.DeleteFunc(queued, func(h rules.Hold) bool {
		early := h.Due.Sub(now)
		room, atLimit := q.Stock.BuyerRoom(&h)
		switch {
		case q.Stock.Suspended(&h), early > time.Millisecond && early <= maxPostponed:
		case h.Repeatable != q.Receiver.repeatable(): // a gateway with another file queued it, and may yet send it
			aside = append(aside, rules.Move{Hold: h, To: rules.Queued, LookAgain: time.Second})
		case !h.Repeatable && atLimit:
			aside = append(aside, rules.Move{Hold: h, To: rules.Released, Cause: rules.NeverSent})
		case !h.Repeatable && planned[h.Buyer] >= room: // the other buyers must not wait for this one's replies
			aside = append(aside, rules.Move{Hold: h, To: rules.Queued, LookAgain: idleDelay})
		default:
			planned[h.Buyer] += h.UnitsIn(h.Sale)
			return !q.Stock.MaySend(&h)
		}
		return true
	})
	if len(aside) == 0 {
		return append(head, queued...), idleDelay, nil
	}
	if err := setAside(ctx, q.Stock, q.Log, aside); err != nil {
		return nil, 0, err
	}
	return append(head, queued...), 0, nil
}
