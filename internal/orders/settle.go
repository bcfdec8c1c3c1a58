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

// senderRetryEvery is the time between tries while waiting for the gateway that sends an order to settle it.
const senderRetryEvery = 50 * time.Millisecond

// These say why a hold was not settled.
var (
	ErrNoOrder    = errors.New("no hold has that order id")
	ErrSending    = errors.New("its order may be on the way to the shop; try again once it has left the state sending")
	ErrPaying     = errors.New("a payment for its order is at the shop; try again in a moment")
	ErrQueued     = errors.New("its order has not been sent; wait for that, or release it")
	ErrOrderTaken = errors.New("another live hold has the order id; settle that one, or give another order_id")
	ErrChanged    = errors.New("it left that state meanwhile; look at it again")
)

// Ledger is the part of the ledger that a Settler reads. It moves holds through the stock service instead.
type Ledger interface {
	Hold(ctx context.Context, id string) (rules.Hold, error)
	OrderHolds(ctx context.Context, orderID string) ([]rules.Hold, error)
	IsSending(ctx context.Context, buyer string) (bool, error)
}

// Settler moves holds when the shop, a broker's consumer or an operator reports on their orders.
type Settler struct {
	stock  *stock.Service
	ledger Ledger
	// sales gives the sales of the file in force.
	sales func() map[string]*config.Sale
}

// NewSettler returns a settler that outlives reloads.
func NewSettler(service *stock.Service, l Ledger, sales func() map[string]*config.Sale) *Settler {
	return &Settler{stock: service, ledger: l, sales: sales}
}

// Report records that the shop says an order is Paid or Closed, and returns its hold. It retries until the move is
// committed or ctx ends, so no error means that it is committed.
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
		h := CurrentHold(holds, sale)
		if h == nil {
			return rules.Hold{}, ErrNoOrder
		}
		// The move is made even if the state stays. It changes the hold's version, so an older status cannot undo this
		// report.
		move := PolicyOf(sales[h.Sale]).Apply(h, Status{Kind: kind}, s.stock.Now())
		if wait, err := AwaitsSender(ctx, s.ledger, &move); err != nil {
			return *h, err
		} else if wait {
			time.Sleep(senderRetryEvery)
			continue
		}
		switch moved, err := s.move(ctx, move, actor); {
		case err != nil, moved.Result == rules.Moved:
			return moved.Hold, err
		case moved.Result == rules.Forbidden && moved.Hold.Payment == rules.PaymentAtShop:
			return moved.Hold, ErrPaying
		case moved.Result != rules.Stale: // the report came before the order's reply; its id was known beforehand
			return rules.Hold{}, ErrNoOrder
		}
	}
}

// AwaitsSender reports whether reviving a released hold must wait, because the buyer is sending another order. That new
// order may be what revived the old one at the shop, and then the new hold already has its units.
func AwaitsSender(ctx context.Context, l Ledger, m *rules.Move) (bool, error) {
	if m.Hold.State != rules.Released || !m.To.Live() || m.Hold.Buyer == "" {
		return false, nil
	}
	return l.IsSending(ctx, m.Hold.Buyer)
}

// Verdict is an operator's decision on a hold.
type Verdict struct {
	// To is rules.Sold or rules.Released.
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
		var moved rules.MoveResult
		switch moved, err = s.move(ctx, v.move(&h), v.Actor); {
		case err != nil:
		case moved.Result == rules.Moved:
			return moved.Hold, nil
		case moved.Result == rules.Missing:
			return h, ledger.ErrNoHold
		case moved.Result == rules.Forbidden && moved.Hold.Payment == rules.PaymentAtShop:
			return h, ErrPaying
		case moved.Result == rules.Forbidden:
			return h, ErrQueued
		case moved.Hold.Version == h.Version:
			return h, ErrOrderTaken
		default:
			h = moved.Hold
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
	case h.State == rules.Sold, h.State == rules.Oversold && WasPaid(h):
		m.Cause = rules.OperatorPaid
	case h.State == rules.Unpaid, h.State == rules.Oversold:
		m.Cause = rules.OperatorUnpaid
	}
	return m
}

