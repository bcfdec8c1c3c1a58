package filters

import (
	"fmt"

	"github.com/stockgate/stockgate/internal/explain"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
)

func (f *stockCheck) explain(r *request.Request, e *explanation) (string, *request.Refusal) {
	attempt, refusal := f.show(r, e)
	if refusal != nil {
		return "", refusal
	}
	if len(attempt.Wants) == 0 {
		r.SkipFilters()
		return "finds no sale item, so the order is an ordinary one", nil
	}
	switch outcome, holder := e.stock.Decide(attempt); {
	case holder:
		return "passes: the buyer has a hold, so the ledger decides", nil
	case outcome.Reason != "" && !f.passesAfterEnd(attempt, outcome.Reason):
		return "", f.refuse(r, attempt, outcome.Reason)
	}
	return "passes", nil
}

func (f *stockFilter) explain(r *request.Request, e *explanation) (string, *request.Refusal) {
	attempt, refusal := f.show(r, e)
	if refusal != nil || len(attempt.Wants) == 0 {
		return "finds no sale item, and takes no hold", refusal
	}
	if _, refusal := r.Body(); refusal != nil {
		return "", refusal
	}
	outcome, _ := e.stock.Decide(attempt)
	switch {
	case f.passesAfterEnd(attempt, outcome.Reason):
		return "takes no hold, since the sale has ended", nil
	case outcome.Reason != "":
		return "", f.refuse(r, attempt, outcome.Reason)
	case outcome.Replay && f.judge.ForwardsRepeat(&outcome.Hold):
		return "sends the order again under hold " + outcome.Hold.ID + ", if the shop still has it as unpaid", nil
	case outcome.Replay:
		e.Verdict = "answered with the stored reply of the buyer's earlier order; the shop is not asked"
		return "replays hold " + outcome.Hold.ID, nil
	}
	if f.judge.NeedsIDFirst() {
		id, refusal := f.judge.LookUpID(r)
		if refusal != nil {
			return "", refusal
		}
		e.Values.Add("order id", "%q", id)
	}
	if queue := e.route.Order.Queue; queue != nil {
		to := fmt.Sprintf("upstream %q", e.route.Upstream)
		if queue.Broker != "" {
			to = fmt.Sprintf("broker %q", queue.Broker)
		}
		e.Verdict = "wins a hold, is answered 202 with a ticket, and is queued for " + to
		return "takes a hold and queues the order, unless the queue is full", nil
	}
	e.Verdict = fmt.Sprintf("wins a hold, and goes to upstream %q", e.route.Upstream)
	return "takes a hold, sends the order, and settles the hold by the reply", nil
}

// show is read, and lists the order's lines and key the first time.
func (o *saleOrder) show(r *request.Request, e *explanation) (stock.Attempt, *request.Refusal) {
	if !e.showedOrder {
		e.showedOrder = true
		lines, refusal := o.order.Lines(r)
		if refusal != nil {
			e.Values.Add("lines", "%s", e.Why(refusal))
		}
		for i, line := range lines {
			if line.Fault != nil {
				e.Values.Add(fmt.Sprint("line ", i+1), "%q, %s, with no quantity that a sale would take", line.SKU, o.saleOf(line, e.stock))
				continue
			}
			e.Values.Add(fmt.Sprint("line ", i+1), "%d of %q, %s", line.Quantity, line.SKU, o.saleOf(line, e.stock))
		}
		switch key, refusal := o.order.Key(r); {
		case refusal != nil:
			e.Values.Add("key", "%s", e.Why(refusal))
		case key == nil:
			e.Values.Add("key", "none, so a repeat counts as a new order")
		default:
			e.Values.Add("key", "%s", explain.Value(r, key, e.route.Order.IdempotencyKey))
		}
	}
	return o.read(r, nil)
}

func (o *saleOrder) saleOf(line request.Line, preview *stock.Preview) string {
	shelves := o.shelves[string(line.SKU)]
	if shelves == nil {
		return "in no sale"
	}
	shelf, over := stock.Current(shelves, o.keeper.Now())
	switch item, available, known := preview.Available(shelf); {
	case over:
		return fmt.Sprintf("in sale %q, which has ended", item.ID.Sale)
	case !known:
		return fmt.Sprintf("in sale %q (its total is still to be looked up, and is taken to be enough)", item.ID.Sale)
	default:
		return fmt.Sprintf("in sale %q (%d of %d available)", item.ID.Sale, available, item.Total)
	}
}
