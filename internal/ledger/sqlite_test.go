package ledger_test

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock"
)

// sharedFile is two gateways' ledgers on one file.
func sharedFile(t *testing.T) (one, other *ledger.Ledger) {
	url := sqlite(t)
	one, other = openLedger(t, url), openLedger(t, url)
	if _, err := one.Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	return one, other
}

// sendingHolds differ from their neighbours in which columns are NULL.
func sendingHolds(prefix string, n, replySize int) (holds []*stock.Hold) {
	now := time.UnixMilli(1e12).UTC()
	for i := range n {
		h := &stock.Hold{
			ID: fmt.Sprintf("%s%04d", prefix, i), Sale: "launch", Buyer: fmt.Sprint(prefix, i), State: stock.Sending,
			Lines: []stock.Line{{Sale: "launch", SKU: "a", Quantity: 1 + i%2}}, Created: now, Updated: now, SendBy: now,
		}
		if i%3 == 0 {
			h.Key, h.Due, h.Reply = "key", now, fmt.Appendf(make([]byte, replySize), "%d", i)
		}
		holds = append(holds, h)
	}
	return holds
}

func write(t *testing.T, l *ledger.Ledger, c stock.Changes) error {
	return l.Commit(t.Context(), stock.Need{}, func(stock.Snapshot) stock.Changes { return c })
}

func mustWrite(t *testing.T, l *ledger.Ledger, c stock.Changes) {
	t.Helper()
	if err := write(t, l, c); err != nil {
		t.Fatal(err)
	}
}

// shows fails unless a decision about the hold is shown just that.
func shows(t *testing.T, l *ledger.Ledger, id string, want ...stock.Hold) {
	t.Helper()
	var got []stock.Hold
	err := l.Commit(t.Context(), stock.Need{HoldIDs: []string{id}}, func(s stock.Snapshot) stock.Changes {
		got = append(got, s.Holds...)
		return stock.Changes{}
	})
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("a decision was shown %+v, %v; want %+v", got, err, want)
	}
}

func TestSQLiteStoresEveryRowAsGiven(t *testing.T) {
	one, other := sharedFile(t)
	holds := sendingHolds("h", 3*16+2*4+3, 0)
	mustWrite(t, one, stock.Changes{Inserted: holds})
	for _, h := range holds {
		shows(t, other, h.ID, *h)
	}
}

func TestSQLiteShowsAHoldAsItIsNow(t *testing.T) {
	one, other := sharedFile(t)
	for name, mover := range map[string]*ledger.Ledger{"its granter": one, "another gateway": other} {
		h := sendingHolds(name, 1, 0)[0]
		mustWrite(t, one, stock.Changes{Inserted: []*stock.Hold{h}})
		shows(t, one, h.ID, *h)
		h.State, h.Version = stock.Unknown, 2
		mustWrite(t, mover, stock.Changes{Updated: []stock.Update{{Hold: h}}})
		shows(t, one, h.ID, *h)
	}
}

// The failed batch is larger than the page cache, from which SQLite would spill it into the log.
func TestSQLiteKeepsNothingOfAFailedBatch(t *testing.T) {
	one, other := sharedFile(t)
	failed := sendingHolds("failed", 30, 900<<10)
	twin := *failed[0]
	twin.ID = "twin"
	if err := write(t, one, stock.Changes{Inserted: append(failed, &twin)}); !errors.Is(err, stock.ErrCollision) {
		t.Fatalf("a key used twice gave %v", err)
	}

	theirs, ours := sendingHolds("theirs", 30, 900<<10), sendingHolds("ours", 3, 0)
	mustWrite(t, other, stock.Changes{Inserted: theirs})
	mustWrite(t, one, stock.Changes{Inserted: ours})
	shows(t, one, failed[1].ID)
	for _, h := range append(theirs, ours...) {
		if got, err := one.Hold(t.Context(), h.ID); err != nil || !reflect.DeepEqual(got, *h) {
			t.Fatalf("hold %s is not as it was committed: %v", h.ID, err)
		}
	}
}
