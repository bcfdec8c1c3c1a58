package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	nowMillis = "floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint"

	// These settings last only for the transaction, so they work behind a pooler and affect no other client. Sequential
	// scans are off because a plan that was made while a table was empty would otherwise scan it forever.
	txSettings = `SELECT
		set_config('application_name', 'stockgate writer', true),
		set_config('lock_timeout', '2s', true),
		set_config('idle_in_transaction_session_timeout', '2s', true),
		set_config('synchronous_commit', coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), true),
		set_config('plan_cache_mode', 'force_generic_plan', true),
		set_config('enable_seqscan', 'off', true),
		set_config('jit', 'off', true)`

	// An upsert locks the row even if its condition then leaves the row as it is.
	lockSale = schema.InsertSaleLocks + `VALUES ($1, ` + schema.SaleLockValues + `) ON CONFLICT (name) DO UPDATE SET value = '' WHERE false`
	// LATERAL reads the rows, and so takes the locks, in the order of the arrays.
	lockItems = `SELECT i.* FROM unnest($1::text[], $2::text[]) AS u (a, b),
		LATERAL (SELECT ` + schema.ItemColumns + ` FROM stockgate_items WHERE sale = u.a AND sku = u.b FOR UPDATE) AS i`
	holdsByKey = `SELECT h.* FROM unnest($1::text[], $2::text[]) AS u (a, b),
		LATERAL (` + schema.SelectHoldsWhere + `buyer = u.a AND live = 1 AND idempotency_key = u.b LIMIT 1) AS h`

	// The idle timeout does not end a gateway that froze in the middle of sending or receiving a batch. This does.
	terminateFrozenWriters = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = 'stockgate writer' AND usename = session_user AND datname = current_database()
		AND wait_event IN ('ClientRead', 'ClientWrite') AND xact_start < clock_timestamp() - interval '2s'`
)

// writer commits a batch of any size in two round trips of prepared statements.
type writer struct {
	config *pgx.ConnConfig
	conn   *pgx.Conn
	// statements caches the SQL of each write, which depends only on its columns.
	statements map[string]string
	// rollsBack makes Commit roll back, for CheckCommit.
	rollsBack bool
}

func (w *writer) Commit(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) (err error) {
	if w.conn == nil {
		if w.conn, err = pgx.ConnectConfig(ctx, w.config); err != nil {
			return err
		}
		sendArrays(w.conn.TypeMap())
	}
	s, err := w.read(ctx, need)
	if err == nil {
		err = w.write(ctx, decide(s))
	}
	if err != nil {
		w.rollBack(ctx, err)
	}
	return classify(err)
}

func (w *writer) rollBack(ctx context.Context, cause error) {
	_, err := w.conn.Exec(ctx, "ROLLBACK")
	if err == nil && errorCode(cause) == codeLockTimeout {
		_, err = w.conn.Exec(ctx, terminateFrozenWriters)
	}
	// After a failover, this connection may lead to a read-only server (25006).
	if err != nil || errorCode(cause) == "25006" {
		w.Close()
	}
}

func (w *writer) Close() {
	if w.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = w.conn.Close(ctx) // the server rolls back whatever is open
		w.conn = nil
	}
}

// begin starts a transaction, and locks the sales.
func begin(sales []string) *pgx.Batch {
	var b pgx.Batch
	b.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
	b.Queue(txSettings)
	for _, sale := range sales {
		b.Queue(lockSale, schema.SaleLockName(sale))
	}
	return &b
}

// read locks the items, and then reads the holds in later statements, so that it sees what the lock's previous owner
// wrote.
func (w *writer) read(ctx context.Context, need rules.Need) (rules.Snapshot, error) {
	var s rules.Snapshot
	b := begin(need.Sales)
	items := columnsOf(need.Items, func(r schema.Row, id *rules.ItemID) { schema.PutTexts(r, id.Sale, id.SKU) })
	b.Queue(lockItems, items.arrays...).Query(into(&s.Items, schema.ScanItem))
	holds := into(&s.Holds, schema.ScanHold)
	if len(need.HoldIDs) > 0 {
		b.Queue(schema.SelectHoldsWhere+"id = ANY($1)", need.HoldIDs).Query(holds)
	}
	if len(need.Buyers) > 0 {
		b.Queue(schema.SelectHoldsWhere+"buyer = ANY($1) AND live = 1", need.Buyers).Query(holds)
	}
	if len(need.Keys) > 0 {
		keys := columnsOf(need.Keys, func(r schema.Row, k *rules.BuyerKey) { schema.PutTexts(r, k.Buyer, k.Key) })
		b.Queue(holdsByKey, keys.arrays...).Query(holds)
	}
	if len(need.OrderIDs) > 0 {
		b.Queue(schema.SelectHoldsWhere+"order_id = ANY($1) AND owns_order = 1", need.OrderIDs).Query(holds)
	}
	var now int64
	b.Queue("SELECT " + nowMillis).QueryRow(func(r pgx.Row) error { return r.Scan(&now) })
	err := w.conn.SendBatch(ctx, b).Close()
	s.Now = schema.Time(now)
	return s, err
}

// write updates rows with upserts, which always find a row by its key. The plan for a join might not.
func (w *writer) write(ctx context.Context, c rules.Changes) error {
	var b pgx.Batch
	w.insert(&b, "stockgate_items", schema.ItemColumns, "sale, sku", schema.CountColumns, columnsOf(c.Items, schema.PutItem))
	w.insert(&b, "stockgate_holds", schema.HoldColumns, "id", schema.MutableColumns, columnsOf(c.Updated, schema.PutUpdate))
	w.insert(&b, "stockgate_holds", schema.HoldColumns, "", "", columnsOf(c.Inserted, schema.PutInserted))
	w.insert(&b, "stockgate_journal", schema.EntryColumns, "", "", columnsOf(c.Journal, schema.PutEntry))
	if b.Len() == 0 || w.rollsBack {
		b.Queue("ROLLBACK") // a commit would wait for the disk
	} else {
		b.Queue("COMMIT")
	}
	return w.conn.SendBatch(ctx, &b).Close()
}

// insert queues an INSERT. With a key, it is an upsert that sets the changing columns.
func (w *writer) insert(b *pgx.Batch, table, names, key, changing string, rows *columns) {
	if len(rows.arrays) == 0 {
		return
	}
	query, ok := w.statements[table+key]
	if !ok {
		query = fmt.Sprintf("INSERT INTO %s (%s) %s", table, names, numbered(rows.query()))
		if key != "" {
			query += " " + dialect.OnConflictUpdate(key, changing)
		}
		w.statements[table+key] = query
	}
	b.Queue(query, rows.arrays...)
}
