package stock

import (
	"context"
	"hash/maphash"
	"math"
	"time"

	"github.com/google/uuid"

	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// settleWait is how long a buyer's reply waits for its settlement. After that, the settlement goes on in the background.
const settleWait = 500 * time.Millisecond

// Sender is for the code that sends orders to the shop. It makes this gateway the only sender of an order, and records the outcome.
type Sender struct {
	ledger   Ledger
	counters Prededucter
	clock    *ledgerClock
	caches   *itemCaches
	writer   *writer
	unclear  *unclearReplies
	syncSoon wakeup
	orders   *metrics.OrderCounts
}

// MaySend is asked just before a won order is written to the shop.
func (s *Sender) MaySend(h *rules.Hold) bool {
	return !s.caches.get(h.Lines[0].Item()).tooManyUnknown() && !s.Suspended(h)
}

// Suspended reports whether one of the hold's sales waits for an operator after a restore.
// Its queued order must then be neither sent nor released, because the shop may have it already.
func (s *Sender) Suspended(h *rules.Hold) bool { return h.Suspended(s.caches.terms) }

// BuyerRoom gives the units that the hold's buyer may still put in doubt, and whether that is none until somebody
// settles their unknown holds. An order of any size may be sent while there is room.
func (s *Sender) BuyerRoom(h *rules.Hold) (units int, atLimit bool) {
	doubts, buyer, limit := s.doubtsOf(h)
	if limit == 0 {
		return math.MaxInt, false
	}
	unknown, sending := doubts.of(buyer)
	return limit - unknown - sending, unknown >= limit
}

// AwaitBuyersTurn returns when the buyer has room for the order, which then counts against them until it is settled.
// If it gives a reason, the order must not be sent.
func (s *Sender) AwaitBuyersTurn(g *Grant) refusal.Reason {
	doubts, buyer, limit := s.doubtsOf(&g.Hold)
	if limit == 0 {
		return ""
	}
	units := g.Hold.UnitsIn(g.Hold.Sale)
	reason := doubts.startSending(buyer, units, limit, g.SendBy)
	if reason == "" {
		g.inDoubt = units
	}
	return reason
}

func (s *Sender) doubtsOf(h *rules.Hold) (doubts *buyerDoubts, buyer uint64, limit int) {
	cache := s.caches.get(h.Lines[0].Item())
	if terms := cache.terms.Load(); terms != nil {
		limit = terms.UnknownPerBuyer
	}
	return &cache.unknown.buyers, maphash.String(s.caches.seed, h.Buyer), limit
}

// NoteUnclear describes an unclear reply for the sale's alarm. The words must have no secret and nothing about a buyer.
func (s *Sender) NoteUnclear(sale, description string) { s.unclear.add(sale, description) }

// Settle is step 4: it records the outcome of sending a won order. It is retried until it is committed.
func (s *Sender) Settle(g *Grant, outcome rules.Move) {
	outcome.Hold, outcome.BySender = g.Hold, true
	countSent(s.orders, &outcome)
	if outcome.To == rules.Released {
		g.giveBack(s.counters)
	}
	unknown := outcome.To == rules.Unknown // read it now, as the writer may change the move
	j := &job{move: &outcome}
	s.writer.queue.add(j)
	if unknown {
		s.caches.get(g.Hold.Lines[0].Item()).unknown.add(j.done)
	} else {
		defer s.endDoubt(g)
	}
	if awaitSettlement(j.done) && j.moveResult.Hold.State == rules.Unknown && j.moveResult.Hold.Cause == rules.DuplicateOrder {
		s.unclear.add(g.Hold.Sale, "the order id of another hold")
	}
	if unknown && g.inDoubt > 0 {
		go func() {
			<-j.done
			s.awaitJournal(&g.Hold)
			s.endDoubt(g)
		}()
	}
}

// awaitJournal waits until memory counts the hold's units as unknown. The entry of this gateway's own commit is applied
// only after the earlier entries of other gateways, which the sync brings.
func (s *Sender) awaitJournal(h *rules.Hold) {
	deadline := time.Now().Add(ledgerTimeout)
	for _, l := range h.Lines {
		cache := s.caches.get(l.Item())
		for seq := cache.row().Seq; time.Now().Before(deadline); time.Sleep(minSyncGap) {
			if tail, _ := cache.lastEntry(); tail >= seq {
				break
			}
			s.syncSoon.signal()
		}
	}
}

func (s *Sender) endDoubt(g *Grant) {
	if g.inDoubt > 0 {
		doubts, buyer, _ := s.doubtsOf(&g.Hold)
		doubts.endSending(buyer, g.inDoubt)
	}
}

// Adopt records a second order that the shop made under a hold. The order takes its own units, or is
// oversold. Nothing changes if a live hold has its id already.
func (s *Sender) Adopt(under *rules.Hold, outcome rules.Move) {
	outcome.Hold = rules.Hold{ID: uuid.Must(uuid.NewV7()).String(), Sale: under.Sale, Buyer: under.Buyer, Lines: under.Lines, Route: under.Route}
	outcome.BySender, outcome.Adopts = true, true
	awaitSettlement(s.writer.settleUnreserved(&outcome))
}

// Waiting returns a route's holds that are due to be sent, oldest first: those that are queued, or
// those that are unknown and repeatable.
func (s *Sender) Waiting(ctx context.Context, route string, state rules.State, limit int) ([]rules.Hold, error) {
	return s.ledger.Due(ctx, DueQuery{Route: route, State: state, Sendable: true, By: s.clock.now().Add(time.Millisecond), Limit: limit})
}

// Dispatch makes this gateway the only sender of those holds that have not changed since they were read.
// Each grant must be settled, once. Settling it as Queued puts back an order that was never written.
// After an error nothing may be sent. If a hold was taken in spite of the error, it becomes unknown.
func (s *Sender) Dispatch(holds []rules.Hold, timeout time.Duration) (grants []*Grant, err error) {
	jobs := make([]*job, 0, len(holds))
	for _, h := range holds {
		j := &job{move: &rules.Move{Hold: h, To: rules.Sending, Cause: rules.Dispatched, SendTimeout: timeout}}
		if !s.writer.queue.add(j) {
			err = errBusy
			break
		}
		jobs = append(jobs, j)
	}
	for _, j := range jobs {
		<-j.done
		if j.err != nil {
			err = j.err
		} else if j.moveResult.Result == rules.Moved {
			grants = append(grants, &Grant{Outcome: rules.Outcome{Hold: j.moveResult.Hold}, SendBy: j.sendBy})
		}
	}
	if len(grants) > 0 {
		err = nil // or the caller might drop the grants
	}
	return grants, err
}

// BeginRepeat makes this gateway the only sender of a repeat of the hold's order. It refuses if the hold has changed
// its state or had another repeat since it was read. The hold that it returns must be given to EndRepeat.
func (s *Sender) BeginRepeat(h *rules.Hold, timeout time.Duration) (*rules.Hold, refusal.Refusal) {
	return s.begin(rules.Move{Hold: *h, SetRepeat: new(rules.RepeatSent), SendTimeout: timeout})
}

func (s *Sender) begin(m rules.Move) (*rules.Hold, refusal.Refusal) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*ledgerTimeout)
	defer cancel()
	moved, err := s.writer.move(ctx, m)
	switch {
	case err != nil:
		return nil, refusal.Failed(commitFailure(err))
	case moved[0].Result != rules.Moved:
		return nil, refusal.New(refusal.InProgress, "")
	}
	return &moved[0].Hold, refusal.None()
}

