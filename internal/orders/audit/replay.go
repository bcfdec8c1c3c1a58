package audit

import (
	"slices"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// replay takes an item's next entry.
func (a *audit) replay(e *rules.Entry) error {
	item := e.Item()
	c := a.accounts[item]
	switch {
	case c == nil:
		return atEntry(item, e.Seq, "the item has no row")
	case e.Seq != c.seq+1:
		return atEntry(item, c.seq+1, "it is missing; entry %d stands in its place", e.Seq)
	case e.Before != c.replayed:
		return atEntry(item, e.Seq, "it starts from %s, but the entries before it give %s", show(e.Before), show(c.replayed))
	}
	if err := arithmetic(e); err != nil {
		return err
	}
	c.seq, c.replayed = e.Seq, e.After
	a.Entries++
	return nil
}

// arithmetic checks an entry against itself.
func arithmetic(e *rules.Entry) error {
	want := e.Before.AfterMove(e.From, e.To, e.Quantity)
	if e.HoldID == "" {
		want.Total = e.After.Total
	}
	switch {
	case e.HoldID == "" && (e.From != "" || e.To != ""):
		return atEntry(e.Item(), e.Seq, "it goes from %q to %q, but names no hold", e.From, e.To)
	case e.HoldID != "" && (e.Quantity < 1 || !slices.Contains(rules.States(), e.To)):
		return atEntry(e.Item(), e.Seq, "no hold can go to %q with a quantity of %d", e.To, e.Quantity)
	case e.After != want:
		return atEntry(e.Item(), e.Seq, "it ends at %s, but its change gives %s", show(e.After), show(want))
	case want.Held < 0 || want.Sold < 0 || want.Held+want.Sold > want.Total:
		return atEntry(e.Item(), e.Seq, "it ends at %s, which no item may have", show(want))
	}
	return nil
}
