package rules

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// State is where a hold is in its life.
type State string

// The states.
const (
	// Queued orders wait in the ledger to be sent.
	Queued State = "queued"
	// Sending orders belong to one gateway, which may be writing them to the shop.
	Sending State = "sending"
	// Unknown orders may or may not exist at the shop.
	Unknown  State = "unknown"
	Unpaid   State = "unpaid"
	Sold     State = "sold"
	Released State = "released"
	// Oversold orders came back to life after their units had gone to somebody else.
	Oversold State = "oversold"
)

// States lists every state.
func States() []State { return []State{Queued, Sending, Unknown, Unpaid, Sold, Released, Oversold} }

// Held reports whether the state's units count as held.
func (s State) Held() bool { return s == Queued || s == Sending || s == Unknown || s == Unpaid }

// Live reports whether a hold in the state has units.
func (s State) Live() bool { return s.Held() || s == Sold }

// AtRest reports whether a hold may stay in the state with nobody looking at it again.
func (s State) AtRest() bool { return s == Sold || s == Released }

// Hold is the ledger's grant of a claim.
type Hold struct {
	ID string `json:"id"`
	// Sale is the sale of the first line.
	Sale  string `json:"sale"`
	State State  `json:"state"`
	// Cause says why the hold is in its state.
	Cause   Cause     `json:"cause"`
	Buyer   string    `json:"buyer"`
	OrderID string    `json:"order_id"`
	Lines   []Line    `json:"lines"`
	Route   string    `json:"route"`
	Created time.Time `json:"created_at"`
	// Updated is when the state last changed.
	Updated time.Time `json:"updated_at"`
	// SendBy is the last moment at which the order may be written to the shop.
	SendBy time.Time `json:"send_by"`

	// Version goes up with every write. A move that was based on an older version is stale.
	Version int64  `json:"-"`
	Key     string `json:"-"`
	// OwnsOrder is true of at most one live hold for each order id in a sale.
	OwnsOrder bool `json:"-"`
	// Answered means that the sender's settlement is recorded, so that its retry changes nothing.
	Answered bool `json:"-"`
	// Repeat is RepeatAllowed unless Answered is true.
	Repeat RepeatState `json:"-"`
	// Payment is NoPayment unless the hold is live.
	Payment PaymentState `json:"-"`
	// Due is when somebody must next look at the hold. It is zero only at rest.
	Due time.Time `json:"-"`
	// Reply is the shop's yes, kept for replay. The caller chooses its format.
	Reply []byte `json:"-"`
	// QueuedRequest is zero unless the order was queued.
	QueuedRequest `json:"-"`
}

// AwaitsReport is true while a broker has the order, and its consumer has not said what became of it.
func (h *Hold) AwaitsReport() bool { return h.State == Unpaid && h.Cause == Published }

// InSale reports whether any of the hold's lines is in the sale.
func (h *Hold) InSale(sale string) bool {
	return slices.ContainsFunc(h.Lines, func(l Line) bool { return l.Sale == sale })
}

// SpansSales reports whether the hold has lines in more than one sale.
func (h *Hold) SpansSales() bool {
	return slices.ContainsFunc(h.Lines, func(l Line) bool { return l.Sale != h.Sale })
}

// Units is how many of the item the hold is for.
func (h *Hold) Units(item ItemID) int {
	for _, l := range h.Lines {
		if l.Item() == item {
			return l.Quantity
		}
	}
	return 0
}

// UnitsIn is how many units of the sale the hold is for.
func (h *Hold) UnitsIn(sale string) int { return unitsIn(h.Lines, sale) }

func unitsIn(lines []Line, sale string) (units int) {
	for _, l := range lines {
		if l.Sale == sale {
			units += l.Quantity
		}
	}
	return units
}

// IsFor ignores the lines' sales: a retry may arrive when its SKU has passed on to a later sale.
func (h *Hold) IsFor(lines []Line) bool {
	return slices.EqualFunc(h.Lines, lines, func(a, b Line) bool {
		return a.SKU == b.SKU && a.Quantity == b.Quantity
	})
}

// SendWindow is how long a sender has to write an order. It has a minimum, because the commit itself uses part of it.
func SendWindow(timeout time.Duration) time.Duration { return max(timeout, time.Second) }

// startSending gives the hold a new sender.
func (h *Hold) startSending(now time.Time, timeout time.Duration) {
	h.SendBy = h.nextSendBy(now, timeout)
	h.Due, h.Answered = h.SendBy.Add(timeout), false
}

// nextSendBy never gives the same time twice, so SendBy tells this sender's settlement from the previous sender's.
func (h *Hold) nextSendBy(now time.Time, timeout time.Duration) time.Time {
	sendBy := now.Add(SendWindow(timeout)).Truncate(time.Millisecond)
	if !sendBy.After(h.SendBy) {
		return h.SendBy.Add(time.Millisecond)
	}
	return sendBy
}

// sendable reports whether the hold's order may be given to a sender.
func (h *Hold) sendable() bool {
	return h.Request != nil && (h.State == Queued || (h.State == Unknown && h.Repeatable))
}

// RepeatState says whether a repeat of a hold's order may go to the shop. The numbers are stored.
type RepeatState int

// The states. A hold leaves RepeatSent only when the gateway that sent the repeat says so. If that
// gateway dies, the shop may have made a second order, so no further repeat is sent.
const (
	RepeatAllowed RepeatState = iota
	RepeatSent
	RepeatForbidden
)

// RepeatAtShop reports whether the reply to a repeat may still come. The timeout is the upstream's.
func (h *Hold) RepeatAtShop(now time.Time, timeout time.Duration) bool {
	return h.Repeat == RepeatSent && now.Before(h.SendBy.Add(timeout))
}

// Suspended reports whether any of the hold's items is paused after a restore. termsOf may return nil.
func (h *Hold) Suspended(termsOf func(ItemID) *Terms) bool {
	return slices.ContainsFunc(h.Lines, func(l Line) bool {
		terms := termsOf(l.Item())
		return terms != nil && terms.Suspended
	})
}

// MaxText is the most bytes that the ledger stores of a buyer, an order id or a name.
const MaxText = 255

// Storable reports whether the ledger can store the text. Check it first, as a database's rejection would look like an outage.
func Storable(text string) bool {
	return len(text) <= MaxText && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