// EndRepeat records whether another repeat may follow. It is retried until it is committed.
func (s *Sender) EndRepeat(h *rules.Hold, next rules.RepeatState) {
	awaitSettlement(s.writer.settleUnreserved(&rules.Move{Hold: *h, BySender: true, SetRepeat: &next}))
}

// BeginPayment keeps the hold from being released, and makes this gateway the only sender of a payment for its order. If
// the request could also make an order, it counts as a repeat too. The hold that it returns must be given to EndPayment.
// It refuses with InProgress if the hold has changed since it was read.
func (s *Sender) BeginPayment(h *rules.Hold, repeats bool, timeout time.Duration) (*rules.Hold, refusal.Refusal) {
	m := rules.Move{Hold: *h, SetPayment: &rules.PaymentMark{State: rules.PaymentAtShop}, SendTimeout: timeout}
	if repeats {
		m.SetRepeat = new(rules.RepeatSent)
	}
	return s.begin(m)
}

// EndPayment is retried until it is committed. Repeat is nil unless the payment counted as one.
func (s *Sender) EndPayment(h *rules.Hold, mark rules.PaymentMark, repeat *rules.RepeatState) {
	awaitSettlement(s.writer.settleUnreserved(&rules.Move{Hold: *h, BySender: true, SetPayment: &mark, SetRepeat: repeat}))
}

// awaitSettlement reports whether the settlement is done.
func awaitSettlement(done <-chan struct{}) bool {
	timer := time.NewTimer(settleWait)
	defer timer.Stop()
	select {
	case <-done:
		return true
	case <-timer.C:
		return false
	}
}
