package ledger

import (
	"context"
	"database/sql"
	"errors"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

var errStatementLog = errors.New("the server has a binary log with binlog_format = STATEMENT")

type mysqlServer struct {
	db       *sql.DB
	database string
}

func (mysqlServer) suits(context.Context) error { return nil }

// tryCreate cannot roll a CREATE back, so it only prepares one. The server checks a user's rights, and read_only,
// before it looks for a table, so a write that fails for want of the table would have been allowed.
func (s mysqlServer) tryCreate(ctx context.Context) error {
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
		if _, err := s.db.ExecContext(ctx, statement); err != nil && mysqlCode(err) != noSuchTable {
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

func (s mysqlServer) tryCommit(ctx context.Context, need rules.Need, changes rules.Changes) error {
	w := &mysqlWriter{db: s.db, rollsBack: true}
	defer w.close()
	return w.commit(ctx, need, func(rules.Snapshot) rules.Changes { return changes })
}

func (s mysqlServer) fix(err error) string {
	switch code := mysqlCode(err); {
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
