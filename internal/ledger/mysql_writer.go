package ledger

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	mysqlSession = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; " + mysqlLimits
	mysqlLimits  = "SET SESSION innodb_lock_wait_timeout = 2, lock_wait_timeout = 2, net_read_timeout = 2, net_write_timeout = 2"
	// MySQL has no limit on idling in a transaction, so the limit on idling at all is lowered while one is open.
	mysqlBegin = "SET SESSION wait_timeout = 2; START TRANSACTION; "
	mysqlEnd   = "; SET SESSION wait_timeout = 3600"
)

// mysqlWriter commits a batch of any size in two round trips, each of several statements.
type mysqlWriter struct {
	db   *sql.DB
	conn *sql.Conn
	// rollsBack is for a trial.
	rollsBack bool
}

func (w *mysqlWriter) commit(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error {
	err := w.connect(ctx)
	var s rules.Snapshot
	if err == nil {
		s, err = w.read(ctx, need)
	}
	if err == nil {
		err = w.write(ctx, decide(s))
	}
	if err != nil {
		w.close() // the server rolls back, and after a failover the next connection finds the new one
	}
	return mysqlError(err)
}

func (w *mysqlWriter) connect(ctx context.Context) (err error) {
	if w.conn != nil {
		return nil
	}
	if w.conn, err = w.db.Conn(ctx); err == nil {
		_, err = w.conn.ExecContext(ctx, mysqlSession)
	}
	return err
}

func (w *mysqlWriter) close() {
	if w.conn != nil {
		discard(w.conn)
		w.conn = nil
	}
}

// discard closes a connection, where Close would hand it back to the pool with its locks and settings.
func discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}

// read takes the holds in statements after the lock's, so that they see what its last owner wrote.
func (w *mysqlWriter) read(ctx context.Context, need rules.Need) (rules.Snapshot, error) {
	const holdsBy = "SELECT " + holdColumns + " FROM stockgate_holds FORCE INDEX "
	putText := func(r row, s *string) { r.text(*s, true) }
	var q statements
	q.sql.WriteString(mysqlBegin)
	list(&q, "SELECT "+itemColumns+" FROM stockgate_items FORCE INDEX (PRIMARY) WHERE ", "(sale = ? AND sku = ?)", " OR ", " FOR UPDATE",
		need.Items, func(r row, id *rules.ItemID) { putTexts(r, id.Sale, id.SKU) })
	q.sql.WriteString("SELECT " + mysqlNow + "; ")
	list(&q, holdsBy+"(PRIMARY) WHERE id IN (", "?", ",", ")", need.HoldIDs, putText)
	list(&q, holdsBy+"(stockgate_holds_buyer) WHERE live = 1 AND buyer IN (", "?", ",", ")", need.Buyers, putText)
	list(&q, holdsBy+"(stockgate_holds_buyer) WHERE ", "(buyer = ? AND live = 1 AND idempotency_key = ?)", " OR ", "",
		need.Keys, func(r row, k *rules.BuyerKey) { putTexts(r, k.Buyer, k.Key) })
	list(&q, holdsBy+"(stockgate_holds_order) WHERE owns_order = 1 AND order_id IN (", "?", ",", ")", need.OrderIDs, putText)

	var s rules.Snapshot
	rows, err := w.conn.QueryContext(ctx, strings.TrimSuffix(q.sql.String(), "; "), q.args...)
	if err != nil {
		return s, err
	}
	defer rows.Close()
	s.Items, err = appendRows(s.Items, rows, scanItem)
	var now int64
	if err == nil && rows.NextResultSet() && rows.Next() {
		err = rows.Scan(&now)
	}
	for err == nil && rows.NextResultSet() {
		s.Holds, err = appendRows(s.Holds, rows, scanHold)
	}
	if s.Now = instant(now); err != nil {
		return s, err
	}
	return s, rows.Err()
}

// write changes rows by inserting over them. Each exists, so its primary key is the one that it meets.
func (w *mysqlWriter) write(ctx context.Context, c rules.Changes) error {
	var q statements
	insert(&q, "stockgate_items", itemColumns, countColumns, c.Items, putItem)
	insert(&q, "stockgate_holds", holdColumns, movingColumns, c.Updated, putUpdate)
	insert(&q, "stockgate_holds", holdColumns, "", c.Inserted, putInserted)
	insert(&q, "stockgate_journal", entryColumns, "", c.Journal, putEntry)
	end := "COMMIT"
	if w.rollsBack {
		end = "ROLLBACK"
	}
	_, err := w.conn.ExecContext(ctx, q.sql.String()+end+mysqlEnd, q.args...)
	return err
}

// statements is the text and the values of one round trip.
type statements struct {
	sql  strings.Builder
	args []any
}

func (q *statements) text(v string, present bool)  { q.add(v, present) }
func (q *statements) number(v int64, present bool) { q.add(v, present) }
func (q *statements) blob(v []byte)                { q.add(v, v != nil) }

func (q *statements) add(v any, present bool) {
	if !present {
		v = nil
	}
	q.args = append(q.args, v)
}

// list adds a statement that repeats each for every value, unless there are none.
func list[T any](q *statements, head, each, between, tail string, values []T, put func(row, *T)) {
	if len(values) == 0 {
		return
	}
	q.sql.WriteString(head + each + strings.Repeat(between+each, len(values)-1) + tail + "; ")
	for i := range values {
		put(q, &values[i])
	}
}

// insert adds rows, or sets their changing columns if any are named.
func insert[T any](q *statements, table, names, changing string, values []T, put func(row, *T)) {
	if changing != "" && len(values) > 0 {
		changing = " " + onDuplicate(changing)
	}
	list(q, "INSERT INTO "+table+" ("+names+") VALUES ", "("+marks(strings.Count(names, ",")+1)+")", ",", changing, values, put)
}
