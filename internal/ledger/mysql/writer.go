package mysql

import (
	"context"
	"database/sql"
	"strings"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	sessionSettings = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; " + timeouts
	timeouts        = "SET SESSION innodb_lock_wait_timeout = 2, lock_wait_timeout = 2, net_read_timeout = 2, net_write_timeout = 2"
	// MySQL has no timeout for an idle transaction, so the timeout for an idle connection is lowered while one is open.
	begin    = "SET SESSION wait_timeout = 2; START TRANSACTION; "
	afterEnd = "; SET SESSION wait_timeout = 3600"
)

// writer commits a batch of any size in two round trips, each of several statements.
type writer struct {
	db   *sql.DB
	conn *sql.Conn
	// rollsBack makes Commit roll back, for CheckCommit.
	rollsBack bool
}

func (w *writer) Commit(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error {
	err := w.connect(ctx)
	var s rules.Snapshot
	if err == nil {
		s, err = w.read(ctx, need)
	}
	if err == nil {
		err = w.write(ctx, decide(s))
	}
	if err != nil {
		w.Close() // the server rolls back, and after a failover the next connection finds the new one
	}
	return classify(err)
}

func (w *writer) connect(ctx context.Context) (err error) {
	if w.conn != nil {
		return nil
	}
	if w.conn, err = w.db.Conn(ctx); err == nil {
		_, err = w.conn.ExecContext(ctx, sessionSettings)
	}
	return err
}

func (w *writer) Close() {
	if w.conn != nil {
		dialect.Discard(w.conn)
		w.conn = nil
	}
}

// read locks the sales and the items, and then reads the holds in later statements, so that it sees what the lock's previous owner
// wrote.
func (w *writer) read(ctx context.Context, need rules.Need) (rules.Snapshot, error) {
	const holdsBy = "SELECT " + schema.HoldColumns + " FROM stockgate_holds FORCE INDEX "
	putText := func(r schema.Row, s *string) { r.Text(*s, true) }
	var q statements
	q.sql.WriteString(begin)
	list(&q, schema.InsertSaleLocks+"VALUES ", "(?, "+schema.SaleLockValues+")", ",", " "+onDuplicate("value"),
		need.Sales, func(r schema.Row, sale *string) { r.Text(schema.SaleLockName(*sale), true) })
	list(&q, "SELECT "+schema.ItemColumns+" FROM stockgate_items FORCE INDEX (PRIMARY) WHERE ", "(sale = ? AND sku = ?)", " OR ", " FOR UPDATE",
		need.Items, func(r schema.Row, id *rules.ItemID) { schema.PutTexts(r, id.Sale, id.SKU) })
	q.sql.WriteString("SELECT " + nowMillis + "; ")
	list(&q, holdsBy+"(PRIMARY) WHERE id IN (", "?", ",", ")", need.HoldIDs, putText)
	list(&q, holdsBy+"(stockgate_holds_buyer) WHERE live = 1 AND buyer IN (", "?", ",", ")", need.Buyers, putText)
	list(&q, holdsBy+"(stockgate_holds_buyer) WHERE ", "(buyer = ? AND live = 1 AND idempotency_key = ?)", " OR ", "",
		need.Keys, func(r schema.Row, k *rules.BuyerKey) { schema.PutTexts(r, k.Buyer, k.Key) })
	list(&q, holdsBy+"(stockgate_holds_order) WHERE owns_order = 1 AND order_id IN (", "?", ",", ")", need.OrderIDs, putText)

	var s rules.Snapshot
	rows, err := w.conn.QueryContext(ctx, strings.TrimSuffix(q.sql.String(), "; "), q.args...)
	if err != nil {
		return s, err
	}
	defer rows.Close()
	s.Items, err = schema.AppendRows(s.Items, rows, schema.ScanItem)
	var now int64
	if err == nil && rows.NextResultSet() && rows.Next() {
		err = rows.Scan(&now)
	}
	for err == nil && rows.NextResultSet() {
		s.Holds, err = schema.AppendRows(s.Holds, rows, schema.ScanHold)
	}
	s.Now = schema.Time(now)
	if err != nil {
		return s, err
	}
	return s, rows.Err()
}

// write updates rows with upserts. Each updated row exists, so the upsert always conflicts on its primary key.
func (w *writer) write(ctx context.Context, c rules.Changes) error {
	var q statements
	insert(&q, "stockgate_items", schema.ItemColumns, schema.CountColumns, c.Items, schema.PutItem)
	insert(&q, "stockgate_holds", schema.HoldColumns, schema.MutableColumns, c.Updated, schema.PutUpdate)
	insert(&q, "stockgate_holds", schema.HoldColumns, "", c.Inserted, schema.PutInserted)
	insert(&q, "stockgate_journal", schema.EntryColumns, "", c.Journal, schema.PutEntry)
	end := "COMMIT"
	if w.rollsBack {
		end = "ROLLBACK"
	}
	_, err := w.conn.ExecContext(ctx, q.sql.String()+end+afterEnd, q.args...)
	return err
}

// statements collects the SQL and the values of one round trip.
type statements struct {
	sql  strings.Builder
	args []any
}

func (q *statements) Text(v string, present bool)  { q.add(v, present) }
func (q *statements) Number(v int64, present bool) { q.add(v, present) }
func (q *statements) Blob(v []byte)                { q.add(v, v != nil) }

func (q *statements) add(v any, present bool) {
	if !present {
		v = nil
	}
	q.args = append(q.args, v)
}

// list adds a statement in which the text each is repeated for every value. With no values it adds nothing.
func list[T any](q *statements, head, each, between, tail string, values []T, put func(schema.Row, *T)) {
	if len(values) == 0 {
		return
	}
	q.sql.WriteString(head + each + strings.Repeat(between+each, len(values)-1) + tail + "; ")
	for i := range values {
		put(q, &values[i])
	}
}

// insert adds an INSERT. If changing names some columns, it is an upsert that sets them.
func insert[T any](q *statements, table, names, changing string, values []T, put func(schema.Row, *T)) {
	if changing != "" && len(values) > 0 {
		changing = " " + onDuplicate(changing)
	}
	list(q, "INSERT INTO "+table+" ("+names+") VALUES ", "("+dialect.Placeholders(strings.Count(names, ",")+1)+")", ",", changing, values, put)
}
