package e2e

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// The kills land wherever the busy writers happen to be. The last takes every gateway, so that the log must be recovered.
func TestGatewaysOnOneSQLiteFileLoseNothingToKills(t *testing.T) {
	t.Parallel()
	const total, kills, ordersBetween = 1_000_000, 4, 60
	shop, file := startShop(t), filepath.Join(t.TempDir(), "ledger.db")
	fleet := make([]*gateway, 3)
	for i := range fleet {
		fleet[i] = startGateway(t, shop.upstream(), fmt.Sprintf("ledger: {url: %q}", "sqlite:"+file), buyerByHeader,
			launch(total, "per_buyer: 1"), orderRoutes)
	}
	var rushes sync.WaitGroup
	rushAt := func(g *gateway) { // every crowd has the same buyers, and lasts until its gateway dies
		rushes.Go(func() { buyers("buyer", total, 8).rush(g) })
	}
	ordersArrive := func() {
		want := len(shop.visits()) + ordersBetween
		testenv.Eventually(t, "orders arrive", func() bool { return len(shop.visits()) >= want })
	}
	for _, g := range fleet {
		rushAt(g)
	}
	for n := range kills {
		g := fleet[n%len(fleet)]
		ordersArrive()
		g.Kill()
		askSQLite(t, file, "PRAGMA wal_checkpoint") // so that later commits may start the log again
		g.start()
		rushAt(g)
	}
	ordersArrive()
	for _, g := range fleet {
		g.Kill()
	}
	rushes.Wait()

	g := fleet[0]
	g.start()
	g.agreesWith(shop)
	ordered := map[string]bool{}
	for _, v := range shop.visits() {
		if ordered[v.buyer] {
			t.Fatalf("%s ordered twice", v.buyer)
		}
		ordered[v.buyer] = true
	}
	g.send(buy("latecomer")).wins()
	equal(t, "SQLite's check of the file", askSQLite(t, file, "PRAGMA integrity_check"), "ok")
	if r := run(t, g.dir, "audit", "-c", "gateway.yaml"); r.code != 0 {
		t.Errorf("the audit says %s%s", r.stdout, r.stderr)
	}
}

// askSQLite gives the first value of the answer. It keeps no connection, which would spare the log its recovery.
func askSQLite(t *testing.T, file, query string) string {
	t.Helper()
	conn, err := sqlite3.Open(file)
	must(t, err)
	defer conn.Close()
	must(t, conn.Exec("PRAGMA busy_timeout = 10000"))
	stmt, _, err := conn.Prepare(query)
	must(t, err)
	defer stmt.Close()
	if !stmt.Step() {
		t.Fatalf("%s: %v", query, stmt.Err())
	}
	return stmt.ColumnText(0)
}
