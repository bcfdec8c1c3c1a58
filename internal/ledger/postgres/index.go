package postgres

import "context"

func (server) IndexStatement() string {
	return "CREATE INDEX CONCURRENTLY stockgate_journal_hold ON stockgate_journal (hold_id)"
}

func (s server) HasIndex(ctx context.Context) (has bool, err error) {
	err = s.db.QueryRowContext(ctx,
		"SELECT COUNT(*) > 0 FROM pg_index WHERE indexrelid = to_regclass('stockgate_journal_hold') AND indisvalid").Scan(&has)
	return has, err
}

// BuildIndex first drops the invalid index that an interrupted build leaves behind. A running build has such an index
// too, and is recognised by its lock.
func (s server) BuildIndex(ctx context.Context) (built bool, err error) {
	var running bool
	err = s.db.QueryRowContext(ctx, `SELECT COUNT(*) > 0 FROM pg_locks
		WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
		AND relation = to_regclass('stockgate_journal') AND mode = 'ShareUpdateExclusiveLock'
		AND to_regclass('stockgate_journal_hold') IS NOT NULL`).Scan(&running)
	if err != nil || running {
		return false, err
	}
	if has, err := s.HasIndex(ctx); has || err != nil { // a build may have ended just now
		return has, err
	}
	if _, err = s.db.ExecContext(ctx, "DROP INDEX CONCURRENTLY IF EXISTS stockgate_journal_hold"); err == nil {
		_, err = s.db.ExecContext(ctx, s.IndexStatement())
	}
	return err == nil, err
}
