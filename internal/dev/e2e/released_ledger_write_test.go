package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// keptEntries is the length of item 1001's journal at the end of playKeptSale.
const keptEntries = 16

// TestKeepLedgers is `make keep-ledgers`. It writes the ledgers of this build's schema, and never replaces any.
func TestKeepLedgers(t *testing.T) {
	if os.Getenv("STOCKGATE_KEEP_LEDGERS") == "" {
		t.Skip("this writes testdata, once for each migration: see docs/install/ledger.md")
	}
	for _, dialect := range keptDialects() {
		migrations := namesIn(t, filepath.Join(migrationsDir, dialect.name))
		newest := migrations[len(migrations)-1]
		version, _, _ := strings.Cut(newest, "_")
		kept := filepath.Join(releasedLedgers, version, dialect.name)
		if _, err := os.Stat(kept + ".sha256"); err == nil {
			t.Errorf("%s is kept already, and stands for ledgers in use; only if it was never released, delete its folder first", kept)
			continue
		}
		url := dialect.start(t)(t)
		ticket := playKeptSale(t, url)
		dump := dialect.dump(t, url)
		if t.Failed() {
			return
		}
		must(t, os.MkdirAll(filepath.Dir(kept), 0o750))
		must(t, os.WriteFile(kept+".ledger", dump, 0o600))
		must(t, os.WriteFile(kept+".ticket", []byte(ticket), 0o600))
		must(t, os.WriteFile(kept+".sha256", []byte(migrationSum(t, dialect.name, newest)), 0o600))
	}
}

// playKeptSale leaves a hold in every state and a row in every table, and gives the ticket of the order that still waits.
// goesOnWith expects this of every version, so add to both only what the older ledgers may lack.
func playKeptSale(t *testing.T, url string) (ticket string) {
	s := startShop(t)
	g := startGateway(t, keptFile(url, s, redisRig(t), "1/h")...)
	report := func(news string) {
		g.admin(post("/api/v1/sales/launch/orders/"+news, "application/json", "")).hasStatus(200)
	}
	g.patches("sales/launch/items/1001", `{"total": 12}`).hasStatus(200)
	g.patches("sales/launch", `{"per_buyer": 2}`).hasStatus(200)
	g.patches("limits/per-ip", `{"rate": "500/s"}`).hasStatus(200)

	g.soonWins(keptOrder())
	g.hasHold("paid", "unpaid")
	report("1/paid")
	g.send(buy("李雷")).wins()
	s.answers(no)
	g.send(buy("declined")).hasStatus(402)
	s.answers(badGateway)
	g.send(buy("unanswered")).hasStatus(502)
	s.answers(yes)

	g.send(order("revived", "00123", 1)).wins()
	g.hasHold("revived", "unpaid")
	report("5/closed")
	g.soonWins(order("successor", "00123", 1))
	report("5/paid")
	g.hasHold("revived", "oversold")

	g.send(buy("delivered").at("/api/queued")).hasStatus(202)
	g.hasHold("delivered", "unpaid")
	ticket = g.send(keptQueuedOrder()).ticketPath()
	defer s.stallsFrom(8)()
	g.begin(buy("sending"))
	s.awaits(8)

	g.hasHold("queued", "queued")
	becomes(t, "the entries published", func() int {
		return queryNumber(t, url, "SELECT COALESCE(MAX(seq), 0) FROM stockgate_cursors WHERE sku = '1001'")
	}, keptEntries)
	g.Kill()
	return ticket
}
