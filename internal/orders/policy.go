package orders

import (
	"cmp"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Policy are a sale's policy. They do no I/O, and serve the follower and the shop's calls alike.
type Policy struct{ *config.Orders }

// PolicyOf gives a sale without orders the rules under which only its oversold holds need a look.
func PolicyOf(sale *config.Sale) Policy {
	if sale == nil || sale.Orders == nil {
		return Policy{&config.Orders{Every: time.Second}}
	}
	return Policy{sale.Orders}
}

// Stay is the move that changes nothing but the next look.
func Stay(h *rules.Hold) rules.Move { return rules.Move{Hold: *h, To: h.State} }

// Apply gives the move for what the shop said of the hold's order, when it was asked at that time.
func (p Policy) Apply(h *rules.Hold, s Status, asked time.Time) rules.Move {
	// These were released with their order alive, so only news brings them back.
	knownAlive := h.State == rules.Released && slices.Contains([]rules.Cause{rules.Expired, rules.OperatorUnpaid, rules.OperatorPaid}, h.Cause)
	graceOver := !p.MayStillArrive(h, asked)
	switch s.Kind {
	case Paid:
		if h.State != rules.Sold && h.Cause != rules.OperatorPaid {
			return rules.Move{Hold: *h, To: rules.Sold, Cause: rules.Paid, NeedsFreeOrderID: true, RecordsCause: true}
		}
	case Unpaid:
		if h.State != rules.Sold && h.State != rules.Unpaid && !knownAlive {
			return rules.Move{Hold: *h, To: rules.Unpaid, Cause: rules.ByStatus, NeedsFreeOrderID: true}
		}
	case Closed:
		// An order that is missing may only be slow to show.
		if (h.State != rules.Sold || p.Restock) && (s.Text != config.MissingStatus || graceOver) {
			return rules.Move{Hold: *h, To: rules.Released, Cause: rules.Closed, RecordsCause: knownAlive}
		}
	case NotPlaced:
		if h.State == rules.Unknown && graceOver {
			return rules.Move{Hold: *h, To: rules.Released, Cause: rules.NotPlaced}
		}
	case Unlisted:
	}
	return Stay(h)
}

// MayStillArrive reports whether an order that the shop lacks may still be on its way.
func (p Policy) MayStillArrive(h *rules.Hold, asked time.Time) bool {
	return MayBeAtBroker(h) || asked.Before(p.GraceEnds(h))
}

// MayBeAtBroker is true of orders that no grace covers: a broker keeps one for as long as its consumer is away.
func MayBeAtBroker(h *rules.Hold) bool {
	return h.AwaitsReport() || (h.State == rules.Unknown && h.Repeatable)
}

func (p Policy) GraceEnds(h *rules.Hold) time.Time { return h.SendBy.Add(p.Grace) }
func (p Policy) expiry(h *rules.Hold) time.Time    { return h.Updated.Add(p.PayWithin) }

func (p Policy) Expired(h *rules.Hold, now time.Time) bool {
	return h.State == rules.Unpaid && p.PayWithin > 0 && !now.Before(p.expiry(h))
}

// WasPaid reports what is known of an oversold hold without asking.
func WasPaid(h *rules.Hold) bool { return h.Cause == rules.Paid || h.Cause == rules.ByOperator }

// CanAsk reports whether the status lookup has what it needs for the hold. One that goes by the buyer
// alone is no use at rest: it would take the buyer's next order for this one. That is still better than
// missing the payment of an order that expired.
func (p Policy) CanAsk(h *rules.Hold) bool {
	if !p.HasStatus() || p.StatusByOrder && h.OrderID == "" || p.StatusByBuyer && h.Buyer == "" {
		return false
	}
	return p.StatusByOrder || p.StatusByHold || !h.State.AtRest() || h.Cause == rules.Expired
}

// NextCheck is the time from a move to the next look at its hold.
func (p Policy) NextCheck(m *rules.Move, now time.Time) time.Duration {
	h := m.Hold
	if h.OrderID = cmp.Or(m.OrderID, h.OrderID); m.To != h.State {
		if h.State == rules.Oversold && m.To.Live() {
			return FirstCheck(p.Orders, rules.Unpaid) // it may stay oversold
		}
		h.State, h.Cause, h.Updated = m.To, m.Cause, now
	}
	age := now.Sub(h.Updated)
	wait, moment := min(age/backOffPart, maxHeldWait), time.Time{}
	switch {
	case h.State.AtRest():
		if !p.CanAsk(&h) || age >= p.FollowFor {
			return 0
		}
		wait, moment = min(age/backOffPart, maxRestingWait), h.Updated.Add(p.FollowFor)
	case h.State == rules.Unknown:
		moment = p.GraceEnds(&h)
	case h.State == rules.Oversold:
		wait = 0 // units may come free at any time
	case p.Expired(&h, now) && p.OnExpiry != config.WaitOnExpiry:
		wait = min(now.Sub(p.expiry(&h)), maxHeldWait) // doubles with each try
	case p.PayWithin > 0:
		moment = p.expiry(&h)
	}
	if wait = max(wait, p.Every); moment.After(now) {
		return min(wait, moment.Sub(now)+time.Millisecond)
	}
	return wait
}

// CurrentHold picks the one hold that news of an order applies to, or nil. Shops revive and reuse orders,
// so several holds may have its id: the one with its units comes first, and then the newest.
func CurrentHold(holds []rules.Hold, sale string) *rules.Hold {
	holds = slices.DeleteFunc(slices.Clone(holds), func(h rules.Hold) bool { return !h.InSale(sale) })
	if len(holds) == 0 {
		return nil
	}
	rank := func(h *rules.Hold) int {
		return slices.Index([]bool{h.OwnsOrder, h.State.Live(), h.State == rules.Oversold, true}, true)
	}
	first := slices.MinFunc(holds, func(a, b rules.Hold) int {
		return cmp.Or(cmp.Compare(rank(&a), rank(&b)), b.Updated.Compare(a.Updated), cmp.Compare(b.ID, a.ID))
	})
	return &first
}

func (p Policy) HasFind() bool { return p.Find.Kind != "" }

// FirstCheck is the time from a sender's word to the first look at its hold. Orders may be nil.
func FirstCheck(c *config.Orders, to rules.State) time.Duration {
	switch {
	case c == nil, to.AtRest() && (!c.HasStatus() || c.FollowFor == 0):
		return 0
	case to == rules.Unpaid && c.PayWithin > 0:
		return min(c.Every, c.PayWithin)
	}
	return c.Every
}

const (
	// A hold is looked at again after this part of the time that it has been in its state.
	backOffPart = 10
	// The longest waits, unless every is longer still.
	maxHeldWait    = 5 * time.Minute
	maxRestingWait = time.Hour
)
