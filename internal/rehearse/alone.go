package rehearse

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/rehearse/visitor"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// walk takes a visitor through the steps from one index up to another, and returns the first that goes wrong.
func (r *rehearsal) walk(ctx context.Context, v *visitor.Visitor, from, to int) *stumble {
	for i := from; i < to; i++ {
		if !v.InCrowd {
			r.progress("a new visitor is at step %d of %d", i+1, len(r.script.Steps))
		}
		if result := v.Do(ctx, r.script.Steps[i]); result.Problem != "" {
			return &stumble{i, result}
		}
	}
	return nil
}

// settled gives the rehearsal's holds, once none is on its way to the shop.
func (r *rehearsal) settled(ctx context.Context) (holds []rules.Hold, err error) {
	err = await(ctx, r.Patience, func() (bool, error) {
		holds, err = r.books.holds(ctx)
		return !slices.ContainsFunc(holds, func(h rules.Hold) bool { return h.State == rules.Queued || h.State == rules.Sending }), err
	})
	return holds, err
}

// checkVisitor is the first check.
func (r *rehearsal) checkVisitor(ctx context.Context, check *Check) error {
	r.first = r.newVisitor()
	err := r.checkOut(ctx, check)
	if doubt := r.first.Doubt; check.Verdict == Failed && doubt.Problem != "" && r.hold.OrderID == "" {
		check.fail(doubt.Request, "", "this may be the cause: %s", doubt.Problem)
	}
	return err
}

func (r *rehearsal) checkOut(ctx context.Context, check *Check) error {
	v, step := r.first, r.script.OrderStep()
	if s := r.walk(ctx, v, 0, step); s != nil {
		r.blame(check, v, s, "")
		return nil
	}
	result, order := v.Do(ctx, r.script.Steps[step]), r.script.Describe(step)
	if result.Problem != "" {
		r.blame(check, v, &stumble{step, result}, "")
		return nil
	}
	answered := time.Now()
	holds, err := r.settled(ctx)
	switch {
	case err != nil:
		return err
	case len(holds) == 0:
		return r.blameNoHold(ctx, check, result)
	case len(holds) > 1:
		check.fail(order, "let nobody else order during a rehearsal, and let only the order take a route with the stock filter", "one checkout made %d holds", len(holds))
		return nil
	}
	r.hold = holds[0]
	for _, line := range slices.Backward(r.hold.Lines) {
		id := rules.ItemID{Sale: line.Sale, SKU: line.SKU}
		if _, isCounted := r.before[id]; isCounted {
			r.item, r.quantity = id, line.Quantity
		}
	}
	if r.quantity == 0 {
		check.fail(order, fmt.Sprintf("give that sale an orders.count, and rehearse with at most %d items", maxItems), "it ordered item %q of sale %q, which was not counted beforehand", r.hold.Lines[0].SKU, r.hold.Sale)
		return nil
	}
	if r.hold.State != rules.Unpaid && r.hold.State != rules.Sold {
		return r.blameOutcome(ctx, check, result)
	}
	waited := time.Since(answered)
	if s := r.walk(ctx, v, step+1, len(r.script.Steps)); s != nil {
		r.blame(check, v, s, "after the order, ")
		return nil
	}
	return r.checkOrder(ctx, check, result, time.Now().Add(-waited))
}

func (r *rehearsal) blameNoHold(ctx context.Context, check *Check, result visitor.Result) error {
	order := r.script.Describe(r.script.OrderStep())
	for id, before := range r.before {
		units, err := r.books.count(ctx, id)
		if err != nil {
			return err
		}
		if units > before {
			check.fail(order, fmt.Sprintf("take route %q out of shadow, check its sku and lines with stockgate explain --connect, and check that the gateway runs this config", r.route.Name),
				"the shop has made an order for item %q, and the gateway took no hold for it", id.SKU)
			return nil
		}
	}
	check.fail(order, "buy the sale item in the recording. If you did, the item did not reach the cart: "+fixScript,
		"the gateway saw no sale item in it, and the shop counts none; the shop answered %s", r.first.Excerpt(result.Reply))
	return nil
}

