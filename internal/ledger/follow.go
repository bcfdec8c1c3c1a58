package ledger

import (
	"context"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// OrderHolds returns the holds of any sale that have the order id, newest first.
func (l *Ledger) OrderHolds(ctx context.Context, orderID string) ([]rules.Hold, error) {
	return l.selectHolds(ctx, "order_id = ? ORDER BY created_at DESC LIMIT ?", orderID, MaxPage)
}

// IsSending reports whether an order of the buyer's may be on its way to the shop.
func (l *Ledger) IsSending(ctx context.Context, buyer string) (bool, error) {
	return l.anyHold(ctx, "buyer = ? AND live = 1 AND state = 'sending'", buyer)
}

// AnyDue reports whether a hold of the sale is due in one of the states.
func (l *Ledger) AnyDue(ctx context.Context, sale string, states []rules.State, by time.Time) (bool, error) {
	args := []any{sale, by.UnixMilli()}
	for _, state := range states {
		args = append(args, string(state))
	}
	return l.anyHold(ctx, "sale = ? AND due_at <= ? AND state IN ("+marks(len(states))+")", args...)
}

func (l *Ledger) anyHold(ctx context.Context, condition string, args ...any) (bool, error) {
	rows, err := collect(ctx, l.db, scanNumber, l.dialect.bind("SELECT version FROM stockgate_holds WHERE "+condition+" LIMIT 1"), args...)
	return len(rows) > 0, err
}

// UnpaidSince counts the sale's holds that have been unpaid since a time or longer.
func (l *Ledger) UnpaidSince(ctx context.Context, sale string, since time.Time) (int, error) {
	counts, err := collect(ctx, l.db, scanNumber, l.dialect.bind(
		"SELECT COUNT(*) FROM stockgate_holds WHERE state = 'unpaid' AND due_at IS NOT NULL AND sale = ? AND updated_at <= ?"), sale, since.UnixMilli())
	if err != nil {
		return 0, err
	}
	return int(counts[0]), nil
}

// KeepTurn makes a turn that the caller has taken end after lasts, be that sooner or later than it would.
func (l *Ledger) KeepTurn(ctx context.Context, name string, lasts time.Duration) error {
	return l.Post(ctx, fleet.Note{Name: "turn " + name}, lasts)
}
