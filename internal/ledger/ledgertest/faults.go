package ledgertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func (s *sale) aroundCommits(f commitFunc) { s.ledger.around.Store(&f) }

// losesNextReply lets one commit through and then reports a broken connection.
func (s *sale) losesNextReply() {
	s.aroundCommits(func(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error {
		s.ledger.around.Store(nil)
		return errors.Join(s.ledger.Ledger.Commit(ctx, need, decide), io.ErrUnexpectedEOF)
	})
}

func (s *sale) comesBack() {
	s.t.Helper()
	testenv.Eventually(s.t, "the ledger is up", func() bool { return s.service.Status().Ledger.Up })
}

func faultRules() suite {
	return suite{
		"a hold whose commit was lost is not sent, and is released": func(t *testing.T, db string) {
			sale := openSale(t, db, oneEach(1))
			sale.losesNextReply()
			sale.claim("ana", "k").isRefused(refusal.Unavailable)
			testenv.Eventually(t, "the hold is released", func() bool {
				holds := sale.holds(ledger.HoldQuery{State: rules.Released})
				return len(holds) == 1 && holds[0].Cause == rules.CommitLost
			})
			testenv.Eventually(t, "the unit sells", func() bool { return sale.claim("ana", "k").won() })
		},
		"a settlement whose commit was lost counts once": func(t *testing.T, db string) {
			sale := openSale(t, db, units(2))
			ana := sale.claim("ana", "").wins()
			sale.losesNextReply()
			ana.settled = true
			sale.service.Settle(ana.grant, rules.Move{To: rules.Sold})
			ana.becomes(rules.Sold)
			sale.service.Close()
			sale.hasCounts("a", 0, 1)
			if h := ana.hold(); h.Version != 2 {
				t.Fatalf("the hold was written %d times", h.Version)
			}
		},
		"a settlement is committed after an outage ends": func(t *testing.T, db string) {
			sale := openSale(t, db, units(2))
			ana := sale.claim("ana", "").wins()
			sale.aroundCommits(func(context.Context, rules.Need, func(rules.Snapshot) rules.Changes) error { return io.EOF })
			ana.settled = true
			sale.service.Settle(ana.grant, rules.Move{To: rules.Sold})
			testenv.Eventually(t, "the outage is seen", func() bool { return !sale.service.Status().Ledger.Up })
			sale.claim("bo", "").isRefused(refusal.Unavailable)
			if status := sale.service.Status(); status.Ledger.Up || status.Alarms[0].Kind != "ledger_down" {
				t.Fatalf("a ledger that only reads has the status %+v", status)
			}
			sale.ledger.around.Store(nil)
			ana.becomes(rules.Sold)
			sale.comesBack()
			sale.claim("bo", "").wins()
		},
		"one bad claim never fails the others in its batch": func(t *testing.T, db string) {
			sale := openSale(t, db, units(50))
			var version string
			_ = SQL(t, db).QueryRow("SELECT version()").Scan(&version) // SQLite has no such function
			sale.aroundCommits(func(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error {
				time.Sleep(5 * time.Millisecond) // so that several claims join the batch
				return sale.ledger.Ledger.Commit(ctx, need, func(s rules.Snapshot) rules.Changes {
					c := decide(s)
					if slices.ContainsFunc(c.Inserted, func(h *rules.Hold) bool { return h.Buyer == "buyer13" }) {
						c.Items[0].Held = 51                    // the table's own check stops this
						if strings.HasPrefix(version, "5.7.") { // MySQL 5.7 ignores CHECK, but enforces lengths
							c.Journal[0].Actor = strings.Repeat("x", 256)
						}
					}
					return c
				})
			})
			var crowd sync.WaitGroup
			for i := range 30 {
				crowd.Go(func() {
					if c := sale.claim(fmt.Sprint("buyer", i), ""); c.won() != (i != 13) {
						t.Errorf("buyer %d got %q", i, c.reason)
					}
				})
			}
			crowd.Wait()
			sale.hasCounts("a", 29, 0)
		},
	}
}
