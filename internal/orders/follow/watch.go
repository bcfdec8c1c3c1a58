package follow

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// watchShare is how many times longer than its last query the watch waits, so that a large backlog of due holds does
// not keep the ledger busy. The wait is at most maxTurn.
const watchShare = 5

// Run works until ctx ends. One query watches all sales, and a sale costs nothing more until one of its holds is due.
// Sales do not wait for each other, as their shops may differ.
func (f *Follower) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { sleep.Every(ctx, maxPeriod, func() { f.startReports(ctx, &running) }) })
	period := maxPeriod
	for _, s := range f.sales {
		period = min(period, s.period())
	}
	for wait := period / 2; sleep.For(ctx, wait); {
		began := time.Now()
		if err := f.startDueSales(ctx, &running); err != nil && ctx.Err() == nil {
			f.log.Warn("could not follow orders, because the ledger failed; trying again", zap.Error(err))
		}
		wait = max(period/2, min(watchShare*time.Since(began), maxTurn))
	}
}

// startDueSales starts to follow each sale that has a hold to check, and is not being followed yet.
func (f *Follower) startDueSales(ctx context.Context, running *sync.WaitGroup) error {
	var states []rules.State
	for _, s := range f.sales {
		for _, state := range s.states {
			if !slices.Contains(states, state) && !s.following.Load() {
				states = append(states, state)
			}
		}
	}
	if len(states) == 0 || !f.stock.Up() {
		return nil
	}
	readCtx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	due, err := f.ledger.DueSales(readCtx, states, f.stock.Now())
	for _, s := range f.sales {
		if slices.ContainsFunc(due[s.sale], func(state rules.State) bool { return slices.Contains(s.states, state) }) {
			startOnce(running, &s.following, func() { s.follow(ctx) })
		}
	}
	return err
}

// startReports counts the overdue orders of each sale that may have some, or whose alarm must be ended.
func (f *Follower) startReports(ctx context.Context, running *sync.WaitGroup) {
	for _, s := range f.sales {
		if s.PayWithin > 0 && (f.stock.HasHeldUnits(s.sale) || f.stock.Alarms.IsRaised(fleet.Alarm{Kind: overdue, Sale: s.sale})) {
			startOnce(running, &s.reporting, func() { s.try(ctx, s.reportOverdue) })
		}
	}
}

// startOnce starts work unless it is still running.
func startOnce(running *sync.WaitGroup, busy *atomic.Bool, work func()) {
	if busy.CompareAndSwap(false, true) {
		running.Go(func() {
			defer busy.Store(false)
			work()
		})
	}
}
