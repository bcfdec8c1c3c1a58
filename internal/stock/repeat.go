package stock

import (
	"context"
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// BeginRepeat makes this gateway the only sender of a repeat of the hold's order. It refuses if the hold has changed
// its state or had another repeat since it was read. The hold that it returns must be given to EndRepeat.
func (k *Service) BeginRepeat(h *rules.Hold, timeout time.Duration) (*rules.Hold, refusal.Reason) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*ledgerTimeout)
	defer cancel()
	moved, err := k.Move(ctx, rules.Move{Hold: *h, SetRepeat: new(rules.RepeatSent), SendTimeout: timeout})
	switch {
	case err != nil:
		return nil, refusal.Unavailable
	case moved[0].Result != rules.Moved:
		return nil, refusal.InProgress
	}
	return &moved[0].Hold, ""
}

// EndRepeat records whether another repeat may follow. It is retried until it is committed.
func (k *Service) EndRepeat(h *rules.Hold, next rules.RepeatState) {
	k.writer.queue.free(-1) // no claim reserved its room
	awaitSettlement(k.writer.settle(&rules.Move{Hold: *h, BySender: true, SetRepeat: &next}))
}
