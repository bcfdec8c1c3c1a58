// Package queue stores winners' orders in the ledger, and sends them on at a rate that the whole fleet shares.
//
// Start with Queue.Admit, which queues an order, then Queue.Run in pace.go, which sends it to the shop or a broker.
// Monitor releases the orders that reach max_age, by the clock in clock.go. It and ReportWatch raise the alarms.
package queue

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/keyring"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Ledger is the part of the ledger that this package uses directly. Holds are moved through the stock service.
type Ledger interface {
	fleet.NoteBoard
	Due(ctx context.Context, q stock.DueQuery) ([]rules.Hold, error)
	// Booked and Book read and advance the fleet's schedule; see schedule.go.
	Booked(ctx context.Context, name string) (until, now time.Time, err error)
	Book(ctx context.Context, name string, seen, until time.Time) (bool, error)
	Backlogs(ctx context.Context) ([]ledger.Backlog, error)
	Unreported(ctx context.Context) ([]ledger.Backlog, error)
}

// Parts is what a queue is built from.
type Parts struct {
	Route    *config.Route
	Receiver Receiver
	Stock    *stock.Service
	Ledger   Ledger
	Ring     *keyring.Ring
	// Keep keeps all of these open until done is called, because a delivery may outlast Run.
	Keep func() (done func())
	// Sent is called when an order is sent for the first time.
	Sent func()
	Log  *zap.Logger
}

// Queue is one gateway's end of a route's queue.
type Queue struct {
	Parts
	settings *config.Queue
	keys     *keyring.Keys
	rate     atomic.Pointer[config.Rate]
	*state
}

// state outlives reloads.
type state struct {
	depth    depth
	backOff  backOff
	inFlight atomic.Int64
	// wake ends an idle wait early.
	wake chan struct{}
}

// New touches nothing until Run. Previous is the route's queue before a reload, or nil.
func New(parts Parts, previous *Queue) *Queue {
	parts.Log = parts.Log.With(zap.String("route", parts.Route.Name))
	q := &Queue{Parts: parts, settings: parts.Route.Order.Queue, keys: parts.Ring.For("queued request")}
	q.state = &state{wake: make(chan struct{}, 1)}
	if previous != nil {
		q.state = previous.state
	}
	q.rate.Store(&q.settings.Rate)
	return q
}

// CheckSecret fails while there is no secret to encrypt orders with. Admit refuses every order until there is one.
func (q *Queue) CheckSecret() error {
	_, err := q.keys.All()
	return err
}

// Admit claims the attempt's units, and stores the packed request in the same commit.
// A grant that is not a replay is a queued hold, which the caller does not settle.
func (q *Queue) Admit(a stock.Attempt, packed []byte) (*stock.Grant, refusal.Reason) {
	keys, err := q.keys.All()
	if err != nil {
		return nil, refusal.Unavailable
	}
	a.Queue = func(holdID string) rules.QueuedRequest {
		return rules.QueuedRequest{Request: seal(keys[0], holdID, q.settings.MaxAge, packed), Repeatable: q.Receiver.repeatable()}
	}
	a.Full = !q.depth.reserve(q.settings.MaxDepth)
	grant, reason := q.Stock.Claim(a, q.Route.Name, 0)
	won := grant != nil && grant.Won()
	if !a.Full {
		q.depth.resolve(won)
	}
	if won {
		q.wakeUp()
	}
	return grant, reason
}

// SetRate takes effect at the next slot. Every gateway of the fleet must be given the same rate.
func (q *Queue) SetRate(rate config.Rate) { q.rate.Store(&rate) }

// gap is the time from one order to the next.
func (q *Queue) gap() time.Duration {
	rate := q.rate.Load()
	return max(1, time.Duration(float64(rate.Per)/rate.Tokens))
}

// stalled reports whether this gateway cannot deliver, through a fault of the shop or the broker.
func (q *Queue) stalled() bool {
	_, failing := q.backOff.read()
	return failing || q.Receiver.down()
}

// queuedHolds reads the first of a route's queued holds, also those that are not due yet.
func queuedHolds(ctx context.Context, l Ledger, route string, limit int) ([]rules.Hold, error) {
	return l.Due(ctx, stock.DueQuery{Route: route, State: rules.Queued, Sendable: true, By: time.UnixMilli(math.MaxInt64 / 2), Limit: limit})
}

func (q *Queue) wakeUp() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Status describes a queue for the whole fleet. It is about half a second old.
type Status struct {
	// Depth counts the orders that wait to be sent.
	Depth     int     `json:"depth"`
	OldestAge float64 `json:"oldest_age_seconds"`
	Rate      string  `json:"rate"`
	MaxDepth  int     `json:"max_depth"`
	MaxAge    float64 `json:"max_age_seconds"`
	Broker    string  `json:"broker,omitempty"`
}

// Status answers from memory.
func (q *Queue) Status() Status {
	s := Status{Rate: q.rate.Load().String(), MaxDepth: q.settings.MaxDepth, MaxAge: q.settings.MaxAge.Seconds(), Broker: q.settings.Broker}
	var oldest time.Time
	s.Depth, oldest = q.depth.read()
	if !oldest.IsZero() {
		s.OldestAge = max(0, q.Stock.Now().Sub(oldest).Truncate(time.Millisecond).Seconds())
	}
	return s
}
