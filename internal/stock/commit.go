package stock

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// maxTries is how often a batch meets a conflict before it is split.
const maxTries = 3

func isOneJobsFault(err error) bool {
	return errors.Is(err, ErrRejected) || errors.Is(err, ErrCollision)
}

// commit answers or requeues every job. One bad job fails alone, because a failing batch is halved.
func (w *writer) commit(ctx context.Context, jobs []*job) error {
	var err error
	for try := 1; try <= maxTries; try++ {
		if jobs = w.dropLate(jobs); len(jobs) == 0 {
			return nil
		}
		var decided bool
		if decided, err = w.try(ctx, jobs); err == nil {
			return nil
		}
		// A connection that died while idle fails at once, before anything is decided.
		staleConn := try == 1 && !decided && !errors.Is(err, context.DeadlineExceeded)
		if !errors.Is(err, ErrConflict) && !staleConn {
			break
		}
	}
	splits := isOneJobsFault(err)
	if !splits || len(jobs) == 1 {
		if splits {
			w.log.Error("the ledger will not take a change", zap.Error(err))
		}
		w.fail(jobs, err)
		return err
	}
	half := len(jobs) / 2
	if err = w.commit(ctx, jobs[:half]); err != nil && !isOneJobsFault(err) {
		w.fail(jobs[half:], err)
		return err
	}
	return w.commit(ctx, jobs[half:])
}

func (w *writer) dropLate(jobs []*job) []*job {
	now := time.Now()
	return slices.DeleteFunc(jobs, func(j *job) bool {
		late := j.claim != nil && now.Sub(j.asked) > maxClaimWait
		if late {
			j.outcome = rules.Outcome{Reason: refusal.Busy}
			w.queue.free(1)
			close(j.done)
		}
		return late
	})
}

// try runs one transaction, and answers the jobs if it commits.
func (w *writer) try(ctx context.Context, jobs []*job) (decided bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	b, started := w.batch(jobs), time.Now()
	var d rules.Decision
	var seen []rules.Item
	var now time.Time
	need := b.Need()
	w.lastLocks = rules.Need{Sales: need.Sales, Items: need.Items}
	if err = w.tryForecast(ctx, jobs, b, need, started); !errors.Is(err, ErrMissed) {
		return true, err
	}
	err = w.ledger.Commit(ctx, need, func(s rules.Snapshot) rules.Changes {
		if w.restore.checkLocked(s.Items) {
			b = w.batch(jobs)
		}
		d, seen, now, decided = rules.Decide(b, s), s.Items, s.Now, true
		return d.Changes
	})
	if err != nil {
		if decided && !errors.Is(err, ErrConflict) && !errors.Is(err, ErrRejected) {
			w.undo(d.Changes.Inserted)
		}
		return decided, err
	}
	w.committed(b, now, append(d.Changes.Items, seen...), d.Changes.Journal)
	w.answer(jobs, &d, started)
	return true, nil
}

// committed takes note of a transaction, in which the ledger's clock read now.
func (w *writer) committed(b *rules.Batch, now time.Time, items []rules.Item, journal []rules.Entry) {
	w.clock = clockSample{ledger: now, local: time.Now()}
	w.claims.Add(int64(len(b.Claims)))
	w.commits.Add(1)
	w.learn(items, journal)
}

func (w *writer) batch(jobs []*job) *rules.Batch {
	b := &rules.Batch{Terms: map[rules.ItemID]*rules.Terms{}}
	for _, j := range jobs {
		var lines []rules.Line
		switch {
		case j.claim != nil:
			b.Claims, lines = append(b.Claims, j.claim), j.claim.Lines
		case j.move != nil:
			b.Moves, lines = append(b.Moves, j.move), j.move.Hold.Lines
		default:
			b.Totals = append(b.Totals, *j.total)
			b.Terms[j.total.Item] = w.caches.terms(j.total.Item)
		}
		for _, l := range lines {
			if b.Terms[l.Item()] == nil {
				b.Terms[l.Item()] = w.caches.terms(l.Item())
			}
		}
	}
	return b
}

// answer gives each job its result. A job that makes this gateway a sender keeps its room in the queue, for its settlement.
func (w *writer) answer(jobs []*job, d *rules.Decision, started time.Time) {
	claims, moves, totals, finished := d.Claims, d.Moves, d.Totals, len(jobs)
	for _, j := range jobs {
		switch {
		case j.claim != nil:
			j.outcome, claims = claims[0], claims[1:]
			// The ledger read its clock after this gateway did, so this deadline is the earlier.
			j.sendBy = started.Add(rules.SendWindow(j.claim.Timeout))
			if j.outcome.Won() && j.outcome.Hold.State == rules.Sending {
				finished--
			} else if j.refused != nil && j.outcome.Reason != "" {
				j.refused(&j.outcome)
			}
		case j.move != nil:
			j.moveResult, moves = moves[0], moves[1:]
			if j.move.To == rules.Sending && j.moveResult.Result == rules.Moved {
				j.sendBy = started.Add(rules.SendWindow(j.move.SendTimeout))
				finished--
			}
		default:
			j.err, totals = totals[0], totals[1:]
		}
		close(j.done)
	}
	w.queue.free(finished)
}

// undo releases holds that may have been committed, but whose buyers are told that they were not.
// The release takes the item locks, so it comes after the transaction whose result was lost, whether or not that commits.
// A queued hold that has found a sender meanwhile has another SendBy, and is not released.
func (w *writer) undo(holds []*rules.Hold) {
	w.queue.free(-len(holds))
	for _, h := range holds {
		w.settle(&rules.Move{Hold: *h, To: rules.Released, Cause: rules.CommitLost, BySender: true})
	}
}

// fail answers jobs with an error, but puts settlements back.
func (w *writer) fail(jobs []*job, err error) {
	failure := commitFailure(err)
	for _, j := range jobs {
		if j.settles() && (!errors.Is(err, ErrRejected) || j.simplify()) {
			w.queue.requeue(j)
			continue
		}
		j.outcome, j.err = rules.Outcome{Reason: refusal.Unavailable, Failure: failure}, err
		w.queue.free(1)
		close(j.done)
	}
}
