package queue

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/queue/broker"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// trialBatch is the batch size while a broker is failing. It is more than one, because a single message may be the
// cause.
const trialBatch = 8

type publisher struct {
	broker.Publisher
	settings *config.Broker
	sales    map[string]*config.Sale
}

// ToBroker publishes each order at least once.
func ToBroker(p broker.Publisher, settings *config.Broker, sales map[string]*config.Sale) Receiver {
	return publisher{p, settings, sales}
}

func (publisher) repeatable() bool         { return true }
func (publisher) down() bool               { return false } // only a failed publish tells
func (p publisher) timeout() time.Duration { return p.settings.Timeout }

// capacity allows one batch at a time, which keeps them in order.
func (publisher) capacity(inFlight int, failing bool) int {
	switch {
	case inFlight > 0:
		return 0
	case failing:
		return trialBatch
	}
	return maxSlot
}

func (p publisher) send(all []order, settle func(order, rules.Move, error)) {
	messages := make([]broker.Message, len(all))
	for i, o := range all {
		messages[i] = p.envelope(o).Message()
	}
	results := p.Publish(context.Background(), messages) // it has its own timeout
	anyTaken := slices.Contains(results, nil)
	for i, err := range results {
		outcome := p.outcome(&all[i].Hold, err)
		if anyTaken && err != nil { // the broker works, so only this order waits
			outcome.LookAgain, err = maxBackOff, nil
		}
		settle(all[i], outcome, err)
	}
}

func (p publisher) outcome(h *rules.Hold, err error) rules.Move {
	switch {
	case errors.Is(err, broker.ErrNotSent):
		return rules.Move{To: rules.Queued, Cause: rules.NeverSent}
	case err != nil:
		return rules.Move{To: rules.Unknown, Cause: rules.NoClearAnswer}
	}
	outcome := rules.Move{To: rules.Unpaid, Cause: rules.Published}
	if sale := p.sales[h.Sale]; sale != nil {
		outcome.LookAgain = orders.FirstCheck(sale.Orders, rules.Unpaid)
	}
	return outcome
}

// envelope takes the packed request apart. The gateway wrote it, so its form is known. A general parser would refuse
// some targets that the gateway passes on.
func (p publisher) envelope(o order) broker.Order {
	h := &o.Hold
	e := broker.Order{
		HoldID: h.ID, Sale: h.Sale, Buyer: h.Buyer, Lines: h.Lines, Route: h.Route, Created: h.Created,
		Headers: http.Header{}, Forward: p.settings.Forward,
	}
	head, body, _ := bytes.Cut(o.packed, []byte("\r\n\r\n"))
	lines := strings.Split(string(head), "\r\n")
	e.Method, e.Target, _ = strings.Cut(strings.TrimSuffix(lines[0], " HTTP/1.1"), " ")
	for _, line := range lines[1:] {
		name, value, _ := strings.Cut(line, ": ")
		e.Headers.Add(name, value)
	}
	e.Body = body
	return e
}
