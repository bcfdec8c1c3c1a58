package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// alarmSays gives the message of the gateway's alarm of this kind, or "".
func (g *gateway) alarmSays(kind string) string {
	for _, alarm := range g.status().Alarms {
		if alarm.Kind == kind {
			return alarm.Message
		}
	}
	return ""
}

func (g *gateway) soonSays(kind, part string) {
	g.t.Helper()
	testenv.Eventually(g.t, fmt.Sprintf("the alarm %s says %q", kind, part), func() bool { return strings.Contains(g.alarmSays(kind), part) })
}

// soonSellsTo tries a new buyer each time, as a crowd does.
func (g *gateway) soonSellsTo(prefix string) {
	g.t.Helper()
	n := 0
	testenv.Eventually(g.t, "the sale goes on", func() bool {
		n++
		return g.send(buy(fmt.Sprint(prefix, "-", n))).outcome() == won
	})
}

func TestAHangPutsFewUnitsInDoubtAndTheSaleGoesOnAfterIt(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	g := startGateway(t, s.upstream("timeout: 2s", "max_in_flight: 200"), sqliteLedger, buyerByHeader, launch(1000), orderRoutes)
	g.answers(buyers("before", 100, 1), tally{won: 100})

	// Twelve orders find the hang, and then the crowd comes.
	resume := s.stallsFrom(101)
	first := buyers("first", 12, 12).beginRush(g)
	s.awaits(110)
	g.soonSays("shop_failing", "route")
	buyers("during", 150, 150).rush(g)
	first()
	g.soonSays("unknown_holds", "no reply within 2s")

	resume()
	g.soonSellsTo("probe")
	g.answers(buyers("after", 100, 20), tally{won: 100})
	becomes(t, "the alarm about the shop", func() string { return g.alarmSays("shop_failing") }, "")
	unknown := len(g.holds("state=unknown"))
	if unknown < 10 || unknown > 20 {
		t.Errorf("%d holds are unknown, want 10 to 20", unknown)
	}
	becomes(t, "the units that stay held", func() int { return g.counts("1001").Held }, unknown)
}

func TestBuyersWhoAreLoggedOutDoNotStopTheSaleAndTheAlarmDescribesTheirReplies(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	s.answers(func(w http.ResponseWriter, v visit) {
		// One in five reaches the count of unknown holds that 2% of a large crowd does.
		if v.number%5 == 0 {
			says(302, "Hello "+v.buyer, "Location", "https://shop.example/"+v.buyer+"/login?token=opensesame")(w, v)
			return
		}
		yes(w, v)
	})
	shared, _ := sharedSQLite(t)
	file := []string{s.upstream(), shared, buyerByHeader, launch(600), orderRoutes}
	a := startGateway(t, file...)
	a.answers(buyers("buyer", 600, 4), tally{won: 480, "302": 120})
	a.hasCounts("1001", counts{Total: 600, Held: 120, Sold: 480})

	other := startGateway(t, file...)
	other.soonSays("unknown_holds", "status 302 to /*/login (120 times)")
	a.stop()
	if said := other.alarmSays("unknown_holds"); strings.Contains(said, "buyer-") || strings.Contains(said, "opensesame") {
		t.Errorf("the alarm says %q", said)
	}
}

func failsFor(buyer string) answer {
	return func(w http.ResponseWriter, v visit) {
		if v.buyer == buyer {
			http.Error(w, "no such address", http.StatusInternalServerError)
			return
		}
		yes(w, v)
	}
}

func TestOneBuyerKeepsFewUnitsInDoubtAndStopsNobody(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	s.answers(failsFor("mal"))
	shared, _ := sharedSQLite(t)
	file := []string{s.upstream(), shared, buyerByHeader, launch(500), orderRoutes}
	a := startGateway(t, file...)
	mal := crowd{200, 50, func(i int) call { return buy("mal").keyed(fmt.Sprint(i)) }}
	a.answers(mal, tally{"500": 3, "buyer_limit": 197})
	a.answers(buyers("other", 50, 10), tally{won: 50})
	a.answers(crowd{50, 25, func(i int) call { return buy("good").keyed(fmt.Sprint(i)) }}, tally{won: 50})
	a.hasCounts("1001", counts{Total: 500, Available: 397, Held: 3, Sold: 100})

	b := startGateway(t, file...)
	b.send(buy("mal")).isRefused("buyer_limit")
	s.answers(yes)
	b.admin(post("/api/v1/holds/"+b.holds("state=unknown")[0].ID+"/release", "application/json", "{}")).hasStatus(200)
	a.soonWins(buy("mal"))
}

