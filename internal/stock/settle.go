package stock

import (
	"time"

	"github.com/google/uuid"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// settleWait is how long a buyer's reply waits for its settlement, which goes on without it.
const settleWait = 500 * time.Millisecond

// Settle is step 4: the sender's word on a won hold. It is retried until it is committed.
func (k *Service) Settle(g *Grant, word rules.Move) {
	word.Hold, word.BySender = g.Hold, true
	if word.To == rules.Released {
		k.giveBack(g)
	}
	unknown := word.To == rules.Unknown // the writer may change the word
	done := k.writer.settle(&word)
	if unknown {
		d := k.Cache(g.Hold.Lines[0].Item()).doubt
		d.said.Add(1)
		go func() {
			<-done
			d.recorded.Add(1)
		}()
	}
	awaitSettlement(done)
}

// Adopt records a second order that the shop made under a hold. The order takes its own units, or is
// oversold. Nothing changes if a live hold has its id already.
func (k *Service) Adopt(under *rules.Hold, word rules.Move) {
	word.Hold = rules.Hold{ID: uuid.Must(uuid.NewV7()).String(), Sale: under.Sale, Buyer: under.Buyer, Lines: under.Lines, Route: under.Route}
	word.BySender, word.Adopts = true, true
	k.writer.queue.free(-1) // no claim reserved its room
	awaitSettlement(k.writer.settle(&word))
}

func awaitSettlement(done <-chan struct{}) {
	timer := time.NewTimer(settleWait)
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	}
}
