package ledger

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/ledger/schema"
)

// maxOverrideRest is the longest that a change rests after it has met another.
const maxOverrideRest = 100 * time.Millisecond

// AddOverrides implements stock.Ledger. It is one statement, so a frozen gateway keeps no lock. The
// primary key makes each writer follow the last commit, so a reader who has seen a number has seen all below it.
// It tries for as long as others get there first, until ctx ends.
func (l *Ledger) AddOverrides(ctx context.Context, changes []fleet.Override) (err error) {
	if len(changes) == 0 {
		return nil
	}
	for rest := time.Millisecond; ; rest = min(2*rest, maxOverrideRest) {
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
			return err // nobody else wrote, so that was not the cause
		}
		time.Sleep(rand.N(rest))
	}
}

// Overrides implements stock.Ledger.
func (l *Ledger) Overrides(ctx context.Context, after int64, limit int) ([]fleet.Override, error) {
	return collect(ctx, l.db, func(s schema.Scanner) (o fleet.Override, err error) {
		var value sql.NullString
		var at int64
		err = s.Scan(&o.Seq, &o.Scope, &o.Name, &o.Key, &value, &o.Actor, &at)
		if o.At = schema.Time(at); value.Valid {
			o.Value = []byte(value.String)
		}
		return o, err
	}, l.dialect.Bind("SELECT seq, scope, name, setting, value, actor, at FROM stockgate_overrides WHERE seq > ? ORDER BY seq LIMIT ?"), after, limit)
}
