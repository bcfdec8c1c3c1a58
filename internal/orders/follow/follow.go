// Package follow polls the shop for the status of each order until it is paid or closed, and moves its hold to match.
// It also expires unpaid orders, and searches for the orders of unknown holds.
//
// Start with Follower.Run in watch.go, which finds the sales with holds that are due. This file has one sale's turn.
// One check of one hold is in check.go.
// What a status means for a hold is decided by orders.Policy.
package follow

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// maxPeriod is the longest time between two turns at a sale's holds.
	maxPeriod = time.Second
	// turnLease is how long the others wait for a gateway that dies in its turn.
	turnLease = 3 * time.Second
	// maxTurn is the time after which a turn begins no more checks.
	maxTurn = 5 * time.Second
	// These bound how many holds a turn checks, and how many at once. Both are ten times as high for a sale that never
	// calls the shop.
	checksPerTurn, checksAtOnce = 100, 4
	// reservedChecks are kept for each less urgent state, so that a backlog in one state cannot starve the others.
	reservedChecks = 5
	// ledgerTimeout bounds one call to the ledger.
	ledgerTimeout = 5 * time.Second
	// maxRetryWait is the longest time before a check that failed is tried again, unless orders.every is longer.
	maxRetryWait = time.Minute
)

// Ledger is the part of the ledger that a Follower uses. It moves holds through the stock service instead.
type Ledger interface {
	orders.Ledger
	DueSales(ctx context.Context, states []rules.State, by time.Time) (map[string][]rules.State, error)
	AnyDue(ctx context.Context, sale string, states []rules.State, by time.Time) (bool, error)
	Due(ctx context.Context, q stock.DueQuery) ([]rules.Hold, error)
	UnpaidSince(ctx context.Context, sale string, since time.Time) (int, error)
	Turn(ctx context.Context, name string, every time.Duration) (bool, error)
	KeepTurn(ctx context.Context, name string, lasts time.Duration) error
	Notes(ctx context.Context, prefix string) ([]fleet.Note, error)
	Post(ctx context.Context, note fleet.Note, lasts time.Duration) error
}

// Follower follows each sale's orders until they are paid or closed, and for a while after.
// Every gateway runs one. They take turns, so more gateways do not mean more calls to the shop.
type Follower struct {
	sales  []*saleFollower
	stock  *stock.Service
	ledger Ledger
	log    *zap.Logger
}

type saleFollower struct {
	orders.Policy
	sale     string
	statuses *orders.StatusReader
	shop     orders.Shop
	stock    *stock.Service
	ledger   Ledger
	log      *zap.Logger
	// states are those that need checks, most urgent first.
	states []rules.State
	// paysLater is false for a sale without orders.
	paysLater bool
	// following and reporting are set while follow and reportOverdue run.
	following, reporting atomic.Bool
}

// New touches nothing until Run.
func New(sales map[string]*config.Sale, service *stock.Service, l Ledger, shop orders.Shop, log *zap.Logger) *Follower {
	f := &Follower{stock: service, ledger: l, log: log}
	for _, name := range slices.Sorted(maps.Keys(sales)) {
		s := &saleFollower{
			Policy: orders.PolicyOf(sales[name]), sale: name, shop: shop, stock: service, ledger: l,
			log: log.With(zap.String("sale", name)), states: []rules.State{rules.Oversold}, paysLater: sales[name].Orders != nil,
		}
		s.statuses = orders.NewStatusReader(s.Orders, shop)
		if s.HasStatus() || s.HasFind() {
			s.states = append(s.states, rules.Unknown, rules.Unpaid, rules.Released, rules.Sold)
		} else if s.PayWithin > 0 && s.OnExpiry != config.WaitOnExpiry {
			s.states = append(s.states, rules.Unpaid)
		}
		f.sales = append(f.sales, s)
	}
	return f
}

func (s *saleFollower) period() time.Duration { return min(s.Every, maxPeriod) }

// try takes a step while the ledger is up, and logs its failure.
func (s *saleFollower) try(ctx context.Context, step func(context.Context) error) {
	if !s.stock.Up() {
		return
	}
	if err := step(ctx); err != nil && ctx.Err() == nil {
		s.log.Warn("could not follow orders, because the ledger failed; trying again", zap.Error(err))
	}
}

// follow takes turns until none of the sale's holds is due.
func (s *saleFollower) follow(ctx context.Context) {
	for due := true; due; {
		next := time.Now().Add(s.period() / 2)
		s.try(ctx, s.takeTurn)
		if !sleep.For(ctx, time.Until(next)) {
			return
		}
		readCtx, cancel := context.WithTimeout(ctx, ledgerTimeout)
		due, _ = s.ledger.AnyDue(readCtx, s.sale, s.states, s.stock.Now()) // after a failure the watch takes over, and logs
		cancel()
	}
}

// takeTurn checks the holds that are due, unless another gateway is doing so or has just done so.
func (s *saleFollower) takeTurn(ctx context.Context) error {
	name, began := "follow "+s.sale, time.Now()
	readCtx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	if mine, err := s.ledger.Turn(readCtx, name, turnLease); !mine {
		return err
	}
	keep := func(ctx context.Context, lasts time.Duration) error {
		ctx, cancel := context.WithTimeout(ctx, turnLease)
		defer cancel()
		return s.ledger.KeepTurn(ctx, name, lasts)
	}
	working, done := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		sleep.Every(working, turnLease/3, func() { s.try(ctx, func(ctx context.Context) error { return keep(ctx, turnLease) }) })
	})

	most, atOnce := checksPerTurn, checksAtOnce
	if !s.HasStatus() && !s.HasFind() && s.OnExpiry != config.CancelOnExpiry {
		most, atOnce = 10*most, 10*atOnce
	}
	holds, err := s.due(readCtx, most)
	if err == nil {
		err = s.report(ctx, s.checkAll(ctx, holds, atOnce))
	}
	done()
	renewing.Wait()
	return errors.Join(err, keep(ctx, max(0, s.period()-time.Since(began))))
}

func (s *saleFollower) due(ctx context.Context, most int) ([]rules.Hold, error) {
	var holds []rules.Hold
	for i, state := range s.states {
		limit := most - len(holds) - reservedChecks*(len(s.states)-1-i)
		some, err := s.ledger.Due(ctx, stock.DueQuery{Sale: s.sale, State: state, By: s.stock.Now(), Limit: limit})
		if err != nil {
			return nil, err
		}
		holds = append(holds, some...)
	}
	return holds, nil
}

// checkAll stops after maxTurn. The holds that it did not reach stay due.
func (s *saleFollower) checkAll(ctx context.Context, holds []rules.Hold, atOnce int) []*check {
	var checks []*check
	var running sync.WaitGroup
	slots, began := make(chan struct{}, atOnce), time.Now()
	for i := range holds {
		slots <- struct{}{}
		if ctx.Err() != nil || time.Since(began) > maxTurn {
			break
		}
		c := &check{saleFollower: s, hold: &holds[i]}
		checks = append(checks, c)
		running.Go(func() {
			c.err = c.run(ctx)
			<-slots
		})
	}
	running.Wait()
	return checks
}
