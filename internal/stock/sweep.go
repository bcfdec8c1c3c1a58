package stock

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const sweepEvery = 500 * time.Millisecond

func (k *Service) keepSweeping(ctx context.Context) {
	sleep.Every(ctx, sweepEvery, func() {
		if k.health.down() {
			return
		}
		if err := k.sweep(ctx); err != nil && ctx.Err() == nil {
			k.log.Warn("could not look for holds whose gateway has gone; trying again", zap.Error(err))
		}
	})
}

// sweep shows the doubt about holds whose sender has been silent for too long. Every gateway sweeps.
func (k *Service) sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	holds, err := k.ledger.Due(ctx, DueQuery{State: rules.Sending, By: k.Now(), Limit: maxBatch})
	if err != nil {
		return err
	}
	moves := make([]rules.Move, len(holds))
	for i, h := range holds {
		moves[i] = rules.Move{Hold: h, To: rules.Unknown, Cause: rules.SenderGone}
	}
	_, err = k.Move(ctx, moves...)
	return err
}
