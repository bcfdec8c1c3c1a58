package ledgertest

import (
	"sync"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// pays asks for a hold for an order that has none.
func (s *sale) pays(buyer, orderID, sku string) *claim {
	a := s.attempt(buyer, "", sku)
	a.Pays, a.OrderID = true, []byte(orderID)
	return s.tries(a)
}

// beginsPayment checks the answer to a payment under the hold, as it was seen.
func (s *sale) beginsPayment(seen rules.Hold, timeout time.Duration, want refusal.Reason) *rules.Hold {
	s.t.Helper()
	begun, refused := s.service.BeginPayment(&seen, false, timeout)
	if refused.Reason != want {
		s.t.Fatalf("the payment got %q; want %q", refused.Reason, want)
	}
	return begun
}

func (c *claim) isUnpaid(orderID string) *claim {
	c.t.Helper()
	return c.settles(rules.Move{To: rules.Unpaid, Cause: rules.ShopSaidYes, OrderID: orderID, LookAgain: time.Hour})
}

func paymentRules() suite {
	return suite{
		"a payment and a release that saw the same hold exclude each other": func(t *testing.T, db string) {
			here, there := openSale(t, db, units(2)), openSale(t, db, units(2))
			paid := here.claim("ana", "").wins().isUnpaid("7")
			seen := paid.hold()
			begun := here.beginsPayment(seen, time.Minute, "")
			if got, err := there.service.Move(t.Context(), rules.Move{Hold: seen, To: rules.Released}); err != nil || got[0].Result != rules.Stale {
				t.Fatalf("the release gave %+v, %v", got, err)
			}
			there.beginsPayment(paid.hold(), time.Minute, refusal.InProgress)
			paid.moves(rules.Released, rules.Forbidden).moves(rules.Unpaid, rules.Moved)
			here.service.EndPayment(begun, rules.PaymentMark{State: rules.PaymentSent}, nil)
			testenv.Eventually(t, "the payment has ended", func() bool { return paid.hold().Payment == rules.PaymentSent })

			there.beginsPayment(paid.hold(), time.Minute, "")
			here.service.EndPayment(begun, rules.PaymentMark{}, nil) // as after a commit whose reply was lost
			paid.moves(rules.Released, rules.Forbidden)

			expired := here.claim("bo", "").wins().isUnpaid("8")
			seen = expired.hold()
			expired.moves(rules.Released, rules.Moved)
			there.beginsPayment(seen, time.Minute, refusal.InProgress)
		},
		"an unpaid hold that a payment took is unconfirmed, since the shop may have no order yet": func(t *testing.T, db string) {
			sale := openSale(t, db, units(3))
			sale.pays("ana", "7", "a").wins().isUnpaid("7")
			sale.pays("bo", "8", "a").wins().succeeds("8")
			sale.claim("cy", "").wins().isUnpaid("9")
			if units, err := sale.ledger.Unconfirmed(t.Context(), rules.ItemID{Sale: "launch", SKU: "a"}); err != nil || units != 1 {
				t.Fatalf("%d units are unconfirmed (%v); want 1", units, err)
			}
		},
		"a payment whose gateway has gone stops blocking others": func(t *testing.T, db string) {
			sale := openSale(t, db, units(1))
			sale.timeout = time.Millisecond
			order := sale.claim("ana", "").wins().isUnpaid("7")
			sale.beginsPayment(order.hold(), sale.timeout, "")
			testenv.Eventually(t, "another payment begins", func() bool {
				_, refused := sale.service.BeginPayment(new(order.hold()), false, time.Minute)
				return !refused.IsSet()
			})
		},
		"an order gets one hold, even from payments for different items on two gateways": func(t *testing.T, db string) {
			here, there := openSale(t, db, units(5)), openSale(t, db, units(5))
			race(db, here, func() { here.pays("ana", "7", "a") }, func() { there.pays("bo", "7", "b") })
			var again sync.WaitGroup
			for range 4 {
				again.Go(func() { here.pays("cy", "7", "a") })
			}
			again.Wait()
			holds := here.holds(ledger.HoldQuery{OrderID: "7"})
			if len(holds) != 1 || holds[0].Cause != rules.ForPayment || holds[0].Payment != rules.PaymentSent || holds[0].Answered {
				t.Fatalf("the order has the holds %+v", holds)
			}
		},
	}
}
