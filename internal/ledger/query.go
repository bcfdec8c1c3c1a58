package ledger

import (
	"context"
	"database/sql"

	"github.com/stockgate/stockgate/internal/ledger/schema"
)

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// collect runs a query and scans all of its rows.
func collect[T any](ctx context.Context, q querier, scan func(schema.Scanner) (T, error), query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return schema.AppendRows(nil, rows, scan)
}

// collectEach runs a query once for each key, in one round trip, and returns the rows of each.
func collectEach[K, T any](ctx context.Context, l *Ledger, scan func(schema.Scanner) (T, error), query string, keys []K, argsOf func(K) []any) ([][]T, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	args, rows := make([][]any, len(keys)), make([][]T, len(keys))
	for i, key := range keys {
		args[i] = argsOf(key)
	}
	err := l.dialect.QueryEach(ctx, l.db, query, args, func(i int, s schema.Scanner) error {
		row, err := scan(s)
		rows[i] = append(rows[i], row)
		return err
	})
	return rows, err
}

// arguments converts strings to the argument type of database/sql.
func arguments(values []string) []any {
	args := make([]any, len(values))
	for i, v := range values {
		args[i] = v
	}
	return args
}

// each runs a query and visits its rows one at a time, without collecting them.
func each(ctx context.Context, q querier, visit func(schema.Scanner) error, query string, args ...any) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (l *Ledger) changesRow(ctx context.Context, query string, args ...any) (bool, error) {
	result, err := l.db.ExecContext(ctx, l.dialect.Bind(query), args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// where builds a query's conditions.
type where struct {
	sql  string
	args []any
}

// and adds a condition with one placeholder, unless its value is empty.
func (w *where) and(condition, value string) {
	if value != "" {
		w.sql += " AND " + condition
		w.args = append(w.args, value)
	}
}