func TestOneBuyersQueuedOrdersAreReleasedOnceAFewAreInDoubt(t *testing.T) {
	t.Parallel()
	s, openShop := closedShop(t)
	s.answers(failsFor("mal"))
	g := startGateway(t, s.upstream(), sqliteLedger, buyerByHeader, launch(200), ordersQueuedBy("rate: 1000/s"))
	g.answers(crowd{120, 10, func(i int) call { return buy("mal").keyed(fmt.Sprint(i)) }}, tally{"202": 120})
	g.answers(buyers("other", 20, 10), tally{"202": 20})
	openShop()
	g.hasCounts("1001", counts{Total: 200, Available: 177, Held: 3, Sold: 20})
	s.saw(23)
}

func TestAQueueOutlastsAFailingShopAndARestartAndNoOrderExpires(t *testing.T) {
	t.Parallel()
	const orders, maxAge = 150, 8 * time.Second
	s := startShop(t)
	s.answers(says(500, ""))
	shared, open := sharedSQLite(t)
	file := []string{s.upstream(), shared, buyerByHeader, launch(orders), ordersQueuedBy(fmt.Sprint("rate: 500/s, max_age: ", maxAge))}
	a, b := startGateway(t, file...), startGateway(t, file...)
	equal(t, "the orders that are acknowledged", buyers("buyer", orders, 10).rush(a, b)["202"], orders)
	a.restartWith(file...)
	testenv.Eventually(t, "the orders are older than max_age", func() bool { return b.queueFigures("order").Age > (maxAge + time.Second).Seconds() })

	s.answers(yes)
	becomes(t, "the orders that wait", func() int { return len(a.holds("state=queued")) + len(a.holds("state=sending")) }, 0)
	s.saw(orders)
	journal, err := open().Journal(t.Context(), rules.ItemID{Sale: "launch", SKU: "1001"}, 0, 100*orders)
	must(t, err)
	for _, e := range journal {
		if e.To == rules.Released {
			t.Fatalf("an order was released: %+v", e)
		}
	}
	if sold := a.counts("1001").Sold; sold < orders/2 {
		t.Errorf("only %d of %d orders were placed", sold, orders)
	}
}

func TestAQueuedOrderExpiresForTimeInWhichTheShopWasUp(t *testing.T) {
	t.Parallel()
	shared, open := sharedSQLite(t)
	g := startGateway(t, startShop(t).upstream(), shared, buyerByHeader, launch(2), ordersQueuedBy("rate: 1/h, max_age: 1s"))
	g.queuesOrders("first")
	g.hasHold("first", "sold")
	g.queuesOrders("ana")
	endsErased(t, open(), "ana", rules.Released, rules.WaitedTooLong)
}

func TestAQueueThatIsFasterThanItsShopSlowsDown(t *testing.T) {
	t.Parallel()
	const orders = 120
	s := startShop(t)
	var worker sync.Mutex
	s.answers(func(w http.ResponseWriter, v visit) {
		worker.Lock()
		defer worker.Unlock()
		time.Sleep(50 * time.Millisecond) // the shop's pace is the input
		yes(w, v)
	})
	g := startGateway(t, s.upstream("timeout: 4s", "max_in_flight: 500"), sqliteLedger, buyerByHeader, launch(orders), ordersQueuedBy("rate: 1000/s"))
	g.answers(buyers("buyer", orders, 20), tally{"202": orders})
	g.hasCounts("1001", counts{Total: orders, Sold: orders})
}

func TestAJumpOfTheLedgersClockNeitherExpiresNorStrandsAQueuedOrder(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	shared, _ := sharedSQLite(t)
	file := func(rate string) []string {
		return []string{s.upstream(), shared, buyerByHeader, launch(2), ordersQueuedBy("rate: " + rate)}
	}
	g := startGateway(t, file("1/h")...)
	g.queuesOrders("first")
	g.hasHold("first", "sold")
	g.queuesOrders("ana")
	// To move what is stored one way is to move the clock the other way.
	jump := func(by time.Duration) {
		execSQL(t, strings.Trim(databaseOf(shared), `"`), fmt.Sprintf(
			"UPDATE stockgate_holds SET created_at = created_at - %d, due_at = due_at - %[1]d WHERE state = 'queued'", by.Milliseconds()))
	}
	jump(time.Hour)
	testenv.Eventually(t, "it has waited since the jump", func() bool { return g.queueFigures("order").Age > 3602 })
	jump(-2 * time.Hour)
	g.restartWith(file("100/s")...)
	g.hasHold("ana", "sold")
}
