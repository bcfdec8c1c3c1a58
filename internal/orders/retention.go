package orders

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/stock"
)

// Eraser is the part of the ledger that Retention uses.
type Eraser interface {
	Turn(ctx context.Context, name string, every time.Duration) (bool, error)
	LastChanges(ctx context.Context) (map[string]time.Time, error)
	EraseSales(ctx context.Context, sales []string) (erased int, err error)
	EraseRooms(ctx context.Context, sales []string, before time.Time) error
}

// Retention erases the buyers and replies of sales that are long over.
type Retention struct {
	stock  *stock.Service
	ledger Eraser
	retain time.Duration
	log    *zap.Logger
}

// NewRetention keeps a sale's buyers for retain after it is over.
func NewRetention(service *stock.Service, l Eraser, retain time.Duration, log *zap.Logger) *Retention {
	return &Retention{stock: service, ledger: l, retain: retain, log: log}
}

// Run returns when ctx ends.
func (r *Retention) Run(ctx context.Context) {
	every := min(max(r.retain/10, 10*time.Second), time.Hour) // a round reads every hold, so it is rare
	tick := time.NewTicker(every / 10)
	defer tick.Stop()
	for {
		if err := r.round(ctx, every); err != nil && ctx.Err() == nil {
			r.log.Warn("could not erase everything that is older than ledger.retain; the next round goes on with it", zap.Error(err))
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

func (r *Retention) round(ctx context.Context, every time.Duration) error {
	if !r.stock.Up() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, every) // it must end before another gateway's turn
	defer cancel()
	if mine, err := r.ledger.Turn(ctx, "retain", every); !mine {
		return err
	}
	changes, err := r.ledger.LastChanges(ctx)
	if err != nil {
		return err
	}
	var sales []string
	for name, over := range changes {
		if sale, err := r.stock.Sale(name); err == nil { // it is still in the file
			over = sale.Ends
		}
		if !over.IsZero() && r.stock.Now().Sub(over) >= r.retain {
			sales = append(sales, name)
		}
	}
	erased, err := r.ledger.EraseSales(ctx, sales)
	if erased > 0 {
		r.log.Info("erased the buyers and replies of finished sales", zap.Int("holds", erased))
	}
	if err != nil {
		return err
	}
	return r.ledger.EraseRooms(ctx, sales, r.stock.Now().Add(-r.retain))
}
