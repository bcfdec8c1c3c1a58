package stock

import (
	"context"
	"time"
)

// Parcel is an order that waits in the ledger, to be sent later by any gateway.
type Parcel struct {
	// Request is opaque here. It is erased as soon as nobody may send it again.
	Request []byte
	// Repeatable orders go to a receiver that drops repeats, so one whose outcome is unknown is sent again.
	Repeatable bool
}

// Dispatch makes this gateway the only sender of those holds that have not changed since they were read.
// Each grant must be settled, once; the word Queued puts back an order that was never written.
// After an error nothing may be sent, and a hold that was taken all the same becomes unknown.
func (k *Keeper) Dispatch(holds []Hold, timeout time.Duration) (grants []*Grant, err error) {
	jobs := make([]*job, 0, len(holds))
	for _, h := range holds {
		j := &job{move: &Move{Hold: h, To: Sending, Cause: Dispatched, sendTimeout: timeout}}
		if !k.writer.queue.add(j) {
			err = errBusy
			break
		}
		jobs = append(jobs, j)
	}
	for _, j := range jobs {
		if <-j.done; j.err != nil {
			err = j.err
		} else if j.moving.Result == Moved {
			grants = append(grants, &Grant{Outcome: Outcome{Hold: j.moving.Hold}, SendBy: j.sendBy})
		}
	}
	if len(grants) > 0 {
		err = nil // or the caller might drop them
	}
	return grants, err
}

// Waiting returns a route's holds that are due to be sent, oldest first: those that are queued, or
// those that are unknown and repeatable.
func (k *Keeper) Waiting(ctx context.Context, route string, state State, limit int) ([]Hold, error) {
	return k.ledger.Due(ctx, DueQuery{Route: route, State: state, Sendable: true, By: k.Now().Add(time.Millisecond), Limit: limit})
}

// sendWindow has a floor because the commit itself comes out of it.
func sendWindow(timeout time.Duration) time.Duration { return max(timeout, time.Second) }

// startSending gives the hold a new sender.
func (h *Hold) startSending(now time.Time, timeout time.Duration) {
	h.SendBy = h.nextSendBy(now, timeout)
	h.Due, h.Answered = h.SendBy.Add(timeout), false
}

// nextSendBy never gives the same time twice, so SendBy tells this sender's word from the last one's.
func (h *Hold) nextSendBy(now time.Time, timeout time.Duration) time.Time {
	sendBy := now.Add(sendWindow(timeout)).Truncate(time.Millisecond)
	if !sendBy.After(h.SendBy) {
		return h.SendBy.Add(time.Millisecond)
	}
	return sendBy
}

// sendable reports whether the hold's order may be given to a sender.
func (h *Hold) sendable() bool {
	return h.Request != nil && (h.State == Queued || (h.State == Unknown && h.Repeatable))
}
