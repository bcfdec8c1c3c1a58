package e2e

import (
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/sqlurl"
)

// database is one database of a server. The gateways sign in at url, and the test as the administrator.
type database struct {
	t         *testing.T
	url, name string
	admin     *sql.DB
	shop      *shop
}

func newDatabase(t *testing.T, server *testenv.Database) *database {
	d := &database{t: t, url: server.NewDatabase(t), shop: startShop(t)}
	if sqlurl.KindOf(d.url) == sqlurl.KindPostgres {
		config, err := sqlurl.Postgres(d.url)
		must(t, err)
		d.admin, d.name = stdlib.OpenDB(*config), config.Database
	} else {
		config, err := sqlurl.MySQL(d.url)
		must(t, err)
		connector, err := mysql.NewConnector(config)
		must(t, err)
		d.admin, d.name = sql.OpenDB(connector), config.DBName
	}
	t.Cleanup(func() { _ = d.admin.Close() })
	return d
}

// runs puts the database's name in place of each #.
func (d *database) runs(statements ...string) {
	d.t.Helper()
	for _, statement := range statements {
		_, err := d.admin.ExecContext(d.t.Context(), strings.ReplaceAll(statement, "#", d.name))
		must(d.t, err)
	}
}

// signInAsItsUser has the gateways use the user that is named after the database.
func (d *database) signInAsItsUser() {
	u, err := url.Parse(d.url)
	must(d.t, err)
	u.User = url.UserPassword(d.name, "s3cret")
	d.url = u.String()
}

// contents counts the tables and, if there is a ledger, the rows that a sale writes.
func (d *database) contents() string {
	var tables, rows int
	must(d.t, d.admin.QueryRowContext(d.t.Context(), "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema IN ('public', '"+d.name+"')").Scan(&tables))
	if tables > 0 {
		must(d.t, d.admin.QueryRowContext(d.t.Context(), `SELECT (SELECT COUNT(*) FROM stockgate_items) + (SELECT COUNT(*) FROM stockgate_holds) +
			(SELECT COUNT(*) FROM stockgate_journal)`).Scan(&rows))
	}
	return fmt.Sprintf("%d tables and %d rows", tables, rows)
}

func (d *database) gateway() *gateway { return configuredOn(d.t, d.url, d.shop, 5) }

// checkSays also wants the database left as it was.
func (d *database) checkSays(code int, words ...string) {
	d.t.Helper()
	before := d.contents()
	got := run(d.t, d.gateway().dir, "check", "-c", "gateway.yaml", "--connect")
	equal(d.t, "the exit code after "+got.stdout+got.stderr, got.code, code)
	mentions(d.t, got.stdout+got.stderr, words...)
	equal(d.t, "the database", d.contents(), before)
}

// serveAlarms wants a gateway that passes pages, with an alarm that has the words.
func (d *database) serveAlarms(words ...string) *gateway {
	d.t.Helper()
	g := d.gateway()
	g.start()
	testenv.Eventually(d.t, "an alarm says "+words[0], func() bool { return strings.Contains(fmt.Sprint(g.status().Alarms), words[0]) })
	mentions(d.t, fmt.Sprint(g.status().Alarms), words...)
	g.send(get("/catalogue")).passes()
	return g
}

func (d *database) serveExits(words ...string) {
	d.t.Helper()
	got := run(d.t, d.gateway().dir, "serve", "-c", "gateway.yaml")
	equal(d.t, "the exit code", got.code, 1)
	mentions(d.t, got.stdout+got.stderr, words...)
}

func (d *database) sells() {
	d.t.Helper()
	g := d.gateway()
	g.start()
	g.soonWins(buy("ana"))
	g.stop()
}

func TestCheckAndServeNameWhatKeepsALedgerFromSelling(t *testing.T) {
	t.Parallel()
	for _, kind := range testenv.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			switch kind {
			case testenv.Postgres:
				unfitPostgres(t, kind.Start(t))
			case testenv.PgBouncer:
				t.Skip("TestAPoolerWithoutPreparedStatementsIsNamed covers it")
			case testenv.MariaDB, testenv.MySQL:
				unfitMySQL(t, kind.Start(t, "--log-bin=binlog", "--server-id=1", "--sync-binlog=1", "--binlog-format=ROW"))
			}
		})
	}
}

