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
	// maxRound is the longest time between two counts. After a longer one, the gateway itself has stood still.
	maxRound = ledgerTimeout + 2*time.Second
)

// Monitor counts the orders that wait, releases those that are too old, and raises the alarm.
// Every gateway with a ledger runs one, since orders may have been left by a route that is gone.
type Monitor struct {
	stock  *stock.Service
	ledger Ledger
	queues map[string]*Queue
	log    *zap.Logger

	// backlogByRoute is from the last count, and backlogBefore from the one before.
	backlogByRoute, backlogBefore map[string]routeBacklog
	raised                        time.Time
	// lastRound is zero unless the last round worked.
	lastRound time.Time
}

// routeBacklog is the orders that wait for one route.
type routeBacklog struct {
	holds int
	// oldest is when the oldest came, and since is when it was first seen to be the oldest.
	oldest, since time.Time
	// age is how much of max_age the oldest has used.
	age time.Duration
	// flowing means that nothing kept this gateway from delivering, at the time of the count.
	flowing bool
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
		ran := time.Since(m.lastRound)
		if ran > maxRound {
			ran = 0
		}
		m.lastRound = time.Time{}
		if m.stock.Up() {
			round, cancel := context.WithTimeout(ctx, ledgerTimeout)
			began := time.Now()
			backlogs, err := m.count(round)
			took = time.Since(began)
			if err == nil {
				err = errors.Join(m.expire(round, backlogs, ran), m.alarm(round, backlogs))
			}
			cancel()
			if err == nil {
				m.lastRound = began
			}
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
		t.flowing = m.queues[b.Route] == nil || !m.queues[b.Route].stalled()
		backlogByRoute[b.Route] = t
	}
	m.backlogByRoute, m.backlogBefore = backlogByRoute, m.backlogByRoute
	for route, set := range counted {
		set(backlogByRoute[route].holds, backlogByRoute[route].oldest)
	}
	return backlogs, nil
}

// expire advances the clock of each route that has queued orders, and releases those that have reached max_age.
// Ran is the time since the last count.
func (m *Monitor) expire(ctx context.Context, backlogs []ledger.Backlog, ran time.Duration) error {
	for _, b := range backlogs {
		if b.State != rules.Queued {
			continue
		}
		t, flowed := m.backlogByRoute[b.Route], time.Duration(0)
		if t.flowing && m.backlogBefore[b.Route].flowing {
			flowed = ran
		}
		c, now, err := advanceClock(ctx, m.ledger, b.Route, b.Oldest, flowed)
		if err != nil {
			return err
		}
		t.age = c.since(b.Oldest)
		m.backlogByRoute[b.Route] = t
		if q := m.queues[b.Route]; q == nil || now.Sub(b.Oldest) >= q.settings.MaxAge {
			if err := m.release(ctx, b.Route, c, now); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Monitor) release(ctx context.Context, route string, c clock, now time.Time) error {
	for {
		holds, err := queuedHolds(ctx, m.ledger, route, maxSlot)
		var moves []rules.Move
		for _, h := range holds {
			if isTooOld(&h, m.queues[route], c, now) && !m.stock.Suspended(&h) {
				moves = append(moves, rules.Move{Hold: h, To: rules.Released, Cause: rules.WaitedTooLong})
			}
		}
		err = errors.Join(err, setAside(ctx, m.stock, m.log.With(zap.String("route", route)), moves))
		if err != nil || len(moves) < maxSlot {
			return err
		}
	}
}

// isTooOld takes a nil queue for a route that is gone.
func isTooOld(h *rules.Hold, q *Queue, c clock, now time.Time) bool {
	maxAge := labelledAge(h)
	switch {
	case q == nil:
	case q.settings.MaxAge < maxAge: // lowering max_age is the way to drop old orders, also while the shop is down
		return now.Sub(h.Created) >= q.settings.MaxAge
	default:
		maxAge = q.settings.MaxAge
	}
	return c.since(h.Created) >= maxAge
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
	case len(problems) == 0 && !m.raised.IsZero(), len(backlogs) == 0 && m.stock.Alarms.IsRaised(a): // also one from before a reload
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
		return "and none is getting through; look at the shop or broker, and at the other alarms"
	case t.age > q.settings.MaxAge*4/5:
		return "and the oldest is close to max_age, when it is released; raise rate or max_age"
	}
	return ""
}
