package sqlite

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// writer runs the group commit with statements that stay prepared. It locks no rows, because it has the write lock on
// the whole file.
type writer struct {
	uri        string
	conn       *sqlite3.Conn
	statements map[string]*statement
	// updates caches the UPDATE for each combination of changed indexes: see updateSQL.
	updates              [2][2]string
	addHolds, addEntries multiInsert
	// err is the transaction's first error. Once it is set, the methods below do nothing.
	err error
}

const updateItem = "UPDATE stockgate_items SET total = ?3, held = ?4, sold = ?5, seq = ?6, pinned = ?7 WHERE sale = ?1 AND sku = ?2"

func newWriter(uri string) *writer {
	vfs.Register(bufferingName, bufferingVFS{vfs.Find("")})
	return &writer{
		// A checkpoint writes each page once, however often it changed, so fewer checkpoints write less. 32,000 pages
		// are 64 MB of log.
		uri:        uri + buffering + "&_pragma=cache_size(-8000)&_pragma=wal_autocheckpoint(32000)",
		addHolds:   newMultiInsert("stockgate_holds", schema.HoldColumns),
		addEntries: newMultiInsert("stockgate_journal", schema.EntryColumns),
	}
}

func (w *writer) Commit(_ context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error {
	if err := w.connect(); err != nil {
		return classify(err)
	}
	w.err = nil
	w.exec("BEGIN IMMEDIATE", func(schema.Row) {})
	s := w.read(need)
	if w.err == nil {
		w.write(decide(s))
	}
	w.exec("COMMIT", func(schema.Row) {})
	if w.err != nil && !w.conn.GetAutocommit() && w.conn.Exec("ROLLBACK") != nil {
		w.Close()
	}
	return classify(w.err)
}

func (w *writer) connect() (err error) {
	if w.conn != nil {
		return nil
	}
	w.statements = map[string]*statement{}
	w.conn, err = sqlite3.Open(w.uri)
	return err
}

func (w *writer) Close() {
	for _, s := range w.statements {
		_ = s.stmt.Close() // it repeats the statement's last error, which was reported
	}
	_ = w.conn.Close()
	w.conn, w.statements = nil, nil
}

func (w *writer) read(need rules.Need) rules.Snapshot {
	s := rules.Snapshot{Now: schema.Time(time.Now().UnixMilli()), Holds: make([]rules.Hold, 0, len(need.HoldIDs))}
	addItem := func(r schema.Scanner) error {
		item, err := schema.ScanItem(r)
		s.Items = append(s.Items, item)
		return err
	}
	addHold := func(r schema.Scanner) error {
		h, err := schema.ScanHold(r)
		s.Holds = append(s.Holds, h)
		return err
	}
	for _, id := range need.Items {
		w.query("SELECT "+schema.ItemColumns+" FROM stockgate_items WHERE sale = ? AND sku = ?", addItem, id.Sale, id.SKU)
	}
	for _, id := range need.HoldIDs {
		w.query(schema.SelectHoldsWhere+"id = ?", addHold, id)
	}
	for _, buyer := range need.Buyers {
		w.query(schema.SelectHoldsWhere+"buyer = ? AND live = 1", addHold, buyer)
	}
	for _, k := range need.Keys {
		w.query(schema.SelectHoldsWhere+"buyer = ? AND live = 1 AND idempotency_key = ?", addHold, k.Buyer, k.Key)
	}
	for _, id := range need.OrderIDs {
		w.query(schema.SelectHoldsWhere+"order_id = ? AND owns_order = 1", addHold, id)
	}
	return s
}

func (w *writer) write(c rules.Changes) {
	for i := range c.Items {
		w.exec(updateItem, func(r schema.Row) { schema.PutItem(r, &c.Items[i]) })
	}
	for _, u := range c.Updated {
		w.exec(w.updateSQL(u), func(r schema.Row) {
			schema.PutState(r, u.Hold)
			if u.KeyChanged {
				schema.PutKey(r, u.Hold)
			}
			if u.OrderChanged {
				schema.PutOrder(r, u.Hold)
			}
			r.Text(u.ID, true)
		})
	}
	insertRows(w, w.addHolds, c.Inserted, schema.PutInserted)
	insertRows(w, w.addEntries, c.Journal, schema.PutEntry)
}

// updateSQL leaves out indexed columns that did not change, because SQLite rewrites the index of every column in a SET.
func (w *writer) updateSQL(u rules.Update) string {
	query := &w.updates[schema.Flag(u.KeyChanged)][schema.Flag(u.OrderChanged)]
	if *query == "" {
		columns := schema.StateColumns
		if u.KeyChanged {
			columns += ", " + schema.KeyColumns
		}
		if u.OrderChanged {
			columns += ", " + schema.OrderColumns
		}
		*query = "UPDATE stockgate_holds SET " + dialect.Assign(columns, "?") + " WHERE id = ?"
	}
	return *query
}

// prepared returns the statement, ready for its values, or nil after an error.
func (w *writer) prepared(query string) *statement {
	if w.err != nil {
		return nil
	}
	r := w.statements[query]
	if r == nil {
		var s *sqlite3.Stmt
		if s, _, w.err = w.conn.PrepareFlags(query, sqlite3.PREPARE_PERSISTENT); w.err != nil {
			return nil
		}
		r = &statement{stmt: s}
		w.statements[query] = r
	}
	r.rewind()
	return r
}

func (w *writer) exec(query string, put func(schema.Row)) {
	if r := w.prepared(query); r != nil {
		put(r)
		if r.err == nil {
			r.err = r.stmt.Exec()
		}
		w.err = r.err
	}
}

func (w *writer) query(query string, each func(schema.Scanner) error, args ...string) {
	r := w.prepared(query)
	if r == nil {
		return
	}
	schema.PutTexts(r, args...)
	for r.err == nil && r.stmt.Step() {
		r.err = each(r)
	}
	w.err = errors.Join(r.err, r.stmt.Reset())
}

// multiInsert is a table's INSERT in several sizes, from the most rows down to one. Inserting several rows with one
// statement is faster, because SQLite keeps its position in each index between them.
type multiInsert []sizedInsert

type sizedInsert struct {
	rows  int
	query string
}

func newMultiInsert(table, columns string) (sizes multiInsert) {
	values := "(" + dialect.Placeholders(strings.Count(columns, ",")+1) + ")"
	for _, rows := range []int{16, 4, 1} {
		// Any error rolls back the whole transaction, so OR FAIL lets SQLite skip the journal that would undo one
		// statement.
		sizes = append(sizes, sizedInsert{rows, "INSERT OR FAIL INTO " + table + " (" + columns + ") VALUES " + values + strings.Repeat(","+values, rows-1)})
	}
	return sizes
}

func insertRows[T any](w *writer, sizes multiInsert, values []T, put func(schema.Row, *T)) {
	for _, size := range sizes {
		for ; len(values) >= size.rows; values = values[size.rows:] {
			w.exec(size.query, func(r schema.Row) {
				for i := range size.rows {
					put(r, &values[i])
				}
			})
		}
	}
}
