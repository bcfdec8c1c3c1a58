package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	// releasedLedgers has a folder for each version of the schema, written once by the release that had it.
	releasedLedgers = "testdata/ledgers"
	migrationsDir   = moduleRoot + "/internal/ledger/migrations"
)

// keptFile is the config that the kept ledgers were written under, and are read under.
func keptFile(ledgerURL string, s *shop, events brokerRig, queueRate string) []string {
	return []string{
		fmt.Sprintf("ledger: {url: %q}", ledgerURL), s.upstream("timeout: 1m"), buyerByHeader, events.part(), `
secret: the-secret-of-the-kept-ledgers-0123456789
events: {broker: mq}
limits: {per-ip: {by: ip, rate: 1000/s}}
sales: {launch: {per_buyer: 1, orders: {}, items: {"1001": {total: 10}, "00123": {total: 1}}}}
routes:
  - name: order
    match: {path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", quantity: "json:quantity", outcome: http_status, order_id: "json:order_id"}
    filters: [limit: per-ip, stock]
  - name: queued
    match: {path: /api/queued}
    upstream: shop
    order: {sale: launch, sku: "json:sku", outcome: http_status, order_id: "json:order_id", queue: {max_age: 7d, rate: ` + queueRate + `}}
    filters: [stock]`,
	}
}

// keptOrder is the one whose reply is stored, and keptQueuedOrder the one that waits.
func keptOrder() call       { return order("paid", "1001", 2).keyed("first-try") }
func keptQueuedOrder() call { return buy("queued").at("/api/queued?via=app").with("Cookie", "sid=abc") }

func TestLedgersOfEveryReleaseStillWork(t *testing.T) {
	t.Parallel()
	for _, dialect := range keptDialects() {
		t.Run(dialect.name, func(t *testing.T) {
			t.Parallel()
			newDatabase := dialect.start(t)
			for _, version := range namesIn(t, releasedLedgers) {
				t.Run(version, func(t *testing.T) {
					kept, url := filepath.Join(releasedLedgers, version, dialect.name), newDatabase(t)
					restoreLedger(t, kept, url)
					refusesANewerSchema(goesOnWith(t, url, readText(t, kept+".ticket")), url)
				})
			}
		})
	}
}

// goesOnWith takes over the sale that playKeptSale left.
func goesOnWith(t *testing.T, url, ticket string) *gateway {
	s, events := startShop(t), redisRig(t)
	s.answers(func(w http.ResponseWriter, v visit) { yes(w, visit{number: 100 + v.number}) })
	g := startGateway(t, keptFile(url, s, events, "100/s")...)

	// The queued order is decrypted and sent as it came, and its old ticket tells of it.
	becomes(t, "the ticket's state", func() string { return g.pollsTicket(ticket).State }, "unpaid")
	sent := s.last()
	equal(t, "the queued order", sent.target+" "+sent.header.Get("Cookie")+" "+sent.body, "/api/queued?via=app sid=abc "+keptQueuedOrder().body)
	equal(t, "its hold", sent.hold, g.holds("buyer=queued")[0].ID)

	g.hasHold("sending", "unknown") // its gateway is long gone
	var holds []string
	for _, h := range g.holds("sale=launch") {
		holds = append(holds, fmt.Sprintf("%s %s #%s %v", h.Buyer, h.State, h.OrderID, h.Lines))
	}
	slices.Sort(holds)
	equal(t, "the holds", strings.Join(holds, "\n"), `declined released # [{1001 1}]
delivered unpaid #7 [{1001 1}]
paid sold #1 [{1001 2}]
queued unpaid #101 [{1001 1}]
revived oversold #5 [{00123 1}]
sending unknown # [{1001 1}]
successor unpaid #6 [{00123 1}]
unanswered unknown # [{1001 1}]
李雷 unpaid #2 [{1001 1}]`)
	g.hasCounts("1001", counts{Total: 12, Available: 5, Held: 5, Sold: 2})
	g.hasCounts("00123", counts{Total: 1, Held: 1})

	g.send(keptOrder()).replays(reply{status: 201, body: `{"order_id":1}`, header: http.Header{"Content-Type": {"application/json"}}})
	g.send(buy("paid")).isRefused("buyer_limit")
	g.send(order("newcomer", "1001", 2)).wins() // the file allows 1, and the override 2
	equal(t, "the limit's override", adminGet[struct{ Rate string }](g, "/api/v1/limits/per-ip").Rate, "500/s")
	s.saw(2)

	becomes(t, "whether events are published", func() bool { return len(events.bodies()) > 0 }, true)
	first := published[stockEvent](t, events)[0]
	equal(t, "the first event after the cursors", fmt.Sprint(first.SKU, " ", first.Seq), fmt.Sprint("1001 ", keptEntries+1))
	g.stop()
	g.auditsClean()
	return g
}

func refusesANewerSchema(g *gateway, url string) {
	g.t.Helper()
	execSQL(g.t, url, "INSERT INTO stockgate_migrations (version_id, is_applied) VALUES (999, true)")
	for _, args := range [][]string{{"serve"}, {"audit"}, {"check", "--connect"}} {
		got := run(g.t, g.dir, append(args, "-c", "gateway.yaml")...)
		if said := got.stdout + got.stderr; got.code != 1 || !strings.Contains(said, "its schema is version 999") {
			g.t.Errorf("on a newer ledger, %s ended with code %d and said:\n%s", args[0], got.code, said)
		}
	}
}

// A ledger that has run a migration never runs it again, so an edit would reach new ledgers only.
func TestReleasedMigrationsNeverChange(t *testing.T) {
	t.Parallel()
	for _, dialect := range keptDialects() {
		for _, migration := range namesIn(t, filepath.Join(migrationsDir, dialect.name)) {
			version, _, _ := strings.Cut(migration, "_")
			switch kept, err := os.ReadFile(filepath.Join(releasedLedgers, version, dialect.name+".sha256")); {
			case err != nil:
				t.Errorf("no %s ledger of version %s is kept; when its migration is final, run make keep-ledgers: %v", dialect.name, version, err)
			case string(kept) != migrationSum(t, dialect.name, migration):
				t.Errorf("%s/%s has been released, and has changed since; undo the edit, and add a migration", dialect.name, migration)
			}
		}
	}
}

func migrationSum(t *testing.T, dialect, migration string) string {
	return fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(readText(t, filepath.Join(migrationsDir, dialect, migration)))), migration)
}

func namesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if must(t, err); len(entries) == 0 {
		t.Fatalf("%s is empty", dir)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}
