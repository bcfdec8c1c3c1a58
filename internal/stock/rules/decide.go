package rules

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stockgate/stockgate/internal/refusal"
)

// Batch is everything that one commit decides, in the order of these fields.
type Batch struct {
	// Terms has an entry for every item that is claimed, and for those of totals and moves if they are still in a sale.
	Terms  map[ItemID]*Terms
	Totals []SetTotal
	Moves  []*Move
	Claims []*Claim
}

// Decision answers a batch's totals, moves and claims, in the batch's order.
type Decision struct {
	Totals  []error
	Moves   []MoveResult
	Claims  []Outcome
	Changes Changes
}

// Decide is the one place where units change hands. It is pure: s must answer b.Need.
func Decide(b *Batch, s Snapshot) Decision {
	w := newWorkingSet(b, s)
	d := Decision{Moves: make([]MoveResult, len(b.Moves)), Claims: make([]Outcome, len(b.Claims))}
	for _, total := range b.Totals {
		d.Totals = append(d.Totals, w.setTotal(total))
	}
	for i, m := range b.Moves {
		d.Moves[i] = w.move(m)
	}
	for i, c := range b.Claims {
		d.Claims[i] = w.claim(c)
	}
	d.Changes = w.close()
	return d
}

// Need lists what must be read from the ledger for Decide.
func (b *Batch) Need() Need {
	var n Need
	items := map[ItemID]bool{}
	for _, s := range b.Totals {
		items[s.Item] = true
	}
	for _, m := range b.Moves {
		for _, l := range m.Hold.Lines {
			items[l.Item()] = true
		}
		n.HoldIDs = append(n.HoldIDs, m.Hold.ID)
		if id := cmp.Or(m.OrderID, m.Hold.OrderID); id != "" && m.To.Live() {
			n.OrderIDs = append(n.OrderIDs, id)
		}
		if m.mayRegainKey() {
			n.Keys = append(n.Keys, BuyerKey{m.Hold.Buyer, m.Hold.Key})
		}
	}
	for _, c := range b.Claims {
		if c.Pays {
			n.OrderIDs = append(n.OrderIDs, c.OrderID)
		}
		wholeBuyer := c.ReadsAllHolds
		for _, l := range c.Lines {
			items[l.Item()] = true
			terms := b.Terms[l.Item()]
			wholeBuyer = wholeBuyer || terms.PerBuyer > 0 || terms.PerBuyerTotal > 0
			if terms.PerBuyerTotal > 0 && !slices.Contains(n.Sales, l.Sale) {
				n.Sales = append(n.Sales, l.Sale)
			}
		}
		if wholeBuyer {
			n.Buyers = append(n.Buyers, c.Buyer)
		} else if c.Key != "" {
			n.Keys = append(n.Keys, BuyerKey{c.Buyer, c.Key})
		}
	}
	slices.Sort(n.Sales)
	n.Items = slices.SortedFunc(maps.Keys(items), ItemID.Compare)
	n.HoldIDs, n.Buyers, n.OrderIDs = distinct(n.HoldIDs), distinct(n.Buyers), distinct(n.OrderIDs)
	slices.SortFunc(n.Keys, func(a, b BuyerKey) int { return cmp.Or(cmp.Compare(a.Buyer, b.Buyer), cmp.Compare(a.Key, b.Key)) })
	n.Keys = slices.Compact(n.Keys)
	return n
}

func distinct(s []string) []string {
	slices.Sort(s)
	return slices.Compact(s)
}

func (m *Move) mayRegainKey() bool { return m.Hold.Key != "" && !m.Hold.State.Live() && m.To.Live() }

func (w *workingSet) setTotal(s SetTotal) error {
	if s.Cause == ByOperator || s.Actor != "" {
		return w.restock(s)
	}
	if item := w.items[s.Item]; item != nil && !item.Pinned && (item.Seq == 0 || item.Total != s.Total) {
		w.record(item, Entry{Cause: s.Cause, After: Counts{Total: s.Total}})
	}
	return nil
}

func (w *workingSet) claim(c *Claim) Outcome {
	if earlier := w.holdWithKey(c.Buyer, c.Key); earlier != nil {
		switch {
		case !earlier.IsFor(c.Lines):
			return Outcome{Reason: refusal.IdempotencyMismatch}
		case earlier.State == Sold, earlier.State == Unpaid && !earlier.AwaitsReport():
			return Outcome{Hold: *earlier, Replay: true}
		default:
			return Outcome{Reason: refusal.InProgress, Hold: *earlier}
		}
	}
	if c.Pays && w.owner(c.Lines[0].Sale, c.OrderID) != nil {
		return Outcome{Reason: refusal.InProgress}
	}
	var reason refusal.Reason
	for _, l := range c.Lines {
		reason = StrongerReason(reason, w.refuse(c, l))
	}
	if reason != "" {
		return Outcome{Reason: reason, LiveKeys: w.liveKeys(c.Buyer)}
	}
	if c.QueueFull {
		return Outcome{Reason: refusal.Busy}
	}
	h := &Hold{
		ID: c.HoldID, Sale: c.Lines[0].Sale, Buyer: c.Buyer, Key: c.Key, Lines: c.Lines, Route: c.Route, OrderID: c.OrderID,
		QueuedRequest: c.Queued, Version: 1, Created: w.now, SendBy: w.now, Due: w.now,
	}
	state := Queued
	if h.Request == nil {
		state = Sending
		h.startSending(w.now, c.Timeout)
	}
	cause := Claimed
	if c.Pays {
		cause, h.Payment, h.OwnsOrder = ForPayment, PaymentSent, true
		w.owners[saleOrder{h.Sale, h.OrderID}] = h
	}
	w.insert(h)
	w.enter(h, state, cause, "")
	return Outcome{Hold: *h}
}

func (w *workingSet) refuse(c *Claim, l Line) refusal.Reason {
	item, terms := w.items[l.Item()], w.terms[l.Item()]
	if item == nil || item.Seq == 0 {
		return refusal.Unavailable
	}
	if reason := terms.ClosedReason(w.now); reason != "" {
		return reason
	}
	if terms.PerBuyer > 0 && w.unitsOf(c.Buyer, item.ID)+l.Quantity > terms.PerBuyer {
		return refusal.BuyerLimit
	}
	if terms.PerBuyerTotal > 0 && w.unitsIn(c.Buyer, l.Sale)+unitsIn(c.Lines, l.Sale) > terms.PerBuyerTotal {
		return refusal.BuyerLimit
	}
	if terms.UnknownPerBuyer > 0 && c.ReadsAllHolds && w.unknownUnitsOf(c.Buyer, l.Sale) >= terms.UnknownPerBuyer {
		return refusal.BuyerLimit
	}
	return Shortage(terms.Available(item.Counts, w.now), l.Quantity)
}

func (w *workingSet) restock(s SetTotal) error {
	item, terms := w.items[s.Item], w.terms[s.Item]
	if item == nil || terms == nil {
		return ErrNotStocked
	}
	if s.From != nil && item.Total != *s.From && item.Total != s.Total { // a repeat finds its own total
		return &TotalChangedError{Now: item.Total, Seen: *s.From}
	}
	if least := item.Total - terms.Available(item.Counts, w.now); s.Total < least {
		return &TooFewError{Least: least}
	}
	item.Pinned = s.Cause == ByOperator || item.Seq != s.NoHoldUpTo
	w.record(item, Entry{Cause: s.Cause, Actor: s.Actor, After: Counts{Total: s.Total, Held: item.Held, Sold: item.Sold}})
	return nil
}
