package filters

import (
	"fmt"

	"github.com/stockgate/stockgate/internal/explain"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
)

func (f *stockCheck) explain(r *request.Request, e *explanation) (string, refusal.Refusal) {
	attempt, refused := f.show(r, e)
	if refused.IsSet() {
		return "", refused
	}
	if len(attempt.Wants) == 0 {
		r.SkipFilters()
		return "finds no sale item, so the order is an ordinary one", refusal.None()
	}
	switch outcome, holder := e.stock.Decide(attempt); {
	case holder:
		return "passes: the buyer has a hold, so the ledger decides", refusal.None()
	case outcome.Reason != "" && !f.passesAfterEnd(attempt, outcome.Reason):
		return "", f.refuse(r, attempt, outcome.Reason)
	}
	return "passes", refusal.None()
}

func (f *stockFilter) explain(r *request.Request, e *explanation) (string, refusal.Refusal) {
	attempt, refused := f.show(r, e)
	if refused.IsSet() || len(attempt.Wants) == 0 {
		return "finds no sale item, and takes no hold", refused
	}
	if _, refused := r.Body(); refused.IsSet() {
		return "", refused
	}
	outcome, _ := e.stock.Decide(attempt)
	switch {
	case f.passesAfterEnd(attempt, outcome.Reason):
		return "takes no hold, since the sale has ended", refusal.None()
	case outcome.Reason != "":
		return "", f.refuse(r, attempt, outcome.Reason)
	case outcome.Replay && f.judge.ForwardsRepeat(&outcome.Hold):
		return "sends the order again under hold " + outcome.Hold.ID + ", if the shop still has it as unpaid", refusal.None()
	case outcome.Replay:
		e.Verdict = "answered with the stored reply of the buyer's earlier order; the shop is not asked"
		return "replays hold " + outcome.Hold.ID, refusal.None()
	}
	if f.judge.NeedsIDFirst() {
		id, refused := f.judge.LookUpID(r)
		if refused.IsSet() {
			return "", refused
		}
		e.Values.Add("order id", "%q", id)
	}
	if queue := e.route.Order.Queue; queue != nil {
		to := fmt.Sprintf("upstream %q", e.route.Upstream)
		if queue.Broker != "" {
			to = fmt.Sprintf("broker %q", queue.Broker)
		}
		e.Verdict = "wins a hold, is answered 202 with a ticket, and is queued for " + to
		return "takes a hold and queues the order, unless the queue is full", refusal.None()
	}
	e.Verdict = fmt.Sprintf("wins a hold, and goes to upstream %q", e.route.Upstream)
	return "takes a hold, sends the order, and settles the hold by the reply", refusal.None()
}

// show is read, and lists the order's lines and key the first time.
func (o *saleOrder) show(r *request.Request, e *explanation) (stock.Attempt, refusal.Refusal) {
	if !e.showedOrder {
		e.showedOrder = true
		lines, refused := o.order.Lines(r)
		if refused.IsSet() {
			e.Values.Add("lines", "%s", e.Why(refused))
		}
		for i, line := range lines {
			if line.Fault.IsSet() {
				e.Values.Add(fmt.Sprint("line ", i+1), "%q, %s, with no quantity that a sale would take", line.SKU, o.saleOf(line, e.stock))
				continue
			}
			e.Values.Add(fmt.Sprint("line ", i+1), "%d of %q, %s", line.Quantity, line.SKU, o.saleOf(line, e.stock))
		}
		switch key, refused := o.order.Key(r); {
		case refused.IsSet():
			e.Values.Add("key", "%s", e.Why(refused))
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
