package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	guardTables = `DROP TABLE IF EXISTS item, orders;
		CREATE TABLE item (sku text PRIMARY KEY, units bigint NOT NULL, version bigint NOT NULL);
		CREATE TABLE orders (buyer text PRIMARY KEY, sku text NOT NULL, at timestamptz NOT NULL DEFAULT now());
		INSERT INTO item VALUES ('1001', %d, 0)`
	readItem = "SELECT units, version FROM item WHERE sku = '1001'"

	// Each way deducts and records the order in one statement, which is the quickest that it can.
	deduct = "WITH taken AS (UPDATE item SET units = units - 1, version = version + 1 WHERE sku = '1001'"
	record = " RETURNING sku) INSERT INTO orders (buyer, sku) SELECT $1, sku FROM taken"
)

func sqlWays(url string) []way {
	return []way{
		sqlWay("PostgreSQL: check, then deduct", url, checkThenDeduct),
		sqlWay("PostgreSQL: version column", url, byVersion),
		sqlWay("PostgreSQL: `FOR UPDATE`", url, forUpdate),
		sqlWay("PostgreSQL: conditional `UPDATE`", url, conditionalUpdate),
	}
}

func checkThenDeduct(ctx context.Context, c *pgx.Conn, buyer string) (bool, error) {
	var units int
	if err := c.QueryRow(ctx, readItem).Scan(&units, nil); err != nil || units <= 0 {
		return false, err
	}
	return ordered(c.Exec(ctx, deduct+record, buyer))
}

// byVersion tries until it wins or nothing is left: giving up sooner would refuse buyers while units are on sale.
func byVersion(ctx context.Context, c *pgx.Conn, buyer string) (bool, error) {
	for {
		var units, version int
		if err := c.QueryRow(ctx, readItem).Scan(&units, &version); err != nil || units <= 0 {
			return false, err
		}
		if tag, err := c.Exec(ctx, deduct+" AND version = $2"+record, buyer, version); err != nil || tag.RowsAffected() > 0 {
			return ordered(tag, err)
		}
	}
}

// forUpdate takes two round trips.
func forUpdate(ctx context.Context, c *pgx.Conn, buyer string) (bool, error) {
	var units int
	var lock, write pgx.Batch
	lock.Queue("BEGIN")
	lock.Queue(readItem + " FOR UPDATE").QueryRow(func(r pgx.Row) error { return r.Scan(&units, nil) })
	err := c.SendBatch(ctx, &lock).Close()
	if err == nil && units > 0 {
		write.Queue(deduct+record, buyer)
		write.Queue("COMMIT")
		if err = c.SendBatch(ctx, &write).Close(); err == nil {
			return true, nil
		}
	}
	_, rollback := c.Exec(ctx, "ROLLBACK")
	return false, errors.Join(unlessRepeat(err), rollback)
}

func conditionalUpdate(ctx context.Context, c *pgx.Conn, buyer string) (bool, error) {
	return ordered(c.Exec(ctx, deduct+" AND units > 0"+record, buyer))
}

func ordered(tag pgconn.CommandTag, err error) (bool, error) {
	return err == nil && tag.RowsAffected() > 0, unlessRepeat(err)
}

// unlessRepeat drops the error of a buyer's second order, which the primary key refuses.
func unlessRepeat(err error) error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == "23505" {
		return nil
	}
	return err
}

func sqlWay(name, url string, buy func(context.Context, *pgx.Conn, string) (bool, error)) way {
	return way{name: name, durable: true, open: func(ctx context.Context, units int) (*stockStore, error) {
		var pool []*pgx.Conn
		closeAll := func() {
			for _, c := range pool {
				_ = c.Close(ctx)
			}
		}
		for range guardConnections {
			c, err := pgx.Connect(ctx, url)
			if err != nil {
				closeAll()
				return nil, err
			}
			pool = append(pool, c)
		}
		if _, err := pool[0].Exec(ctx, fmt.Sprintf(guardTables, units)); err != nil {
			closeAll()
			return nil, err
		}
		return &stockStore{buy: pooled(pool, buy), close: closeAll, recorded: func(ctx context.Context) (n int, err error) {
			err = pool[0].QueryRow(ctx, "SELECT count(*) FROM orders").Scan(&n)
			return n, err
		}}, nil
	}}
}
