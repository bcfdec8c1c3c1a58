package postgres_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/zap/zaptest"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/ledger/ledgertest"
	"github.com/stockgate/stockgate/internal/ledger/postgres"
)

func TestConformance(t *testing.T) {
	kind := testenv.Postgres
	if slices.Contains(testenv.Kinds(), testenv.PgBouncer) {
		kind = testenv.PgBouncer
	}
	server := kind.Start(t)
	ledgertest.Run(t, server.NewDatabase)
	if kind == testenv.PgBouncer {
		return
	}
	ledgertest.RunForecasts(t, server.NewDatabase)
	for name, test := range map[string]func(*testing.T, string){
		"a ledger that was copied without its function sells without forecasts": sellsWithoutItsFunction,
		"dropping the tables is enough to start again":                          startsAfterItsTablesAreDropped,
		"a URL for a pooler may turn prepared statements off":                   sellsWithoutPreparedStatements,
		"an index whose build was interrupted is built again":                   rebuildsAnInvalidIndex,
		"a place is found without reading the line, also before any statistics": findsPlacesByTheirKey,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server.NewDatabase(t))
		})
	}
}

func exec(t *testing.T, db, statement string) {
	t.Helper()
	if _, err := ledgertest.SQL(t, db).ExecContext(t.Context(), statement); err != nil {
		t.Fatal(err)
	}
}

func sellsWithoutItsFunction(t *testing.T, db string) {
	ledgertest.SellsThroughAForecast(t, db, func() { exec(t, db, "DROP FUNCTION stockgate_expect") })
}

func startsAfterItsTablesAreDropped(t *testing.T, db string) {
	if _, err := ledgertest.Open(t, db).Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	exec(t, db, `DO $$ BEGIN EXECUTE (
		SELECT 'DROP TABLE ' || string_agg(tablename, ', ') FROM pg_tables WHERE tablename LIKE 'stockgate%'); END $$`)
	if _, err := ledgertest.Open(t, db).Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func sellsWithoutPreparedStatements(t *testing.T, db string) {
	ledgertest.SellsThroughAForecast(t, db+"&default_query_exec_mode=simple_protocol", func() {})
}

func rebuildsAnInvalidIndex(t *testing.T, db string) {
	l := ledgertest.Open(t, db)
	if _, err := l.Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	exec(t, db, "INSERT INTO stockgate_journal SELECT 's', 'a', n, 0, '', '', '', '', '', 0, '', '', 0, 0, 0, 0, 0, 0 FROM generate_series(1, 2) AS n")
	conn := ledgertest.SQL(t, db)
	if _, err := conn.ExecContext(t.Context(), "CREATE UNIQUE INDEX CONCURRENTLY stockgate_journal_hold ON stockgate_journal (hold_id)"); err == nil {
		t.Fatal("the build was meant to fail")
	}
	l.BuildIndex(t.Context(), func() bool { return true }, zaptest.NewLogger(t))
	var usable bool
	err := conn.QueryRowContext(t.Context(), "SELECT indisvalid AND NOT indisunique FROM pg_index WHERE indexrelid = 'stockgate_journal_hold'::regclass").Scan(&usable)
	if err != nil || !usable {
		t.Fatalf("the index is not usable: %v", err)
	}
}

func findsPlacesByTheirKey(t *testing.T, db string) {
	if _, err := ledgertest.Open(t, db).Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	exec(t, db, "INSERT INTO stockgate_places SELECT 'drop', 1, md5(n::text), n, 0 FROM generate_series(1, 10000) AS n")
	d, err := postgres.Open(db)
	if err != nil {
		t.Fatal(err)
	}
	defer d.DB.Close()
	const joins = 128
	args := []any{"drop", 1}
	for n := range joins {
		args = append(args, strconv.Itoa(n))
	}
	query := d.Among("SELECT place_number FROM stockgate_places WHERE room = ? AND round_number = ? AND who", "text", joins)
	var plan string
	if err := d.DB.QueryRowContext(t.Context(), "EXPLAIN (ANALYZE, FORMAT JSON) "+query, args...).Scan(&plan); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(plan, "Rows Removed by Filter") {
		t.Errorf("it read other visitors' places:\n%s", plan)
	}
}
