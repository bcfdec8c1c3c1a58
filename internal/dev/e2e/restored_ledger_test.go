package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// backUp copies a sale's rows, which must not be changing, and returns the function that puts them back in one transaction.
func backUp(t *testing.T, url, sale string) (restore func()) {
	t.Helper()
	copying, restoring := "", "BEGIN;"
	for _, table := range []string{"items", "holds", "journal", "overrides"} {
		rows := fmt.Sprintf("stockgate_%s WHERE sale = '%s'", table, sale)
		if table == "overrides" {
			rows = "stockgate_overrides"
		}
		copying += fmt.Sprintf("CREATE TABLE backup_%s AS SELECT * FROM %s;", table, rows)
		restoring += fmt.Sprintf("DELETE FROM %s; INSERT INTO stockgate_%s SELECT * FROM backup_%[2]s;", rows, table)
	}
	execSQL(t, url, copying)
	return func() {
		t.Helper()
		execSQL(t, url, restoring+"COMMIT")
	}
}

func TestALedgerThatGoesBackPausesTheSaleUntilAnOperatorResumes(t *testing.T) {
	t.Parallel()
	for _, dialect := range keptDialects() {
		t.Run(dialect.name, func(t *testing.T) {
			t.Parallel()
			s, url := startShop(t), dialect.start(t)(t)
			file := []string{s.upstream(), fmt.Sprintf("ledger: {url: %q}", url), buyerByHeader, launch(3), orderRoutes}
			a, b := startGateway(t, file...), startGateway(t, file...)
			restore := backUp(t, url, "launch")
			a.answers(buyers("first", 2, 1), tally{won: 2})
			a.hasCounts("1001", counts{Total: 3, Available: 1, Sold: 2})

			restore()
			// This comes before the gateway's next sync. It is unavailable while the gateway reads the sale again.
			atOnce := a.send(buy("at once"))
			atOnce.expect(atOnce.outcome() == "paused" || atOnce.outcome() == "unavailable", "a refusal")
			b.showsAlarm("ledger_restored", true)
			b.comesTo(buy("elsewhere"), "paused")
			s.saw(2)

			b.patches("sales/launch", `{"paused": true}`).hasStatus(200)
			b.stop()
			b.start()
			equal(t, "the alarm after a pause by hand and a restart", b.hasAlarm("ledger_restored"), true)

			restore() // which loses the pause too
			becomes(t, "pauses in the ledger", func() bool { return queryNumber(t, url, "SELECT COUNT(*) FROM stockgate_overrides") > 0 }, true)
			a.comesTo(buy("again"), "paused")
			s.saw(2)

			a.patches("sales/launch/items/1001", `{"total": 1}`).hasStatus(200)
			a.resumesAfterRestore("launch", buy("last"))
			// b may notice the second restore only now, and pause the sale once more.
			becomes(t, "an order after the last unit", func() string {
				b.patches("sales/launch", `{"paused": false}`)
				return b.send(buy("late")).outcome()
			}, "sold_out")
			s.saw(3)
		})
	}
}

// resumesAfterRestore bears with a gateway that notices the restore late, and pauses the sale once more.
func (g *gateway) resumesAfterRestore(sale string, order call) {
	g.t.Helper()
	testenv.Eventually(g.t, "the sale resumes", func() bool {
		g.patches("sales/"+sale, `{"paused": false}`)
		status := g.send(order).status
		return status == 201 || status == 202
	})
}

func TestARestoredQueueWaitsAndSendsNoOrderTwice(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	shared, _ := sharedSQLite(t)
	url := strings.Trim(databaseOf(shared), `"`)
	g := startGateway(t, s.upstream("timeout: 30s", "max_in_flight: 1"), shared, buyerByHeader, launch(9), ordersQueuedBy("rate: 100/s"))
	resume := s.stallsFrom(1)
	g.queuesOrders("before")
	s.awaits(1)
	g.queuesOrders("sent-1", "sent-2", "waiting")
	restore := backUp(t, url, "launch")

	resumeSecond := s.stallsFrom(3)
	resume()
	s.awaits(3)
	restore()
	g.showsAlarm("ledger_restored", true)
	resumeSecond()
	g.hasHold("sent-1", "unknown")
	g.hasHold("sent-2", "unknown")
	time.Sleep(500 * time.Millisecond) // a queue that moved would have sent the next order by now
	g.hasHold("waiting", "queued")
	s.saw(3)

	g.resumesAfterRestore("launch", buy("after"))
	g.hasHold("waiting", "sold")
	g.hasHold("after", "sold")
	s.saw(5)
	g.showsAlarm("ledger_restored", false)
	equal(t, "the audit's exit code", run(t, g.dir, "audit", "-c", "gateway.yaml").code, 0)
}

func TestARestoreIsNoticedAfterOtherGatewaysHaveWrittenPastIt(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	shared, _ := sharedSQLite(t)
	file := []string{s.upstream(), shared, buyerByHeader, launch(9), orderRoutes}
	witness := startGateway(t, file...)
	restore := backUp(t, strings.Trim(databaseOf(shared), `"`), "launch")
	witness.send(buy("ana")).wins()
	witness.hasCounts("1001", counts{Total: 9, Available: 8, Sold: 1})
	witness.freezeOutsideTransactions(strings.Trim(databaseOf(shared), `"`))
	restore()
	fresh := startGateway(t, file...)
	fresh.answers(buyers("new", 3, 1), tally{won: 3})
	witness.Thaw()
	fresh.showsAlarm("ledger_restored", true)
}

// freezeOutsideTransactions stops the gateway at a moment when it does not hold SQLite's write lock.
func (g *gateway) freezeOutsideTransactions(url string) {
	g.t.Helper()
	db := openSQL(g.t, url)
	defer db.Close()
	db.SetMaxOpenConns(1)
	_, err := db.ExecContext(g.t.Context(), "BEGIN IMMEDIATE")
	must(g.t, err)
	g.Freeze()
	_, err = db.ExecContext(g.t.Context(), "ROLLBACK")
	must(g.t, err)
}
