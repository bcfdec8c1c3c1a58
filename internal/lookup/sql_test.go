package lookup

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3/driver"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/sqlurl"
)

// dialect has the SQL that differs between databases.
type dialect struct {
	url         func(*testing.T) string
	bytes, time string
	setUp       []string
	// quoting has a :fake wherever the dialect can hide one.
	quoting, writes, slow string
}

func TestSQL(t *testing.T) {
	for name, d := range map[string]dialect{
		"sqlite": {
			url:   func(t *testing.T) string { return "sqlite:" + filepath.Join(t.TempDir(), "shop.db") },
			bytes: "BLOB", time: "DATETIME",
			quoting: "1 AS [:fake], 2 AS `:fake2`",
			writes:  "WITH one AS (SELECT 1) DELETE FROM cart RETURNING id",
			slow:    "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT MAX(id) AS id FROM n",
		},
		"postgres": {
			url:   func(t *testing.T) string { return testenv.StartPostgres(t).NewDatabase(t) + "&timezone=Asia/Shanghai" },
			bytes: "BYTEA", time: "TIMESTAMPTZ",
			quoting: `id::text AS a, $x$ :fake ' $x$, E'\' :fake', '\', (ARRAY[1])[1:id] /* /* */ :fake */`,
			writes:  "WITH gone AS (DELETE FROM cart RETURNING id) SELECT id FROM gone",
			slow:    "SELECT pg_sleep(600) AS id",
		},
		"mariadb": {
			url:   func(t *testing.T) string { return testenv.StartMariaDB(t).NewDatabase(t) + "?multiStatements=true" },
			bytes: "BLOB", time: "TIMESTAMP NULL",
			setUp:   []string{"CREATE FUNCTION wipe() RETURNS INT MODIFIES SQL DATA BEGIN DELETE FROM cart; RETURN 1; END"},
			quoting: "'\\' :fake', 2 AS `:fake2` # :fake\n",
			writes:  "SELECT wipe() AS id",
			slow:    "SELECT SLEEP(600) AS id",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := d.url(t)
			d.fill(t, url)
			ask := func(t *testing.T, sql string, keys ...string) *rig {
				t.Helper()
				if len(keys) == 0 {
					keys = []string{"timeout: 1m"}
				}
				return newRig(t, nil, fmt.Sprintf("q: {database: %q, sql: %q, %s}", url, sql, strings.Join(keys, ", ")))
			}
			readingRules(t, d, ask)
			guardingRules(t, d, ask)
		})
	}
}

