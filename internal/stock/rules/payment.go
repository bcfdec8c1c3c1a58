package rules

import "time"

// PaymentState says whether a request that pays for a hold's order has gone to the shop. The numbers are stored.
type PaymentState int

// The states. In the last two, the shop may still take the money, so the hold keeps its units for a while after SendBy.
const (
	NoPayment PaymentState = iota
	// PaymentAtShop means that a gateway waits for the shop's reply, at most until SendBy.
	PaymentAtShop
	// PaymentSent means that the wait ended at SendBy, and the shop did not say no.
	PaymentSent
)

// PaymentMark is what a move records of a payment for an order that has its units.
type PaymentMark struct {
	State PaymentState
	// SendBy, unless zero, puts back the time of an earlier payment when this one has failed.
	SendBy time.Time
}

// AwaitsPayment reports whether a gateway is waiting for the shop's reply to a payment.
func (h *Hold) AwaitsPayment(now time.Time) bool {
	return h.Payment == PaymentAtShop && now.Before(h.SendBy)
}

// IsBusy reports whether the hold's order, a repeat of it or a payment for it is on its way. The timeout is the upstream's.
func (h *Hold) IsBusy(now time.Time, timeout time.Duration) bool {
	return h.State == Queued || h.State == Sending || h.AwaitsPayment(now) || h.RepeatAtShop(now, timeout)
}

// Covers reports whether the hold has at least the units of each line. Like IsFor, it ignores the lines' sales.
func (h *Hold) Covers(lines []Line) bool {
	for _, l := range lines {
		units := 0
		for _, held := range h.Lines {
			if held.SKU == l.SKU {
				units += held.Quantity
			}
		}
		if units < l.Quantity {
			return false
		}
	}
	return true
}

// markPayment moves no units. A payment begins only at the version that its gateway has judged, and changes that
// version, so a release that was decided before it is stale. It ends at any version, and is known by its SendBy.
func (w *workingSet) markPayment(h *Hold, m *Move) MoveResult {
	before := *h
	switch begins := !m.BySender; {
	case begins && h.Version != m.Hold.Version, !begins && (h.Payment != PaymentAtShop || !h.SendBy.Equal(m.Hold.SendBy)):
		return MoveResult{Stale, *h}
	case begins && (!h.State.Live() || h.IsBusy(w.now, m.SendTimeout)):
		return MoveResult{Forbidden, *h}
	case begins:
		h.SendBy, h.Answered = h.nextSendBy(w.now, m.SendTimeout).Add(m.SendTimeout), true
		if h.Repeat == RepeatSent { // its gateway has gone
			h.Repeat = RepeatForbidden
		}
	case m.SetPayment.SendBy.IsZero():
		h.SendBy = w.now
	default:
		h.SendBy = m.SetPayment.SendBy
	}
	if m.BySender && h.State.Held() {
		h.Due = w.now // the status has probably changed
	}
	if m.SetRepeat != nil {
		h.Repeat = *m.SetRepeat
	}
	h.Payment = m.SetPayment.State
	h.forgetPayment()
	h.Version++
	w.update(h, &before)
	return MoveResult{Moved, *h}
}

// forgetPayment drops a payment that can change nothing any more.
func (h *Hold) forgetPayment() {
	if !h.State.Live() || h.State == Sold && h.Payment == PaymentSent {
		h.Payment = NoPayment
	}
}