func (s *Settler) move(ctx context.Context, m rules.Move, actor string) (rules.MoveResult, error) {
	m.Actor, m.LookAgain = actor, PolicyOf(s.sales()[m.Hold.Sale]).NextCheck(&m, s.stock.Now())
	if m.Cause == rules.ByOperator && m.Hold.Cause == rules.Closed {
		m.LookAgain = 0 // otherwise restock would release it again, for the status that the operator overruled
	}
	moved, err := s.stock.Move(ctx, m)
	if err != nil {
		return rules.MoveResult{}, err
	}
	return moved[0], nil
}

// senderWait is how long a consumer's report waits for the publishing gateway to settle the hold.
const senderWait = 2 * time.Second

// These say why a consumer's report was not applied. Only ErrTooEarly is worth another try.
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

// ApplyReport applies a consumer's report to a hold, and returns the hold as it then is. A repeat changes nothing.
func (s *Settler) ApplyReport(ctx context.Context, id string, report Report) (rules.Hold, error) {
	for giveUp := time.Now().Add(senderWait); ; time.Sleep(senderRetryEvery) {
		h, err := s.tryReport(ctx, id, report)
		if !errors.Is(err, ErrTooEarly) || time.Now().After(giveUp) {
			return h, err
		}
	}
}

func (s *Settler) tryReport(ctx context.Context, id string, report Report) (rules.Hold, error) {
	h, err := s.ledger.Hold(ctx, id)
	for err == nil {
		var move rules.Move
		if move, err = PolicyOf(s.sales()[h.Sale]).moveForReport(&h, report, s.stock.Now()); err != nil {
			break
		}
		if sale := s.sales()[h.Sale]; move.To == rules.Unpaid && sale != nil && sale.Orders == nil {
			move.To = rules.Sold // nobody follows it to its payment
		}
		var moved rules.MoveResult
		switch moved, err = s.move(ctx, move, report.Actor); {
		case err != nil:
		case moved.Result == rules.Moved:
			return moved.Hold, nil
		case moved.Result == rules.Missing:
			return h, ledger.ErrNoHold
		case moved.Result == rules.Forbidden: // it is queued, and will be published again
			return h, ErrTooEarly
		case moved.Hold.Version == h.Version:
			return h, ErrOrderTaken
		default:
			h = moved.Hold
		}
	}
	return h, err
}

// moveForReport returns the move for a consumer's report.
func (p Policy) moveForReport(h *rules.Hold, report Report, now time.Time) (rules.Move, error) {
	m := Stay(h)
	switch {
	case h.State == rules.Sending:
		return m, ErrTooEarly
	case report.OrderID != "" && h.OrderID != "" && report.OrderID != h.OrderID:
		return m, ErrOtherOrder
	case report.Kind == Paid, report.Kind == Closed:
		m = p.Apply(h, Status{Kind: report.Kind}, now)
	case report.Kind == Unpaid && isNewPlacement(h):
		m.To, m.Cause, m.RecordsCause = rules.Unpaid, rules.ShopSaidYes, true
	case report.Kind == NotPlaced && h.State != rules.Released:
		if h.OrderID != "" || !h.State.Held() {
			return m, ErrPlaced
		}
		m.To, m.Cause = rules.Released, rules.ShopSaidNo
	}
	if m.OrderID = report.OrderID; m.OrderID != "" && h.OrderID == "" {
		m.NeedsFreeOrderID = true
	}
	if m.Cause == "" {
		m.Cause = h.Cause // for the entry that records the order id
	}
	return m, nil
}

// isNewPlacement is false if a report that the order was placed is a repeat, or arrives after a later report.
func isNewPlacement(h *rules.Hold) bool {
	switch h.State {
	case rules.Queued, rules.Unknown:
		return true
	case rules.Unpaid, rules.Released:
		return h.OrderID == "" && h.Cause != rules.Closed && h.Cause != rules.OperatorPaid
	default:
		return false
	}
}
