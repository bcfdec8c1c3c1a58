package ledger

import (
	"context"
	"database/sql"
	"strings"
)

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// scanner is one row, from any driver.
type scanner interface {
	Scan(dest ...any) error
}

// collect runs a query and scans all of its rows.
func collect[T any](ctx context.Context, q querier, scan func(scanner) (T, error), query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return appendRows(nil, rows, scan)
}

func appendRows[T any](all []T, rows *sql.Rows, scan func(scanner) (T, error)) ([]T, error) {
	for rows.Next() {
		v, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, rows.Err()
}

// marks gives n placeholders.
func marks(n int) string { return strings.TrimSuffix(strings.Repeat("?,", n), ",") }

// assign sets each column to value, in which # stands for the column.
func assign(columns, value string) string {
	var sets []string
	for column := range strings.SplitSeq(columns, ", ") {
		sets = append(sets, column+" = "+strings.ReplaceAll(value, "#", column))
	}
	return strings.Join(sets, ", ")
}

// onConflict is keepNew in standard SQL.
func onConflict(key, columns string) string {
	return "ON CONFLICT (" + key + ") DO UPDATE SET " + assign(columns, "EXCLUDED.#")
}

// arguments boxes values for database/sql.
func arguments(values []string) []any {
	args := make([]any, len(values))
	for i, v := range values {
		args[i] = v
	}
	return args
}

// each runs a query and visits its rows, keeping none.
func each(ctx context.Context, q querier, visit func(scanner) error, query string, args ...any) error {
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
	result, err := l.db.ExecContext(ctx, l.dialect.bind(query), args...)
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

// and adds a condition of one placeholder, unless its value is empty.
func (w *where) and(condition, value string) {
	if value != "" {
		w.sql += " AND " + condition
		w.args = append(w.args, value)
	}
}
