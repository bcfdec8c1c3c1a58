// Package mysql is the ledger's dialect for MySQL and MariaDB. Start with Open, then the group commit in writer.go.
package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/pressly/goose/v3"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/sqlurl"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const nowMillis = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000"

// risks includes sync_binlog, because crash recovery rolls back a transaction that the binary log has lost.
const risks = `SELECT 'innodb_flush_log_at_trx_commit is not 1' FROM DUAL WHERE @@innodb_flush_log_at_trx_commit IN (0, 2)
	UNION ALL SELECT 'the binary log is on and sync_binlog is not 1' FROM DUAL WHERE @@log_bin AND @@sync_binlog <> 1`

// Open takes a mysql:// URL. It does not connect.
func Open(url string) (*dialect.Dialect, error) {
	config, err := sqlurl.MySQL(url)
	if err != nil {
		return nil, fmt.Errorf("ledger.url: %w", err)
	}
	// Together these two settings send a batch of any size in one round trip. The driver escapes the values.
	config.InterpolateParams, config.MultiStatements = true, true
	config.ClientFoundRows = false // a row that is left alone must not count as changed
	config.Params["autocommit"], config.Params["sql_mode"] = "1", "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'"
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, fmt.Errorf("ledger.url: %w", err)
	}
	db := sql.OpenDB(connector)
	return &dialect.Dialect{
		DB:               db,
		Writer:           &writer{db: db},
		Name:             "mysql",
		Goose:            goose.DialectMySQL,
		Now:              nowMillis,
		OnConflictIgnore: func(column string) string { return "ON DUPLICATE KEY UPDATE " + column + " = " + column },
		OnConflictUpdate: func(_, columns string) string { return onDuplicate(columns) },
		Among:            dialect.Among,
		Bind:             func(query string) string { return query },
		QueryEach:        queryEach,
		Location:         config.Addr + "/" + config.DBName,
		Has: func(table string) string {
			return "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = '" + table + "'"
		},
		Risks:             risks,
		Server:            server{db, config.DBName},
		WithMigrationLock: func(ctx context.Context, migrate func() error) error { return withMigrationLock(ctx, db, migrate) },
		IsPermanent: func(err error) bool {
			// No access to the database, a wrong user or password (two codes), no such database, no access to a table.
			return slices.Contains([]uint16{1044, 1045, 1698, 1049, 1142}, errorCode(err))
		},
	}, nil
}

func onDuplicate(columns string) string {
	return "ON DUPLICATE KEY UPDATE " + dialect.Assign(columns, "VALUES(#)")
}

func withMigrationLock(ctx context.Context, db *sql.DB, migrate func() error) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer dialect.Discard(conn) // closing the connection releases the lock
	var locked bool
	// A lock's name is global to the server, and has at most 64 characters.
	if err := conn.QueryRowContext(ctx, "SELECT GET_LOCK(LEFT(CONCAT('stockgate ', DATABASE()), 64), 30)").Scan(&locked); err != nil {
		return err
	}
	if !locked {
		return errors.New("another gateway is still migrating the ledger")
	}
	return migrate()
}

func errorCode(err error) uint16 {
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return e.Number
	}
	return 0
}

// classify wraps err in the stock error that tells the caller what to do with the batch. The server's message about a
// bad value quotes the value, which may be private, so it is left out.
func classify(err error) error {
	switch code := errorCode(err); code {
	case 1062:
		return stock.ErrCollision
	case 1205, 1213: // a lock timeout, a deadlock
		return fmt.Errorf("%w: %w", stock.ErrConflict, err)
	case 1048, 1264, 1366, 1406, 3819, 4025: // NULL, out of range, bad text, too long, a CHECK in MySQL and in MariaDB
		return fmt.Errorf("%w: MySQL error %d", stock.ErrRejected, code)
	}
	return err
}

var errStatementLog = errors.New("the server has a binary log with binlog_format = STATEMENT")

type server struct {
	db       *sql.DB
	database string
}

func (server) CheckCompatible(context.Context) error { return nil }

// CheckCreate only prepares a CREATE, because MySQL cannot roll one back. The server checks privileges and read_only
// before it looks for a table. So if a write fails only because the table is missing, it would have been allowed.
func (s server) CheckCreate(ctx context.Context) error {
	create, err := s.db.PrepareContext(ctx, "CREATE TABLE IF NOT EXISTS stockgate_items (one BIGINT) ENGINE = InnoDB")
	if err != nil {
		return err
	}
	defer create.Close()
	const noSuchTable = 1146
	for _, statement := range []string{
		"INSERT INTO stockgate_items SELECT * FROM stockgate_items WHERE 1 = 0",
		"UPDATE stockgate_items SET seq = 0 WHERE 1 = 0",
	} {
		if _, err := s.db.ExecContext(ctx, statement); err != nil && errorCode(err) != noSuchTable {
			return err
		}
	}
	var logsStatements bool
	err = s.db.QueryRowContext(ctx, "SELECT @@log_bin AND @@sql_log_bin AND @@binlog_format = 'STATEMENT'").Scan(&logsStatements)
	if logsStatements {
		return errStatementLog
	}
	return err
}

func (s server) CheckCommit(ctx context.Context, need rules.Need, changes rules.Changes) error {
	w := &writer{db: s.db, rollsBack: true}
	defer w.Close()
	return w.Commit(ctx, need, func(rules.Snapshot) rules.Changes { return changes })
}

func (s server) Fix(err error) string {
	switch code := errorCode(err); {
	case code == 1665, errors.Is(err, errStatementLog):
		return "set binlog_format to ROW or MIXED on the server"
	case code == 1290, code == 1792, code == 1836: // read_only, transaction_read_only, innodb_read_only
		return "the server only reads, so point ledger.url at the primary, or turn read_only off"
	case code == 1142, code == 1143:
		return "give the user its rights: GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON `" + s.database + "`.*"
	case code == 1193, code == 1229: // no such variable, or only a global one
		return "remove that parameter from ledger.url"
	}
	return ""
}

func (server) Timeouts() (statement, undo string) {
	statement = timeouts + ", wait_timeout = 2"
	return statement, strings.ReplaceAll(statement, "= 2", "= DEFAULT")
}

// queryEach sends the statements as one text, and gets a result set for each.
func queryEach(ctx context.Context, db *sql.DB, query string, args [][]any, visit dialect.Visit) error {
	rows, err := db.QueryContext(ctx, query+strings.Repeat("; "+query, len(args)-1), slices.Concat(args...)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for i := range args {
		if i > 0 && !rows.NextResultSet() {
			return cmp.Or(rows.Err(), fmt.Errorf("the server answered only %d of %d statements", i, len(args)))
		}
		if err := cmp.Or(visit.Rows(i, rows), rows.Err()); err != nil {
			return err
		}
	}
	return nil
}
