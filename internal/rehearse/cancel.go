package rehearse

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// cancelPatience is how many times the usual patience a person gets to cancel an order: 5 minutes.
const cancelPatience = 30

// checkCancel is the fifth check.
func (r *rehearsal) checkCancel(ctx context.Context, check *Check) error {
	if !r.Cancel {
		check.skip("add --cancel to try it")
		return nil
	}
	following := r.routes.config.Sales[r.hold.Sale].Orders
	before, err := r.books.item(ctx, r.item)
	if err != nil {
		return err
	}
	hold, limit := r.hold, cancelPatience*r.Patience
	var status, first orders.Status
	if following.HasStatus() {
		if first, err = r.books.status(ctx, &hold); err != nil {
			return err
		}
	}
	order := cmp.Or(hold.OrderID, "of buyer "+r.buyerOf(hold))
	r.progress("")
	fmt.Fprintf(r.Err, "Cancel order %s at the shop now. Waiting up to %v for its unit to come back.\n", printable(order), limit)
	// changed is when the status stopped being that of a live order.
	var changed time.Time
	err = await(ctx, limit, func() (_ bool, err error) {
		if hold, err = r.books.admin.Hold(ctx, hold.ID); err != nil || !following.HasStatus() {
			return hold.State == rules.Released, err
		}
		if status, err = r.books.status(ctx, &hold); status.Kind == orders.Unpaid || status.Kind == orders.Paid {
			changed = time.Time{}
		} else if changed.IsZero() {
			changed = time.Now()
		}
		isHopeless := status.Kind != orders.Closed || hold.State == rules.Sold && !following.Restock
		return hold.State == rules.Released || !changed.IsZero() && isHopeless && time.Since(changed) > r.Patience+following.Every, err
	})
	if err != nil {
		return err
	}
	after := before
	if hold.State == rules.Released {
		err = await(ctx, r.Patience, func() (_ bool, err error) {
			after, err = r.books.item(ctx, r.item)
			return after.Available > before.Available, err
		})
	}
	switch {
	case hold.State == rules.Released && following.HasStatus() && (status.Kind == orders.Unpaid || status.Kind == orders.Paid):
		check.fail("", "if it has expired, raise pay_within for the rehearsal", "the hold was released (%s), while order %s is still %q at the shop", hold.Cause, order, status.Text)
	case hold.State == rules.Released && hold.Cause != rules.Closed:
		check.fail("", "cancel it at the shop, and not in the gateway. If it has expired, raise pay_within for the rehearsal",
			"the hold was released (%s), and not because order %s was cancelled", hold.Cause, order)
	case after.Available > before.Available:
		check.Figures["units_back"] = after.Available - before.Available
		check.say("order %s has the status %s, and %s came back on sale", order, cmp.Or(status.Text, "closed"), count(after.Available-before.Available, "unit"))
	case hold.State == rules.Released:
		check.fail("", "let nobody else order during a rehearsal", "the hold was released (%s), but no more units are on sale", hold.Cause)
	case !following.HasStatus():
		check.fail("", "set orders.status, or let the shop report closed orders to the admin API", "the gateway heard nothing of order %s", order)
	case changed.IsZero():
		check.fail("", "if you did cancel it, orders.status must read the field that a cancel changes, and that status must be under orders.closed",
			"order %s had the status %q, and after %v it has %q", order, first.Text, limit, status.Text)
	case status.Kind != orders.Closed:
		check.fail("", "list that status under orders.closed", "order %s now has the status %q, and its hold is still %s", order, status.Text, hold.State)
	case hold.State == rules.Sold && !following.Restock:
		check.fail("", "set orders.restock, or list the first status under orders.unpaid", "order %s is closed, but it was %q before, so its hold stays sold", order, first.Text)
	default:
		check.fail("", "see the alarms in stockgate ctl status, and lower orders.every", "order %s is closed, and its hold is still %s", order, hold.State)
	}
	return err
}
