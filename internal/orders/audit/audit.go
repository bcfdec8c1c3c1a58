// Package audit proves that a ledger's journal, holds and counts agree, and that its waiting rooms follow their draws.
//
// It only reads, keeps one hold in memory at a time, and knows no SQL and nothing of the shop.
// Start with Run.
package audit

import (
	"context"
	"errors"
	"fmt"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// ErrDiffers is wrapped by the first disagreement. Any other error means that the ledger could not be read.
var ErrDiffers = errors.New("the ledger does not balance")

// Summary is what a ledger that balances has in it.
type Summary struct {
	Items, Holds, Entries int
	// Held and Sold are units, over all items.
	Held, Sold int
	// Draws has a line for each round of a waiting room. Each starts with a line break.
	Draws string
	// Limits has such a line for each BuyerLimit.
	Limits string
}

func (s Summary) String() string {
	return fmt.Sprintf("the ledger balances: items %d, holds %d, journal entries %d, units held %d, units sold %d%s%s",
		s.Items, s.Holds, s.Entries, s.Held, s.Sold, s.Limits, s.Draws)
}

// account is three views of one item.
type account struct {
	row rules.Item
	// seq and replayed are where the journal has got to.
	seq      int64
	replayed rules.Counts
	// ofHolds adds up the holds' rows. It has no total.
	ofHolds  rules.Counts
	hasHolds bool
}

type audit struct {
	Summary
	accounts map[rules.ItemID]*account
	chain    chain
}

// Run audits the ledger at the URL as it is at one moment: first the journal, then the holds, then the items.
func Run(ctx context.Context, url string, limits ...BuyerLimit) (Summary, error) {
	view, err := ledger.OpenView(ctx, url)
	if err != nil {
		return Summary{}, err
	}
	defer view.Close()
	summary, err := check(ctx, view)
	if err == nil {
		summary.Limits, err = describeLimits(ctx, view, limits)
	}
	if err != nil && !errors.Is(err, ErrDiffers) {
		err = fmt.Errorf("the audit stopped early: %w; check the database at ledger.url, then run it again", err)
	}
	return summary, err
}

func check(ctx context.Context, view *ledger.View) (Summary, error) {
	a := &audit{accounts: make(map[rules.ItemID]*account, len(view.Items))}
	for _, item := range view.Items {
		a.accounts[item.ID] = &account{row: item}
	}
	if err := view.EachEntry(ctx, a.replay); err != nil {
		return Summary{}, err
	}
	for _, item := range view.Items {
		if reached := a.accounts[item.ID].seq; reached < item.Seq {
			return Summary{}, atEntry(item.ID, reached+1, "it is missing; the item's row counts %d entries", item.Seq)
		}
	}
	if err := view.EachHold(ctx, a.takeHold, a.chain.follow); err != nil {
		return Summary{}, err
	}
	if err := a.chain.end(); err != nil {
		return Summary{}, err
	}
	for _, item := range view.Items {
		if err := a.accounts[item.ID].balance(); err != nil {
			return Summary{}, err
		}
		a.Items, a.Held, a.Sold = a.Items+1, a.Held+item.Held, a.Sold+item.Sold
	}
	draws, err := checkRooms(ctx, view)
	if err != nil {
		return Summary{}, err
	}
	a.Draws = draws
	return a.Summary, nil
}

func (c *account) balance() error {
	row := c.row
	switch {
	case row.Seq != c.seq:
		return atEntry(row.ID, row.Seq+1, "the item's row counts only %d entries", row.Seq)
	case row.Counts != c.replayed || row.Held != c.ofHolds.Held || row.Sold != c.ofHolds.Sold:
		return atEntry(row.ID, c.seq, "the journal ends at %s and the holds add up to held %d, sold %d, but the item's row has %s",
			show(c.replayed), c.ofHolds.Held, c.ofHolds.Sold, show(row.Counts))
	case c.hasHolds && !row.Pinned:
		return atEntry(row.ID, c.seq, "the item has had holds, but its row is not pinned, so a file could reset its counts")
	}
	return nil
}

func atEntry(item rules.ItemID, seq int64, format string, args ...any) error {
	return fmt.Errorf("%w: sale %q, item %q, entry %d: %s", ErrDiffers, item.Sale, item.SKU, seq, fmt.Sprintf(format, args...))
}

func show(c rules.Counts) string {
	return fmt.Sprintf("total %d, held %d, sold %d", c.Total, c.Held, c.Sold)
}
