package stock

import (
	"fmt"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/explain"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
)

func (f *checkFilter) Explain(r *request.Request, e *chain.Explanation) chain.Verdict {
	attempt, refused := f.show(r, e)
	if refused.IsSet() {
		return chain.Verdict{Refused: refused}
	}
	if len(attempt.Wants) == 0 {
		return chain.Verdict{Does: "finds no sale item, so the order is an ordinary one", Skips: true}
	}
	switch outcome, holder := f.preview.Decide(attempt); {
	case holder:
		return chain.Verdict{Does: "passes: the buyer has a hold, so the ledger decides"}
	case outcome.Reason != "" && !f.passesAfterEnd(attempt, outcome.Reason):
		return chain.Verdict{Refused: f.refuse(attempt, outcome.Reason)}
	}
	return chain.Verdict{Does: "passes"}
}

func (f *filter) Explain(r *request.Request, e *chain.Explanation) chain.Verdict {
	attempt, refused := f.show(r, e)
	if refused.IsSet() || len(attempt.Wants) == 0 {
		return chain.Verdict{Does: "finds no sale item, and takes no hold", Refused: refused}
	}
	if _, refused := r.Body(); refused.IsSet() {
		return chain.Verdict{Refused: refused}
	}
	outcome, _ := f.preview.Decide(attempt)
	switch {
	case f.passesAfterEnd(attempt, outcome.Reason):
		return chain.Verdict{Does: "takes no hold, since the sale has ended"}
	case outcome.Reason != "":
		return chain.Verdict{Refused: f.refuse(attempt, outcome.Reason)}
	case outcome.Replay && f.judge.ForwardsRepeat(&outcome.Hold):
		return chain.Verdict{Does: "sends the order again under hold " + outcome.Hold.ID + ", if the shop still has it as unpaid"}
	case outcome.Replay:
		e.Verdict = "answered with the stored reply of the buyer's earlier order; the shop is not asked"
		return chain.Verdict{Does: "replays hold " + outcome.Hold.ID}
	}
	if f.judge.NeedsIDFirst() {
		id, refused := f.judge.LookUpID(r)
		if refused.IsSet() {
			return chain.Verdict{Refused: refused}
		}
		e.Values.Add("order id", "%q", id)
	}
	if queue := f.route.Order.Queue; queue != nil {
		to := fmt.Sprintf("upstream %q", f.route.Upstream)
		if queue.Broker != "" {
			to = fmt.Sprintf("broker %q", queue.Broker)
		}
		e.Verdict = "wins a hold, is answered 202 with a ticket, and is queued for " + to
		return chain.Verdict{Does: "takes a hold and queues the order, unless the queue is full"}
	}
	e.Verdict = fmt.Sprintf("wins a hold, and goes to upstream %q", f.route.Upstream)
	return chain.Verdict{Does: "takes a hold, sends the order, and settles the hold by the reply"}
}

func (f *paymentFilter) Explain(r *request.Request, e *chain.Explanation) chain.Verdict {
	f.showLines(r, e)
	p, refused := f.read(r)
	if p.OrderID != nil {
		e.Values.Add("order id", "%s", explain.Value(r, p.OrderID, f.config.OrderID))
	}
	switch {
	case refused.IsSet():
		return chain.Verdict{Refused: refused}
	case len(p.Wants) == 0:
		return chain.Verdict{Does: "finds no sale item, and needs no hold"}
	case p.OrderID == nil:
		return chain.Verdict{Does: "finds no order id, so the order is a new one"}
	}
	h := f.currentOf(f.preview.OrderHolds(string(p.OrderID)))
	switch way, refused := f.choose(r, &p, h); {
	case refused.IsSet():
		return chain.Verdict{Refused: refused}
	case way == asNewOrder:
		return chain.Verdict{Does: "finds no unpaid hold for these items, so the order is a new one"}
	case way == underHold && f.beforeStock:
		return chain.Verdict{Does: "sends the order again under hold " + h.ID + ", if the shop still has it as unpaid", Skips: true}
	case way == underHold:
		e.Verdict = fmt.Sprintf("goes to upstream %q, under the order's hold", f.route.Upstream)
		return chain.Verdict{Does: fmt.Sprintf("passes: hold %s is %s", h.ID, h.State)}
	}
	if outcome, _ := f.preview.Decide(p); outcome.Reason != "" {
		return chain.Verdict{Refused: f.refuse(p, outcome.Reason)}
	}
	e.Verdict = fmt.Sprintf("wins a hold, and goes to upstream %q", f.route.Upstream)
	return chain.Verdict{Does: "takes a hold, since the order has no live one, and settles it by the reply"}
}

// showLines adds the order's lines to the report, unless an earlier filter has.
func (o *saleOrder) showLines(r *request.Request, e *chain.Explanation) {
	if !e.FirstToShow("lines") {
		return
	}
	lines, refused := o.order.Lines(r)
	if refused.IsSet() {
		e.Values.Add("lines", "%s", e.Why(refused))
	}
	for i, line := range lines {
		if line.Fault.IsSet() {
			e.Values.Add(fmt.Sprint("line ", i+1), "%q, %s, with no quantity that a sale would take", line.SKU, o.saleOf(line))
			continue
		}
		e.Values.Add(fmt.Sprint("line ", i+1), "%d of %q, %s", line.Quantity, line.SKU, o.saleOf(line))
	}
}

// show calls read. The first time, it also adds the order's lines and key to the report.
func (o *saleOrder) show(r *request.Request, e *chain.Explanation) (stock.Attempt, refusal.Refusal) {
	o.showLines(r, e)
	if e.FirstToShow("key") {
		switch key, refused := o.order.Key(r); {
		case refused.IsSet():
			e.Values.Add("key", "%s", e.Why(refused))
		case key == nil:
			e.Values.Add("key", "none, so a repeat counts as a new order")
		default:
			e.Values.Add("key", "%s", explain.Value(r, key, o.route.Order.IdempotencyKey))
		}
	}
	return o.read(r, nil)
}

func (o *saleOrder) saleOf(line request.Line) string {
	caches := o.caches[string(line.SKU)]
	if caches == nil {
		return "in no sale"
	}
	cache, over := stock.Current(caches, o.stock.Now())
	switch item, available, known := o.preview.Available(cache); {
	case over:
		return fmt.Sprintf("in sale %q, which has ended", item.ID.Sale)
	case !known:
		return fmt.Sprintf("in sale %q (its total is still to be looked up, and is taken to be enough)", item.ID.Sale)
	default:
		return fmt.Sprintf("in sale %q (%d of %d available)", item.ID.Sale, available, item.Total)
	}
}
