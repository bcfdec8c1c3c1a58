package orders

import (
	"cmp"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Policy holds a sale's rules for what a status does to a hold, and for when to check it next. It does no I/O.
// Package follow and Settler share it, so a status has the same effect whether it was polled or reported.
type Policy struct{ *config.Orders }

// PolicyOf accepts nil. For a sale with no orders section, only oversold holds need checks.
func PolicyOf(sale *config.Sale) Policy {
	if sale == nil || sale.Orders == nil {
		return Policy{&config.Orders{Every: time.Second}}
	}
	return Policy{sale.Orders}
}

// Stay returns a move that changes nothing but the time of the next check.
func Stay(h *rules.Hold) rules.Move { return rules.Move{Hold: *h, To: h.State} }

// Apply returns the move for the status that the shop gave for the hold's order at the time asked.
func (p Policy) Apply(h *rules.Hold, s Status, asked time.Time) rules.Move {
	// These were released whether or not their order was alive, so an unchanged status must not revive them.
	knownAlive := h.State == rules.Released && slices.Contains([]rules.Cause{rules.Expired, rules.PaymentFailed, rules.NeverSent, rules.OperatorUnpaid, rules.OperatorPaid}, h.Cause)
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

// MayBeAtBroker reports whether the order may still wait at a broker. No grace period covers that, because a broker
// keeps an order for as long as its consumer is down.
func MayBeAtBroker(h *rules.Hold) bool {
	return h.AwaitsReport() || (h.State == rules.Unknown && h.Repeatable)
}

// GraceEnds is the time after which an order that the shop lacks is taken as never placed.
func (p Policy) GraceEnds(h *rules.Hold) time.Time { return h.SendBy.Add(p.Grace) }

func (p Policy) expiry(h *rules.Hold) time.Time { return h.Updated.Add(p.PayWithin) }

// Expired reports whether the hold has been unpaid for longer than pay_within.
func (p Policy) Expired(h *rules.Hold, now time.Time) bool {
	return h.State == rules.Unpaid && p.PayWithin > 0 && !now.Before(p.expiry(h))
}

// MayBePaying reports whether the shop may still act on a recent payment. Until then, neither an expiry nor a status
// that was polled frees the units: an order that is paid again often has the status of a failed one meanwhile.
func (p Policy) MayBePaying(h *rules.Hold, now time.Time) bool {
	return h.Payment != rules.NoPayment && now.Before(p.GraceEnds(h))
}

// TooLateToPay reports whether payments must be refused, because each one would put off the hold's expiry again.
// A payment that began just in time has the grace to finish.
func (p Policy) TooLateToPay(h *rules.Hold, now time.Time) bool {
	return p.OnExpiry != config.WaitOnExpiry && p.Expired(h, now.Add(-p.Grace))
}

// WasPaid reports whether an oversold hold is known to be paid, without asking the shop.
func WasPaid(h *rules.Hold) bool { return h.Cause == rules.Paid || h.Cause == rules.ByOperator }

// CanAsk reports whether the status lookup has what it needs for the hold. A lookup by buyer alone is not used for a
// sold or released hold, because it could find the buyer's next order instead. An expired hold is the exception:
// missing its late payment would be worse.
func (p Policy) CanAsk(h *rules.Hold) bool {
	if !p.HasStatus() || p.StatusByOrder && h.OrderID == "" || p.StatusByBuyer && h.Buyer == "" {
		return false
	}
	return p.StatusByOrder || p.StatusByHold || !h.State.AtRest() || h.Cause == rules.Expired
}

// NextCheck returns the time from a move to the next check of its hold, or 0 for no further check.
func (p Policy) NextCheck(m *rules.Move, now time.Time) time.Duration {
	h := m.Hold
	h.OrderID = cmp.Or(m.OrderID, h.OrderID)
	if m.To != h.State {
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
	if graceEnds := p.GraceEnds(&h); p.MayBePaying(&h, now) && (!moment.After(now) || graceEnds.Before(moment)) {
		moment = graceEnds
	}
	wait = max(wait, p.Every)
	if moment.After(now) {
		return min(wait, moment.Sub(now)+time.Millisecond)
	}
	return wait
}

// CurrentHold picks the one hold that an order's status applies to, or nil. Shops revive and reuse orders, so several
// holds may have the same order id. The hold that has the units comes first, and then the newest.
func CurrentHold(holds []rules.Hold, sales ...string) *rules.Hold {
	holds = slices.DeleteFunc(slices.Clone(holds), func(h rules.Hold) bool { return !slices.ContainsFunc(sales, h.InSale) })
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

// HasFind reports whether the shop can be searched for the order of a hold that has no order id.
func (p Policy) HasFind() bool { return p.Find.Kind != "" }

// FirstCheck returns the time from settling a sent order to the first check of its hold. The config may be nil.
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
	// A hold is checked again after this fraction (1/10) of the time that it has been in its state.
	backOffPart = 10
	// The longest times between two checks, unless orders.every is longer.
	maxHeldWait    = 5 * time.Minute
	maxRestingWait = time.Hour
)
