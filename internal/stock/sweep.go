package stock

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const sweepEvery = 500 * time.Millisecond

// sweeper marks as unknown the holds whose sender has been silent for too long. Every gateway runs one.
type sweeper struct {
	ledger Ledger
	log    *zap.Logger
	clock  *ledgerClock
	health *health
	writer *writer
}

func (s *sweeper) run(ctx context.Context) {
	sleep.Every(ctx, sweepEvery, func() {
		if s.health.down() {
			return
		}
		if err := s.sweep(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("could not look for holds whose gateway has gone; trying again", zap.Error(err))
		}
	})
}

func (s *sweeper) sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	holds, err := s.ledger.Due(ctx, DueQuery{State: rules.Sending, By: s.clock.now(), Limit: maxBatch})
	if err != nil {
		return err
	}
	moves := make([]rules.Move, len(holds))
	for i, h := range holds {
		moves[i] = rules.Move{Hold: h, To: rules.Unknown, Cause: rules.SenderGone}
	}
	_, err = s.writer.move(ctx, moves...)
	return err
}
