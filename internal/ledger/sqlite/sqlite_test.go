package sqlite_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/ledger/ledgertest"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func TestConformance(t *testing.T) { ledgertest.Run(t, newDatabase) }

// newDatabase returns a URL whose file name needs escaping.
func newDatabase(t testing.TB) string {
	return "sqlite:" + filepath.Join(t.TempDir(), "my ledger?#%.db")
}

// This test counts the allocations of the whole process, so it cannot be among the suite's parallel tests.
func TestALoserCostsNoClaimAndNoAllocation(t *testing.T) {
	ledgertest.LoserCostsNothing(t, newDatabase(t))
}

func TestALedgerThatCannotBeOpenedStopsTheStart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "ledger.db")
	err := stock.New(ledgertest.Open(t, "sqlite:"+path), nil, zap.NewNop()).Start(t.Context(), nil)
	if !errors.Is(err, stock.ErrUnusable) || !strings.Contains(err.Error(), path) {
		t.Fatalf("Start gave %v", err)
	}
}

// sharedFile opens two gateways' ledgers on one file.
func sharedFile(t *testing.T) (one, other *ledger.Ledger) {
	url := newDatabase(t)
	one, other = ledgertest.Open(t, url), ledgertest.Open(t, url)
	if _, err := one.Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	return one, other
}

// sendingHolds returns holds in which different columns are NULL from one to the next.
func sendingHolds(prefix string, n, replySize int) (holds []*rules.Hold) {
	now := time.UnixMilli(1e12).UTC()
	for i := range n {
		h := &rules.Hold{
			ID: fmt.Sprintf("%s%04d", prefix, i), Sale: "launch", Buyer: fmt.Sprint(prefix, i), State: rules.Sending,
			Lines: []rules.Line{{Sale: "launch", SKU: "a", Quantity: 1 + i%2}}, Created: now, Updated: now, SendBy: now,
		}
		if i%3 == 0 {
			h.Key, h.Due, h.Reply = "key", now, fmt.Appendf(make([]byte, replySize), "%d", i)
		}
		holds = append(holds, h)
	}
	return holds
}

func write(t *testing.T, l *ledger.Ledger, c rules.Changes) error {
	return l.Commit(t.Context(), rules.Need{}, func(rules.Snapshot) rules.Changes { return c })
}

func mustWrite(t *testing.T, l *ledger.Ledger, c rules.Changes) {
	t.Helper()
	if err := write(t, l, c); err != nil {
		t.Fatal(err)
	}
}

// shows fails unless a commit that asks for the hold reads exactly want.
func shows(t *testing.T, l *ledger.Ledger, id string, want ...rules.Hold) {
	t.Helper()
	var got []rules.Hold
	err := l.Commit(t.Context(), rules.Need{HoldIDs: []string{id}}, func(s rules.Snapshot) rules.Changes {
		got = append(got, s.Holds...)
		return rules.Changes{}
	})
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("a decision was shown %+v, %v; want %+v", got, err, want)
	}
}

func TestEveryRowIsStoredAsGiven(t *testing.T) {
	one, other := sharedFile(t)
	holds := sendingHolds("h", 3*16+2*4+3, 0)
	mustWrite(t, one, rules.Changes{Inserted: holds})
	for _, h := range holds {
		shows(t, other, h.ID, *h)
	}
}

func TestADecisionSeesTheLatestVersionOfAHold(t *testing.T) {
	one, other := sharedFile(t)
	for name, mover := range map[string]*ledger.Ledger{"the gateway that granted it": one, "another gateway": other} {
		h := sendingHolds(name, 1, 0)[0]
		mustWrite(t, one, rules.Changes{Inserted: []*rules.Hold{h}})
		shows(t, one, h.ID, *h)
		h.State, h.Version = rules.Unknown, 2
		mustWrite(t, mover, rules.Changes{Updated: []rules.Update{{Hold: h}}})
		shows(t, one, h.ID, *h)
	}
}

// The failed batch is larger than the page cache, so SQLite may write part of it to the log before the rollback.
func TestNothingOfAFailedBatchIsKept(t *testing.T) {
	one, other := sharedFile(t)
	failed := sendingHolds("failed", 30, 900<<10)
	twin := *failed[0]
	twin.ID = "twin"
	if err := write(t, one, rules.Changes{Inserted: append(failed, &twin)}); !errors.Is(err, stock.ErrCollision) {
		t.Fatalf("a key used twice gave %v", err)
	}

	theirs, ours := sendingHolds("theirs", 30, 900<<10), sendingHolds("ours", 3, 0)
	mustWrite(t, other, rules.Changes{Inserted: theirs})
	mustWrite(t, one, rules.Changes{Inserted: ours})
	shows(t, one, failed[1].ID)
	for _, h := range append(theirs, ours...) {
		if got, err := one.Hold(t.Context(), h.ID); err != nil || !reflect.DeepEqual(got, *h) {
			t.Fatalf("hold %s is not as it was committed: %v", h.ID, err)
		}
	}
}
