package ledger

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/ledger/schema"
)

// maxOverrideBackoff is the longest wait before a change is tried again after a conflict with another.
const maxOverrideBackoff = 100 * time.Millisecond

// AddOverrides numbers and records changes, all or none. It writes with one statement, so a frozen gateway holds no
// lock. The primary key makes each writer continue from the last commit, so a reader who has seen a number has seen all
// lower ones. If another writer takes the numbers first, it tries again until ctx ends.
func (l *Ledger) AddOverrides(ctx context.Context, changes []fleet.Override) (err error) {
	if len(changes) == 0 {
		return nil
	}
	for backoff := time.Millisecond; ; backoff = min(2*backoff, maxOverrideBackoff) {
		var last, next int64
		const lastSeq = "SELECT COALESCE(MAX(seq), 0) FROM stockgate_overrides"
		if err := l.db.QueryRowContext(ctx, lastSeq).Scan(&last); err != nil {
			return err
		}
		query, args := "INSERT INTO stockgate_overrides (seq, scope, name, setting, value, actor, at) VALUES ", []any{}
		for i, o := range changes {
			query += "(?, ?, ?, ?, ?, ?, " + l.dialect.Now + "),"
			args = append(args, last+int64(i)+1, o.Scope, o.Name, o.Key, sql.NullString{String: string(o.Value), Valid: o.Value != nil}, o.Actor)
		}
		if _, err = l.changesRow(ctx, query[:len(query)-1], args...); err == nil {
			return nil
		}
		if l.db.QueryRowContext(ctx, lastSeq).Scan(&next) != nil || next == last {
			return err // nobody else wrote, so the error was not a conflict
		}
		time.Sleep(rand.N(backoff))
	}
}

// Overrides implements fleet.OverrideLog. Every sync starts with it, so it also notices a ledger that is gone.
func (l *Ledger) Overrides(ctx context.Context, after int64, limit int) ([]fleet.Override, error) {
	if err := l.checkSameFile(); err != nil {
		return nil, err
	}
	overrides, err := collect(ctx, l.db, func(s schema.Scanner) (o fleet.Override, err error) {
		var value sql.NullString
		var at int64
		err = s.Scan(&o.Seq, &o.Scope, &o.Name, &o.Key, &value, &o.Actor, &at)
		o.At = schema.Time(at)
		if value.Valid {
			o.Value = []byte(value.String)
		}
		return o, err
	}, l.dialect.Bind("SELECT seq, scope, name, setting, value, actor, at FROM stockgate_overrides WHERE seq > ? ORDER BY seq LIMIT ?"), after, limit)
	return overrides, l.explainLostTables(ctx, err)
}
