package stock

import (
	"context"
	"time"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/queue"
	"github.com/stockgate/stockgate/internal/queue/ticket"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
)

// enqueue stores a winner's order with its hold, and answers with a ticket. It does so even while the shop is down.
func (f *filter) enqueue(r *request.Request, a stock.Attempt, next chain.Next) refusal.Refusal {
	if refused := f.shed(a); refused.IsSet() {
		return refused
	}
	var grant *stock.Grant
	reason := f.stock.Check(a)
	if reason == "" { // a loser must not cost a copy of its request
		if err := f.queue.CheckSecret(); err != nil {
			return refusal.Failed(err.Error()).After(time.Second)
		}
		packed, refused := f.shop.Pack(r)
		if refused.IsSet() {
			return refused
		}
		grant, reason = f.queue.Admit(a, packed)
	}
	observeClaim(r, grant, reason)
	switch {
	case f.passesAfterEnd(a, reason):
		return next.Serve(r)
	case f.isFormRepeat(r, a, grant):
		return f.follow(r, &grant.Hold)
	case reason == refusal.InProgress && grant != nil: // the first answer may have been lost, and the ticket with it
		refused := f.refuse(a, reason)
		refused.Location = ticket.Path + f.ticketOf(grant)
		return refused
	case reason != "":
		return f.refuseClaim(a, grant, reason)
	case grant.Replay:
		orders.Replay(&grant.Hold, r.HTTP)
	default:
		ticket.Accepted(r, f.pages, f.ticketOf(grant))
		f.forms.giveReceipt(r, grant.Hold.ID)
	}
	return refusal.None()
}

func (f *filter) ticketOf(grant *stock.Grant) string {
	issued, _ := f.tickets.Issue(grant.Hold.ID) // Admit has found the secret, and made the id
	return issued
}

// queues are those of the routes that have order.queue.
type queues struct {
	byRoute map[string]*queue.Queue
	tickets *queue.Tickets
	// reader serves the polls of tickets, and on any route the repeats that wait for an order.
	reader *ticket.Reader
}

func newQueues(parts *chain.Parts, senders senders) *queues {
	all, cfg := &queues{byRoute: map[string]*queue.Queue{}, tickets: queue.NewTickets(parts.Ring)}, parts.Config
	all.reader = chain.Keep(parts.Kept, "tickets", func() *ticket.Reader { return ticket.NewReader(parts.Ledger) })
	for name, r := range cfg.QueuedRoutes() {
		receiver := queue.ToShop(senders[name], chain.Keep(parts.Kept, "queue window "+name, func() *queue.Window { return new(queue.Window) }))
		if broker := r.Order.Queue.Broker; broker != "" {
			receiver = queue.ToBroker(parts.Brokers[broker], cfg.Brokers[broker], cfg.Sales)
		}
		all.byRoute[name] = chain.Renew(parts.Kept, "queue "+name, func(previous *queue.Queue) *queue.Queue {
			return queue.New(queue.Parts{
				Route: r, Receiver: receiver, Stock: parts.Stock, Ledger: parts.Ledger, Ring: parts.Ring,
				Keep: parts.HoldOpen, Sent: parts.Counts.Route(name).CountDelivery, Log: parts.Log,
			}, previous)
		})
	}
	return all
}

// workers deliver the queues. They also look after the orders of a queue that the file does not have.
func (all *queues) workers(parts *chain.Parts) []func(context.Context) {
	if parts.Ledger == nil {
		return nil
	}
	workers := []func(context.Context){
		queue.NewMonitor(parts.Stock, parts.Ledger, all.byRoute, parts.Log).Run,
		queue.NewReportWatch(parts.Stock, parts.Ledger, all.byRoute, parts.Log).Run,
	}
	for _, q := range all.byRoute {
		workers = append(workers, func(ctx context.Context) {
			parts.AwaitSecrets(ctx) // without an earlier secret, the orders that it encrypted would be released as unreadable
			q.Run(ctx)
		})
	}
	return workers
}

func (all *queues) tune(s *tuning.Settings) {
	for _, r := range s.Routes {
		if q := all.byRoute[r.Name]; q != nil {
			q.SetRate(r.Order.Queue.Rate)
		}
	}
}

func (all *queues) status(s *admin.Status) {
	s.Queues = make(map[string]queue.Status, len(all.byRoute))
	for name, q := range all.byRoute {
		s.Queues[name] = q.Status()
	}
}
