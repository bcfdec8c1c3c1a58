package stock

import (
	"errors"
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func (w *writer) answer(jobs []*job, d *rules.Decision, started time.Time) {
	claims, moves, stockings, finished := d.Claims, d.Moves, d.Totals, len(jobs)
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
			j.moving, moves = moves[0], moves[1:]
			if j.move.To == rules.Sending && j.moving.Result == rules.Moved {
				j.sendBy = started.Add(rules.SendWindow(j.move.SendTimeout))
				finished--
			}
		default:
			j.err, stockings = stockings[0], stockings[1:]
		}
		close(j.done)
	}
	w.queue.free(finished)
}

// undo releases holds that may have been committed, but whose buyers are told that they were not.
// The release takes the item locks, so it comes after the doubtful transaction whichever way that ends.
// A queued hold that has found a sender meanwhile has another SendBy, and goes on.
func (w *writer) undo(holds []*rules.Hold) {
	w.queue.free(-len(holds))
	for _, h := range holds {
		w.settle(&rules.Move{Hold: *h, To: rules.Released, Cause: rules.CommitLost, BySender: true})
	}
}

// fail answers jobs with an error, but puts settlements back.
func (w *writer) fail(jobs []*job, err error) {
	for _, j := range jobs {
		if j.settles() && !j.givesUp(err) {
			w.queue.requeue(j)
			continue
		}
		j.outcome, j.err = rules.Outcome{Reason: refusal.Unavailable}, err
		w.queue.free(1)
		close(j.done)
	}
}

// givesUp sheds what the database may object to in a settlement. Only one that is rejected bare is
// dropped, and its hold then becomes unknown.
func (j *job) givesUp(err error) bool {
	if !errors.Is(err, ErrRejected) {
		return false
	}
	switch m := j.move; {
	case m.Reply != nil:
		m.Reply = nil
	case m.OrderID != "":
		m.OrderID, m.To, m.Cause = "", rules.Unknown, rules.NoClearAnswer
	default:
		return true
	}
	return false
}
