package stock

import (
	"context"
	"sync"
	"time"

	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/queue/ticket"
	"github.com/stockgate/stockgate/internal/receipt"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// maxFollowers bounds the repeats that wait for one order. It is generous, because a browser reads only the last.
const maxFollowers = 32

// followers counts the repeats that wait, by hold.
type followers struct {
	mu     sync.Mutex
	byHold map[string]int
}

func newFollowers() *followers { return &followers{byHold: map[string]int{}} }

// add returns the new count.
func (f *followers) add(holdID string, change int) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	count := f.byHold[holdID] + change
	if f.byHold[holdID] = count; count == 0 {
		delete(f.byHold, holdID)
	}
	return count
}

// isFormRepeat reports whether a claim has met the hold of an earlier submit, which the request should then follow.
func (f *filter) isFormRepeat(r *request.Request, a stock.Attempt, grant *stock.Grant) bool {
	if grant == nil || !grant.Replay && grant.Reason != refusal.InProgress {
		return false
	}
	_, isForm := f.forms.read(r)
	return isForm && (isFormKey(a.Key) || !f.judge.ForwardsRepeat(&grant.Hold))
}

// followID is follow for a repeat that was recognized before any claim.
func (f *filter) followID(r *request.Request, holdID string) refusal.Refusal {
	ctx, cancel := context.WithTimeout(context.Background(), searchTimeout)
	defer cancel()
	h, err := f.forms.ledger.Hold(ctx, holdID)
	if err != nil {
		return f.refuse(stock.Attempt{}, refusal.InProgress).Because("the earlier order cannot be read: " + err.Error())
	}
	return f.follow(r, &h)
}

// follow gives a browser's repeat of a form the answer that the first submit gets. It sends nothing to the shop.
func (f *filter) follow(r *request.Request, h *rules.Hold) refusal.Refusal {
	s, _ := f.forms.read(r)
	if !f.forms.maySee(r, s, h) {
		return f.refuse(stock.Attempt{}, refusal.InProgress)
	}
	r.Trail.Hold, r.Trail.Replayed = h.ID, true
	given := f.forms.receiptFor(r, s, h)
	if f.queue != nil {
		return f.followQueued(r, h, given)
	}
	if h.State == rules.Sending {
		defer f.followers.add(h.ID, -1)
		if f.followers.add(h.ID, 1) > maxFollowers {
			return f.refuse(stock.Attempt{}, refusal.InProgress)
		}
		settled, err := f.reader.AwaitSender(h.ID, min(h.Due.Sub(f.stock.Now()), 2*f.shop.Timeout())+time.Second)
		if err != nil {
			return refusal.New(refusal.OutcomeUnknown, "").Because("the earlier order cannot be read: " + err.Error())
		}
		h = settled
	}
	switch {
	case orders.HasCurrentReply(h):
		orders.Replay(h, r.HTTP)
	case h.State == rules.Released && h.Cause == rules.NeverSent:
		return refusal.New(refusal.ShopUnreachable, "")
	case !isPlaced(h) && h.State.Live():
		return refusal.New(refusal.OutcomeUnknown, "")
	default: // the reply was too long to store, or the order has been closed since
		ticket.ShowState(r, f.pages, h.State)
	}
	f.forms.receipts.Redeem(r, given, h)
	return refusal.None()
}

func (f *filter) followQueued(r *request.Request, h *rules.Hold, given receipt.Receipt) refusal.Refusal {
	issued, err := f.tickets.Issue(h.ID)
	if err != nil {
		return f.refuse(stock.Attempt{}, refusal.InProgress).Because(err.Error())
	}
	if ticket.HandOver(r, h) {
		f.forms.receipts.Redeem(r, given, h)
		return refusal.None()
	}
	ticket.Accepted(r, f.pages, issued)
	f.forms.receipts.Give(r, given, f.route.Order.Queue.MaxAge)
	return refusal.None()
}
