package orders

import (
	"context"
	"errors"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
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
	keeper *stock.Service
	ledger *ledger.Ledger
	// sales gives the sales of the file in force.
	sales func() map[string]*config.Sale
}

// NewSettler returns a settler that outlives reloads.
func NewSettler(keeper *stock.Service, l *ledger.Ledger, sales func() map[string]*config.Sale) *Settler {
	return &Settler{keeper: keeper, ledger: l, sales: sales}
}

// Report takes the shop's word that an order is Paid or Closed, and returns its hold. It tries until
// the word has landed or ctx ends, so no error means that it is committed.
func (s *Settler) Report(ctx context.Context, sale, orderID string, kind Kind, actor string) (rules.Hold, error) {
	sales := s.sales()
	if sales[sale] == nil {
		return rules.Hold{}, stock.ErrNoSale
	}
	for {
		holds, err := s.ledger.OrderHolds(ctx, orderID)
		if err != nil {
			return rules.Hold{}, err
		}
		h := subject(holds, sale)
		if h == nil {
			return rules.Hold{}, ErrNoOrder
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
		case err != nil, moving.Result == rules.Moved:
			return moving.Hold, err
		case moving.Result != rules.Stale: // the call has overtaken the reply to an order whose id was known beforehand
			return rules.Hold{}, ErrNoOrder
		}
	}
}

// awaitsSender reports whether a revival must wait. The buyer's new order may be what brought the
// old one back to life, and then the new hold has its units.
func awaitsSender(ctx context.Context, l *ledger.Ledger, m *rules.Move) (bool, error) {
	if m.Hold.State != rules.Released || !m.To.Live() || m.Hold.Buyer == "" {
		return false, nil
	}
	return l.IsSending(ctx, m.Hold.Buyer)
}

// Verdict is an operator's word on a hold.
type Verdict struct {
	// To is stock.Sold or stock.Released.
	To rules.State
	// From, if set, is the state that the hold must still be in.
	From rules.State
	// OrderID is recorded if it is set.
	OrderID string
	Actor   string
}

// Settle carries out a verdict, and returns the hold as it then is. A repeat changes nothing.
func (s *Settler) Settle(ctx context.Context, id string, v Verdict) (rules.Hold, error) {
	h, err := s.ledger.Hold(ctx, id)
	for err == nil {
		// The commit takes the move only at h's version, so this check cannot go stale.
		expected := v.From == "" || h.State == v.From
		switch {
		case h.State == rules.Sending:
			return h, ErrSending
		case h.State == v.To && (v.OrderID == "" || v.OrderID == h.OrderID) && (expected || settledByOperator(&h)):
			return h, nil
		case !expected:
			return h, ErrChanged
		}
		var moving rules.MoveResult
		switch moving, err = s.move(ctx, v.move(&h), v.Actor); {
		case err != nil:
		case moving.Result == rules.Moved:
			return moving.Hold, nil
		case moving.Result == rules.Missing:
			return h, ledger.ErrNoHold
		case moving.Result == rules.Forbidden:
			return h, ErrQueued
		case moving.Hold.Version == h.Version:
			return h, ErrOrderTaken
		default:
			h = moving.Hold
		}
	}
	return h, err
}

func settledByOperator(h *rules.Hold) bool {
	return h.Cause == rules.ByOperator || h.Cause == rules.OperatorPaid || h.Cause == rules.OperatorUnpaid
}

func (v Verdict) move(h *rules.Hold) rules.Move {
	m := rules.Move{Hold: *h, To: v.To, Cause: rules.ByOperator, OrderID: v.OrderID}
	switch {
	case v.To == rules.Sold:
		m.NeedsFreeOrderID, m.RecordsCause = v.OrderID != "" || !h.State.Live(), true
	case h.State == rules.Sold, h.State == rules.Oversold && wasPaid(h):
		m.Cause = rules.OperatorPaid
	case h.State == rules.Unpaid, h.State == rules.Oversold:
		m.Cause = rules.OperatorUnpaid
	}
	return m
}

func (s *Settler) move(ctx context.Context, m rules.Move, actor string) (rules.MoveResult, error) {
	m.Actor, m.LookAgain = actor, rulesOf(s.sales()[m.Hold.Sale]).wait(&m, s.keeper.Now())
	if m.Cause == rules.ByOperator && m.Hold.Cause == rules.Closed {
		m.LookAgain = 0 // or restock would undo the sale, by the status that the operator overruled
	}
	moved, err := s.keeper.Move(ctx, m)
	if err != nil {
		return rules.MoveResult{}, err
	}
	return moved[0], nil
}
