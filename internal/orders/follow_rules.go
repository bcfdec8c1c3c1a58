package orders

import (
	"cmp"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// A hold is looked at again after this part of the time that it has been in its state.
	backOffPart = 10
	// The longest waits, unless every is longer still.
	maxHeldWait    = 5 * time.Minute
	maxRestingWait = time.Hour
	maxTroubleWait = time.Minute
)

// policy are a sale's policy. They do no I/O, and serve the follower and the shop's calls alike.
type policy struct{ *config.Orders }

// rulesOf gives a sale without orders the rules under which only its oversold holds need a look.
func rulesOf(sale *config.Sale) policy {
	if sale == nil || sale.Orders == nil {
		return policy{&config.Orders{Every: time.Second}}
	}
	return policy{sale.Orders}
}

// stay is the move that changes nothing but the next look.
func stay(h *rules.Hold) rules.Move { return rules.Move{Hold: *h, To: h.State} }

// apply gives the move for what the shop said of the hold's order, when it was asked at that time.
func (r policy) apply(h *rules.Hold, s Standing, asked time.Time) rules.Move {
	// These were released with their order alive, so only news brings them back.
	knownAlive := h.State == rules.Released && slices.Contains([]rules.Cause{rules.Expired, rules.OperatorUnpaid, rules.OperatorPaid}, h.Cause)
	graceOver := !r.mayYetArrive(h, asked)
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
		if (h.State != rules.Sold || r.Restock) && (s.Text != config.MissingStatus || graceOver) {
			return rules.Move{Hold: *h, To: rules.Released, Cause: rules.Closed, RecordsCause: knownAlive}
		}
	case NotPlaced:
		if h.State == rules.Unknown && graceOver {
			return rules.Move{Hold: *h, To: rules.Released, Cause: rules.NotPlaced}
		}
	case Unlisted:
	}
	return stay(h)
}

// mayYetArrive reports whether an order that the shop lacks may still be on its way.
func (r policy) mayYetArrive(h *rules.Hold, asked time.Time) bool {
	return mayBeAtBroker(h) || asked.Before(r.graceEnds(h))
}

// mayBeAtBroker is true of orders that no grace covers: a broker keeps one for as long as its consumer is away.
func mayBeAtBroker(h *rules.Hold) bool {
	return h.AwaitsReport() || (h.State == rules.Unknown && h.Repeatable)
}

func (r policy) graceEnds(h *rules.Hold) time.Time { return h.SendBy.Add(r.Grace) }
func (r policy) expiry(h *rules.Hold) time.Time    { return h.Updated.Add(r.PayWithin) }

func (r policy) expired(h *rules.Hold, now time.Time) bool {
	return h.State == rules.Unpaid && r.PayWithin > 0 && !now.Before(r.expiry(h))
}

// wasPaid reports what is known of an oversold hold without asking.
func wasPaid(h *rules.Hold) bool { return h.Cause == rules.Paid || h.Cause == rules.ByOperator }

// canAsk reports whether the status lookup has what it needs for the hold. One that goes by the buyer
// alone is no use at rest: it would take the buyer's next order for this one. That is still better than
// missing the payment of an order that expired.
func (r policy) canAsk(h *rules.Hold) bool {
	if !r.HasStatus() || r.StatusByOrder && h.OrderID == "" || r.StatusByBuyer && h.Buyer == "" {
		return false
	}
	return r.StatusByOrder || r.StatusByHold || !h.State.AtRest() || h.Cause == rules.Expired
}

// wait is the time from a move to the next look at its hold.
func (r policy) wait(m *rules.Move, now time.Time) time.Duration {
	h := m.Hold
	if h.OrderID = cmp.Or(m.OrderID, h.OrderID); m.To != h.State {
		if h.State == rules.Oversold && m.To.Live() {
			return FirstLook(r.Orders, rules.Unpaid) // it may stay oversold
		}
		h.State, h.Cause, h.Updated = m.To, m.Cause, now
	}
	age := now.Sub(h.Updated)
	wait, moment := min(age/backOffPart, maxHeldWait), time.Time{}
	switch {
	case h.State.AtRest():
		if !r.canAsk(&h) || age >= r.FollowFor {
			return 0
		}
		wait, moment = min(age/backOffPart, maxRestingWait), h.Updated.Add(r.FollowFor)
	case h.State == rules.Unknown:
		moment = r.graceEnds(&h)
	case h.State == rules.Oversold:
		wait = 0 // units may come free at any time
	case r.expired(&h, now) && r.OnExpiry != config.WaitOnExpiry:
		wait = min(now.Sub(r.expiry(&h)), maxHeldWait) // doubles with each try
	case r.PayWithin > 0:
		moment = r.expiry(&h)
	}
	if wait = max(wait, r.Every); moment.After(now) {
		return min(wait, moment.Sub(now)+time.Millisecond)
	}
	return wait
}

// subject picks the one hold that news of an order applies to, or nil. Shops revive and reuse orders,
// so several holds may have its id: the one with its units comes first, and then the newest.
func subject(holds []rules.Hold, sale string) *rules.Hold {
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