func (r *rehearsal) blameOutcome(ctx context.Context, check *Check, result visitor.Result) error {
	units, err := r.ordered(ctx, 0)
	fix, counted := fixOutcome, "and the shop has made the order"
	if units <= 0 {
		fix, counted = "if the reply is a no, "+fixScript+". If it is a yes, "+fixOutcome+", and "+fixTables, "and the shop counts no order"
	}
	check.fail(r.script.Describe(r.script.OrderStep()), fix, "the reply was not taken for a yes: the hold is %s (%s), %s; the shop answered %s",
		r.hold.State, r.hold.Cause, counted, r.first.Excerpt(result.Reply))
	return err
}

// checkOrder compares the hold with what the shop says of its order, for which it has waited since began.
func (r *rehearsal) checkOrder(ctx context.Context, check *Check, result visitor.Result, began time.Time) error {
	order, following := r.script.Describe(r.script.OrderStep()), r.routes.config.Sales[r.hold.Sale].Orders
	var status orders.Status
	var units int
	var unread error
	needsID := len(r.route.Order.OrderID) > 0 || following.StatusByOrder
	isListed := func() bool {
		return !following.HasStatus() || status.Kind == orders.Unpaid || status.Kind == orders.Paid
	}
	err := await(ctx, r.Patience, func() (_ bool, err error) {
		if r.hold, err = r.books.admin.Hold(ctx, r.hold.ID); err != nil {
			return false, err
		}
		if following.HasStatus() {
			status, unread = r.books.status(ctx, &r.hold)
		}
		if units < r.quantity {
			r.lag = time.Since(began).Truncate(100 * time.Millisecond)
		}
		units, err = r.books.count(ctx, r.item)
		units -= r.before[r.item]
		return units >= r.quantity && isListed() && (r.hold.OrderID != "" || !needsID), err
	})
	switch {
	case err != nil:
		return err
	case needsID && r.hold.OrderID == "":
		check.fail(order, "make the route's order_id fit this reply", "the hold has no order id; the shop answered %s", r.first.Excerpt(result.Reply))
	case unread != nil:
		check.fail(order, "correct the lookup of orders.status", "the status of order %s cannot be read: %v", r.hold.OrderID, unread)
	case following.HasStatus() && status.Text == config.MissingStatus && !isListed():
		check.fail(order, "order_id must be the id that orders.status asks for, and "+fixTables,
			"the shop confirmed order %s, but orders.status does not find it, so no cancel would ever be noticed", r.hold.OrderID)
	case !isListed():
		check.fail(order, "list that status under orders.unpaid or orders.paid", "the new order %s has the status %q, which is listed as neither unpaid nor paid", r.hold.OrderID, status.Text)
	case units < r.quantity:
		check.fail(order, fixCount+". If the shop has made no order, "+fixOutcome,
			"the hold has %s, but the shop's count rose by %d; the shop answered %s", count(r.quantity, "unit"), units, r.first.Excerpt(result.Reply))
	case units > r.quantity:
		check.fail(order, "correct the route's quantity, or orders.count", "the hold has %s, but the shop's count rose by %d", count(r.quantity, "unit"), units)
	default:
		check.Figures["steps"], check.Figures["units"] = len(r.script.Steps), r.quantity
		check.say("%s; buyer %s got %s of item %s; order %s, status %s", count(len(r.script.Steps), "step"), r.buyerOf(r.hold),
			count(r.quantity, "unit"), r.item.SKU, cmp.Or(r.hold.OrderID, "without an id"), cmp.Or(status.Text, "not followed"))
	}
	return nil
}

func (r *rehearsal) buyerOf(h rules.Hold) string {
	if r.route.Buyer.MayBeSecret() {
		return "(hidden)"
	}
	for _, secret := range r.script.Secrets {
		if secret == h.Buyer {
			return "(hidden)"
		}
	}
	return h.Buyer
}

