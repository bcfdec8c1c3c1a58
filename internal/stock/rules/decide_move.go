package rules

import "cmp"

func (w *workingSet) move(m *Move) MoveResult {
	h := w.holds[m.Hold.ID]
	if h == nil && m.Adopts {
		return w.adopt(m)
	}
	if h == nil {
		return MoveResult{Result: Missing}
	}
	if m.SetPayment != nil {
		return w.markPayment(h, m)
	}
	if m.SetRepeat != nil {
		return w.markRepeat(h, m)
	}
	if (m.To == Sending || m.Cause == WaitedTooLong) && h.Suspended(func(id ItemID) *Terms { return w.terms[id] }) {
		return MoveResult{Forbidden, *h}
	}
	if owner := w.owner(h.Sale, m.OrderID); m.FoundOrderID && owner != nil && owner != h {
		m = &Move{Hold: m.Hold, To: Released, Cause: ShopSaidNo, BySender: m.BySender}
	}
	to, result := m.target(h, w.now)
	if result != Moved {
		return MoveResult{result, *h}
	}
	if owner := w.owner(h.Sale, cmp.Or(m.OrderID, h.OrderID)); m.NeedsFreeOrderID && to.Live() && owner != nil && owner != h {
		return MoveResult{Stale, *h}
	}
	before := *h
	cause := m.Cause
	if m.OrderID != "" && m.OrderID != h.OrderID {
		h.OrderID, h.OwnsOrder = m.OrderID, false
	}
	if to.Live() && !h.State.Live() {
		to = w.revive(h, m, to)
	}
	if !w.own(h, m, to) && m.BySender && (h.State == Sending || h.State == Unknown) {
		// One order cannot account for two holds, and the id may be misread: keep the units, and mark the hold as unknown.
		to, cause = Unknown, DuplicateOrder
	}
	if to != h.State || h.OrderID != before.OrderID || (m.RecordsCause && cause != h.Cause) {
		w.enter(h, to, cause, m.Actor)
	}
	if m.Reply != nil && h.Buyer != "" { // a late reply must not name a buyer who has been erased
		h.Reply = m.Reply
	}
	if m.BySender && h.Payment == PaymentSent {
		h.SendBy = w.now
	}
	h.forgetPayment()
	h.Answered = h.Answered || m.BySender
	h.Version++
	if h.Due = m.due(h, w.now); to == Sending {
		h.startSending(w.now, m.SendTimeout)
	} else if !h.sendable() {
		h.Request = nil // it carries the buyer's cookies
	}
	w.update(h, &before)
	return MoveResult{Moved, *h}
}

// adopt gives a hold to an order that exists without one, unless another hold owns the order already.
func (w *workingSet) adopt(m *Move) MoveResult {
	if owner := w.owner(m.Hold.Sale, m.OrderID); owner != nil {
		return MoveResult{Stale, *owner}
	}
	h := &Hold{
		ID: m.Hold.ID, Sale: m.Hold.Sale, Buyer: m.Hold.Buyer, Lines: m.Hold.Lines, Route: m.Hold.Route,
		OrderID: m.OrderID, Reply: m.Reply, Answered: true, Version: 1, Created: w.now, SendBy: w.now,
	}
	to := w.revive(h, m, m.To)
	w.own(h, m, to)
	w.insert(h)
	w.enter(h, to, SecondOrder, "")
	h.Due = m.due(h, w.now)
	return MoveResult{Moved, *h}
}

// revive is for a hold that has no units although its order exists. It returns the state to if the units are still free, and Oversold if not.
// The window, the waves and the buyer's limit do not count: the order exists whatever they say.
func (w *workingSet) revive(h *Hold, m *Move, to State) State {
	for _, l := range h.Lines {
		free := w.items[l.Item()].Free()
		if terms := w.terms[l.Item()]; terms != nil {
			free -= terms.SetAside
		}
		if free < l.Quantity {
			return Oversold
		}
	}
	if !m.mayRegainKey() || w.holdWithKey(h.Buyer, h.Key) != nil {
		h.Key = "" // a new attempt may have taken it
	}
	return to
}

// own makes a live hold the owner of its order id, and reports false if another hold is.
func (w *workingSet) own(h *Hold, m *Move, to State) bool {
	if !to.Live() || h.OrderID == "" {
		h.OwnsOrder = false
		return true
	}
	if h.OwnsOrder || !m.To.Live() || h.OrderID != cmp.Or(m.OrderID, m.Hold.OrderID) {
		return true // nothing to take, or an id whose owner was not looked up
	}
	if w.owner(h.Sale, h.OrderID) != nil {
		return false
	}
	h.OwnsOrder, w.owners[saleOrder{h.Sale, h.OrderID}] = true, h
	return true
}

// markRepeat moves no units. It compares SendBy, which is new for each repeat, because every check of the order's status changes Version.
func (w *workingSet) markRepeat(h *Hold, m *Move) MoveResult {
	before := *h
	switch begins := *m.SetRepeat == RepeatSent; {
	case !h.SendBy.Equal(m.Hold.SendBy):
		return MoveResult{Stale, *h}
	case begins && h.Repeat == RepeatAllowed && h.State == Unpaid && h.OrderID == m.Hold.OrderID && !h.AwaitsPayment(w.now):
		// The first sender's settlement, if it has not come yet, is stale from now on.
		h.SendBy, h.Answered = h.nextSendBy(w.now, m.SendTimeout), true
	case begins, h.Repeat != RepeatSent:
		return MoveResult{Stale, *h}
	}
	h.Repeat = *m.SetRepeat
	h.Version++
	w.update(h, &before)
	return MoveResult{Moved, *h}
}
