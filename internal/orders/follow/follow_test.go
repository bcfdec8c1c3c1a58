package follow

import (
	"errors"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func senderRules() followRules {
	return followRules{
		"settling ends sending": func(s *followedSale) {
			s.placed("ana", rules.Released, "").is(rules.Released).has(0, 0)
			s.placed("bo", rules.Unknown, "").is(rules.Unknown).released().has(0, 0)
			s.placed("cy", rules.Unpaid, "1").is(rules.Unpaid).released().has(0, 0)
			s.placed("di", rules.Sold, "2").is(rules.Sold).has(0, 1)
		},
		"a silent sender's late yes undoes a release": func(s *followedSale) {
			h := s.sending("ana", time.Millisecond).becomes(rules.Unknown).released()
			h.answered(rules.Unpaid, "1").is(rules.Unpaid).has(1, 0)
		},
		"a yes with another live hold's order id is unknown": func(s *followedSale) {
			s = s.withUnits(2)
			s.placed("ana", rules.Unpaid, "1")
			s.placed("bo", rules.Unpaid, "1").is(rules.Unknown).because(rules.DuplicateOrder).has(2, 0)
		},
		"a second order has a hold of its own, which follows it": func(s *followedSale) {
			s = s.withUnits(3)
			first := s.placed("ana", rules.Unpaid, "1")
			second := func(orderID string, to rules.State) *followedHold {
				s.stock.Adopt(first.read(), rules.Move{To: to, OrderID: orderID})
				var holds []rules.Hold
				testenv.Eventually(s.t, "the order has a hold", func() bool {
					holds, _ = s.ledger.OrderHolds(s.t.Context(), orderID)
					return len(holds) > 0
				})
				return (&followedHold{s, &stock.Grant{Outcome: rules.Outcome{Hold: holds[0]}}}).because(rules.SecondOrder)
			}
			unpaid := second("second", rules.Unpaid).is(rules.Unpaid)
			second("third", rules.Sold).is(rules.Sold)
			second("fourth", rules.Unpaid).is(rules.Oversold).has(2, 1)
			unpaid.seenAs("-1").is(rules.Released).has(1, 1)
			first.is(rules.Unpaid)
		},
		"a call that overtakes the shop's reply is to be made again": func(s *followedSale) {
			h := s.sendingAs("1", "ana", time.Minute)
			for _, kind := range []orders.Kind{orders.Paid, orders.Closed} {
				if _, err := s.settler.Report(s.t.Context(), s.sale, "1", kind, "shop"); !errors.Is(err, orders.ErrNoOrder) {
					s.t.Errorf("a call that changed nothing gave %v; want %v", err, orders.ErrNoOrder)
				}
			}
			h.is(rules.Sending).answered(rules.Unpaid, "1").reported(orders.Paid).is(rules.Sold)
		},
		"a late yes without orders is oversold until a unit comes free": func(s *followedSale) {
			ana := s.sending("ana", time.Millisecond).becomes(rules.Unknown).released()
			bo := s.placed("bo", rules.Sold, "2")
			ana.answered(rules.Sold, "1").is(rules.Oversold)
			s.saleFollower = New(map[string]*config.Sale{s.sale: {}}, s.stock, s.ledger, nil, s.log).sales[0]
			s.run()
			bo.released()
			ana.becomes(rules.Sold).has(0, 1)
		},
	}
}

func statusRules() followRules {
	return followRules{
		"an unknown hold follows its status": func(s *followedSale) {
			s.placed("ana", rules.Unknown, "1").seenAs("-1").is(rules.Released).has(0, 0)
			s.placed("bo", rules.Unknown, "2").seenAs("new").is(rules.Unpaid).seenAs("-1").is(rules.Released).has(0, 0)
			s.placed("cy", rules.Unknown, "3").seenAs("paid").is(rules.Sold).has(0, 1)
		},
		"not placed frees only an unknown hold, after the grace": func(s *followedSale) {
			h := s.placed("ana", rules.Unknown, "1").checked().seenAs("draft").is(rules.Unknown)
			s.Grace = 0 // its order may be sent for a minute yet
			h.checked().is(rules.Unknown)
			s.Grace = -time.Hour
			h.checked().is(rules.Released).seenAs("new").is(rules.Unpaid).seenAs("draft").is(rules.Unpaid)
		},
		"missing counts as closed only after the grace": func(s *followedSale) {
			s.Closed, s.NotPlaced = []string{"missing"}, nil
			h := s.placed("ana", rules.Unpaid, "1").checked().is(rules.Unpaid)
			s.Grace = -time.Hour
			h.checked().is(rules.Released)
		},
		"a refund restocks only if asked, and once": func(s *followedSale) {
			h := s.placed("ana", rules.Unpaid, "1").seenAs("paid").seenAs("new").seenAs("-1").reported(orders.Closed).is(rules.Sold)
			s.Restock = true
			h.checked().is(rules.Released).reported(orders.Closed).checked().has(0, 0)
		},
		"a revived order takes its units again": func(s *followedSale) {
			h := s.placed("ana", rules.Unpaid, "1").seenAs("-1").seenAs("new").is(rules.Unpaid)
			h.seenAs("-1").seenAs("paid").is(rules.Sold).has(0, 1)
		},
		"a revived order without units is oversold until it closes or some come free": func(s *followedSale) {
			ana := s.placed("ana", rules.Unpaid, "1").seenAs("-1")
			bo := s.placed("bo", rules.Unpaid, "2")
			ana.seenAs("new").is(rules.Oversold).seenAs("-1").is(rules.Released)
			ana.seenAs("paid").is(rules.Oversold).has(1, 0)
			s.alarms("oversold")
			bo.seenAs("-1")
			ana.checked().is(rules.Sold).has(0, 1)
		},
		"an oversold hold yields to one that takes its order over, and frees nothing": func(s *followedSale) {
			old := s.placed("ana", rules.Unpaid, "1").seenAs("-1")
			bo := s.placed("bo", rules.Unpaid, "2")
			old.seenAs("new").is(rules.Oversold)
			bo.seenAs("-1")
			s.placed("ana", rules.Unpaid, "1").is(rules.Unpaid)
			old.checked().is(rules.Released).because(rules.DuplicateOrder).has(1, 0)
		},
		"an oversold hold is unpaid once a unit is free, unless an operator released it": func(s *followedSale) {
			ana := s.placed("ana", rules.Unpaid, "1").seenAs("-1")
			bo := s.placed("bo", rules.Unpaid, "2").seenAs("-1")
			cy := s.placed("cy", rules.Unpaid, "3")
			ana.seenAs("new").is(rules.Oversold)
			bo.seenAs("new").is(rules.Oversold).released().has(1, 0)
			cy.seenAs("-1")
			bo.checked().is(rules.Released)
			ana.checked().is(rules.Unpaid).has(1, 0)
		},
		"a status applies to the newest hold of its order": func(s *followedSale) {
			s = s.withUnits(2)
			old := s.placed("ana", rules.Unpaid, "1").seenAs("-1")
			again := s.placed("ana", rules.Unpaid, "1")
			old.seenAs("paid").is(rules.Released).reported(orders.Paid).is(rules.Released)
			again.is(rules.Sold).has(0, 1)
			if due := old.read().Due; !due.IsZero() {
				s.t.Errorf("the old hold is still watched, at %v", due)
			}
		},
		"an answer is dropped if the hold changed while it was read": func(s *followedSale) {
			s.Restock = true
			h := s.placed("ana", rules.Unpaid, "1")
			s.fake.answering = func(string) { h.reported(orders.Paid) }
			h.seenAs("-1").is(rules.Sold).checked().is(rules.Sold)
		},
		"an answer is dropped if a newer hold came while it was read": func(s *followedSale) {
			s = s.withUnits(2)
			old := s.placed("ana", rules.Unpaid, "1").seenAs("-1")
			s.fake.answering = func(string) { s.placed("ana", rules.Unpaid, "1").reported(orders.Closed) }
			old.seenAs("new").is(rules.Released).has(0, 0)

			old = s.placed("bo", rules.Unpaid, "2").reported(orders.Closed)
			var again *followedHold
			s.fake.answering = func(string) { again = s.sending("bo", time.Minute) }
			old.seenAs("new")
			again.answered(rules.Unpaid, "2").is(rules.Unpaid).has(1, 0)
		},
		"the ledger refuses a second live hold for an order": func(s *followedSale) {
			s = s.withUnits(2)
			old := s.placed("ana", rules.Unpaid, "1").seenAs("-1")
			move := s.Apply(old.read(), orders.Status{Kind: orders.Paid}, s.stock.Now())
			s.placed("ana", rules.Unpaid, "1")
			_, err := s.stock.Move(s.t.Context(), move)
			s.ok(err)
			s.has(1, 0)
		},
	}
}

func expiryRules() followRules {
	return followRules{
		"wait keeps the units and alarms": func(s *followedSale) {
			h := s.placed("ana", rules.Unpaid, "1").overdueWith(config.WaitOnExpiry).seenAs("new")
			s.run()
			s.alarms(overdue)
			h.is(rules.Unpaid)
		},
		"cancel believes only the status": func(s *followedSale) {
			h := s.placed("ana", rules.Unpaid, "1").seenAs("new").overdueWith(config.CancelOnExpiry)
			h.seenAs("error").seenAs("new").checked().is(rules.Unpaid).seenAs("-1").is(rules.Released)
			s.placed("bo", rules.Unpaid, "2").overdueWith(config.CancelOnExpiry).seenAs("paid").is(rules.Sold)
			if s.fake.cancels != 2 {
				s.t.Errorf("cancel was called %d times; want once for each look at an overdue, unpaid order", s.fake.cancels)
			}
		},
		"a cancel that keeps failing alarms, and frees nothing": func(s *followedSale) {
			s.fake.refused = errors.New("the shop answered with status 500")
			h := s.placed("ana", rules.Unpaid, "1").seenAs("new").overdueWith(config.CancelOnExpiry)
			s.run()
			s.alarms(cancelFailing)
			h.is(rules.Unpaid).has(1, 0)
		},
		"release checks once more, and only a new status revives": func(s *followedSale) {
			h := s.placed("ana", rules.Unpaid, "1").overdueWith(config.ReleaseOnExpiry)
			h.seenAs("error").seenAs("strange").is(rules.Unpaid).seenAs("new").is(rules.Released).checked().is(rules.Released)
			h.seenAs("-1").seenAs("new").is(rules.Unpaid).overdueWith(config.ReleaseOnExpiry).checked().is(rules.Released)
			h.seenAs("paid").is(rules.Sold).has(0, 1)
		},
		"without a status, calls do it all": func(s *followedSale) {
			s.Status = config.Origin{}
			s.placed("cy", rules.Unpaid, "3").overdueWith(config.CancelOnExpiry).checked().is(rules.Unpaid).reported(orders.Closed).is(rules.Released)
			ana := s.placed("ana", rules.Unpaid, "1").overdueWith(config.ReleaseOnExpiry).checked().is(rules.Released)
			bo := s.placed("bo", rules.Unpaid, "2")
			ana.reported(orders.Paid).reported(orders.Paid).checked().is(rules.Oversold)
			bo.reported(orders.Closed)
			ana.checked().is(rules.Sold).has(0, 1)
			if _, err := s.settler.Report(s.t.Context(), s.sale, "4", orders.Paid, "shop"); !errors.Is(err, orders.ErrNoOrder) || s.fake.cancels != 1 {
				s.t.Errorf("an order not seen gave %v, after %d cancels", err, s.fake.cancels)
			}
		},
	}
}

func findRules() followRules {
	searching := func(s *followedSale) *followedSale {
		s = s.withUnits(3)
		s.Find = config.Origin{Kind: config.FromLookup, Name: "recent.id"}
		s.fake.statuses = map[string]string{"1": "paid", "2": "-1", "3": "new"}
		return s
	}
	return followRules{
		"find takes the live order that no hold has": func(s *followedSale) {
			s = searching(s)
			s.placed("ana", rules.Sold, "1")
			s.fake.recent = []string{"1", "2", "3"}
			if id := s.placed("ana", rules.Unknown, "").checked().is(rules.Unpaid).read().OrderID; id != "3" {
				s.t.Errorf("the hold took order %q; want 3", id)
			}
		},
		"find gives up after the grace, if missing is listed": func(s *followedSale) {
			s = searching(s)
			s.placed("ana", rules.Sold, "1")
			s.fake.recent = []string{"1"}
			h := s.placed("ana", rules.Unknown, "").checked().is(rules.Unknown)
			s.Grace, s.NotPlaced = -time.Hour, nil
			h.checked().is(rules.Unknown)
			s.NotPlaced = []string{"missing"}
			h.checked().is(rules.Released).has(0, 1)
		},
		"find takes a dead order only after the grace": func(s *followedSale) {
			s = searching(s)
			s.fake.recent = []string{"2"}
			ana, bo := s.placed("ana", rules.Unknown, "").checked().is(rules.Unknown), s.placed("bo", rules.Unknown, "")
			s.fake.recent = []string{"2", "3"}
			ana.checked().is(rules.Unpaid)
			s.Grace = -time.Hour
			bo.checked().is(rules.Released).because(rules.Closed)
		},
		"find waits for the buyer's order in flight": func(s *followedSale) {
			s = searching(s)
			s.fake.recent = []string{"3"}
			h, next := s.placed("ana", rules.Unknown, ""), s.sending("ana", time.Minute)
			h.checked()
			next.answered(rules.Unpaid, "3").is(rules.Unpaid)
			h.checked().is(rules.Unknown)
		},
	}
}

func operatorRules() followRules {
	return followRules{
		"an operator settles all but a sending hold, and is named": func(s *followedSale) {
			sell := orders.Verdict{To: rules.Sold, OrderID: "1", Actor: "olga"}
			h := s.sending("ana", time.Minute).settled(orders.Verdict{To: rules.Released}, orders.ErrSending).settled(sell, orders.ErrSending)
			h.answered(rules.Unknown, "").settled(orders.Verdict{To: rules.Released, From: rules.Unpaid}, orders.ErrChanged)
			h.settled(sell, nil).settled(sell, nil).is(rules.Sold).has(0, 1)
			entries, err := s.ledger.Journal(s.t.Context(), rules.ItemID{Sale: s.sale, SKU: "a"}, 0, 10)
			s.ok(err)
			if last := entries[len(entries)-1]; len(entries) != 4 || last.Actor != "olga" || last.OrderID != "1" {
				s.t.Errorf("the journal is %+v", entries)
			}
		},
		"an operator cannot give one order to two holds": func(s *followedSale) {
			s = s.withUnits(2)
			s.placed("ana", rules.Unpaid, "1")
			s.placed("bo", rules.Unknown, "").settled(orders.Verdict{To: rules.Sold, OrderID: "1"}, orders.ErrOrderTaken).is(rules.Unknown)
		},
		"only news undoes an operator's release": func(s *followedSale) {
			h := s.placed("ana", rules.Unknown, "1").released().seenAs("new").is(rules.Unpaid)
			h.released().checked().is(rules.Released).seenAs("paid").is(rules.Sold)
			h.released().checked().reported(orders.Paid).is(rules.Released).seenAs("-1").seenAs("paid").is(rules.Sold)
		},
	}
}

func TestLooksBackOffButKeepTheirAppointments(t *testing.T) {
	r := orders.Policy{Orders: &config.Orders{
		Status: config.Origin{Kind: config.FromLookup}, StatusByOrder: true, Every: 5 * time.Second, Grace: time.Minute,
		FollowFor: 72 * time.Hour, PayWithin: 24 * time.Hour, OnExpiry: config.CancelOnExpiry,
	}}
	for _, c := range []struct {
		state     rules.State
		age, want time.Duration
	}{
		{rules.Unpaid, time.Second, 5 * time.Second},
		{rules.Unpaid, 10 * time.Minute, time.Minute},
		{rules.Unpaid, 10 * time.Hour, 5 * time.Minute},
		{rules.Unpaid, 24*time.Hour - time.Second, time.Second},
		{rules.Unpaid, 24 * time.Hour, 5 * time.Second},
		{rules.Unpaid, 24*time.Hour + 40*time.Second, 40 * time.Second},
		{rules.Unknown, 58 * time.Second, 2 * time.Second},
		{rules.Oversold, time.Hour, 5 * time.Second},
		{rules.Sold, 48 * time.Hour, time.Hour},
		{rules.Released, 72*time.Hour - time.Minute, time.Minute},
		{rules.Released, 72 * time.Hour, 0},
	} {
		then := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
		move := orders.Stay(&rules.Hold{State: c.state, OrderID: "1", Updated: then, SendBy: then})
		if got := r.NextCheck(&move, then.Add(c.age)).Truncate(time.Second); got != c.want {
			t.Errorf("a hold that has been %s for %v waits %v; want %v", c.state, c.age, got, c.want)
		}
	}
}