func (d dialect) fill(t *testing.T, url string) {
	t.Helper()
	var shop *database
	var err error
	switch _, uri := sqlurl.SQLite(url); sqlurl.KindOf(url) {
	case sqlurl.KindSQLite:
		shop = &database{}
		shop.db, err = driver.Open(uri)
	case sqlurl.KindPostgres:
		shop, err = openPostgres(strings.Replace(url, "Asia/Shanghai", "UTC", 1))
	case sqlurl.KindMySQL:
		shop, err = openMySQL(url, time.Minute)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer shop.db.Close()
	for _, statement := range append([]string{
		"CREATE TABLE cart (id INTEGER, sid VARCHAR(40), big BIGINT, quantity DECIMAL(10,2), note " + d.bytes + ", made " + d.time + ")",
		`INSERT INTO cart VALUES (1, 'ana', 9007199254740993, 2.00, 'gift', '2027-01-01 02:00:00'),
			(2, 'ana', 9007199254740992, 100.50, NULL, '2027-01-01 03:00:00'), (3, '7', NULL, 10, NULL, '2027-01-01 01:00:00')`,
	}, d.setUp...) {
		if _, err := shop.db.ExecContext(t.Context(), statement); err != nil {
			t.Fatal(err)
		}
	}
}

type askFunc func(t *testing.T, sql string, keys ...string) *rig

func readingRules(t *testing.T, d dialect, ask askFunc) {
	t.Run("values are the text that a user expects", func(t *testing.T) {
		g := ask(t, "SELECT big, quantity AS Units, note FROM cart ORDER BY id;")
		g.gives("q.BIG", nil, "9007199254740993,9007199254740992")
		g.gives("q.uNits", nil, "2,100.5,10")
		g.gives("q.note", nil, "gift")
		g.fails("q.price", nil, "has no column")
	})
	t.Run("no row and null are not found", func(t *testing.T) {
		g := ask(t, "SELECT big FROM cart WHERE id = :id")
		for _, id := range []string{"3", "4"} {
			if value, found, err := g.Value(t.Context(), from("q.big"), Params{"id": id}); found || err != nil {
				t.Errorf("row %s gave %q, %v, %v", id, value, found, err)
			}
		}
	})
	t.Run("one parameter fits text and numbers", func(t *testing.T) {
		g := ask(t, "SELECT id FROM cart WHERE sid = :v OR big = :v")
		g.gives("q.id", Params{"v": "7"}, "3")
		g.gives("q.id", Params{"v": "9007199254740993"}, "1")
	})
	t.Run("since is in UTC", func(t *testing.T) {
		ask(t, "SELECT id FROM cart WHERE made >= :since ORDER BY id").gives("q.id", Params{"since": "2027-01-01 02:00:00"}, "1,2")
	})
	t.Run("strings and comments hold no parameters", func(t *testing.T) {
		g := ask(t, "SELECT id, 'it''s :fake; ?', "+d.quoting+" /* :fake */ FROM cart -- :fake\nWHERE id=:id -- end")
		g.gives("q.id", Params{"id": "2"}, "2")
	})
	t.Run("an array fills IN", func(t *testing.T) {
		in, out := ask(t, "SELECT id FROM cart WHERE id IN (:ids) ORDER BY id"), ask(t, "SELECT id FROM cart WHERE id not in( :ids ) ORDER BY id")
		for ids, want := range map[string][2]string{`[1, "3"]`: {"1,3", "2"}, "[]": {"", "1,2,3"}, "2": {"2", "1,3"}} {
			in.gives("q.id", Params{"ids": ids}, want[0])
			out.gives("q.id", Params{"ids": ids}, want[1])
		}
		g := ask(t, "SELECT SUM(quantity) AS n FROM cart WHERE id IN (:ids)", "timeout: 1m", `params: {ids: "json:ids"}`)
		g.reads(g.request(`{"ids": [1, 3]}`), "q.n", "12")
		for _, ids := range []string{"[[1]]", "[null]", `["\u0000"]`, "[" + strings.Repeat("1,", maxList) + "1]"} {
			g.reads(g.request(`{"ids": `+ids+"}"), "q.n", "bad_request")
		}
	})
}

func guardingRules(t *testing.T, d dialect, ask askFunc) {
	t.Run("a parameter stays a value", func(t *testing.T) {
		g := ask(t, "SELECT id FROM cart WHERE sid = :sid")
		g.gives("q.id", Params{"sid": "' OR '1'='1"}, "")
		g.gives("q.id", Params{"sid": `\' OR 1=1 -- `}, "")
	})
	t.Run("nothing is written", func(t *testing.T) {
		g := ask(t, d.writes)
		g.fails("q.id", nil, "only")
		// The config refuses this one, so it is handed straight to the connection.
		for _, shop := range g.databases {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			conn, err := shop.db.Conn(ctx)
			if err != nil {
				t.Fatal(err)
			}
			_ = shop.query(ctx, conn, "COMMIT; DELETE FROM cart", nil, &table{})
			if err := shop.query(ctx, conn, "SELECT 1", nil, &table{}); err != nil {
				t.Errorf("the connection is spoilt: %v", err)
			}
			_ = conn.Close()
		}
		ask(t, "SELECT COUNT(*) AS n FROM cart").gives("q.n", nil, "3")
	})
	t.Run("rows are bounded", func(t *testing.T) {
		g := ask(t, "SELECT a.id FROM cart a, cart b, cart c, cart d, cart e, cart f, cart g WHERE a.id <= :most")
		g.fails("q.id", Params{"most": "3"}, "more than 1000 rows")
		g.gives("q.id", Params{"most": "0"}, "")
	})
	t.Run("a slow statement is ended", func(t *testing.T) {
		ask(t, d.slow, "timeout: 200ms").fails("q.id", nil, "no answer within 200ms")
	})
	t.Run("an error does not repeat a value", func(t *testing.T) {
		_, err := ask(t, "SELECT id FROM cart WHERE id = :sid").Values(t.Context(), from("q.id"), Params{"sid": "secret-session"})
		if strings.Contains(fmt.Sprint(err), "secret") {
			t.Error(err)
		}
	})
}

func TestADatabaseThatIsDownFailsWithoutItsPassword(t *testing.T) {
	for _, scheme := range []string{"postgres", "mysql"} {
		g := newRig(t, nil, fmt.Sprintf(`q: {database: "%s://shop:hunter2@%s/shop", sql: SELECT 1 AS id}`, scheme, testenv.FreeAddr(t)))
		g.reads(g.request(""), "q.id", "unavailable")
		if logged := fmt.Sprint(g.logs.All()[0].ContextMap()); strings.Contains(logged, "hunter2") {
			t.Error(logged)
		}
	}
}
