package orders

import (
	"context"
	"errors"
	"time"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// senderWait is how long a consumer's word waits for that of the gateway that published the order.
const senderWait = 2 * time.Second

// Why a consumer's word was not taken. Only ErrTooEarly is worth another try.
var (
	ErrTooEarly   = errors.New("the gateway has not yet recorded that it sent the order; try again")
	ErrOtherOrder = errors.New("it has another order id; if the order was placed twice, cancel the second, and drop repeats by hold id")
	ErrPlaced     = errors.New("its order was placed; if that has ended, report it closed")
)

// Report is what the consumer of a published order says of it.
type Report struct {
	// Kind is Unpaid for an order that was placed, NotPlaced for one that failed, Paid or Closed.
	Kind Kind
	// OrderID is recorded if it is set.
	OrderID string
	Actor   string
}

// Hear takes the shop's word on a hold, and returns the hold as it then is. A repeat changes nothing.
func (s *Settler) Hear(ctx context.Context, id string, w Report) (rules.Hold, error) {
	for giveUp := time.Now().Add(senderWait); ; time.Sleep(senderRest) {
		h, err := s.hear(ctx, id, w)
		if !errors.Is(err, ErrTooEarly) || time.Now().After(giveUp) {
			return h, err
		}
	}
}

func (s *Settler) hear(ctx context.Context, id string, w Report) (rules.Hold, error) {
	h, err := s.ledger.Hold(ctx, id)
	for err == nil {
		var move rules.Move
		if move, err = rulesOf(s.sales()[h.Sale]).heard(&h, w, s.keeper.Now()); err != nil {
			break
		}
		if sale := s.sales()[h.Sale]; move.To == rules.Unpaid && sale != nil && sale.Orders == nil {
			move.To = rules.Sold // nobody follows it to its payment
		}
		var moving rules.MoveResult
		switch moving, err = s.move(ctx, move, w.Actor); {
		case err != nil:
		case moving.Result == rules.Moved:
			return moving.Hold, nil
		case moving.Result == rules.Missing:
			return h, ledger.ErrNoHold
		case moving.Result == rules.Forbidden: // it is queued, and will be published again
			return h, ErrTooEarly
		case moving.Hold.Version == h.Version:
			return h, ErrOrderTaken
		default:
			h = moving.Hold
		}
	}
	return h, err
}

// heard gives the move for a consumer's word.
func (r policy) heard(h *rules.Hold, w Report, now time.Time) (rules.Move, error) {
	m := stay(h)
	switch {
	case h.State == rules.Sending:
		return m, ErrTooEarly
	case w.OrderID != "" && h.OrderID != "" && w.OrderID != h.OrderID:
		return m, ErrOtherOrder
	case w.Kind == Paid, w.Kind == Closed:
		m = r.apply(h, Standing{Kind: w.Kind}, now)
	case w.Kind == Unpaid && newsOfPlacing(h):
		m.To, m.Cause, m.RecordsCause = rules.Unpaid, rules.ShopSaidYes, true
	case w.Kind == NotPlaced && h.State != rules.Released:
		if h.OrderID != "" || !h.State.Held() {
			return m, ErrPlaced
		}
		m.To, m.Cause = rules.Released, rules.ShopSaidNo
	}
	if m.OrderID = w.OrderID; m.OrderID != "" && h.OrderID == "" {
		m.NeedsFreeOrderID = true
	}
	if m.Cause == "" {
		m.Cause = h.Cause // for the entry that records the order id
	}
	return m, nil
}

// newsOfPlacing is false for a repeat, and for a word that a later one has overtaken.
func newsOfPlacing(h *rules.Hold) bool {
	switch h.State {
	case rules.Queued, rules.Unknown:
		return true
	case rules.Unpaid, rules.Released:
		return h.OrderID == "" && h.Cause != rules.Closed && h.Cause != rules.OperatorPaid
	default:
		return false
	}
}
