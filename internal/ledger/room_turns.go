package ledger

import (
	"context"
	"database/sql"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/internal/sleep"
)

const (
	// sellingFor is how long after its last commit of claims a gateway still counts as selling.
	sellingFor  = time.Second
	longestRest = 100 * time.Millisecond
)

// roomTurns keeps the waiting rooms out of the way of a sale. They take turns, so they use only one connection of the
// pool. A file has one lock for everything, and a claim that finds it taken tries again a moment later. So on a file
// the rooms also rest between their transactions.
type roomTurns struct {
	// claims counts the commits of claims that have begun.
	claims atomic.Int64

	// turn guards the rest.
	turn                    chan struct{}
	claimsSeen              int64
	sellingUntil, restUntil time.Time
}

// inRoomsTurn runs work in a transaction.
func (l *Ledger) inRoomsTurn(ctx context.Context, work func(*sql.Tx) error) error {
	t := &l.rooms
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.dialect.File != nil {
		sleep.For(ctx, time.Until(t.restUntil))
	}
	began := time.Now()
	err := l.withItems(ctx, nil, func(tx *sql.Tx) error {
		began = time.Now() // the wait for the file's lock does not count
		return work(tx)
	})
	t.planRest(time.Since(began))
	return l.withFix(err, "")
}

// planRest leaves the lock free for two thirds of the time while the gateway sells, and otherwise for one third.
func (t *roomTurns) planRest(worked time.Duration) {
	now, rest := time.Now(), worked/2
	if claims := t.claims.Load(); claims != t.claimsSeen {
		t.claimsSeen, t.sellingUntil = claims, now.Add(sellingFor)
	}
	if now.Before(t.sellingUntil) {
		rest = 2 * worked
	}
	t.restUntil = now.Add(min(rest, longestRest))
}
