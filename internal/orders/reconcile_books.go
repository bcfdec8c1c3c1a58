package orders

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/stock"
)

const (
	// mostUnits is the largest total that a file could give.
	mostUnits = 1_000_000_000
	// booksTimeout keeps a hung connection to the ledger from stopping a worker for good.
	booksTimeout = 10 * time.Second
)

// ShopValues reads one value from the shop. A lookup.Set is one.
type ShopValues interface {
	Value(ctx context.Context, from config.Origin, p lookup.Params) (value string, found bool, err error)
}

// Books are the two records that must agree: the ledger's and the shop's.
type Books struct {
	Keeper *stock.Service
	Ledger *ledger.Ledger
	Shop   ShopValues
	Log    *zap.Logger
}

func (b Books) saleOver(name string) bool {
	sale, err := b.Keeper.Sale(name)
	return err != nil || sale.Over(b.Keeper.Now())
}

func (b Books) takeTurn(ctx context.Context, name string, every time.Duration) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, booksTimeout)
	defer cancel()
	return b.Ledger.Turn(ctx, name, every)
}

func (b Books) raiseAlarm(ctx context.Context, a fleet.Alarm, lasts time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, booksTimeout)
	defer cancel()
	return b.Keeper.Raise(ctx, a, lasts)
}

// endAlarm writes nothing unless the alarm stands.
func (b Books) endAlarm(ctx context.Context, a fleet.Alarm) error {
	if !b.Keeper.Shows(a) {
		return nil
	}
	return b.raiseAlarm(ctx, a, 0)
}

// unitsOf takes 12.0000, as decimal columns and sums give it. Shops that allow back orders count below 0.
func unitsOf(text string) (int, error) {
	whole, fraction, _ := strings.Cut(strings.TrimSpace(text), ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	if err != nil || strings.Trim(fraction, "0") != "" || n > mostUnits {
		return 0, fmt.Errorf("%.40q is not a whole number up to %d", text, mostUnits)
	}
	return int(max(n, 0)), nil
}
