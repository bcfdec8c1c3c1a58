package gateway

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/queue"
	"github.com/stockgate/stockgate/internal/queue/ticket"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/refusal/reply"
	"github.com/stockgate/stockgate/internal/request"
)

// ticketDoor is where tickets are polled.
type ticketDoor struct {
	tickets *queue.Tickets
	desk    *ticket.Reader
	// answers has one for each queued route with cors, since a preflight cannot say whose ticket it is about.
	// Their replies are never reshaped: the polling page reads them.
	answers []answering
}

// addTicketDoor needs the plan's queues and routes.
func (p *snapshot) addTicketDoor(s *stores, previous *snapshot) {
	if len(p.queues) == 0 {
		return
	}
	p.polls = cmp.Or(previous.polls, ticket.NewReader(s.ledger))
	d := &ticketDoor{tickets: p.tickets, desk: p.polls}
	for i, r := range p.config.Routes {
		if c := p.routes[i].cors; c != nil && p.queues[r.Name] != nil {
			d.answers = append(d.answers, answering{cors: c, replies: reply.NewWriter(c.share)})
		}
	}
	p.own["tickets"] = d.serve
}

func (d *ticketDoor) serve(r *request.Request, text string) refusal.Refusal {
	ctx := r.HTTP
	a := d.answeringFor(ctx.Request.Header.Peek(fasthttp.HeaderOrigin))
	r.Replies = a.replies
	if a.cors != nil && len(preflightMethod(&ctx.Request.Header)) > 0 {
		return a.cors.answerPreflight(r)
	}
	if !ctx.IsGet() && !ctx.IsHead() {
		return refusal.New(refusal.BadRequest, "Use GET to ask about a ticket.")
	}
	switch status, err := d.read(text); {
	case errors.Is(err, queue.ErrBadTicket), errors.Is(err, ticket.ErrNoHold):
		return refusal.New(refusal.NoRoute, "There is no such ticket.")
	case errors.Is(err, ticket.ErrBusy):
		return askAgain(r, refusal.Busy)
	case err != nil:
		return askAgain(r, refusal.Unavailable) // the keeper and the secret's reader log why
	default:
		ticket.Show(r, text, status)
	}
	if a.cors != nil {
		a.cors.share(ctx)
	}
	return refusal.None()
}

func askAgain(r *request.Request, reason refusal.Reason) refusal.Refusal {
	refused := refusal.New(reason, "Your order is not affected. Ask about this ticket again in a moment.")
	refused.RetryAfter = 2 * time.Second
	return refused
}

// read checks the signature first, so that a forged ticket costs no I/O.
func (d *ticketDoor) read(text string) (ticket.Status, error) {
	id, err := d.tickets.Open(text)
	if err != nil {
		return ticket.Status{}, err
	}
	return d.desk.Status(id)
}

func (d *ticketDoor) answeringFor(origin []byte) answering {
	if len(d.answers) == 0 {
		return answering{}
	}
	i := slices.IndexFunc(d.answers, func(a answering) bool {
		return slices.Contains(a.cors.origins, string(origin)) || slices.Contains(a.cors.origins, "*")
	})
	return d.answers[max(i, 0)]
}
