package audit

import (
	"fmt"
	"slices"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// chain follows one hold through its entries. No message names a buyer: audits end up in logs, where erasure does not reach.
type chain struct {
	hold ledger.HoldRow
	// last has the newest entry of each line. Its Seq is 0 until there is one.
	last []rules.Entry
}

// takeHold finishes the previous hold, and starts on this one.
func (a *audit) takeHold(h ledger.HoldRow) error {
	if err := a.chain.end(); err != nil {
		return err
	}
	a.chain = chain{hold: h, last: make([]rules.Entry, len(h.Lines))}
	if len(h.Lines) == 0 {
		return a.chain.differs("its lines cannot be read")
	}
	for _, l := range h.Lines {
		if c := a.accounts[l.Item()]; c != nil { // or the line has no entry, which end reports
			c.ofHolds, c.hasHolds = c.ofHolds.AfterMove("", h.State, l.Quantity), true
		}
	}
	a.Holds++
	return nil
}

func (c *chain) follow(e *rules.Entry) error {
	h, item := &c.hold, e.Item()
	if e.HoldID != h.ID {
		return atEntry(item, e.Seq, "its hold %q has no row", e.HoldID)
	}
	i := slices.IndexFunc(h.Lines, func(l rules.Line) bool { return l.Item() == item })
	switch {
	case i < 0:
		return atEntry(item, e.Seq, "hold %q has no line for the item", h.ID)
	case e.Quantity != h.Lines[i].Quantity:
		return atEntry(item, e.Seq, "its quantity is %d, but hold %q has %d", e.Quantity, h.ID, h.Lines[i].Quantity)
	case e.Buyer != h.Buyer:
		return atEntry(item, e.Seq, "hold %q has another buyer", h.ID)
	case e.From != c.last[i].To:
		return atEntry(item, e.Seq, "it moves hold %q from %q, but the entries before it leave the hold %q", h.ID, e.From, c.last[i].To)
	}
	c.last[i] = *e
	return nil
}

// end compares the hold's row with where its entries led.
func (c *chain) end() error {
	h := &c.hold
	if len(h.Lines) == 0 {
		return nil // there has been no hold yet
	}
	for i, l := range h.Lines {
		switch e := &c.last[i]; {
		case e.Seq == 0:
			return c.differs("the journal has no entry for its item %q of sale %q", l.SKU, l.Sale)
		case e.To != h.State || e.Cause != h.Cause:
			return atEntry(l.Item(), e.Seq, "it leaves hold %q %s (%s), but the hold's row says %q (%q)", h.ID, e.To, e.Cause, h.State, h.Cause)
		case e.OrderID != h.OrderID:
			return atEntry(l.Item(), e.Seq, "it gives hold %q the order id %q, but the hold's row says %q", h.ID, e.OrderID, h.OrderID)
		}
	}
	return c.flags()
}

// flags checks the columns that the indexes use. A wrong one hides a hold from per_buyer, a replay or a background
// check.
func (c *chain) flags() error {
	switch h := &c.hold; {
	case h.LiveFlag != flag(h.State.Live()):
		return c.differs("it is %s, but its column live is %d", h.State, h.LiveFlag)
	case h.OwnsFlag != 0 && h.OwnsFlag != flag(h.State.Live() && h.OrderID != ""):
		return c.differs("it is %s with the order id %q, but its column owns_order is %d", h.State, h.OrderID, h.OwnsFlag)
	case h.Sale != h.Lines[0].Sale || h.MixedFlag != flag(h.SpansSales()):
		return c.differs("its columns sale (%q) and mixed (%d) do not fit its lines", h.Sale, h.MixedFlag)
	case !h.HasDue && !h.State.AtRest():
		return c.differs("it is %s, but has no due_at, so no gateway will check it again", h.State)
	}
	return nil
}

func (c *chain) differs(format string, args ...any) error {
	return fmt.Errorf("%w: hold %q: %s", ErrDiffers, c.hold.ID, fmt.Sprintf(format, args...))
}

func flag(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
