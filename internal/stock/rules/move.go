package rules

import "time"

// Move asks that a hold go to another state, or only that it be looked at again later.
type Move struct {
	// Hold is the hold as the mover last saw it. The move is Stale if it has changed since.
	Hold  Hold
	To    State
	Cause Cause
	// Actor names the admin token behind the move, if there is one.
	Actor string
	// BySender marks the settlement by the gateway that sent the order. It applies whatever the hold's Version, and only once.
	BySender bool
	// NeedsFreeOrderID makes the move Stale if another live hold has the order id.
	NeedsFreeOrderID bool
	// FoundOrderID means that a search gave OrderID. If another live hold has it, the request made no order of its own.
	FoundOrderID bool
	// RecordsCause records a new Cause even if the state stays.
	RecordsCause bool
	// SendTimeout is the upstream's, for a move to Sending, RepeatSent or PaymentAtShop.
	SendTimeout time.Duration
	// Adopts creates Hold, for an order that exists without one.
	Adopts bool
	// SetRepeat, if set, is the hold's new RepeatState, and the move changes no state.
	SetRepeat *RepeatState
	// SetPayment, if set, begins a payment, or ends one if the move is BySender. The move changes no state.
	SetPayment *PaymentMark
	// OrderID and Reply are recorded if they are set.
	OrderID string
	Reply   []byte
	// LookAgain is the time until the hold is next due. Zero is at once, or never for a hold at rest.
	LookAgain time.Duration
}

// Result says what became of a move.
type Result string

// The results.
const (
	// Moved means that the move was applied. The hold may have gone to unknown or oversold instead of To.
	Moved Result = "moved"
	// Stale means that the hold has changed since the mover saw it.
	Stale Result = "stale"
	// Forbidden means that a hold cannot go from its state to that one.
	Forbidden Result = "forbidden"
	Missing   Result = "missing"
)

// MoveResult is a move's result, with the hold as it now is.
type MoveResult struct {
	Result Result
	Hold   Hold
}

// target gives the state that the move takes h to, if units and order ids allow.
func (m *Move) target(h *Hold, now time.Time) (State, Result) {
	switch {
	case m.BySender && (h.Answered || !h.SendBy.Equal(m.Hold.SendBy)), !m.BySender && h.Version != m.Hold.Version:
		return "", Stale
	case m.BySender && m.To == Queued && h.Request == nil:
		return senderTarget(h.State, Released), Moved // it was never sent, and now never can be
	case m.BySender && m.Cause == Published && !h.State.Live():
		return h.State, Moved // a publish is not a yes from the shop, and the consumer may have said no since
	case m.BySender:
		return senderTarget(h.State, m.To), Moved
	case m.To == Sending && m.SendTimeout > 0 && h.sendable():
		return Sending, Moved
	case m.Cause == LedgerRestored && h.State == Queued:
		return Unknown, Moved
	case h.State == Sending && now.Before(h.Due), m.To == Released && h.AwaitsPayment(now), !mayMove(h.State, m.To):
		return "", Forbidden
	}
	return m.To, Moved
}

// senderTarget lets a late settlement resolve an unknown hold, and a late yes undo a release. It allows nothing else,
// because what the shop's status or an operator has said since is newer.
func senderTarget(from, to State) State {
	yes := to == Unpaid || to == Sold
	if from == Queued || from == Sending || from == Unknown || (yes && !from.Live()) {
		return to
	}
	return from
}

// mayMove is the state table for everybody but the sender.
func mayMove(from, to State) bool {
	switch from {
	case Sending:
		return to == Unknown // its order may be on the wire, so only its sender can release it
	case Queued:
		return to == Queued || to == Released
	case Sold:
		return to == Sold || to == Released
	default:
		return to == from || to == Unpaid || to == Sold || to == Released
	}
}

// due is when to look next at a hold that the move has just put in its state.
func (m *Move) due(h *Hold, now time.Time) time.Time {
	switch {
	case m.LookAgain == 0 && h.State.AtRest():
		return time.Time{}
	case m.LookAgain == 0 && h.State == Queued:
		return h.Created // its place in the queue
	}
	return now.Add(m.LookAgain)
}
