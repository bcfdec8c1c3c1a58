package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// countEvery is the delay between counts. It grows to countShare times what a count takes.
	countEvery = 500 * time.Millisecond
	countShare = 10
	// stuckAfter is how long the oldest order may stay the oldest, unless the rate or max_age says otherwise.
	stuckAfter = 10 * time.Second
	alarmLasts = 15 * time.Second
)

// Monitor counts the orders that wait, releases those that are too old, and raises the alarm.
// Every gateway with a ledger runs one, since orders may have been left by a route that is gone.
type Monitor struct {
	stock  *stock.Service
	ledger Ledger
	queues map[string]*Queue
	log    *zap.Logger

	backlogByRoute map[string]routeBacklog
	raised         time.Time
}

// routeBacklog is the orders that wait for one route.
type routeBacklog struct {
	holds int
	// oldest is when the oldest came, and since is when it was first seen to be the oldest.
	oldest, since time.Time
}

// NewMonitor touches nothing until Run.
func NewMonitor(service *stock.Service, l Ledger, queues map[string]*Queue, log *zap.Logger) *Monitor {
	return &Monitor{stock: service, ledger: l, queues: queues, log: log}
}

// Run works until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	logging := rate.Sometimes{Interval: 10 * time.Second}
	for ctx.Err() == nil {
		var took time.Duration
		if m.stock.Up() {
			round, cancel := context.WithTimeout(ctx, ledgerTimeout)
			began := time.Now()
			backlogs, err := m.count(round)
			took = time.Since(began)
			if err == nil {
				err = errors.Join(m.alarm(round, backlogs), m.expire(round, backlogs))
			}
			cancel()
			if err != nil && ctx.Err() == nil {
				logging.Do(func() { m.log.Warn("could not check the queued orders; trying again", zap.Error(err)) })
			}
		}
		sleep.For(ctx, min(max(countEvery, countShare*took), ledgerTimeout))
	}
}

func (m *Monitor) count(ctx context.Context) ([]ledger.Backlog, error) {
	counted := map[string]func(int, time.Time){}
	for route, q := range m.queues {
		counted[route] = q.depth.recount()
	}
	backlogs, err := m.ledger.Backlogs(ctx)
	if err != nil {
		return nil, err
	}
	backlogByRoute := map[string]routeBacklog{}
	for _, b := range backlogs {
		if b.State == rules.Sending {
			continue
		}
		t := backlogByRoute[b.Route]
		t.holds += b.Holds
		if t.oldest.IsZero() || b.Oldest.Before(t.oldest) {
			t.oldest, t.since = b.Oldest, time.Now()
		}
		// Many orders share a millisecond, so a queue that shrinks is moving too.
		if before := m.backlogByRoute[b.Route]; before.oldest.Equal(t.oldest) && before.holds <= t.holds {
			t.since = before.since
		}
		backlogByRoute[b.Route] = t
	}
	m.backlogByRoute = backlogByRoute
	for route, set := range counted {
		set(backlogByRoute[route].holds, backlogByRoute[route].oldest)
	}
	return backlogs, nil
}

// expire releases the orders that have reached max_age. The queues do that too, but they stop while the shop is down.
func (m *Monitor) expire(ctx context.Context, backlogs []ledger.Backlog) error {
	for _, b := range backlogs {
		q, now := m.queues[b.Route], m.stock.Now()
		for more := b.State == rules.Queued && (q == nil || now.Sub(b.Oldest) >= q.settings.MaxAge); more; {
			holds, err := m.stock.Waiting(ctx, b.Route, rules.Queued, maxSlot)
			var moves []rules.Move
			for _, h := range holds {
				maxAge := labelledAge(&h)
				if q != nil {
					maxAge = q.settings.MaxAge
				}
				if now.Sub(h.Created) >= maxAge && !m.stock.Suspended(&h) {
					moves = append(moves, expiry(h))
				}
			}
			if err = errors.Join(err, setAside(ctx, m.stock, m.log.With(zap.String("route", b.Route)), moves)); err != nil {
				return err
			}
			more = len(moves) == maxSlot
		}
	}
	return nil
}

// alarm raises one alarm for all routes, because alarms are told apart by sale and item only.
func (m *Monitor) alarm(ctx context.Context, backlogs []ledger.Backlog) error {
	var problems []string
	for i, b := range backlogs {
		if i > 0 && backlogs[i-1].Route == b.Route {
			continue
		}
		if problem := m.problem(b.Route); problem != "" {
			problems = append(problems, fmt.Sprintf("route %q has %d queued orders, %s", b.Route, m.backlogByRoute[b.Route].holds, problem))
		}
	}
	a := fleet.Alarm{Kind: "queue_stuck", Message: strings.Join(problems, "; ")}
	switch {
	case len(problems) > 0 && time.Since(m.raised) > alarmLasts/3:
		m.raised = time.Now()
		return m.stock.Alarms.Raise(ctx, a, alarmLasts)
	case len(problems) == 0 && !m.raised.IsZero():
		m.raised = time.Time{}
		return m.stock.Alarms.Raise(ctx, a, 0)
	}
	return nil
}

func (m *Monitor) problem(route string) string {
	t, q := m.backlogByRoute[route], m.queues[route]
	switch {
	case t.holds == 0:
	case q == nil && time.Since(t.since) > stuckAfter:
		return "and no queue in the file; put it back, or they are released at their max_age"
	case q == nil:
	case time.Since(t.since) > max(min(stuckAfter, q.settings.MaxAge/2), 2*q.gap()):
		return "and none is getting through; look at the shop or broker, and at max_unknown"
	case m.stock.Now().Sub(t.oldest) > q.settings.MaxAge*4/5:
		return "and the oldest is close to max_age, when it is released; raise rate or max_age"
	}
	return ""
}
