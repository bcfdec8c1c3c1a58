package stock

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/cors"
	"github.com/stockgate/stockgate/internal/keyring"
	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/queue"
	"github.com/stockgate/stockgate/internal/queue/ticket"
	"github.com/stockgate/stockgate/internal/receipt"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/refusal/reply"
	"github.com/stockgate/stockgate/internal/request"
)

// ticketHandler answers the polls of tickets.
type ticketHandler struct {
	tickets  *queue.Tickets
	reader   *ticket.Reader
	pages    *page.Layout
	receipts *receipt.Issuer
	// answers has one entry for each queued route with cors, since a preflight cannot say whose ticket it is about.
	answers []answering
}

// answering is a CORS policy, and refusals that follow it. The operator's replies do not apply, since the polling page reads these.
type answering struct {
	cors    *cors.Policy
	replies *reply.Writer
}

func newTicketHandler(parts *chain.Parts, queues *queues) *ticketHandler {
	h := &ticketHandler{
		tickets: queues.tickets, reader: queues.reader, pages: parts.Pages, receipts: receipt.NewIssuer(parts.Ring),
	}
	for _, r := range parts.Config.Routes {
		if c := cors.New(cmp.Or(r.CORS, parts.Config.CORS)); c != nil && queues.byRoute[r.Name] != nil {
			h.answers = append(h.answers, answering{cors: c, replies: reply.NewWriter(parts.Pages, c.Share)})
		}
	}
	return h
}

func (h *ticketHandler) serve(r *request.Request, text string) refusal.Refusal {
	ctx := r.HTTP
	a := h.answeringFor(ctx.Request.Header.Peek(fasthttp.HeaderOrigin))
	r.Replies = cmp.Or(a.replies, r.Replies)
	if a.cors != nil && len(cors.PreflightMethod(&ctx.Request.Header)) > 0 {
		return a.cors.AnswerPreflight(r)
	}
	if !ctx.IsGet() && !ctx.IsHead() {
		return refusal.New(refusal.BadRequest, "Use GET to ask about a ticket.")
	}
	switch status, err := h.read(text); {
	case errors.Is(err, queue.ErrBadTicket), errors.Is(err, ticket.ErrNoHold):
		return refusal.New(refusal.NoRoute, "There is no such ticket.").As(refusal.NoTicket)
	case errors.Is(err, ticket.ErrBusy):
		return askAgain(refusal.Busy)
	case errors.Is(err, keyring.ErrNotReady):
		return askAgain(refusal.Unavailable).Because(err.Error())
	case err != nil:
		return askAgain(refusal.Unavailable).Because("the ticket cannot be read: " + err.Error())
	case reply.PrefersHTML(ctx):
		ticket.Deliver(r, h.pages, h.receipts, text, status)
	default:
		ticket.Show(r, h.pages, text, status)
	}
	if a.cors != nil {
		a.cors.Share(ctx)
	}
	return refusal.None()
}

func askAgain(reason refusal.Reason) refusal.Refusal {
	return refusal.New(reason, "Your order is not affected. Ask about this ticket again in a moment.").As(refusal.UnreadTicket).After(2 * time.Second)
}

// read checks the signature first, so that a forged ticket costs no I/O.
func (h *ticketHandler) read(text string) (ticket.Status, error) {
	id, err := h.tickets.Open(text)
	if err != nil {
		return ticket.Status{}, err
	}
	return h.reader.Status(id)
}

func (h *ticketHandler) answeringFor(origin []byte) answering {
	if len(h.answers) == 0 {
		return answering{}
	}
	i := slices.IndexFunc(h.answers, func(a answering) bool { return a.cors.Allows(origin) })
	return h.answers[max(i, 0)]
}
