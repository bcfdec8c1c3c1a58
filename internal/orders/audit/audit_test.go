package audit_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/orders/audit"
	"github.com/stockgate/stockgate/internal/sqlurl"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func missingLedger(t *testing.T, url string) {
	for range 2 { // the second would pass if the first had made one
		if _, err := audit.Run(t.Context(), url); err == nil || errors.Is(err, audit.ErrDiffers) || !strings.Contains(err.Error(), "check ledger.url") {
			t.Fatalf("got %v", err)
		}
	}
	if path, _ := sqlurl.SQLite(url); sqlurl.KindOf(url) == sqlurl.KindSQLite {
		if files := must(os.ReadDir(filepath.Dir(path)))(t); len(files) > 0 {
			t.Errorf("the audit left %v", files)
		}
	}
	openTestLedger(t, url).exec("UPDATE stockgate_migrations SET version_id = 999 WHERE version_id = 1")
	if _, err := audit.Run(t.Context(), url); err == nil || !strings.Contains(err.Error(), "version 999") {
		t.Fatalf("a newer schema gave %v", err)
	}
}

func editedByHand(t *testing.T, url string) {
	b := openTestLedger(t, url)
	b.sell()
	if got, want := b.balances(), (audit.Summary{Items: 2, Holds: 3, Entries: 10, Held: 3, Sold: 1}); got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	tables := []string{"items", "holds", "journal"}
	for _, table := range tables {
		b.exec("CREATE TABLE kept_" + table + " AS SELECT * FROM stockgate_" + table)
	}
	const item, hold, entry = "UPDATE stockgate_items SET ", "UPDATE stockgate_holds SET ", "UPDATE stockgate_journal SET "
	const unjournalled = `INSERT INTO stockgate_holds (id, sale, mixed, buyer, hold_lines, route, created_at, state, cause, version, answered, updated_at, send_by)
		SELECT 'h0', sale, 0, buyer, hold_lines, '', 0, state, cause, 1, 1, 0, 0 FROM kept_holds WHERE id = 'h2'`
	for edit, want := range map[string]string{
		"DELETE FROM stockgate_journal WHERE seq = 4":           `item "a", entry 4: it is missing; entry 5`,
		"DELETE FROM stockgate_journal WHERE seq = 7":           `item "a", entry 7: it is missing; the item's row`,
		"DELETE FROM stockgate_holds WHERE id = 'h2'":           `item "a", entry 4: its hold "h2" has no row`,
		"DELETE FROM stockgate_items WHERE sku = 'b'":           `item "b", entry 1: the item has no row`,
		entry + "held_before = 4 WHERE seq >= 5":                `item "a", entry 5: it starts from total 10, held 4, sold 1`,
		entry + "quantity = 2 WHERE seq = 4":                    `entry 4: it ends at total 10, held 1, sold 1, but its change gives total 10, held 2`,
		entry + "total_after = 11 WHERE seq = 7":                `entry 7: it ends at total 11`,
		entry + "total_after = -1 WHERE seq = 1":                `entry 1: it ends at total -1, held 0, sold 0, which no item may have`,
		entry + "to_state = 'gone' WHERE seq = 5":               `entry 5: no hold can go to "gone"`,
		entry + "hold_id = '' WHERE seq = 5":                    `entry 5: it goes from "sending" to "released", but names no hold`,
		entry + "from_state = 'unpaid' WHERE seq = 5":           `entry 5: it moves hold "h2" from "unpaid"`,
		hold + "state = 'released' WHERE id = 'h1'":             `item "a", entry 3: it leaves hold "h1" sold`,
		hold + "cause = 'file' WHERE id = 'h1'":                 `item "a", entry 3: it leaves hold "h1" sold`,
		hold + "buyer = 'Ana' WHERE id = 'h1'":                  `item "a", entry 2: hold "h1" has another buyer`,
		hold + "order_id = 'x' WHERE id = 'h3'":                 `entry 7: it gives hold "h3" the order id "order-h3"`,
		unjournalled:                                            `hold "h0": the journal has no entry for its item "a"`,
		hold + "hold_lines = REPLACE(hold_lines, ':2', ':3')":   `entry 6: its quantity is 2, but hold "h3" has 3`,
		hold + `hold_lines = REPLACE(hold_lines, '"b"', '"c"')`: `item "b", entry 2: hold "h3" has no line for the item`,
		hold + "hold_lines = '[' WHERE id = 'h2'":               `hold "h2": its lines cannot be read`,
		hold + "live = NULL WHERE id = 'h3'":                    `hold "h3": it is unpaid, but its column live is 0`,
		hold + "owns_order = 1 WHERE id = 'h2'":                 `its column owns_order is 1`,
		hold + "sale = 't' WHERE id = 'h2'":                     `hold "h2": its columns sale ("t")`,
		hold + "due_at = NULL":                                  `hold "h3": it is unpaid, but has no due_at`,
		item + "sold = 0":                                       `entry 7: the journal ends at total 10, held 2, sold 1 and the holds add up to held 2, sold 1, but the item's row has total 10, held 2, sold 0`,
		item + "total = 20 WHERE sku = 'b'":                     `the item's row has total 20`,
		item + "seq = 2 WHERE sku = 'b'":                        `item "b", entry 3: the item's row counts only 2`,
		item + "pinned = 0":                                     `its row is not pinned`,
	} {
		b.exec(edit)
		if _, err := audit.Run(t.Context(), url); !errors.Is(err, audit.ErrDiffers) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", edit, err, want)
		}
		for _, table := range tables {
			if strings.Contains(edit, "stockgate_"+table) {
				b.exec("DELETE FROM stockgate_"+table, "INSERT INTO stockgate_"+table+" SELECT * FROM kept_"+table)
			}
		}
	}
	b.balances()
}

func viewInMidSale(t *testing.T, url string) {
	b := openTestLedger(t, url)
	b.sell()
	view := must(ledger.OpenView(t.Context(), url))(t)
	defer view.Close()
	b.order("h4", "cy", rules.Sold, line("s", "a", 1))
	var entries, holds int
	countEntry := func(*rules.Entry) error { entries++; return nil }
	must(0, view.EachEntry(t.Context(), countEntry))(t)
	must(0, view.EachHold(t.Context(), func(h ledger.HoldRow) error {
		if holds++; holds < 4 {
			b.order("later-"+h.ID, "cy", rules.Released, line("s", "a", 1))
		}
		return nil
	}, countEntry))(t)
	if holds != 3 || entries != 10+8 {
		t.Errorf("the view saw %d holds and %d entries; want 3, and 10 and then 8", holds, entries)
	}
	if got := b.balances(); got.Holds != 7 {
		t.Errorf("afterwards: %+v", got)
	}
}

// Ana has one unit and a released one. Bo has three, of two items.
func buyersOverLimit(t *testing.T, url string) {
	openTestLedger(t, url).sell()
	got := must(audit.Run(t.Context(), url, audit.BuyerLimit{Sale: "s", Units: 1}, audit.BuyerLimit{Sale: "s", Units: 2}, audit.BuyerLimit{Sale: "s", Units: 3}))(t)
	for _, want := range []string{"per_buyer_total of 1: 1", "per_buyer_total of 2: 1", "per_buyer_total of 3: 0"} {
		if !strings.Contains(got.String(), want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}
