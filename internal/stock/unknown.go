package stock

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// unknownCount counts a sale's unknown holds: the ledger's at the last sync, and this gateway's since then.
// A hold may be counted twice for a moment, but is never missed.
type unknownCount struct {
	// settled counts the holds that this gateway has settled as unknown, and committed counts those whose settlement is in the ledger.
	settled, committed atomic.Int64
	// base is the ledger's count, less this gateway's holds that were committed before the count was read.
	base atomic.Int64

	buyers buyerDoubts
}

func (u *unknownCount) holds() int { return int(u.base.Load() + u.settled.Load()) }

// add counts a hold at once. The channel is closed when its settlement is committed.
func (u *unknownCount) add(committed <-chan struct{}) {
	u.settled.Add(1)
	go func() {
		<-committed
		u.committed.Add(1)
	}()
}

// unknownCounts has the count of every sale.
type unknownCounts struct {
	mu     sync.Mutex
	bySale map[string]*unknownCount
	// inLedger is what the last read found.
	inLedger []UnknownCount
}

func (us *unknownCounts) of(sale string) *unknownCount {
	us.mu.Lock()
	defer us.mu.Unlock()
	if us.bySale == nil {
		us.bySale = map[string]*unknownCount{}
	}
	if us.bySale[sale] == nil {
		us.bySale[sale] = &unknownCount{}
	}
	return us.bySale[sale]
}

func (us *unknownCounts) lastRead() []UnknownCount {
	us.mu.Lock()
	defer us.mu.Unlock()
	return us.inLedger
}

func (us *unknownCounts) read(ctx context.Context, ledger Ledger) error {
	committed := map[string]int64{}
	us.mu.Lock()
	for sale, u := range us.bySale {
		committed[sale] = u.committed.Load()
	}
	us.mu.Unlock()
	counts, err := ledger.UnknownCounts(ctx)
	if err != nil {
		return err
	}
	unknown := map[string]int64{}
	for _, count := range counts {
		if count.State == rules.Unknown {
			unknown[count.Sale] = int64(count.Holds)
		}
	}
	us.mu.Lock()
	defer us.mu.Unlock()
	us.inLedger = counts
	for sale, u := range us.bySale {
		u.base.Store(unknown[sale] - committed[sale])
	}
	return nil
}

const sweepEvery = 500 * time.Millisecond

// sweeper marks as unknown the holds whose sender has been silent for too long. Every gateway runs one.
// It also shares what this gateway knows of unclear replies.
type sweeper struct {
	ledger  Ledger
	log     *zap.Logger
	clock   *ledgerClock
	health  *health
	writer  *writer
	counts  *unknownCounts
	unclear *unclearReplies
}

func (s *sweeper) run(ctx context.Context) {
	tick := time.NewTicker(sweepEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-s.unclear.news:
		}
		if s.health.down() {
			continue
		}
		if err := s.sweep(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("could not look for holds whose gateway has gone; trying again", zap.Error(err))
		} else if err := s.unclear.share(ctx, s.counts.lastRead()); err != nil && ctx.Err() == nil {
			s.log.Warn("could not share what the unclear replies looked like; trying again", zap.Error(err))
		}
	}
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
	results, err := s.writer.move(ctx, moves...)
	for _, result := range results {
		if result.Result == rules.Moved {
			s.unclear.add(result.Hold.Sale, "no word from the gateway that sent the order")
		}
	}
	return err
}
