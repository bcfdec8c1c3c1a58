package e2e

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestTheSiteIsServedWhileTheLedgerHoldsUpTheStart(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		url := "sqlite:" + filepath.Join(t.TempDir(), "ledger.db")
		startsBeside(t, url, locking(t, url, "BEGIN EXCLUSIVE", "ROLLBACK"))
	})
	for _, kind := range testenv.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := kind.Start(t)
			url := server.NewDatabase(t)
			if kind == testenv.MariaDB || kind == testenv.MySQL {
				startsBeside(t, url, locking(t, url, "LOCK TABLES stockgate_ledger WRITE, stockgate_items WRITE", "UNLOCK TABLES"))
				return
			}
			startsBeside(t, url, locking(t, url, "BEGIN; LOCK TABLE stockgate_ledger, stockgate_items", "ROLLBACK"))
			t.Log("the ledger hangs")
			startsBeside(t, server.NewDatabase(t), func() func() {
				server.Freeze()
				return server.Thaw
			})
		})
	}
}

func locking(t *testing.T, url, lock, unlock string) (hinder func() (release func())) {
	return func() func() {
		db := openSQL(t, url)
		db.SetMaxOpenConns(1) // the lock is its connection's
		t.Cleanup(func() { _ = db.Close() })
		_, err := db.ExecContext(t.Context(), lock)
		must(t, err)
		return func() {
			_, err := db.ExecContext(t.Context(), unlock)
			must(t, err)
		}
	}
}

// startsBeside starts two gateways while the ledger is hindered. One is stopped meanwhile, and the other sells afterwards.
func startsBeside(t *testing.T, url string, hinder func() (release func())) {
	s := startShop(t)
	g, stopped := configuredOn(t, url, s, 5), configuredOn(t, url, s, 5)
	g.start()
	g.stop()
	release := hinder()
	for _, each := range []*gateway{g, stopped} {
		began := time.Now()
		each.launch(command(t, each.dir, "serve", "-c", "gateway.yaml"))
		each.WaitReady(func() bool { return exchange(t, each.adminAddr, get("/readyz")).status == 200 })
		t.Logf("it listens after %v", time.Since(began))
	}
	g.send(get("/catalogue")).passes()
	g.send(buy("ana")).isRefused("unavailable")
	s.saw(1)
	equal(t, "whether the ledger is up", g.status().Ledger.Up, false)
	equal(t, "whether the refusal has a cause", strings.Contains(g.Output(), `"cause":"the ledger is down: `), true)
	stopped.stop()

	release()
	g.soonWins(buy("ana"))
	g.stop()
}
