package reconcile

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// maxUnits is the largest total that a file could give.
	maxUnits = 1_000_000_000
	// callTimeout keeps a hung connection to the ledger from stopping a worker for good.
	callTimeout = 10 * time.Second
)

// Ledger is the part of the ledger that this package uses.
type Ledger interface {
	Item(ctx context.Context, id rules.ItemID) (rules.Item, error)
	Journal(ctx context.Context, item rules.ItemID, after int64, limit int) ([]rules.Entry, error)
	Due(ctx context.Context, q stock.DueQuery) ([]rules.Hold, error)
	LastDue(ctx context.Context, sale string, state rules.State) (time.Time, error)
	Unconfirmed(ctx context.Context, item rules.ItemID) (units int, err error)
	Turn(ctx context.Context, name string, every time.Duration) (bool, error)
	Notes(ctx context.Context, prefix string) ([]fleet.Note, error)
	Post(ctx context.Context, note fleet.Note, lasts time.Duration) error
}

// Shop reads one value from the shop. A lookup.Set is one.
type Shop interface {
	Value(ctx context.Context, from config.Origin, p lookup.Params) (value string, found bool, err error)
}

// Parts is what a Reconciler or a Preheater is built from.
type Parts struct {
	Stock  *stock.Service
	Ledger Ledger
	Shop   Shop
	Log    *zap.Logger
}

func (p Parts) saleOver(name string) bool {
	sale, err := p.Stock.Sale(name)
	return err != nil || sale.Over(p.Stock.Now())
}

func (p Parts) takeTurn(ctx context.Context, name string, every time.Duration) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return p.Ledger.Turn(ctx, name, every)
}

func (p Parts) raiseAlarm(ctx context.Context, a fleet.Alarm, lasts time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return p.Stock.Alarms.Raise(ctx, a, lasts)
}

// endAlarm writes nothing unless the alarm is raised.
func (p Parts) endAlarm(ctx context.Context, a fleet.Alarm) error {
	if !p.Stock.Alarms.IsRaised(a) {
		return nil
	}
	return p.raiseAlarm(ctx, a, 0)
}

// unitsOf accepts 12.0000, as decimal columns and sums give it. A negative count, from a shop that allows back orders,
// is 0.
func unitsOf(text string) (int, error) {
	whole, fraction, _ := strings.Cut(strings.TrimSpace(text), ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	if err != nil || strings.Trim(fraction, "0") != "" || n > maxUnits {
		return 0, fmt.Errorf("%.40q is not a whole number up to %d", text, maxUnits)
	}
	return int(max(n, 0)), nil
}
