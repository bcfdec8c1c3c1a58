package ledger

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

	"github.com/stockgate/stockgate/internal/sqlurl"
	"github.com/stockgate/stockgate/internal/stock"
)

// postgresMigrationLock is "stockgat" in ASCII.
const postgresMigrationLock = 0x73746f636b676174

func openPostgres(url string) (*Ledger, error) {
	config, err := sqlurl.Postgres(url)
	if err != nil {
		return nil, fmt.Errorf("ledger.url: %w", err)
	}
	if config.DefaultQueryExecMode != pgx.QueryExecModeCacheStatement {
		// Any other mode is meant for a pooler. Only this one suits a pooler and also sends the writer's binary arrays.
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	db := stdlib.OpenDB(*config)
	return newLedger(db, &postgresWriter{config: config, statements: map[string]string{}}, dialect{
		name:          "postgres",
		goose:         goose.DialectPostgres,
		now:           postgresNow,
		keepOld:       func(string) string { return "ON CONFLICT DO NOTHING" },
		keepNew:       onConflict,
		bind:          numbered,
		place:         config.Host + "/" + config.Database,
		hasMigrations: "SELECT COUNT(to_regclass('stockgate_migrations'))",
		risks:         "SELECT 'fsync is off' WHERE current_setting('fsync') = 'off'",
		server:        postgresServer{db, config},
		exclusively: func(ctx context.Context, migrate func() error) error {
			tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
			if err != nil {
				return err
			}
			defer func() { _ = tx.Rollback() }() // it only holds the lock
			if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1)", postgresMigrationLock); err != nil {
				return err
			}
			return migrate()
		},
		hopeless: func(err error) bool {
			// A wrong user or password, no such database or schema, no right to it.
			return slices.Contains([]string{"28000", "28P01", "3D000", "3F000", "42501"}, postgresCode(err)) || poolerRefuses(err)
		},
	}), nil
}

// poolerRefuses finds a wrong password or database behind PgBouncer, which gives all of its errors one code.
func poolerRefuses(err error) bool {
	return postgresCode(err) == "08P01" &&
		(strings.Contains(err.Error(), "authentication failed") || strings.Contains(err.Error(), "no such database"))
}

func isConnectError(err error) bool {
	return errors.As(err, new(*pgconn.ConnectError))
}

// numbered turns each ? into $1, $2 and so on. No query here has one inside a string.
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

func postgresCode(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

const postgresLockTimeout = "55P03"

// postgresError wraps err in what it means for a batch.
func postgresError(err error) error {
	switch code := postgresCode(err); {
	case code == "23505":
		return fmt.Errorf("%w: %w", stock.ErrCollision, err)
	case code == "40001", code == "40P01", code == postgresLockTimeout, code == "25P03": // the last: idle in the transaction
		return fmt.Errorf("%w: %w", stock.ErrConflict, err)
	case strings.HasPrefix(code, "22"), strings.HasPrefix(code, "23"), strings.HasPrefix(code, "54"):
		return fmt.Errorf("%w: %w", stock.ErrRejected, err)
	}
	return err
}

// into appends the rows of a queued query to a list.
func into[T any](list *[]T, scan func(scanner) (T, error)) func(pgx.Rows) error {
	return func(rows pgx.Rows) (err error) {
		*list, err = pgx.AppendRows(*list, rows, func(r pgx.CollectableRow) (T, error) { return scan(r) })
		return err
	}
}
