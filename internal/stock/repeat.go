package stock

import (
	"context"
	"time"
)

// RepeatState says whether a repeat of a hold's order may go to the shop. The numbers are stored.
type RepeatState int

// The states. A hold leaves RepeatSent only on the word of the gateway that sent the repeat. If that
// gateway dies, the shop may have made a second order, so no further repeat is sent.
const (
	RepeatAllowed RepeatState = iota
	RepeatSent
	RepeatForbidden
)

// RepeatAtShop reports whether the reply to a repeat may still come. Timeout is the upstream's.
func (h *Hold) RepeatAtShop(now time.Time, timeout time.Duration) bool {
	return h.Repeat == RepeatSent && now.Before(h.SendBy.Add(timeout))
}

// BeginRepeat makes this gateway the only sender of a repeat of the hold's order. It refuses if the hold has changed
// its state or had another repeat since it was read. The hold that it returns must be given to EndRepeat.
func (k *Keeper) BeginRepeat(h *Hold, timeout time.Duration) (*Hold, Reason) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*ledgerTimeout)
	defer cancel()
	moved, err := k.Move(ctx, Move{Hold: *h, repeat: new(RepeatSent), sendTimeout: timeout})
	switch {
	case err != nil:
		return nil, Unavailable
	case moved[0].Result != Moved:
		return nil, InProgress
	}
	return &moved[0].Hold, ""
}

// EndRepeat records whether another repeat may follow. It is retried until it is committed.
func (k *Keeper) EndRepeat(h *Hold, next RepeatState) {
	k.writer.queue.free(-1) // no claim reserved its room
	awaitSettlement(k.writer.settle(&Move{Hold: *h, BySender: true, repeat: &next}))
}

// markRepeat moves no units. It goes by SendBy, which is new for each repeat, since every look at the status changes Version.
func (k *book) markRepeat(h *Hold, m *Move) Moving {
	before := *h
	switch begins := *m.repeat == RepeatSent; {
	case !h.SendBy.Equal(m.Hold.SendBy):
		return Moving{Stale, *h}
	case begins && h.Repeat == RepeatAllowed && h.State == Unpaid && h.OrderID == m.Hold.OrderID:
		// The first sender's word, if it has not come yet, is stale from now on.
		h.SendBy, h.Answered = h.nextSendBy(k.now, m.sendTimeout), true
	case begins, h.Repeat != RepeatSent:
		return Moving{Stale, *h}
	}
	h.Repeat = *m.repeat
	h.Version++
	k.update(h, &before)
	return Moving{Moved, *h}
}
