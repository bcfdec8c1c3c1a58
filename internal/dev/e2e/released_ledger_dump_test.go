package e2e

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/ncruces/go-sqlite3/driver"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/sqlurl"
)

// keptDialect is how a dialect's ledger gets into a file: SQLite's is the database itself, and a server's is plain SQL.
type keptDialect struct {
	name  string
	start func(*testing.T) (newDatabase func(testing.TB) string)
	dump  func(t *testing.T, url string) []byte
}

func keptDialects() []keptDialect {
	newFile := func(t testing.TB) string { return "sqlite:" + filepath.Join(t.TempDir(), "ledger.db") }
	return []keptDialect{
		{"sqlite", func(*testing.T) func(testing.TB) string { return newFile }, dumpSQLite},
		{"postgres", func(t *testing.T) func(testing.TB) string { return testenv.StartPostgres(t).NewDatabase }, dumpPostgres},
		{"mysql", func(t *testing.T) func(testing.TB) string { return testenv.StartMariaDB(t).NewDatabase }, dumpMariaDB},
	}
}

func dumpSQLite(t *testing.T, url string) []byte {
	execSQL(t, url, "PRAGMA wal_checkpoint(TRUNCATE)")
	path, _ := sqlurl.SQLite(url)
	return []byte(readText(t, path))
}

func dumpPostgres(t *testing.T, url string) []byte {
	return dumpBy(t, "pg_dump", "--column-inserts", "--no-owner", "--no-privileges", url)
}

func dumpMariaDB(t *testing.T, url string) []byte {
	c, err := sqlurl.MySQL(url)
	must(t, err)
	host, port, err := net.SplitHostPort(c.Addr)
	must(t, err)
	return dumpBy(t, "mariadb-dump", "--no-defaults", "--compact", "--hex-blob", "--complete-insert", "--skip-extended-insert",
		"--host="+host, "--port="+port, "--user="+c.User, "--password="+c.Passwd, c.DBName)
}

// dumpBy leaves out comments and the lines meant for the server's own client, so that a driver can run the rest.
func dumpBy(t *testing.T, program string, args ...string) []byte {
	cmd := exec.Command(testenv.Need(t, program), args...)
	cmd.Stderr = os.Stderr
	dump, err := cmd.Output()
	must(t, err)
	return regexp.MustCompile(`(?m)^(\\.*|--.*|/\*M!.*)?\n`).ReplaceAll(dump, nil)
}

// restoreLedger also moves the ledger's times, so that it was always left a day ago: no queued order may wait for years.
func restoreLedger(t *testing.T, kept, url string) {
	if saved := readText(t, kept+".ledger"); sqlurl.KindOf(url) == sqlurl.KindSQLite {
		path, _ := sqlurl.SQLite(url)
		must(t, os.WriteFile(path, []byte(saved), 0o600))
	} else {
		execSQL(t, url, saved)
	}
	shift := int(time.Now().Add(-24*time.Hour).UnixMilli()) - queryNumber(t, url, "SELECT created_at FROM stockgate_ledger")
	execSQL(t, url, fmt.Sprintf(`
		UPDATE stockgate_holds SET created_at = created_at + %d, updated_at = updated_at + %[1]d, send_by = send_by + %[1]d, due_at = due_at + %[1]d;
		UPDATE stockgate_journal SET at = at + %[1]d;
		UPDATE stockgate_board SET expires_at = expires_at + %[1]d`, shift))
}

func openSQL(t *testing.T, url string) *sql.DB {
	t.Helper()
	switch sqlurl.KindOf(url) {
	case sqlurl.KindPostgres:
		c, err := sqlurl.Postgres(url)
		must(t, err)
		return stdlib.OpenDB(*c)
	case sqlurl.KindMySQL:
		c, err := sqlurl.MySQL(url + "?multiStatements=true")
		must(t, err)
		connector, err := mysql.NewConnector(c)
		must(t, err)
		return sql.OpenDB(connector)
	default:
		_, uri := sqlurl.SQLite(url)
		db, err := driver.Open(uri)
		must(t, err)
		return db
	}
}

func execSQL(t *testing.T, url, statements string) {
	t.Helper()
	db := openSQL(t, url)
	defer db.Close()
	_, err := db.ExecContext(t.Context(), statements)
	must(t, err)
}

func queryNumber(t *testing.T, url, query string) (n int) {
	t.Helper()
	db := openSQL(t, url)
	defer db.Close()
	must(t, db.QueryRowContext(t.Context(), query).Scan(&n))
	return n
}
