package orders

import (
	"context"
	"errors"
	"time"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock"
)

// senderWait is how long a consumer's word waits for that of the gateway that published the order.
const senderWait = 2 * time.Second

// Why a consumer's word was not taken. Only ErrTooEarly is worth another try.
var (
	ErrTooEarly   = errors.New("the gateway has not yet recorded that it sent the order; try again")
	ErrOtherOrder = errors.New("it has another order id; if the order was placed twice, cancel the second, and drop repeats by hold id")
	ErrPlaced     = errors.New("its order was placed; if that has ended, report it closed")
)

// Word is what the consumer of a published order says of it.
type Word struct {
	// Kind is Unpaid for an order that was placed, NotPlaced for one that failed, Paid or Closed.
	Kind Kind
	// OrderID is recorded if it is set.
	OrderID string
	Actor   string
}

// Hear takes the shop's word on a hold, and returns the hold as it then is. A repeat changes nothing.
func (s *Settler) Hear(ctx context.Context, id string, w Word) (stock.Hold, error) {
	for giveUp := time.Now().Add(senderWait); ; time.Sleep(senderRest) {
		h, err := s.hear(ctx, id, w)
		if !errors.Is(err, ErrTooEarly) || time.Now().After(giveUp) {
			return h, err
		}
	}
}

func (s *Settler) hear(ctx context.Context, id string, w Word) (stock.Hold, error) {
	h, err := s.ledger.Hold(ctx, id)
	for err == nil {
		var move stock.Move
		if move, err = rulesOf(s.sales()[h.Sale]).heard(&h, w, s.keeper.Now()); err != nil {
			break
		}
		if sale := s.sales()[h.Sale]; move.To == stock.Unpaid && sale != nil && sale.Orders == nil {
			move.To = stock.Sold // nobody follows it to its payment
		}
		var moving stock.Moving
		switch moving, err = s.move(ctx, move, w.Actor); {
		case err != nil:
		case moving.Result == stock.Moved:
			return moving.Hold, nil
		case moving.Result == stock.Missing:
			return h, ledger.ErrNoHold
		case moving.Result == stock.Forbidden: // it is queued, and will be published again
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
func (r rules) heard(h *stock.Hold, w Word, now time.Time) (stock.Move, error) {
	m := stay(h)
	switch {
	case h.State == stock.Sending:
		return m, ErrTooEarly
	case w.OrderID != "" && h.OrderID != "" && w.OrderID != h.OrderID:
		return m, ErrOtherOrder
	case w.Kind == Paid, w.Kind == Closed:
		m = r.apply(h, Standing{Kind: w.Kind}, now)
	case w.Kind == Unpaid && newsOfPlacing(h):
		m.To, m.Cause, m.Restates = stock.Unpaid, stock.ShopSaidYes, true
	case w.Kind == NotPlaced && h.State != stock.Released:
		if h.OrderID != "" || !h.State.Held() {
			return m, ErrPlaced
		}
		m.To, m.Cause = stock.Released, stock.ShopSaidNo
	}
	if m.OrderID = w.OrderID; m.OrderID != "" && h.OrderID == "" {
		m.Sole = true
	}
	if m.Cause == "" {
		m.Cause = h.Cause // for the entry that records the order id
	}
	return m, nil
}

// newsOfPlacing is false for a repeat, and for a word that a later one has overtaken.
func newsOfPlacing(h *stock.Hold) bool {
	switch h.State {
	case stock.Queued, stock.Unknown:
		return true
	case stock.Unpaid, stock.Released:
		return h.OrderID == "" && h.Cause != stock.Closed && h.Cause != stock.OperatorPaid
	default:
		return false
	}
}
