package ledger

import (
	"errors"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// prepared returns the statement, ready for its values, or nil after an error.
func (w *sqliteWriter) prepared(query string) *sqliteRow {
	if w.err != nil {
		return nil
	}
	r := w.statements[query]
	if r == nil {
		var s *sqlite3.Stmt
		if s, _, w.err = w.conn.PrepareFlags(query, sqlite3.PREPARE_PERSISTENT); w.err != nil {
			return nil
		}
		r = &sqliteRow{stmt: s, values: make([]sqliteValue, s.BindCount())}
		w.statements[query] = r
	}
	r.rewind()
	return r
}

func (w *sqliteWriter) exec(query string, put func(row)) {
	if r := w.prepared(query); r != nil {
		if put(r); r.err == nil {
			r.err = r.stmt.Exec()
		}
		w.err = r.err
	}
}

func (w *sqliteWriter) query(query string, each func(scanner) error, args ...string) {
	r := w.prepared(query)
	if r == nil {
		return
	}
	putTexts(r, args...)
	for r.err == nil && r.stmt.Step() {
		r.err = each(r)
	}
	w.err = errors.Join(r.err, r.stmt.Reset())
}

// sqliteInsert is a table's INSERT for several numbers of rows, from the most down to one.
// The rows of one statement share its cursors, which stay where the next row goes.
type sqliteInsert []sizedInsert

type sizedInsert struct {
	rows  int
	query string
}

func newSQLiteInsert(table, columns string) (sizes sqliteInsert) {
	values := "(" + marks(strings.Count(columns, ",")+1) + ")"
	for _, rows := range []int{16, 4, 1} {
		// Any error rolls the whole transaction back, so OR FAIL spares SQLite the means of undoing one statement.
		sizes = append(sizes, sizedInsert{rows, "INSERT OR FAIL INTO " + table + " (" + columns + ") VALUES " + values + strings.Repeat(","+values, rows-1)})
	}
	return sizes
}

func insertRows[T any](w *sqliteWriter, sizes sqliteInsert, values []T, put func(row, *T)) {
	for _, size := range sizes {
		for ; len(values) >= size.rows; values = values[size.rows:] {
			w.exec(size.query, func(r row) {
				for i := range size.rows {
					put(r, &values[i])
				}
			})
		}
	}
}
