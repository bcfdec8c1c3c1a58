package ledgertest

import (
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func (s *sale) queues(buyer string, repeatable bool) *claim {
	a := s.attempt(buyer, "k")
	a.Queue = func(string) rules.QueuedRequest {
		return rules.QueuedRequest{Request: []byte("request\x00" + buyer), Repeatable: repeatable}
	}
	grant, reason := s.service.Claim(a, "order", s.timeout)
	return &claim{sale: s, grant: grant, reason: reason}
}

func (s *sale) waiting(state rules.State) []rules.Hold {
	s.t.Helper()
	holds, err := s.service.Waiting(s.t.Context(), "order", state, 10)
	must(s.t, err)
	return holds
}

// dispatches returns nil if the hold went to no sender.
func (s *sale) dispatches(h rules.Hold) *claim {
	s.t.Helper()
	grants, err := s.service.Dispatch([]rules.Hold{h}, s.timeout)
	must(s.t, err)
	if len(grants) == 0 {
		return nil
	}
	return &claim{sale: s, grant: grants[0]}
}

func queueRules() suite {
	return suite{
		"only one of two callers books a schedule, and backlogs are counted by state": func(t *testing.T, db string) {
			sale := openSale(t, db, units(3))
			for range 2 { // the first round inserts the row, and the second updates it
				seen, now, err := sale.ledger.Booked(t.Context(), "order")
				must(t, err)
				until := now.Add(time.Hour + time.Duration(seen.UnixMilli()%1000+1)*time.Second)
				for i, want := range []bool{true, false} {
					mine, err := sale.ledger.Book(t.Context(), "order", seen, until.Add(time.Duration(i)*time.Hour))
					must(t, err)
					if mine != want {
						t.Fatalf("booking %d gave %v", i+1, mine)
					}
				}
				booked, _, err := sale.ledger.Booked(t.Context(), "order")
				must(t, err)
				if !booked.Equal(until) {
					t.Fatalf("booked until %v, want %v", booked, until)
				}
			}
			defer sale.dispatches(sale.queues("ana", false).wins().hold()).succeeds("1")
			oldest := sale.queues("bo", false).wins().hold().Created
			sale.queues("cy", false).wins()
			got, err := sale.ledger.Backlogs(t.Context())
			must(t, err)
			if len(got) != 2 || got[0].Route != "order" || got[0].Holds != 2 || !got[0].Oldest.Equal(oldest) || got[1].State != rules.Sending {
				t.Fatalf("the backlogs are %+v", got)
			}
		},
		"a queued order has one sender, keeps its place if never written, and is erased once sent": func(t *testing.T, db string) {
			here, there := openSale(t, db, units(2)), openSale(t, db, units(2))
			here.queues("ana", false).wins().is(rules.Queued)
			here.queues("bo", false).wins()
			here.queues("ana", false).isRefused(refusal.InProgress)
			here.hasCounts("a", 2, 0)
			testenv.Eventually(t, "both wait", func() bool { return len(there.waiting(rules.Queued)) == 2 })
			first := there.waiting(rules.Queued)[0]
			sender := there.dispatches(first)
			if string(first.Request) != "request\x00ana" || sender == nil || here.dispatches(first) != nil {
				t.Fatalf("%+v went to no sender, or to two", first)
			}
			sender.settles(rules.Move{To: rules.Queued, Cause: rules.NeverSent})
			again := here.dispatches(here.waiting(rules.Queued)[0])
			// The first sender's outcome arrives again, as it does after a commit whose reply was lost.
			late, err := there.service.Move(t.Context(), rules.Move{Hold: sender.grant.Hold, To: rules.Queued, BySender: true})
			must(t, err)
			if late[0].Result != rules.Stale || again.grant.Hold.Buyer != "ana" {
				t.Fatalf("the repeated outcome gave %+v, and the hold of %s is being sent", late, again.grant.Hold.Buyer)
			}
			if h := again.succeeds("1").is(rules.Sold).hold(); h.Request != nil {
				t.Fatalf("the request is still kept: %q", h.Request)
			}
		},
		"a queued order that may have arrived is sent again only if it is repeatable": func(t *testing.T, db string) {
			sale := openSale(t, db, units(2))
			for buyer, repeatable := range map[string]bool{"ana": false, "bo": true} {
				h := sale.dispatches(sale.queues(buyer, repeatable).wins().hold()).settles(rules.Move{To: rules.Unknown}).hold()
				again := sale.dispatches(h)
				if (again != nil) != repeatable || (h.Request != nil) != repeatable {
					t.Fatalf("%+v was given to the sender %+v", h, again)
				}
				if repeatable {
					again.succeeds("1")
				}
			}
			sale.hasCounts("a", 1, 1)
		},
		"a queued hold whose commit was lost is released": func(t *testing.T, db string) {
			sale := openSale(t, db, units(1))
			sale.losesNextReply()
			sale.queues("ana", false).isRefused(refusal.Unavailable)
			testenv.Eventually(t, "it is released", func() bool {
				holds := sale.holds(ledger.HoldQuery{State: rules.Released})
				return len(holds) == 1 && holds[0].Request == nil
			})
		},
	}
}
