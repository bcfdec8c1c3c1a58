package orders

import (
	"context"
	"errors"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock"
)

// senderRest is the rest between tries while a sender's word is awaited.
const senderRest = 50 * time.Millisecond

// Why a hold was not settled.
var (
	ErrNoOrder    = errors.New("no hold has that order id")
	ErrSending    = errors.New("its order may be on the way to the shop; try again when it is no longer sending")
	ErrQueued     = errors.New("its order has not been sent; wait for that, or release it")
	ErrOrderTaken = errors.New("another live hold has the order id; settle that one, or give another order_id")
	ErrChanged    = errors.New("it left that state meanwhile; look at it again")
)

// Settler changes holds on the word of the shop or an operator.
type Settler struct {
	keeper *stock.Keeper
	ledger *ledger.Ledger
	// sales gives the sales of the file in force.
	sales func() map[string]*config.Sale
}

// NewSettler returns a settler that outlives reloads.
func NewSettler(keeper *stock.Keeper, l *ledger.Ledger, sales func() map[string]*config.Sale) *Settler {
	return &Settler{keeper: keeper, ledger: l, sales: sales}
}

// Report takes the shop's word that an order is Paid or Closed, and returns its hold. It tries until
// the word has landed or ctx ends, so no error means that it is committed.
func (s *Settler) Report(ctx context.Context, sale, orderID string, kind Kind, actor string) (stock.Hold, error) {
	sales := s.sales()
	if sales[sale] == nil {
		return stock.Hold{}, stock.ErrNoSale
	}
	for {
		holds, err := s.ledger.OrderHolds(ctx, orderID)
		if err != nil {
			return stock.Hold{}, err
		}
		h := subject(holds, sale)
		if h == nil {
			return stock.Hold{}, ErrNoOrder
		}
		// Even a move that stays is made: it voids any status that was read before this word.
		move := rulesOf(sales[h.Sale]).apply(h, Standing{Kind: kind}, s.keeper.Now())
		if wait, err := awaitsSender(ctx, s.ledger, &move); err != nil {
			return *h, err
		} else if wait {
			time.Sleep(senderRest)
			continue
		}
		switch moving, err := s.move(ctx, move, actor); {
		case err != nil, moving.Result == stock.Moved:
			return moving.Hold, err
		case moving.Result != stock.Stale: // the call has overtaken the reply to an order whose id was known beforehand
			return stock.Hold{}, ErrNoOrder
		}
	}
}

// awaitsSender reports whether a revival must wait. The buyer's new order may be what brought the
// old one back to life, and then the new hold has its units.
func awaitsSender(ctx context.Context, l *ledger.Ledger, m *stock.Move) (bool, error) {
	if m.Hold.State != stock.Released || !m.To.Live() || m.Hold.Buyer == "" {
		return false, nil
	}
	return l.IsSending(ctx, m.Hold.Buyer)
}

// Verdict is an operator's word on a hold.
type Verdict struct {
	// To is stock.Sold or stock.Released.
	To stock.State
	// From, if set, is the state that the hold must still be in.
	From stock.State
	// OrderID is recorded if it is set.
	OrderID string
	Actor   string
}

// Settle carries out a verdict, and returns the hold as it then is. A repeat changes nothing.
func (s *Settler) Settle(ctx context.Context, id string, v Verdict) (stock.Hold, error) {
	h, err := s.ledger.Hold(ctx, id)
	for err == nil {
		// The commit takes the move only at h's version, so this check cannot go stale.
		expected := v.From == "" || h.State == v.From
		switch {
		case h.State == stock.Sending:
			return h, ErrSending
		case h.State == v.To && (v.OrderID == "" || v.OrderID == h.OrderID) && (expected || settledByOperator(&h)):
			return h, nil
		case !expected:
			return h, ErrChanged
		}
		var moving stock.Moving
		switch moving, err = s.move(ctx, v.move(&h), v.Actor); {
		case err != nil:
		case moving.Result == stock.Moved:
			return moving.Hold, nil
		case moving.Result == stock.Missing:
			return h, ledger.ErrNoHold
		case moving.Result == stock.Forbidden:
			return h, ErrQueued
		case moving.Hold.Version == h.Version:
			return h, ErrOrderTaken
		default:
			h = moving.Hold
		}
	}
	return h, err
}

func settledByOperator(h *stock.Hold) bool {
	return h.Cause == stock.ByOperator || h.Cause == stock.OperatorPaid || h.Cause == stock.OperatorUnpaid
}

func (v Verdict) move(h *stock.Hold) stock.Move {
	m := stock.Move{Hold: *h, To: v.To, Cause: stock.ByOperator, OrderID: v.OrderID}
	switch {
	case v.To == stock.Sold:
		m.Sole, m.Restates = v.OrderID != "" || !h.State.Live(), true
	case h.State == stock.Sold, h.State == stock.Oversold && wasPaid(h):
		m.Cause = stock.OperatorPaid
	case h.State == stock.Unpaid, h.State == stock.Oversold:
		m.Cause = stock.OperatorUnpaid
	}
	return m
}

func (s *Settler) move(ctx context.Context, m stock.Move, actor string) (stock.Moving, error) {
	m.Actor, m.LookAgain = actor, rulesOf(s.sales()[m.Hold.Sale]).wait(&m, s.keeper.Now())
	if m.Cause == stock.ByOperator && m.Hold.Cause == stock.Closed {
		m.LookAgain = 0 // or restock would undo the sale, by the status that the operator overruled
	}
	moved, err := s.keeper.Move(ctx, m)
	if err != nil {
		return stock.Moving{}, err
	}
	return moved[0], nil
}
