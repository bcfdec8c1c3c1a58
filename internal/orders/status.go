package orders

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

var errNullStatus = errors.New("the order's status is null; replace null with a text by COALESCE, or set rows if null means no order")

// Kind is what one of the shop's statuses means.
type Kind int

// The meanings. The zero value changes nothing.
const (
	Unlisted Kind = iota
	Unpaid
	Paid
	Closed
	NotPlaced
)

// Status is what the shop says of an order.
type Status struct {
	Kind Kind
	// Text is the status as the shop writes it, or config.MissingStatus if the shop has no such order.
	Text string
}

// Shop is the part of a lookup.Set that following orders needs.
type Shop interface {
	First(ctx context.Context, from config.Origin, p lookup.Params) (value sql.NullString, hasRow bool, err error)
	Values(ctx context.Context, from config.Origin, p lookup.Params) ([]string, error)
	Call(ctx context.Context, c *config.Call, p lookup.Params) error
}

// StatusReader asks the shop about a sale's orders.
type StatusReader struct {
	config  *config.Orders
	lookups Shop
}

// NewStatusReader accepts a nil config, for which Read fails.
func NewStatusReader(c *config.Orders, l Shop) *StatusReader {
	return &StatusReader{config: c, lookups: l}
}

// Read asks the shop for the status of the hold's order.
func (s *StatusReader) Read(ctx context.Context, h *rules.Hold, orderID string) (Status, error) {
	if !s.config.HasStatus() {
		return Status{}, errors.New("the sale has no orders.status to ask")
	}
	status, hasRow, err := s.lookups.First(ctx, s.config.Status, HoldParams(h, orderID))
	switch {
	case err != nil:
		return Status{}, err
	case !hasRow:
		return s.Classify(config.MissingStatus), nil
	case !status.Valid: // the order exists, so it must not pass for a missing one
		return Status{}, errNullStatus
	}
	return s.Classify(status.String), nil
}

// Classify finds a status in the sale's lists.
func (s *StatusReader) Classify(text string) Status {
	c := s.config
	for kind, list := range [...][]string{Unpaid: c.Unpaid, Paid: c.Paid, Closed: c.Closed, NotPlaced: c.NotPlaced} {
		if slices.Contains(list, text) {
			return Status{Kind(kind), text}
		}
	}
	return Status{Unlisted, text}
}

// HoldParams returns the parameters for the lookups and the cancel call. "since" has a format that all three databases
// can compare with their own times. It is rounded down to the second, as many shops' times are.
func HoldParams(h *rules.Hold, orderID string) lookup.Params {
	p := lookup.Params{"hold_id": h.ID, "buyer": h.Buyer, "sku": h.Lines[0].SKU, "since": h.Created.UTC().Format(time.DateTime)}
	if orderID != "" {
		p["order_id"] = orderID
	}
	return p
}
