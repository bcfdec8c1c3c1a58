package audit_test

import (
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/ncruces/go-sqlite3/driver"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/orders/audit"
	"github.com/stockgate/stockgate/internal/sqlurl"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func TestOnEveryDatabase(t *testing.T) {
	for dialect, start := range map[string]func(testing.TB) *testenv.Database{
		"sqlite": nil, "postgres": testenv.StartPostgres, "mariadb": testenv.StartMariaDB,
	} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			newDatabase := sqlite
			if start != nil {
				newDatabase = start(t).NewDatabase
			}
			for name, rule := range map[string]func(*testing.T, string){
				"a missing ledger is an error, and is not made": missingLedger,
				"a ledger edited by hand fails":                 editedByHand,
				"a view keeps its moment and blocks no seller":  viewInMidSale,
				"buyers over a sale's limit are counted":        buyersOverLimit,
				"the journal is paged and filtered":             journalPages,
				"an erased buyer stays erased":                  erasedBuyer,
				"erasure waits for a commit that read the hold": erasureUnderLocks,
				"retention erases only what is over":            retention,
			} {
				t.Run(name, func(t *testing.T) { rule(t, newDatabase(t)) })
			}
		})
	}
}

func sqlite(t testing.TB) string { return "sqlite:" + filepath.Join(t.TempDir(), "my ledger?#%.db") }

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// testLedger is a real ledger, written through the group commit. The test can also run SQL on it directly.
type testLedger struct {
	t      testing.TB
	url    string
	ledger *ledger.Ledger
	db     *sql.DB
	terms  map[rules.ItemID]*rules.Terms
}

func line(sale, sku string, quantity int) rules.Line {
	return rules.Line{Sale: sale, SKU: sku, Quantity: quantity}
}

// openTestLedger stocks the items a and b of the sale s, and item a of each other sale, with 10 units.
func openTestLedger(t testing.TB, url string, otherSales ...string) *testLedger {
	b := &testLedger{t: t, url: url, ledger: must(ledger.Open(url))(t), terms: map[rules.ItemID]*rules.Terms{}}
	t.Cleanup(b.ledger.Close)
	must(b.ledger.Prepare(t.Context()))(t)
	switch sqlurl.KindOf(url) {
	case sqlurl.KindPostgres:
		b.db = stdlib.OpenDB(*must(sqlurl.Postgres(url))(t))
	case sqlurl.KindMySQL:
		b.db = sql.OpenDB(must(mysql.NewConnector(must(sqlurl.MySQL(url))(t)))(t))
	default:
		_, uri := sqlurl.SQLite(url)
		b.db = must(driver.Open(uri))(t)
	}
	t.Cleanup(func() { _ = b.db.Close() })
	items := []rules.ItemID{{Sale: "s", SKU: "a"}, {Sale: "s", SKU: "b"}}
	for _, sale := range otherSales {
		items = append(items, rules.ItemID{Sale: sale, SKU: "a"})
	}
	must(0, b.ledger.AddItems(t.Context(), items))(t)
	var batch rules.Batch
	for _, item := range items {
		b.terms[item] = &rules.Terms{PerBuyer: 5}
		batch.Totals = append(batch.Totals, rules.SetTotal{Item: item, Total: 10, Cause: rules.ByFile})
	}
	b.commit(batch, func() {})
	return b
}

// commit calls locked between reading and writing.
func (b *testLedger) commit(batch rules.Batch, locked func()) (d rules.Decision) {
	b.t.Helper()
	batch.Terms = b.terms
	must(0, b.ledger.Commit(b.t.Context(), batch.Need(), func(s rules.Snapshot) rules.Changes {
		d = rules.Decide(&batch, s)
		locked()
		return d.Changes
	}))(b.t)
	return d
}

// order wins a hold, and settles it. Its key, order id and reply are made from its id.
func (b *testLedger) order(id, buyer string, to rules.State, lines ...rules.Line) {
	b.t.Helper()
	claim := &rules.Claim{HoldID: id, Buyer: buyer, Key: "key-" + id, Lines: lines, Timeout: time.Hour}
	if got := b.commit(rules.Batch{Claims: []*rules.Claim{claim}}, func() {}).Claims[0]; !got.Won() {
		b.t.Fatalf("claim %s got %+v", id, got)
	}
	if to != rules.Sending {
		b.move(rules.Move{Hold: b.hold(id), To: to, Cause: rules.ShopSaidYes, BySender: true, OrderID: "order-" + id, Reply: []byte("reply-" + id)})
	}
}

func (b *testLedger) move(m rules.Move) rules.Result {
	b.t.Helper()
	return b.commit(rules.Batch{Moves: []*rules.Move{&m}}, func() {}).Moves[0].Result
}

func (b *testLedger) hold(id string) rules.Hold { return must(b.ledger.Hold(b.t.Context(), id))(b.t) }

func (b *testLedger) exec(statements ...string) {
	b.t.Helper()
	for _, s := range statements {
		must(b.db.ExecContext(b.t.Context(), s))(b.t)
	}
}

func (b *testLedger) count(from string) (n int) {
	b.t.Helper()
	must(0, b.db.QueryRowContext(b.t.Context(), "SELECT COUNT(*) FROM "+from).Scan(&n))(b.t)
	return n
}

func (b *testLedger) balances() audit.Summary {
	b.t.Helper()
	return must(audit.Run(b.t.Context(), b.url))(b.t)
}

func (b *testLedger) startService(sales ...stock.Sale) *stock.Service {
	k := stock.New(b.ledger, nil, zap.NewNop())
	must(0, k.Start(b.t.Context(), sales))(b.t)
	b.t.Cleanup(k.Close)
	return k
}

// sell leaves item a with the entries 1 (the total), 2-3 (h1), 4-5 (h2) and 6-7 (h3), and b with 1 and 2-3 (h3).
func (b *testLedger) sell() {
	b.order("h1", "ana", rules.Sold, line("s", "a", 1))
	b.order("h2", "ana", rules.Released, line("s", "a", 1))
	b.order("h3", "bo", rules.Unpaid, line("s", "a", 2), line("s", "b", 1))
}
