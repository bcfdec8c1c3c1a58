package admin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// pauseDelay is how long a pause may take to reach every gateway. In that time Redis also forgets who has just bought.
	pauseDelay = 2 * time.Second
	// senderWait is how long a reset waits for orders that are on their way to the shop.
	senderWait = 2 * time.Second
	senderPoll = 50 * time.Millisecond
)

// reset is one call's work on one sale.
type reset struct {
	*api
	sale, actor string
	released    atomic.Int64
}

func (a *api) resetSale(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), bulkTimeout)
	defer cancel()
	work := &reset{api: a, sale: r.PathValue("sale"), actor: actor(r)}
	err := work.run(ctx)
	if err != nil && work.released.Load() > 0 {
		status := http.StatusServiceUnavailable
		if p, ok := errors.AsType[*problem](err); ok {
			status = p.Status
		}
		return problemf(status, "the reset stopped after releasing %d holds (%v); call again for the rest", work.released.Load(), err)
	} else if err != nil {
		return err
	}
	return writeJSON(w, map[string]int64{"released": work.released.Load()})
}

func (s *reset) run(ctx context.Context) error {
	// The follower may move a hold into a state that this round has done already, so rounds go on until one finds nothing.
	for before := int64(-1); before != s.released.Load(); {
		before = s.released.Load()
		if err := s.awaitPause(ctx); err != nil {
			return err
		}
		// Oversold holds come first, or they would take the units that the others give up.
		// Wait for senders only once the queue is empty, because a queue keeps starting new ones.
		for _, state := range []rules.State{rules.Oversold, rules.Queued, rules.Unknown, rules.Unpaid, rules.Sold} {
			if state == rules.Unknown {
				if err := s.awaitSenders(ctx); err != nil {
					return err
				}
			}
			if err := s.eachPage(ctx, state, func(holds []rules.Hold) error { return s.release(ctx, holds) }); err != nil {
				return err
			}
		}
	}
	if err := s.Rooms.ResetRooms(ctx, s.sale); err != nil {
		return err
	}
	return s.Reports.Reset(ctx, s.sale)
}

// awaitPause fails unless the sale is paused, and returns once the pause must have reached the whole fleet.
func (s *reset) awaitPause(ctx context.Context) error {
	for {
		if !s.Tuning.Settings().Has(tuning.Sale, s.sale) {
			return noSale(s.sale)
		}
		if err := s.Tuning.Override(ctx); err != nil {
			return err
		}
		overrides := s.Tuning.Settings().Overrides
		i := slices.IndexFunc(overrides, func(o fleet.Override) bool {
			return o.Setting == fleet.Setting{Scope: tuning.Sale, Name: s.sale, Key: "paused"} && string(o.Value) == "true"
		})
		if i < 0 {
			return problemf(http.StatusConflict, "sale %q is not paused, and a reset would put real orders' units on sale again; pause it first", s.sale)
		}
		wait := overrides[i].At.Add(pauseDelay).Sub(s.Totals.Now())
		if wait <= 0 {
			return nil
		}
		time.Sleep(min(wait, pauseDelay))
	}
}

func (s *reset) awaitSenders(ctx context.Context) error {
	for giveUp := time.Now().Add(senderWait); time.Now().Before(giveUp); time.Sleep(senderPoll) {
		err := s.eachPage(ctx, rules.Sending, func([]rules.Hold) error { return orders.ErrSending })
		if !errors.Is(err, orders.ErrSending) {
			return err
		}
	}
	return problemf(http.StatusConflict, "sale %q has orders on their way to the shop; try again when no hold is sending", s.sale)
}

// eachPage skips empty pages.
func (s *reset) eachPage(ctx context.Context, state rules.State, visit func([]rules.Hold) error) error {
	query := ledger.HoldQuery{Sale: s.sale, State: state, Limit: ledger.MaxPage}
	for {
		page, err := s.Holds.Holds(ctx, query)
		if err == nil && len(page.Holds) > 0 {
			err = visit(page.Holds)
		}
		query.Cursor = page.Next
		if err != nil || page.Next == "" {
			return err
		}
	}
}

func (s *reset) release(ctx context.Context, holds []rules.Hold) error {
	if err := s.awaitPause(ctx); err != nil { // somebody may have opened the sale meanwhile
		return err
	}
	var running errgroup.Group
	running.SetLimit(bulkAtOnce)
	for i := range holds {
		running.Go(func() error {
			_, err := s.Settler.Settle(ctx, holds[i].ID, orders.Verdict{To: rules.Released, Actor: s.actor})
			if err == nil {
				s.released.Add(1)
			} else if holds[i].State == rules.Queued && errors.Is(err, orders.ErrSending) {
				return nil // it is released once it has been answered
			} else if errors.Is(err, orders.ErrPaying) {
				return problemf(http.StatusConflict, "hold %s cannot be released: %v", holds[i].ID, err)
			}
			return err
		})
	}
	return running.Wait()
}
