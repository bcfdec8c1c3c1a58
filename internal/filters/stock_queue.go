package filters

import (
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/queue/ticket"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
)

// enqueue stores a winner's order with its hold, and answers with a ticket. The shop's health is not its concern.
func (f *stockFilter) enqueue(r *request.Request, a stock.Attempt) refusal.Refusal {
	if refused := f.shed(r, a); refused.IsSet() {
		return refused
	}
	var grant *stock.Grant
	reason := f.keeper.Check(a)
	if reason == "" { // a loser must not cost a copy of its request
		packed, refused := f.shop.Pack(r)
		if refused.IsSet() {
			return refused
		}
		grant, reason = f.queue.Admit(a, packed)
	}
	observeClaim(r, grant, reason)
	switch {
	case f.passesAfterEnd(a, reason):
		return refusal.None()
	case reason == refusal.InProgress && grant != nil: // the first answer may have been lost, and the ticket with it
		refused := f.refuse(r, a, reason)
		refused.Location = ticket.Path + f.ticketOf(grant)
		return refused
	case reason != "":
		return f.refuse(r, a, reason)
	case grant.Replay:
		orders.Replay(&grant.Hold, r.HTTP)
	default:
		ticket.Accepted(r, f.ticketOf(grant))
	}
	r.MarkAnswered()
	return refusal.None()
}

func (f *stockFilter) ticketOf(grant *stock.Grant) string {
	issued, _ := f.tickets.Issue(grant.Hold.ID) // Admit has found the secret, and made the id
	return issued
}
