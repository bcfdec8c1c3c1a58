package stock

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// ledgerTimeout bounds one call to the ledger. It is above the databases' own lock timeouts.
	ledgerTimeout = 5 * time.Second
	// retryDelay is the pause after a commit that failed.
	retryDelay = 250 * time.Millisecond
)

// errBusy means that too much is waiting for the ledger.
var errBusy = errors.New("too many changes are waiting for the ledger; try again in a moment")

// writer is the group commit: one goroutine that decides everything waiting in one transaction.
// This file has its loop and the calls that give it work. commit.go has one batch's way through the ledger.
type writer struct {
	ledger   Ledger
	health   *health
	log      *zap.Logger
	caches   *itemCaches
	restore  *restoreCheck
	syncSoon wakeup
	queue    queue
	// lastLocks has the sales and items of the last transaction tried.
	lastLocks rules.Need
	// clock is the ledger's time at the last commit, from which a forecast estimates its own.
	clock           clockSample
	noForecastUntil time.Time

	claims, commits atomic.Int64
}

func (w *writer) claim(c *rules.Claim, refused func(*rules.Outcome)) (rules.Outcome, time.Time) {
	j := &job{claim: c, refused: refused}
	if !w.queue.add(j) {
		return rules.Outcome{Reason: refusal.Busy}, time.Time{}
	}
	<-j.done
	return j.outcome, j.sendBy
}

func (w *writer) settle(m *rules.Move) <-chan struct{} {
	j := &job{move: m}
	w.queue.add(j)
	return j.done
}

// settleUnreserved is for a settlement that follows no claim, so that no room in the queue was reserved for it.
func (w *writer) settleUnreserved(m *rules.Move) <-chan struct{} {
	w.queue.free(-1)
	return w.settle(m)
}

// move commits moves in as few transactions as it can. After an error, any of them may have been committed.
func (w *writer) move(ctx context.Context, moves ...rules.Move) ([]rules.MoveResult, error) {
	jobs := make([]*job, len(moves))
	for i := range moves {
		jobs[i] = &job{move: &moves[i]}
	}
	if err := w.do(ctx, jobs); err != nil {
		return nil, err
	}
	results := make([]rules.MoveResult, len(jobs))
	for i, j := range jobs {
		results[i] = j.moveResult
	}
	return results, nil
}

func (w *writer) setTotals(ctx context.Context, totals ...rules.SetTotal) error {
	jobs := make([]*job, len(totals))
	for i := range totals {
		jobs[i] = &job{total: &totals[i]}
	}
	return w.do(ctx, jobs)
}

// do runs jobs that are neither claims nor settlements. After an error, any of them may have been committed.
func (w *writer) do(ctx context.Context, jobs []*job) error {
	for _, j := range jobs {
		if !w.queue.add(j) {
			return errBusy
		}
	}
	for _, j := range jobs {
		select {
		case <-j.done:
			if j.err != nil {
				return j.err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// run works until the queue is closed and every won hold is settled, or ctx ends.
func (w *writer) run(ctx context.Context) {
	for ctx.Err() == nil {
		runtime.Gosched() // requests that are ready to run join this batch, at no cost when there are none
		if jobs := w.queue.take(); len(jobs) > 0 {
			w.commitAndRecover(ctx, jobs)
			continue
		}
		if open, closed := w.queue.state(); closed && open <= 0 {
			return
		}
		select {
		case <-w.queue.wake:
		case <-ctx.Done():
		}
	}
	w.fail(w.queue.takeAll(), ctx.Err())
}

// commitAndRecover commits a batch. After a failure, it returns only when the ledger can take another.
func (w *writer) commitAndRecover(ctx context.Context, jobs []*job) {
	err := w.commit(ctx, jobs)
	for err != nil && !isOneJobsFault(err) {
		w.health.reportWrite(err)
		w.fail(w.queue.takeAll(), err) // or each waiting job would run into a timeout of its own
		if !sleep.For(ctx, retryDelay) {
			return
		}
		if open, closed := w.queue.state(); closed && open <= 0 {
			return
		}
		err = w.probe(ctx)
	}
	w.health.reportWrite(nil)
}

// probe takes the locks that the last batch needed, and changes nothing.
func (w *writer) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	return w.ledger.Commit(ctx, w.lastLocks, func(rules.Snapshot) rules.Changes { return rules.Changes{} })
}

// learn feeds memory from a commit, before any job is answered.
func (w *writer) learn(items []rules.Item, entries []rules.Entry) {
	w.restore.dispatched.note(entries)
	w.caches.learn(items, entries)
	for i := range entries {
		if entries[i].After.Free() > entries[i].Before.Free() {
			w.syncSoon.signal() // Redis should hear at once of units that are on sale again
			return
		}
	}
}
