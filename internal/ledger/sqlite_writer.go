package ledger

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// sqliteWriter runs statements that stay prepared. The write lock on the file stands in for the item locks.
type sqliteWriter struct {
	uri        string
	conn       *sqlite3.Conn
	statements map[string]*sqliteRow
	// updates has the statement for each set of changed indexes: see updateSQL.
	updates              [2][2]string
	addHolds, addEntries sqliteInsert
	recent               recentHolds
	// err is the transaction's first error. Once it is set, the methods below do nothing.
	err error
}

const sqliteSetItem = "UPDATE stockgate_items SET total = ?3, held = ?4, sold = ?5, seq = ?6, pinned = ?7 WHERE sale = ?1 AND sku = ?2"

func newSQLiteWriter(uri string) *sqliteWriter {
	vfs.Register(gatheringName, gatheringVFS{vfs.Find("")})
	return &sqliteWriter{
		// A checkpoint writes each page once however often it changed, so rarer ones write less. This is 64 MB of log.
		uri:        uri + gathering + "&_pragma=cache_size(-8000)&_pragma=wal_autocheckpoint(32000)",
		addHolds:   newSQLiteInsert("stockgate_holds", holdColumns),
		addEntries: newSQLiteInsert("stockgate_journal", entryColumns),
	}
}

func (w *sqliteWriter) commit(_ context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error {
	if err := w.connect(); err != nil {
		return sqliteError(err)
	}
	w.err = nil
	w.exec("BEGIN IMMEDIATE", func(row) {})
	var changes rules.Changes
	if s := w.read(need); w.err == nil {
		changes = decide(s)
		w.write(changes)
	}
	w.exec("COMMIT", func(row) {})
	w.recent.note(changes, w.err == nil)
	if w.err != nil && !w.conn.GetAutocommit() && w.conn.Exec("ROLLBACK") != nil {
		w.close()
	}
	return sqliteError(w.err)
}

func (w *sqliteWriter) connect() (err error) {
	if w.conn != nil {
		return nil
	}
	w.statements = map[string]*sqliteRow{}
	w.recent = recentHolds{byID: map[string]rules.Hold{}}
	w.conn, err = sqlite3.Open(w.uri)
	return err
}

func (w *sqliteWriter) close() {
	for _, s := range w.statements {
		_ = s.stmt.Close() // it repeats the statement's last error, which was reported
	}
	_ = w.conn.Close()
	w.conn, w.statements = nil, nil
}

func (w *sqliteWriter) read(need rules.Need) rules.Snapshot {
	s := rules.Snapshot{Now: instant(time.Now().UnixMilli()), Holds: make([]rules.Hold, 0, len(need.HoldIDs))}
	addItem := func(r scanner) error {
		item, err := scanItem(r)
		s.Items = append(s.Items, item)
		return err
	}
	addHold := func(r scanner) error {
		h, err := scanHold(r)
		s.Holds = append(s.Holds, h)
		return err
	}
	for _, id := range need.Items {
		w.query("SELECT "+itemColumns+" FROM stockgate_items WHERE sale = ? AND sku = ?", addItem, id.Sale, id.SKU)
	}
	w.query("PRAGMA data_version", func(r scanner) error {
		version, err := scanNumber(r)
		w.recent.check(version)
		return err
	})
	for _, id := range need.HoldIDs {
		if h, ok := w.recent.byID[id]; ok {
			s.Holds = append(s.Holds, h)
		} else {
			w.query(holdsWhere+"id = ?", addHold, id)
		}
	}
	for _, buyer := range need.Buyers {
		w.query(holdsWhere+"buyer = ? AND live = 1", addHold, buyer)
	}
	for _, k := range need.Keys {
		w.query(holdsWhere+"buyer = ? AND live = 1 AND idempotency_key = ?", addHold, k.Buyer, k.Key)
	}
	for _, id := range need.OrderIDs {
		w.query(holdsWhere+"order_id = ? AND owns_order = 1", addHold, id)
	}
	return s
}

func (w *sqliteWriter) write(c rules.Changes) {
	for i := range c.Items {
		w.exec(sqliteSetItem, func(r row) { putItem(r, &c.Items[i]) })
	}
	for _, u := range c.Updated {
		w.exec(w.updateSQL(u), func(r row) {
			putState(r, u.Hold)
			if u.KeyChanged {
				putKey(r, u.Hold)
			}
			if u.OrderChanged {
				putOrder(r, u.Hold)
			}
			r.text(u.ID, true)
		})
	}
	insertRows(w, w.addHolds, c.Inserted, putInserted)
	insertRows(w, w.addEntries, c.Journal, putEntry)
}

// updateSQL leaves out columns that did not change, because SQLite rewrites the index of any that is named.
func (w *sqliteWriter) updateSQL(u rules.Update) string {
	query := &w.updates[flag(u.KeyChanged)][flag(u.OrderChanged)]
	if *query == "" {
		columns := stateColumns
		if u.KeyChanged {
			columns += ", " + keyColumns
		}
		if u.OrderChanged {
			columns += ", " + orderColumns
		}
		*query = "UPDATE stockgate_holds SET " + assign(columns, "?") + " WHERE id = ?"
	}
	return *query
}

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
