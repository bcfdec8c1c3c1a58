package rules

import "cmp"

func (k *workingSet) move(m *Move) MoveResult {
	h := k.holds[m.Hold.ID]
	if h == nil && m.Adopts {
		return k.adopt(m)
	}
	if h == nil {
		return MoveResult{Result: Missing}
	}
	if m.SetRepeat != nil {
		return k.markRepeat(h, m)
	}
	if (m.To == Sending || m.Cause == WaitedTooLong) && h.Suspended(func(id ItemID) *Terms { return k.terms[id] }) {
		return MoveResult{Forbidden, *h}
	}
	to, result := m.target(h, k.now)
	if result != Moved {
		return MoveResult{result, *h}
	}
	if owner := k.owner(h.Sale, cmp.Or(m.OrderID, h.OrderID)); m.NeedsFreeOrderID && to.Live() && owner != nil && owner != h {
		return MoveResult{Stale, *h}
	}
	before := *h
	cause := m.Cause
	if m.OrderID != "" && m.OrderID != h.OrderID {
		h.OrderID, h.OwnsOrder = m.OrderID, false
	}
	if to.Live() && !h.State.Live() {
		to = k.revive(h, m, to)
	}
	if !k.own(h, m, to) && m.BySender && (h.State == Sending || h.State == Unknown) {
		// One order cannot account for two holds, and the id may be misread: keep the units, and show the doubt.
		to, cause = Unknown, DuplicateOrder
	}
	if to != h.State || h.OrderID != before.OrderID || (m.RecordsCause && cause != h.Cause) {
		k.enter(h, to, cause, m.Actor)
	}
	if m.Reply != nil && h.Buyer != "" { // a late reply must not name a buyer who has been erased
		h.Reply = m.Reply
	}
	h.Answered = h.Answered || m.BySender
	h.Version++
	if h.Due = m.due(h, k.now); to == Sending {
		h.startSending(k.now, m.SendTimeout)
	} else if !h.sendable() {
		h.Request = nil // it carries the buyer's cookies
	}
	k.update(h, &before)
	return MoveResult{Moved, *h}
}

// adopt gives a hold to an order that exists without one, unless it turns out to have one.
func (k *workingSet) adopt(m *Move) MoveResult {
	if owner := k.owner(m.Hold.Sale, m.OrderID); owner != nil {
		return MoveResult{Stale, *owner}
	}
	h := &Hold{
		ID: m.Hold.ID, Sale: m.Hold.Sale, Buyer: m.Hold.Buyer, Lines: m.Hold.Lines, Route: m.Hold.Route,
		OrderID: m.OrderID, Reply: m.Reply, Answered: true, Version: 1, Created: k.now, SendBy: k.now,
	}
	to := k.revive(h, m, m.To)
	k.own(h, m, to)
	k.insert(h)
	k.enter(h, to, SecondOrder, "")
	h.Due = m.due(h, k.now)
	return MoveResult{Moved, *h}
}

// revive gives a dead hold whose order is alive the state it asks for if its units are still there.
// The window, the waves and the buyer's limit do not count: the order exists whatever they say.
func (k *workingSet) revive(h *Hold, m *Move, to State) State {
	for _, l := range h.Lines {
		free := k.items[l.Item()].Free()
		if terms := k.terms[l.Item()]; terms != nil {
			free -= terms.SetAside
		}
		if free < l.Quantity {
			return Oversold
		}
	}
	if !m.mayRegainKey() || k.keyed(h.Buyer, h.Key) != nil {
		h.Key = "" // a fresh try may have taken it
	}
	return to
}

// own makes a live hold the owner of its order id, and reports false if another hold is.
func (k *workingSet) own(h *Hold, m *Move, to State) bool {
	if !to.Live() || h.OrderID == "" {
		h.OwnsOrder = false
		return true
	}
	if h.OwnsOrder || !m.To.Live() || h.OrderID != cmp.Or(m.OrderID, m.Hold.OrderID) {
		return true // nothing to take, or an id whose owner was not looked up
	}
	if k.owner(h.Sale, h.OrderID) != nil {
		return false
	}
	h.OwnsOrder, k.owners[saleOrder{h.Sale, h.OrderID}] = true, h
	return true
}

// markRepeat moves no units. It goes by SendBy, which is new for each repeat, since every look at the status changes Version.
func (k *workingSet) markRepeat(h *Hold, m *Move) MoveResult {
	before := *h
	switch begins := *m.SetRepeat == RepeatSent; {
	case !h.SendBy.Equal(m.Hold.SendBy):
		return MoveResult{Stale, *h}
	case begins && h.Repeat == RepeatAllowed && h.State == Unpaid && h.OrderID == m.Hold.OrderID:
		// The first sender's word, if it has not come yet, is stale from now on.
		h.SendBy, h.Answered = h.nextSendBy(k.now, m.SendTimeout), true
	case begins, h.Repeat != RepeatSent:
		return MoveResult{Stale, *h}
	}
	h.Repeat = *m.SetRepeat
	h.Version++
	k.update(h, &before)
	return MoveResult{Moved, *h}
}
