// Package postgres is the ledger's dialect for PostgreSQL. Start with Open, then the group commit in writer.go.
package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/sqlurl"
	"github.com/stockgate/stockgate/internal/stock"
)

// migrationLock is "stockgat" in ASCII.
const migrationLock = 0x73746f636b676174

// Open takes a postgres:// URL. It does not connect.
func Open(url string) (*dialect.Dialect, error) {
	config, err := sqlurl.Postgres(url)
	if err != nil {
		return nil, fmt.Errorf("ledger.url: %w", err)
	}
	if config.DefaultQueryExecMode != pgx.QueryExecModeCacheStatement {
		// A URL that sets another mode is meant for a pooler. CacheDescribe is the only mode that both works behind a
		// pooler and can send the writer's arrays in binary form.
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	db := stdlib.OpenDB(*config)
	return &dialect.Dialect{
		DB:               db,
		Writer:           &writer{config: config, statements: map[string]string{}},
		Name:             "postgres",
		Goose:            goose.DialectPostgres,
		Now:              nowMillis,
		OnConflictIgnore: func(string) string { return "ON CONFLICT DO NOTHING" },
		OnConflictUpdate: dialect.OnConflictUpdate,
		Among:            among,
		Bind:             numbered,
		QueryEach:        queryEach,
		Location:         config.Host + "/" + config.Database,
		Has:              func(table string) string { return "SELECT COUNT(to_regclass('" + table + "'))" },
		Risks:            "SELECT 'fsync is off' WHERE current_setting('fsync') = 'off'",
		Server:           server{db, config},
		WithMigrationLock: func(ctx context.Context, migrate func() error) error {
			tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
			if err != nil {
				return err
			}
			defer func() { _ = tx.Rollback() }() // it only holds the lock
			if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1)", migrationLock); err != nil {
				return err
			}
			return migrate()
		},
		IsPermanent: func(err error) bool {
			// A wrong user or password, no such database or schema, or no access to it.
			return slices.Contains([]string{"28000", "28P01", "3D000", "3F000", "42501"}, errorCode(err)) || poolerRefuses(err)
		},
	}, nil
}

// poolerRefuses detects a wrong password or database behind PgBouncer. It reads the message, because PgBouncer gives all
// of its errors the same code.
func poolerRefuses(err error) bool {
	return errorCode(err) == "08P01" &&
		(strings.Contains(err.Error(), "authentication failed") || strings.Contains(err.Error(), "no such database"))
}

func isConnectError(err error) bool {
	return errors.As(err, new(*pgconn.ConnectError))
}

// numbered turns each ? into $1, $2 and so on. None of the ledger's queries has a ? inside a string.
func numbered(query string) string {
	var b strings.Builder
	for i, part := range strings.Split(query, "?") {
		if i > 0 {
			b.WriteString("$" + strconv.Itoa(i))
		}
		b.WriteString(part)
	}
	return b.String()
}

func errorCode(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

const codeLockTimeout = "55P03"

// classify wraps err in the stock error that tells the caller what to do with the batch.
func classify(err error) error {
	switch code := errorCode(err); {
	case code == "23505":
		return fmt.Errorf("%w: %w", stock.ErrCollision, err)
	case code == "40001", code == "40P01", code == codeLockTimeout, code == "25P03": // 25P03: idle in the transaction for too long
		return fmt.Errorf("%w: %w", stock.ErrConflict, err)
	case strings.HasPrefix(code, "22"), strings.HasPrefix(code, "23"), strings.HasPrefix(code, "54"):
		return fmt.Errorf("%w: %w", stock.ErrRejected, err)
	}
	return err
}

// into returns a callback that appends the rows of a queued query to a list.
func into[T any](list *[]T, scan func(schema.Scanner) (T, error)) func(pgx.Rows) error {
	return func(rows pgx.Rows) (err error) {
		*list, err = pgx.AppendRows(*list, rows, func(r pgx.CollectableRow) (T, error) { return scan(r) })
		return err
	}
}

// among looks up each value by itself. Given IN, the planner reads every row that has the key's other columns, unless
// its statistics know that there are many. They do not while a table is growing fast.
func among(query, sqlType string, n int) string {
	values, first := make([]string, n), strings.Count(query, "?")+1
	for i := range values {
		values[i] = "$" + strconv.Itoa(first+i)
	}
	return "SELECT found.* FROM unnest(ARRAY[" + strings.Join(values, ",") + "]::" + sqlType + "[]) AS wanted (value), " +
		"LATERAL (" + numbered(query) + " = wanted.value LIMIT 1) AS found"
}

// queryEach sends a pipeline, which the server runs as one transaction.
func queryEach(ctx context.Context, db *sql.DB, query string, args [][]any, visit dialect.Visit) error {
	var batch pgx.Batch
	query = numbered(query)
	for i := range args {
		batch.Queue(query, args[i]...).Query(func(rows pgx.Rows) error {
			for rows.Next() {
				if err := visit(i, rows); err != nil {
					return err
				}
			}
			return rows.Err()
		})
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error { return raw.(*stdlib.Conn).Conn().SendBatch(ctx, &batch).Close() })
}
