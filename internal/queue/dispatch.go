package queue

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// unreadableDelay is the time between tries at an order that may have arrived, and cannot be decrypted to be sent again.
const unreadableDelay = time.Minute

// Receiver is where a queue's orders go: see ToShop and ToBroker.
type Receiver interface {
	// repeatable is true if the receiver drops duplicates, so that an order may safely be sent again.
	repeatable() bool
	// capacity is how many more orders it takes now. Failing means that the last did not get through.
	capacity(inFlight int, failing bool) int
	timeout() time.Duration
	// down is true while the receiver is known not to work.
	down() bool
	// send calls settle once for each order. An outcome of Queued means that nothing was written. The problem says why
	// an order did not get through.
	send(orders []order, settle func(o order, outcome rules.Move, problem error))
}

// order is a hold that this gateway must send and settle.
type order struct {
	*stock.Grant
	packed []byte
	// again means that an earlier try may have arrived.
	again bool
}

// dispatch sends, in the background, those of the holds that no other gateway has taken, and counts them.
func (q *Queue) dispatch(ctx context.Context, holds []rules.Hold) (int, error) {
	readable, opened, err := q.open(ctx, holds)
	if err != nil {
		return 0, err
	}
	grants, err := q.Stock.Dispatch(readable, q.Receiver.timeout())
	if len(grants) == 0 {
		return 0, err
	}
	orders := make([]order, len(grants))
	for i, g := range grants {
		orders[i] = opened[g.Hold.ID]
		orders[i].Grant = g
	}
	q.inFlight.Add(int64(len(orders)))
	done := q.Keep()
	go func() {
		defer done()
		var settling sync.WaitGroup
		q.Receiver.send(orders, func(o order, outcome rules.Move, problem error) {
			settling.Go(func() { q.settle(o, outcome, problem) }) // concurrent settles share a commit
		})
		settling.Wait()
	}()
	return len(orders), nil
}

// open decrypts the holds' requests, and releases or postpones those that it cannot decrypt.
func (q *Queue) open(ctx context.Context, holds []rules.Hold) (readable []rules.Hold, opened map[string]order, err error) {
	keys, err := q.keys.All()
	if err != nil {
		return nil, nil, err
	}
	opened = make(map[string]order, len(holds))
	var aside []rules.Move
	for _, h := range holds {
		switch packed, err := unseal(keys, &h); {
		case err == nil:
			readable, opened[h.ID] = append(readable, h), order{packed: packed, again: h.State == rules.Unknown}
		case h.State == rules.Queued:
			aside = append(aside, rules.Move{Hold: h, To: rules.Released, Cause: rules.Unreadable})
		default:
			q.Log.Error("an order that may have arrived cannot be sent again, so it stays unknown", zap.String("hold", h.ID), zap.Error(err))
			aside = append(aside, rules.Move{Hold: h, To: h.State, LookAgain: unreadableDelay})
		}
	}
	return readable, opened, setAside(ctx, q.Stock, q.Log, aside)
}

func (q *Queue) settle(o order, outcome rules.Move, problem error) {
	if problem == nil {
		q.backOff.succeed()
	} else if q.backOff.fail() {
		q.Log.Warn("a queued order did not get through; trying again, with back-off", zap.String("hold", o.Hold.ID), zap.Error(problem))
	}
	if outcome.Cause != rules.NeverSent && !o.again {
		q.Sent()
	}
	if outcome.To == rules.Queued && o.again { // it must never be released for its age
		outcome = rules.Move{To: rules.Unknown, Cause: rules.NoClearAnswer}
	}
	q.Stock.Settle(o.Grant, outcome)
	q.inFlight.Add(-1)
	q.wakeUp()
}

// setAside commits moves of orders that will not be sent now, and logs the releases that were this gateway's.
func setAside(ctx context.Context, service *stock.Service, log *zap.Logger, moves []rules.Move) error {
	results, err := service.Move(ctx, moves...)
	expired := 0
	for i, result := range results {
		switch {
		case result.Result != rules.Moved:
		case moves[i].Cause == rules.WaitedTooLong:
			expired++
		case moves[i].Cause == rules.NeverSent:
			log.Info("a queued order is released unsent, because its buyer has too many unknown units", zap.String("hold", result.Hold.ID))
		case moves[i].Cause == rules.Unreadable:
			log.Error("a queued order cannot be read, so it is released unsent", zap.String("hold", result.Hold.ID), zap.Error(errUnreadable))
		}
	}
	if expired > 0 {
		log.Warn("queued orders reached max_age, and are released unsent", zap.Int("orders", expired))
	}
	return err
}
