package ledgertest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"testing"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/report"
	"github.com/stockgate/stockgate/internal/report/tally"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// reporter is one gateway's part in the sale's report. It saves its counts only when it is asked for a report.
type reporter struct {
	*sale
	*report.Keeper
}

func (s *sale) reporter(l report.Ledger) reporter {
	return reporter{s, report.NewKeeper(rand.Text(), s.service.Demand, s.service, l, zap.NewNop())}
}

func openReporter(t *testing.T, db string, plan stock.Sale) reporter {
	s := openSale(t, db, plan)
	return s.reporter(s.ledger)
}

func (r reporter) refuses(sku string) {
	item := r.service.Cache(rules.ItemID{Sale: "launch", SKU: sku}).Demand()
	r.service.Demand.Route([]string{"launch"}).Count([]*tally.Item{item}, metrics.Refused(refusal.SoldOut))
}

func (r reporter) read() *report.Report {
	r.t.Helper()
	made, err := r.Report(r.t.Context(), "launch")
	must(r.t, err)
	return made
}

func (r reporter) hasAttempts(sku string, want int64) {
	r.t.Helper()
	if got := r.read(); got.Items[sku].Attempts != want || got.Attempts != want || got.Refusals["sold_out"] != want {
		r.t.Fatalf("item %s has %d attempts, and the report is %+v; want %d", sku, got.Items[sku].Attempts, got, want)
	}
}

// flakyTallies fails every write while it has an error, either before or after the commit.
type flakyTallies struct {
	report.Ledger
	err     error
	commits bool
}

func (l *flakyTallies) SwapTally(ctx context.Context, sale string, version int64, text string) (swapped bool, err error) {
	if l.err == nil || l.commits {
		swapped, err = l.Ledger.SwapTally(ctx, sale, version, text)
	}
	return swapped && l.err == nil, errors.Join(err, l.err)
}

