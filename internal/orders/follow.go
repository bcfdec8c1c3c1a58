package orders

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// maxPeriod is the longest time between two turns at a sale's holds.
	maxPeriod = time.Second
	// turnLease is how long the others wait for a gateway that dies in its turn.
	turnLease = 3 * time.Second
	// maxTurn is the time after which a turn begins no more looks.
	maxTurn = 5 * time.Second
	// A turn's bounds: how many holds it looks at, and how many at once. They are ten times
	// as high for a sale that never calls the shop.
	looksPerTurn, looksAtOnce = 100, 4
	// keptLooks are kept back for each later state, so that a backlog starves none.
	keptLooks = 5
	// ledgerWait bounds one call to the ledger.
	ledgerWait = 5 * time.Second
)

// Follower follows each sale's orders until they are paid or closed, and for a while after.
// Every gateway runs one. They take turns, so the shop is asked no more often for there being many.
type Follower struct{ sales []*saleFollower }

type saleFollower struct {
	policy
	sale     string
	statuses *statuses
	shop     Shop
	keeper   *stock.Service
	ledger   *ledger.Ledger
	log      *zap.Logger
	// states are those that need looks, most urgent first.
	states []rules.State
	// paysLater is false for a sale without orders.
	paysLater bool
}

// NewFollower touches nothing until Run.
func NewFollower(sales map[string]*config.Sale, keeper *stock.Service, l *ledger.Ledger, shop Shop, log *zap.Logger) *Follower {
	f := &Follower{}
	for _, name := range slices.Sorted(maps.Keys(sales)) {
		s := &saleFollower{
			policy: rulesOf(sales[name]), sale: name, shop: shop, keeper: keeper, ledger: l,
			log: log.With(zap.String("sale", name)), states: []rules.State{rules.Oversold}, paysLater: sales[name].Orders != nil,
		}
		s.statuses = newStatuses(s.Orders, shop)
		if s.HasStatus() || s.finds() {
			s.states = append(s.states, rules.Unknown, rules.Unpaid, rules.Released, rules.Sold)
		} else if s.PayWithin > 0 && s.OnExpiry != config.WaitOnExpiry {
			s.states = append(s.states, rules.Unpaid)
		}
		f.sales = append(f.sales, s)
	}
	return f
}

// Run works until ctx ends. Sales do not wait for each other, as their shops may differ.
func (f *Follower) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, s := range f.sales {
		running.Go(func() { s.repeat(ctx, s.period()/2, s.takeTurn) })
		if s.PayWithin > 0 {
			running.Go(func() { s.repeat(ctx, maxPeriod, s.reportOverdue) })
		}
	}
	running.Wait()
}

func (s *saleFollower) period() time.Duration { return min(s.Every, maxPeriod) }

func (s *saleFollower) repeat(ctx context.Context, every time.Duration, step func(context.Context) error) {
	sleep.Every(ctx, every, func() {
		if !s.keeper.Up() {
			return
		}
		if err := step(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("could not follow orders, because the ledger failed; trying again", zap.Error(err))
		}
	})
}

// takeTurn looks at the holds that are due, unless another gateway is at it or has just been.
func (s *saleFollower) takeTurn(ctx context.Context) error {
	name, began := "follow "+s.sale, time.Now()
	reading, cancel := context.WithTimeout(ctx, ledgerWait)
	defer cancel()
	if due, err := s.ledger.AnyDue(reading, s.sale, s.states, s.keeper.Now()); !due {
		return err
	}
	if mine, err := s.ledger.Turn(reading, name, turnLease); !mine {
		return err
	}
	keep := func(ctx context.Context, lasts time.Duration) error {
		ctx, cancel := context.WithTimeout(ctx, turnLease)
		defer cancel()
		return s.ledger.KeepTurn(ctx, name, lasts)
	}
	working, done := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() { s.repeat(working, turnLease/3, func(context.Context) error { return keep(ctx, turnLease) }) })

	most, atOnce := looksPerTurn, looksAtOnce
	if !s.HasStatus() && !s.finds() && s.OnExpiry != config.CancelOnExpiry {
		most, atOnce = 10*most, 10*atOnce
	}
	holds, err := s.due(reading, most)
	if err == nil {
		err = s.report(ctx, s.lookAtAll(ctx, holds, atOnce))
	}
	done()
	renewing.Wait()
	return errors.Join(err, keep(ctx, max(0, s.period()-time.Since(began))))
}

func (s *saleFollower) due(ctx context.Context, most int) ([]rules.Hold, error) {
	var holds []rules.Hold
	for i, state := range s.states {
		limit := most - len(holds) - keptLooks*(len(s.states)-1-i)
		some, err := s.ledger.Due(ctx, stock.DueQuery{Sale: s.sale, State: state, By: s.keeper.Now(), Limit: limit})
		if err != nil {
			return nil, err
		}
		holds = append(holds, some...)
	}
	return holds, nil
}

// lookAtAll leaves the holds that it has no time for as they are: due.
func (s *saleFollower) lookAtAll(ctx context.Context, holds []rules.Hold, atOnce int) []*look {
	var looks []*look
	var running sync.WaitGroup
	slots, began := make(chan struct{}, atOnce), time.Now()
	for i := range holds {
		if slots <- struct{}{}; ctx.Err() != nil || time.Since(began) > maxTurn {
			break
		}
		l := &look{saleFollower: s, hold: &holds[i]}
		looks = append(looks, l)
		running.Go(func() {
			l.err = l.run(ctx)
			<-slots
		})
	}
	running.Wait()
	return looks
}