// checkRepeat is the second check. The first visitor buys up to the limit, and then once more.
func (r *rehearsal) checkRepeat(ctx context.Context, check *Check) error {
	sale, err := r.books.admin.Sale(ctx, r.item.Sale)
	if err != nil {
		return err
	}
	item := sale.Items[r.item.SKU]
	item.PerBuyer = min(cmp.Or(item.PerBuyer, sale.PerBuyerTotal), cmp.Or(sale.PerBuyerTotal, item.PerBuyer))
	allowed := item.PerBuyer / r.quantity
	switch {
	case item.PerBuyer == 0:
		check.skip("the item has no limit for each buyer")
		return nil
	case allowed > r.Buyers:
		check.skip("reaching a limit of %d would take more orders than there are buyers", item.PerBuyer)
		return nil
	case allowed*r.quantity > item.Available:
		check.skip("a limit of %d would leave no unit for the crowd; raise the total", item.PerBuyer)
		return nil
	}
	check.Figures["limit"] = item.PerBuyer
	order := r.script.Describe(r.script.OrderStep())
	for placed := 1; ; placed++ {
		last, first := r.again(ctx)
		holds, err := r.settled(ctx)
		if err != nil {
			return err
		}
		holds = slices.DeleteFunc(holds, func(h rules.Hold) bool { return h.State == rules.Released })
		units, err := r.ordered(ctx, 0)
		isRepeat := last.Header.Get("Stockgate-Replayed") != "" || r.route.Order.OnRepeat == config.ForwardRepeat && first == nil
		switch {
		case err != nil:
			return err
		case len(holds) > placed && holds[placed].Buyer != r.hold.Buyer:
			check.fail(order, "read buyer from something that a person keeps, such as the account or the e-mail address",
				"the same visitor ordered again, and was taken for buyer %s and not %s", r.buyerOf(holds[placed]), r.buyerOf(r.hold))
		case len(holds) > placed && placed < allowed:
			continue
		case len(holds) > placed, units > placed*r.quantity:
			check.fail(order, "the second order passed as a repeat or as another item; check on_repeat and idempotency_key, and the route's lines",
				"the buyer now has %s, and the limit is %d", count(max(units, len(holds)*r.quantity), "unit"), item.PerBuyer)
		case last.Reason() == refusal.BuyerLimit:
			check.say("refused as buyer_limit after %s", count(placed*r.quantity, "unit"))
		case isRepeat && placed < allowed:
			check.skip("the second order was taken for a repeat of the first, so the limit of %d was not reached", item.PerBuyer)
		case isRepeat:
			check.say("taken for a repeat of the first order, and the shop's count did not move")
		case last.Reason() != "":
			r.blame(check, r.first, last, "it should have been refused as buyer_limit, but ")
		case first != nil:
			check.fail(r.script.Describe(first.step), "if a returning buyer leaves out a step, such as signing up, mark it with once: true in a script that --save writes",
				"the buyer could not check out again, so the limit was not tried: %s", first.Problem)
		default:
			check.fail(order, fixScript, "the gateway did not refuse it, though the shop made no order and answered %s", r.first.Excerpt(last.Reply))
		}
		return nil
	}
}

// again repeats the checkout up to the order or a refusal, which it returns with the first step that went wrong. It goes
// on after such a step, because a shop treats a returning buyer differently.
func (r *rehearsal) again(ctx context.Context) (last, first *stumble) {
	r.first.StartOver()
	for i, step := range r.script.Steps[:r.script.OrderStep()+1] {
		if step.Once && !step.Order {
			continue
		}
		r.progress("the same buyer is at step %d of %d", i+1, len(r.script.Steps))
		last = &stumble{i, r.first.Do(ctx, step)}
		if first == nil && last.Problem != "" {
			first = last
		}
		if last.Reason() != "" {
			break
		}
	}
	if last.Problem == "" {
		r.walk(ctx, r.first, last.step+1, len(r.script.Steps)) // what matters is what the shop then counts
	}
	return last, first
}