func reportRules() suite {
	yes, no := rules.Move{To: rules.Sold, Cause: rules.ShopSaidYes}, rules.Move{To: rules.Released, Cause: rules.ShopSaidNo}
	return suite{
		"gateways that save their counts at once lose none": func(t *testing.T, db string) {
			plan := stock.Sale{Name: "launch", Items: []stock.Offer{{SKU: "红色 \"42\"", Total: 1}}}
			fleet := []reporter{openReporter(t, db, plan), openReporter(t, db, plan), openReporter(t, db, plan)}
			var saving sync.WaitGroup
			for _, r := range fleet {
				saving.Go(func() {
					for range 10 {
						r.refuses(plan.Items[0].SKU)
						if _, err := r.Report(t.Context(), "launch"); err != nil {
							t.Error(err)
						}
					}
				})
			}
			saving.Wait()
			fleet[0].hasAttempts(plan.Items[0].SKU, 30)
		},
		"counts are added once, however long their writes fail": func(t *testing.T, db string) {
			sale := openSale(t, db, units(1))
			flaky := &flakyTallies{Ledger: sale.ledger, err: errors.New("the connection broke")}
			r := sale.reporter(flaky)
			for i := range 40 {
				flaky.commits = i%3 == 0
				r.refuses("a")
				r.read()
			}
			flaky.err = nil
			r.hasAttempts("a", 40)
		},
		"a report says what came back and what the shop answered": func(t *testing.T, db string) {
			r := openReporter(t, db, units(2))
			ana := r.claim("ana", "", "a", "b").wins().settles(yes)
			r.claim("bo", "").wins().settles(no)
			if at := r.read().Items["a"].SoldOutAt; at != nil {
				t.Fatalf("a declined order sold the item out, at %v", at)
			}
			last := r.claim("cy", "").wins().settles(rules.Move{To: rules.Unknown, Cause: rules.NoClearAnswer})
			_, err := r.service.Move(t.Context(), rules.Move{Hold: ana.hold(), To: rules.Released, Cause: rules.Closed})
			must(t, err)
			r.claim("di", "").wins().settles(no)

			journal, err := r.ledger.Entries(t.Context(), ledger.JournalQuery{Sale: "launch", HoldID: last.hold().ID})
			must(t, err)
			got := r.read()
			a := got.Items["a"]
			if fmt.Sprint(a.Sold, a.Held, a.Returned, a.ReturnedByCause) != "0 1 3 map[closed:1 shop_said_no:2]" || a.SoldOutAt == nil || !a.SoldOutAt.Equal(journal.Entries[0].At) {
				t.Errorf("item a has %+v", a)
			}
			if want := (ledger.OrderResults{Placed: 1, Declined: 2, Unknown: 1}); got.Orders != want || got.Returned != 4 || got.Items["b"].SoldOutAt != nil {
				t.Errorf("the report is %+v", got)
			}
			if _, points := got.Shorten(1); points[0].Taken != 5 || points[0].Returned != 4 || points[0].Sold != 0 {
				t.Errorf("the timeline adds up to %+v", points)
			}
		},
		"a report follows an order that is published twice, and believes its consumer": func(t *testing.T, db string) {
			r := openReporter(t, db, units(1))
			hasOrders := func(want ledger.OrderResults) {
				t.Helper()
				if got := r.read().Orders; got != want {
					t.Errorf("the orders are %+v, want %+v", got, want)
				}
			}
			hold := r.queues("ana", true).wins().hold()
			for range 2 {
				hold = r.dispatches(hold).settles(rules.Move{To: rules.Unknown, Cause: rules.NoClearAnswer}).hold()
				hasOrders(ledger.OrderResults{Unknown: 1})
			}
			hold = r.dispatches(hold).settles(rules.Move{To: rules.Unpaid, Cause: rules.Published}).hold()
			hasOrders(ledger.OrderResults{})
			_, err := r.service.Move(t.Context(), rules.Move{Hold: hold, To: rules.Released, Cause: rules.ShopSaidNo})
			must(t, err)
			hasOrders(ledger.OrderResults{Declined: 1})
			if at := r.read().Items["a"].SoldOutAt; at != nil {
				t.Errorf("an order that its consumer declined sold the item out, at %v", at)
			}
		},
		"an order counts as placed if it was closed or oversold before anything else was known": func(t *testing.T, db string) {
			r, unclear := openReporter(t, db, units(1)), rules.Move{To: rules.Unknown, Cause: rules.NoClearAnswer}
			_, err := r.service.Move(t.Context(), rules.Move{Hold: r.claim("ana", "").wins().settles(unclear).hold(), To: rules.Released, Cause: rules.Closed})
			must(t, err)
			late := r.claim("bo", "").wins().settles(unclear).moves(rules.Released, rules.Moved)
			r.claim("cy", "").wins().settles(yes)
			late.moves(rules.Sold, rules.Moved).is(rules.Oversold)
			if got := r.read().Orders; got != (ledger.OrderResults{Placed: 3}) {
				t.Errorf("the orders are %+v", got)
			}
		},
		"a reset leaves out the rehearsal, also what a gateway has not saved yet": func(t *testing.T, db string) {
			here, there := openReporter(t, db, units(1)), openReporter(t, db, units(1))
			here.claim("ana", "").wins().settles(yes).moves(rules.Released, rules.Moved)
			here.refuses("a")
			here.hasAttempts("a", 1)
			there.refuses("a")
			must(t, here.Reset(t.Context(), "launch"))
			got := there.read()
			if a := got.Items["a"]; a.Attempts != 0 || a.Returned != 0 || a.SoldOutAt != nil || got.Orders.Placed != 0 || len(got.Timeline) > 0 || got.ResetAt.IsZero() {
				t.Fatalf("item a has %+v, and the report is %+v", a, got)
			}
			there.refuses("a")
			there.hasAttempts("a", 1)
		},
	}
}
