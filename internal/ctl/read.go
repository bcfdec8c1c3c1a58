package ctl

import (
	"context"
	"encoding/json"
	"net/url"

	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Sale reads a sale's counts, for a command that does not print them.
func (c *Client) Sale(ctx context.Context, name string) (sale stock.SaleReport, err error) {
	_, err = read(ctx, c, get("sales", name), &sale)
	return sale, err
}

// Hold reads one hold.
func (c *Client) Hold(ctx context.Context, id string) (hold rules.Hold, err error) {
	_, err = read(ctx, c, get("holds", id), &hold)
	return hold, err
}

// Holds reads all holds of a sale, oldest first.
func (c *Client) Holds(ctx context.Context, sale string) (holds []rules.Hold, err error) {
	l := list[rules.Hold]{call: get("holds"), member: "holds"}
	l.query = url.Values{"sale": {sale}}
	_, err = l.walk(ctx, c, func(_ json.RawMessage, h rules.Hold) { holds = append(holds, h) })
	return holds, err
}

// FirstEntry reads the start of an item's journal. It is zero if the item has never had a total.
func (c *Client) FirstEntry(ctx context.Context, sale, sku string) (first rules.Entry, err error) {
	l := list[rules.Entry]{call: get("sales", sale, "journal"), member: "entries"}
	l.query = url.Values{"sku": {sku}, "limit": {"1"}}
	_, err = l.walk(ctx, c, func(_ json.RawMessage, e rules.Entry) { first = e })
	return first, err
}
