package postgres

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// minVersion is the first version with plan_cache_mode, which the writer sets.
const minVersion = 12

var errTooOld = errors.New("the server is too old")

type server struct {
	db     *sql.DB
	config *pgx.ConnConfig
}

func (s server) CheckCompatible(ctx context.Context) error {
	var version int
	err := s.db.QueryRowContext(ctx, "SELECT current_setting('server_version_num')::int / 10000", pgx.QueryExecModeExec).Scan(&version)
	switch {
	case err != nil:
		return err
	case version < minVersion:
		return fmt.Errorf("%w: it is PostgreSQL %d", errTooOld, version)
	case s.config.DefaultQueryExecMode != pgx.QueryExecModeCacheStatement:
		return nil
	}
	// The pooler's other clients can hide the problem from a single try, so there are three.
	for i := 0; i < 3 && err == nil; i++ {
		err = s.prepareTwice(ctx)
	}
	return err
}

// prepareTwice prepares and runs one statement on two connections. If a pooler shares sessions between its clients,
// the statement is missing when it is run, or exists already when the second connection prepares it.
func (s server) prepareTwice(ctx context.Context) error {
	query := "SELECT '" + rand.Text() + "'"
	for range 2 {
		conn, err := s.db.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		statement, err := conn.PrepareContext(ctx, query)
		if err != nil {
			return err
		}
		defer statement.Close()
		if _, err := statement.ExecContext(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s server) CheckCreate(ctx context.Context) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // so does the server, if the connection breaks
	_, err = tx.ExecContext(ctx, "CREATE TABLE stockgate_check_"+rand.Text()+" (one BIGINT)")
	return err
}

func (s server) CheckCommit(ctx context.Context, need rules.Need, changes rules.Changes) error {
	w := &writer{config: s.config, statements: map[string]string{}, rollsBack: true}
	defer w.Close()
	return w.Commit(ctx, need, func(rules.Snapshot) rules.Changes { return changes })
}

func (s server) Fix(err error) string {
	if errors.Is(err, errTooOld) {
		return fmt.Sprintf("use PostgreSQL %d or later", minVersion)
	}
	switch code := errorCode(err); {
	case poolerRefuses(err):
		return "check ledger.url: the pooler does not know its user, password or database"
	case isConnectError(err):
		return ""
	case code == "42P05", code == "26000": // a prepared statement exists already, or does not exist
		return "a pooler such as PgBouncer does not keep prepared statements, so add default_query_exec_mode=cache_describe to ledger.url"
	case code == "25006":
		return "the server only reads, so point ledger.url at the primary, or turn default_transaction_read_only off"
	case code == "3F000", code == "42501" && !namesLedgerTable(err):
		return "let the user make tables in its schema: GRANT USAGE, CREATE ON SCHEMA public TO " + pgx.Identifier{s.config.User}.Sanitize()
	case code == "42501":
		return "sign in as the owner of the ledger's tables, or grant this user SELECT, INSERT, UPDATE and DELETE on them"
	}
	return ""
}

// namesLedgerTable distinguishes a missing privilege on a table from one on the schema, in any language of the server.
func namesLedgerTable(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && strings.Contains(e.Message, "stockgate_")
}

func (server) Timeouts() (statement, undo string) { return txSettings, "" }
