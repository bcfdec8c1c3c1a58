package ledger

import (
	"context"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Progress returns those of the holds that exist, with only what a ticket shows: a stored request may be large.
func (l *Ledger) Progress(ctx context.Context, ids []string) ([]rules.Hold, error) {
	return collect(ctx, l.db, func(s scanner) (h rules.Hold, err error) {
		err = s.Scan(&h.ID, &h.State, &h.Cause, &h.OrderID, &h.Reply)
		return h, err
	}, l.dialect.bind("SELECT id, state, cause, COALESCE(order_id, ''), reply FROM stockgate_holds WHERE id IN ("+marks(len(ids))+")"), arguments(ids)...)
}
