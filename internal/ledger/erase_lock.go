package ledger

import (
	"context"
	"database/sql"
	"slices"

	"github.com/pressly/goose/v3"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// eraseLocked erases the holds that are as they were traced. It takes their items' locks, or a
// group commit that had already read a hold would write its key and reply back.
func (l *Ledger) eraseLocked(ctx context.Context, batch []*trace) (erased int, err error) {
	bind := l.dialect.bind
	err = l.withItems(ctx, itemsOf(batch), func(tx *sql.Tx) error {
		var ids []any
		for _, t := range batch {
			ids = append(ids, t.id)
		}
		versions := make(map[string]int64, len(batch))
		err := each(ctx, tx, func(s scanner) error {
			var id string
			var version int64
			err := s.Scan(&id, &version)
			versions[id] = version
			return err
		}, bind("SELECT id, version FROM stockgate_holds WHERE id IN ("+marks(len(ids))+")"), ids...)
		if err != nil {
			return err
		}
		ids = nil
		seqs := map[rules.ItemID][]any{}
		for _, t := range batch {
			if versions[t.id] == t.version {
				ids = append(ids, t.id)
				for _, e := range t.entries {
					seqs[e.item] = append(seqs[e.item], e.seq)
				}
			}
		}
		if erased = len(ids); erased == 0 {
			return nil
		}
		for item, all := range seqs {
			for some := range slices.Chunk(all, 1000) {
				query := "UPDATE stockgate_journal SET buyer = '' WHERE sale = ? AND sku = ? AND seq IN (" + marks(len(some)) + ")"
				if _, err := tx.ExecContext(ctx, bind(query), append([]any{item.Sale, item.SKU}, some...)...); err != nil {
					return err
				}
			}
		}
		_, err = tx.ExecContext(ctx, bind("UPDATE stockgate_holds SET buyer = '', idempotency_key = NULL, reply = NULL, request = NULL, "+
			"version = version + 1 WHERE id IN ("+marks(len(ids))+")"), ids...)
		return err
	})
	if err != nil {
		return 0, err
	}
	return erased, nil
}

// itemsOf lists the holds' items in the order in which the group commit locks them.
func itemsOf(traces []*trace) []rules.ItemID {
	var items []rules.ItemID
	for _, t := range traces {
		for _, l := range t.lines {
			items = append(items, l.Item())
		}
	}
	slices.SortFunc(items, rules.ItemID.Compare)
	return slices.Compact(items)
}

// withItems commits work under the items' locks, with the group commit's limits on waiting and idling.
func (l *Ledger) withItems(ctx context.Context, items []rules.ItemID, work func(*sql.Tx) error) error {
	conn, err := l.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	options, limits := &sql.TxOptions{Isolation: sql.LevelReadCommitted}, postgresSettings
	switch l.dialect.goose {
	case goose.DialectSQLite3:
		options, limits, items = nil, "", nil // it begins by locking the file
	case goose.DialectMySQL:
		defer discard(conn) // its limits outlast the transaction
		limits = mysqlLimits + ", wait_timeout = 2"
	}
	tx, err := conn.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // nothing, after a commit
	if limits != "" {
		if _, err := tx.ExecContext(ctx, limits); err != nil {
			return err
		}
	}
	for _, item := range items {
		lock := l.dialect.bind("SELECT seq FROM stockgate_items WHERE sale = ? AND sku = ? FOR UPDATE")
		if _, err := collect(ctx, tx, scanNumber, lock, item.Sale, item.SKU); err != nil {
			return err
		}
	}
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}
