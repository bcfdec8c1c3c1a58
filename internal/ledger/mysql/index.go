package mysql

import (
	"context"
	"fmt"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
)

func (server) IndexStatement() string {
	return "CREATE INDEX stockgate_journal_hold ON stockgate_journal (hold_id) ALGORITHM = INPLACE LOCK = NONE"
}

func (s server) HasIndex(ctx context.Context) (has bool, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT COUNT(*) > 0 FROM information_schema.statistics
		WHERE table_schema = DATABASE() AND table_name = 'stockgate_journal' AND index_name = 'stockgate_journal_hold'`).Scan(&has)
	return has, err
}

// BuildIndex needs the table to itself for a moment at its start and end, and commits queue up behind it while it waits
// for that. So it gives up before they would.
func (s server) BuildIndex(ctx context.Context) (built bool, err error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer dialect.Discard(conn)
	_, err = conn.ExecContext(ctx, "SET SESSION lock_wait_timeout = 1; "+s.IndexStatement())
	if errorCode(err) == 1142 {
		err = fmt.Errorf("%w; GRANT INDEX ON `%s`.* to the gateway's user", err, s.database)
	}
	return err == nil, err
}