func unfitPostgres(t *testing.T, server *testenv.Database) {
	d := newDatabase(t, server)
	d.runs("CREATE USER # PASSWORD 's3cret'", "REVOKE CREATE ON SCHEMA public FROM PUBLIC") // as it is from version 15 on
	d.signInAsItsUser()
	grant := `GRANT USAGE, CREATE ON SCHEMA public TO "` + d.name + `"`
	d.checkSays(1, grant)
	d.serveExits(grant)
	d.runs(grant)
	d.checkSays(0, "no ledger there yet")
	d.sells()

	d.runs("REVOKE CREATE ON SCHEMA public FROM #") // a ledger that is made needs it no longer
	d.checkSays(0, "schema version")
	d.runs("REVOKE INSERT ON stockgate_journal FROM #")
	d.checkSays(1, "stockgate_journal", "SELECT, INSERT, UPDATE and DELETE")
	d.runs("GRANT INSERT ON stockgate_journal TO #", "ALTER USER # SET default_transaction_read_only = on")
	d.checkSays(1, "primary")
	d.serveAlarms("primary")
}

func unfitMySQL(t *testing.T, server *testenv.Database) {
	empty, made := newDatabase(t, server), newDatabase(t, server)
	for _, d := range []*database{empty, made} {
		d.runs("CREATE USER #@'127.0.0.1' IDENTIFIED BY 's3cret'", "GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON #.* TO #@'127.0.0.1'")
		d.signInAsItsUser()
	}
	made.sells()
	empty.checkSays(0, "no ledger there yet")
	made.checkSays(0, "schema version")

	for _, right := range []string{"CREATE", "UPDATE"} {
		empty.runs("REVOKE " + right + " ON #.* FROM #@'127.0.0.1'")
		empty.checkSays(1, "GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON `"+empty.name+"`.*")
		empty.runs("GRANT " + right + " ON #.* TO #@'127.0.0.1'")
	}
	for i, c := range []struct{ wrong, right, fix string }{
		{"binlog_format = STATEMENT", "binlog_format = MIXED", "set binlog_format to ROW or MIXED"},
		{"read_only = 1", "read_only = 0", "turn read_only off"},
	} {
		made.runs("SET GLOBAL " + c.wrong)
		empty.checkSays(1, c.fix)
		made.checkSays(1, c.fix)
		g := made.serveAlarms(c.fix, "ledger_down")
		made.runs("SET GLOBAL " + c.right)
		g.soonWins(buy(fmt.Sprint("buyer", i)))
		g.stop()
	}
	for _, every := range []string{"0", "100"} {
		made.runs("SET GLOBAL sync_binlog = " + every)
		made.checkSays(0, "sync_binlog is not 1")
	}
	made.serveAlarms("sync_binlog is not 1", "ledger_not_durable")
}

func TestAPoolerWithoutPreparedStatementsIsNamed(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, testenv.PgBouncer.Start(t))
	pooled := d.url
	plain := strings.TrimSuffix(pooled, testenv.PoolerParameter)
	const fix = "add default_query_exec_mode=cache_describe"

	d.url = plain
	d.checkSays(1, fix)
	d.serveAlarms(fix).stop()
	d.url = pooled
	d.checkSays(0, "no ledger there yet")
	d.sells()
	d.checkSays(0, "schema version")
	d.url = plain
	d.checkSays(1, fix)
}

func TestPostgres11IsNamed(t *testing.T) {
	if os.Getenv("STOCKGATE_TEST_ROW") != "postgres-11" {
		t.Skip("run `make matrix ROWS=postgres-11`")
	}
	d := newDatabase(t, testenv.StartPostgres(t))
	d.checkSays(1, "PostgreSQL 11", "12 or later")
	d.serveAlarms("12 or later")
}

func TestCheckConnectWritesBesideASaleWithoutDisturbingIt(t *testing.T) {
	t.Parallel()
	for _, kind := range testenv.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			d := newDatabase(t, kind.Start(t))
			d.sells()
			// If the check wanted a lock that sellers take, it would wait for this one, and fail.
			seller, err := d.admin.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelReadCommitted})
			must(t, err)
			defer func() { _ = seller.Rollback() }()
			for _, statement := range []string{"UPDATE stockgate_items SET seq = seq + 1", "UPDATE stockgate_holds SET version = version + 1"} {
				_, err = seller.ExecContext(t.Context(), statement)
				must(t, err)
			}
			d.checkSays(0, "schema version")
		})
	}
}
