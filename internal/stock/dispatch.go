package stock

import (
	"context"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Dispatch makes this gateway the only sender of those holds that have not changed since they were read.
// Each grant must be settled, once; the word Queued puts back an order that was never written.
// After an error nothing may be sent, and a hold that was taken all the same becomes unknown.
func (k *Service) Dispatch(holds []rules.Hold, timeout time.Duration) (grants []*Grant, err error) {
	jobs := make([]*job, 0, len(holds))
	for _, h := range holds {
		j := &job{move: &rules.Move{Hold: h, To: rules.Sending, Cause: rules.Dispatched, SendTimeout: timeout}}
		if !k.writer.queue.add(j) {
			err = errBusy
			break
		}
		jobs = append(jobs, j)
	}
	for _, j := range jobs {
		if <-j.done; j.err != nil {
			err = j.err
		} else if j.moving.Result == rules.Moved {
			grants = append(grants, &Grant{Outcome: rules.Outcome{Hold: j.moving.Hold}, SendBy: j.sendBy})
		}
	}
	if len(grants) > 0 {
		err = nil // or the caller might drop them
	}
	return grants, err
}

// Waiting returns a route's holds that are due to be sent, oldest first: those that are queued, or
// those that are unknown and repeatable.
func (k *Service) Waiting(ctx context.Context, route string, state rules.State, limit int) ([]rules.Hold, error) {
	return k.ledger.Due(ctx, DueQuery{Route: route, State: state, Sendable: true, By: k.Now().Add(time.Millisecond), Limit: limit})
}
