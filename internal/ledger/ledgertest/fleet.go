package ledgertest

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// pausesNextCommit stops a commit after it has locked and read, until resume is called.
func (s *sale) pausesNextCommit() (paused <-chan struct{}, resume func()) {
	reached, goOn := make(chan struct{}), make(chan struct{})
	s.aroundCommits(func(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error {
		s.ledger.around.Store(nil)
		return s.ledger.Ledger.Commit(context.WithoutCancel(ctx), need, func(snapshot rules.Snapshot) rules.Changes {
			close(reached)
			<-goOn
			return decide(snapshot)
		})
	})
	resume = sync.OnceFunc(func() { close(goOn) })
	s.t.Cleanup(resume)
	return reached, resume
}

// race runs first on the gateway here until it has its locks, then runs second, and then lets first finish. SQLite has
// one lock for everything, so on SQLite they run one after the other.
func race(db string, here *sale, first, second func()) {
	if strings.HasPrefix(db, "sqlite:") {
		second()
		first()
		return
	}
	paused, resume := here.pausesNextCommit()
	var running sync.WaitGroup
	running.Go(first)
	<-paused
	second()
	resume()
	running.Wait()
}

func fleetRules() suite {
	return suite{
		"gateways that start together make one ledger": func(t *testing.T, db string) {
			var ids [5]stock.Identity
			var starting sync.WaitGroup
			for i := range ids {
				l := Open(t, db)
				starting.Go(func() {
					var err error
					if ids[i], err = l.Prepare(t.Context()); err != nil {
						t.Error(err)
					}
				})
			}
			starting.Wait()
			for _, id := range ids {
				if id.ID == "" || id.ID != ids[0].ID || time.Since(id.Created).Abs() > time.Hour || len(id.Risks) > 0 {
					t.Fatalf("the identities are %+v", ids)
				}
			}
		},
		"a newer schema is refused": func(t *testing.T, db string) {
			openSale(t, db, units(1))
			if _, err := SQL(t, db).Exec("INSERT INTO stockgate_migrations (version_id, is_applied) VALUES (999, true)"); err != nil {
				t.Fatal(err)
			}
			err := stock.New(Open(t, db), nil, zap.NewNop()).Start(t.Context(), nil)
			if !errors.Is(err, stock.ErrUnusable) || !strings.Contains(err.Error(), "version 999") {
				t.Fatalf("Start gave %v", err)
			}
		},
		"a newer schema that only adds is used": func(t *testing.T, db string) {
			openSale(t, db, units(1))
			var oldest int
			must(t, SQL(t, db).QueryRow("SELECT MAX(version_id) FROM stockgate_migrations").Scan(&oldest))
			if oldest != 1 {
				t.Fatalf("the first release would refuse this ledger, because it finds version %d", oldest)
			}
			_, err := SQL(t, db).Exec("INSERT INTO stockgate_schema (version_id, is_applied) VALUES (999, true)")
			must(t, err)
			openSale(t, db, units(1)).claim("ana", "").wins()
			found, err := ledger.Inspect(t.Context(), db)
			if err != nil || found.Version != 999 || found.CheckUsable() != nil {
				t.Fatalf("the inspection gave %+v, %v", found, err)
			}
		},
		"one key for two items at once makes one hold": func(t *testing.T, db string) {
			here, there := openSale(t, db, units(1)), openSale(t, db, units(1))
			var slow *claim
			race(db, here, func() { slow = here.claim("ana", "k", "a") }, func() { there.claim("ana", "k", "b").wins() })
			slow.isRefused(refusal.IdempotencyMismatch)
			here.hasCounts("a", 0, 0)
		},
		"one order id for two items at once has one owner": func(t *testing.T, db string) {
			here, there := openSale(t, db, units(1)), openSale(t, db, units(1))
			ana, bo := here.claim("ana", "", "a").wins(), there.claim("bo", "", "b").wins()
			race(db, here, func() { ana.succeeds("7") }, func() { bo.succeeds("7") })
			ana.is(rules.Unknown)
			bo.is(rules.Sold)
		},
		"a gateway that freezes with the row lock loses the lock and its claim": func(t *testing.T, db string) {
			here, there := openSale(t, db, units(1)), openSale(t, db, units(1))
			var frozen *claim
			race(db, here, func() { frozen = here.claim("ana", "") }, func() {
				testenv.Eventually(t, "the other gateway sells", func() bool { return there.claim("bo", "").won() })
			})
			if frozen.won() {
				t.Fatal("the frozen gateway sold the unit too")
			}
			there.hasCounts("a", 1, 0)
		},
		"a batch of the largest replies is written": func(t *testing.T, db string) {
			sale := openSale(t, db, units(100))
			var claims []*claim
			for range 80 {
				claims = append(claims, sale.claim("ana", "").wins())
			}
			var settling sync.WaitGroup
			for _, c := range claims {
				settling.Go(func() { c.settles(rules.Move{To: rules.Sold, Reply: make([]byte, 96<<10)}) })
			}
			settling.Wait()
			if h := claims[79].hold(); len(h.Reply) != 96<<10 {
				t.Fatalf("%d bytes were kept", len(h.Reply))
			}
			sale.hasCounts("a", 0, 80)
		},
	}
}
